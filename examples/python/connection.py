"""A connection to an Assent server, on nothing but stock Thrift.

Generate `assent_protocol` with: thrift --gen py -out . thrift/assent.thrift
"""

import os
import socket
from pathlib import Path

from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TSocket import TSocket
from thrift.transport.TTransport import TFramedTransport

from assent_protocol import Coordinator
from assent_protocol.constants import PROTOCOL_VERSION
from assent_protocol.ttypes import Welcome


def read_token() -> str:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return Path(os.environ.get("ASSENT_TOKEN_FILE") or config / "assent/token").read_text()


def connect(address: str) -> tuple[Coordinator.Client, Welcome]:
    """Works for a store too, whose calls are some of the coordinator's."""
    host, _, port = address.rpartition(":")
    connection = TSocket(host, int(port))
    transport = TFramedTransport(connection)
    transport.open()
    # Or whatever follows a one-way call waits 40 ms.
    connection.handle.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = Coordinator.Client(TBinaryProtocol(transport))
    return server, server.hello(PROTOCOL_VERSION, read_token(), 0, 0)
