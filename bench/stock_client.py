"""Runs the jobs of interfaces.cpp on stock Thrift: one for each line of its input.

    stock_client.py COORDINATOR
"""

import sys

from assent_protocol import Coordinator
from assent_protocol.ttypes import Enlistment, Outcome, TxId, Work
from connection import connect


def put_rows(server: Coordinator.Client, work: Work, keys: int, value: bytes) -> None:
    for key in range(keys):
        work.branch = server.put(work, b"%06d" % key, value).branch


def scan_rows(server: Coordinator.Client, work: Work, keys: int) -> None:
    start, found = b"", 0
    while start is not None:
        page = server.scan(work, start, b"%06d" % keys, 0, False)
        work.branch, start = page.branch, page.resume
        found += len(page.rows)
    assert found == keys


def main(address: str) -> None:
    server, first = connect(address)
    for sequence, line in enumerate(sys.stdin, first.sequence):
        stores, keys, value_bytes, scans, aborts = map(int, line.split())
        tx = TxId(first.log, first.epoch, first.session, sequence)
        works = [Work(f"s{number}", tx) for number in range(stores)]
        for work in works:
            if scans:
                scan_rows(server, work, keys)
            else:
                put_rows(server, work, keys, b"v" * value_bytes)
        if aborts:
            server.abort(tx, [work.resource for work in works], None, None, None, None)
        else:
            enlistments = [Enlistment(work.resource, work.branch) for work in works]
            verdict = server.commit(tx, enlistments, 60_000, None, [], None)
            assert verdict.outcome == Outcome.COMMITTED
        print('{"ok":true}', flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
