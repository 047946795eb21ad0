#pragma once

#include <boost/mp11/list.hpp>

#include <assent/rpc/lease_messages.h>
#include <assent/rpc/operator_messages.h>
#include <assent/rpc/orchestration_messages.h>

namespace assent::rpc {

/// A test holds it to the IDL.
using AllCalls = boost::mp11::mp_list<
    Hello, Ping, AskStatus, ListTransactions, ShowTransaction, Resolve, Forget, Backup, Identify,
    Get, Put, Remove, Add, Scan, TakeLock, ReportWaits, Abandon, Locate, Commit, Abort,
    AbortRefused, AskOutcome, Join, Enlist, Leave, Attach, Poll, SendReports, CheckDatabase,
    ReportActivity, CreateCredential, RevokeCredential, ListCredentials, LockLease, WithdrawLease,
    RenewLease, UnlockLease, RequireLease, BreakLease, ListLeases, CreateQueue, BeginDialog, Send,
    Receive, NextGroup, EndDialog, MoveDialog, SetTimer, GetState, SetState, Amend, NoteFailure,
    ListQueues, ListParked, Unpark, ListHalfEnded, Declare, AskOutline, StartInstance,
    AwaitInstance, ListInstances, ListEvents, DropEvents, Publish, TakeEvent>;

}  // namespace assent::rpc
