"""Moves money between two stores, with the participant of participant.py as a witness.

    client.py COORDINATOR
"""

import itertools
import sys
import time

from thrift.transport.TTransport import TTransportException

from assent_protocol import Coordinator
from assent_protocol.ttypes import Enlistment, Failure, Outcome, TxId, Verdict, Work
from connection import connect


class Teller:
    def __init__(self, address: str) -> None:
        self.address = address
        self.sequence = itertools.count(1)
        self.reconnect()

    def reconnect(self) -> None:
        self.coordinator, self.welcome = connect(self.address)
        self.stores = {name: self.open_store(name) for name in ("main", "east")}

    def open_store(self, name: str) -> Coordinator.Client:
        """An empty address means that the coordinator serves the store itself."""
        address = self.coordinator.locate(name)
        return connect(address, name)[0] if address else self.coordinator

    def transfer(self, amount: int) -> Verdict:
        first = self.welcome
        tx = TxId(first.log, first.epoch, first.session, first.sequence + next(self.sequence))
        try:
            alice = self.stores["main"].add(Work("main", tx), b"alice", -amount)
            bob = self.stores["east"].add(Work("east", tx), b"bob", amount)
        except Failure as failure:
            return self.coordinator.abort(tx, list(self.stores), failure, None, None, None)
        if int(alice.value) < -100:
            overdrawn = Failure(message="alice is overdrawn")
            return self.coordinator.abort(tx, list(self.stores), overdrawn, None, None, None)
        return self.commit(tx, [Enlistment("main", alice.branch), Enlistment("east", bob.branch),
                                Enlistment("witness")])

    def commit(self, tx: TxId, enlistments: list[Enlistment]) -> Verdict:
        """If the reply is lost, asks. To run the transfer again could pay twice."""
        try:
            verdict = self.coordinator.commit(tx, enlistments, 60_000, None, [], None)
        except (TTransportException, OSError):
            verdict = Verdict(Outcome.PENDING)
        while verdict.outcome == Outcome.PENDING:
            time.sleep(0.25)
            try:
                self.reconnect()
                verdict = self.coordinator.abort(tx, [], None, None, None, None)
            except (TTransportException, OSError, Failure):
                continue
        return verdict


def main(address: str) -> None:
    teller = Teller(address)
    for amount in (30, 500, 70):
        verdict = teller.transfer(amount)
        committed = verdict.outcome == Outcome.COMMITTED
        print(f"{amount}:", "committed" if committed else verdict.cause.message)


if __name__ == "__main__":
    main(*sys.argv[1:])
