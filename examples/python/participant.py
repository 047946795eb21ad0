"""A participant that keeps a durable register of the transactions that it is asked to witness.

    participant.py COORDINATOR DATABASE_FILE
"""

import random
import sqlite3
import sys
import time

from thrift.Thrift import TException

from assent_protocol.ttypes import Action, Answer, Attachment, Command, Report, TxId
from connection import connect

NAME = "witness"
THIS_RUN = random.getrandbits(62)


class Register:
    def __init__(self, path: str) -> None:
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.execute("pragma synchronous = extra")
        self.db.execute(
            "create table if not exists seen (log, epoch, session, sequence, state,"
            " primary key (log, epoch, session, sequence))")

    def in_doubt(self) -> list[TxId]:
        rows = self.db.execute(
            "select log, epoch, session, sequence from seen where state = 'prepared'")
        return [TxId(*row) for row in rows]

    def obey(self, command: Command) -> list[Report]:
        """Any command may be a repeat, and each is on disk before it is answered."""
        tx = command.tx
        key = (tx.log, tx.epoch, tx.session, tx.sequence)
        this_one = "(log, epoch, session, sequence) = (?, ?, ?, ?) and state = 'prepared'"
        if command.action == Action.PREPARE:
            self.db.execute("insert or ignore into seen values (?, ?, ?, ?, 'prepared')", key)
            return [Report(tx, Answer.YES)]
        if command.action == Action.COMMIT:
            if self.db.execute(f"update seen set state = 'done' where {this_one}", key).rowcount:
                print("witnessed a commit", flush=True)
            return [Report(tx, Answer.COMMITTED)]
        self.db.execute(f"delete from seen where {this_one}", key)
        return []


def serve(address: str, register: Register) -> None:
    coordinator, _ = connect(address)
    coordinator.attach(Attachment(NAME, THIS_RUN, prepared=register.in_doubt()))
    print("attached", flush=True)
    while True:
        commands = coordinator.poll(NAME, 5000)
        reports = [report for command in commands for report in register.obey(command)]
        coordinator.report(NAME, reports)


def main(address: str, path: str) -> None:
    register = Register(path)
    while True:
        try:
            serve(address, register)
        except (TException, OSError) as error:
            print("reconnecting:", error, file=sys.stderr)
            time.sleep(0.25)


if __name__ == "__main__":
    main(*sys.argv[1:])
