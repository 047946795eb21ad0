"""Moves money between two stores, with the participant of participant.py as a witness.

    client.py COORDINATOR
"""

import itertools
import sys
import time

from thrift.transport.TTransport import TTransportException

from assent_protocol.ttypes import Enlistment, Failure, Outcome, TxId, Verdict, Work
from connection import connect


class Teller:
    def __init__(self, address: str) -> None:
        self.address = address
        self.coordinator, self.welcome = connect(address)
        self.sequence = itertools.count(1)
        # An empty address means that the coordinator serves the store itself.
        self.stores = {name: connect(self.coordinator.locate(name) or address)[0]
                       for name in ("main", "east")}

    def transfer(self, amount: int) -> Verdict:
        tx = TxId(self.welcome.log, self.welcome.epoch, self.welcome.session, next(self.sequence))
        try:
            alice = self.stores["main"].add(Work("main", tx), b"alice", -amount)
            bob = self.stores["east"].add(Work("east", tx), b"bob", amount)
        except Failure as failure:
            return self.coordinator.abort(tx, list(self.stores), failure, None)
        if int(alice.value) < -100:
            overdrawn = Failure(message="alice is overdrawn")
            return self.coordinator.abort(tx, list(self.stores), overdrawn, None)
        return self.commit(tx, [Enlistment("main", alice.branch), Enlistment("east", bob.branch),
                                Enlistment("witness")])

    def commit(self, tx: TxId, enlistments: list[Enlistment]) -> Verdict:
        """If the reply is lost, asks. To run the transfer again could pay twice."""
        try:
            verdict = self.coordinator.commit(tx, enlistments, 60_000, None, [])
        except TTransportException:
            verdict = Verdict(Outcome.PENDING)
        while verdict.outcome == Outcome.PENDING:
            time.sleep(0.25)
            try:
                self.coordinator, self.welcome = connect(self.address)
                verdict = self.coordinator.abort(tx, [], None, None)
            except TTransportException:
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
