"""A connection to an Assent server, on nothing but stock Thrift.

Generate `assent_protocol` with: thrift --gen py -out . thrift/assent.thrift
"""

import hashlib
import hmac
import ipaddress
import os
import socket
import ssl
from pathlib import Path

from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TSocket import TSocket
from thrift.transport.TTransport import TFramedTransport

from assent_protocol import Coordinator
from assent_protocol.constants import PROTOCOL_VERSION
from assent_protocol.ttypes import Welcome


def read_token() -> str:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return Path(os.environ.get("ASSENT_TOKEN_FILE") or config / "assent/token").read_text().strip()


def pass_for(store: str) -> str:
    """Stands for the token at one store, which then cannot use it anywhere else."""
    digest = hashlib.sha256(read_token().encode()).hexdigest()
    proof = hmac.new(digest.encode(), f"store {store}".encode(), "sha256").hexdigest()
    return f"pass.{digest[:16]}.{proof}"


def dial(address: str) -> socket.socket:
    """Uses TLS if $ASSENT_TLS_CA names an authority, and always beyond loopback."""
    host, _, port = address.rpartition(":")
    host = host.strip("[]")
    plain = socket.create_connection((host, int(port)))
    # Or whatever follows a one-way call waits 40 ms.
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    authority = os.environ.get("ASSENT_TLS_CA") or None
    if not authority and ipaddress.ip_address(plain.getpeername()[0]).is_loopback:
        return plain
    return ssl.create_default_context(cafile=authority).wrap_socket(plain, server_hostname=host)


def connect(address: str, store: str = "") -> tuple[Coordinator.Client, Welcome]:
    """Works for a store too, whose calls are some of the coordinator's."""
    connection = TSocket()
    connection.setHandle(dial(address))
    server = Coordinator.Client(TBinaryProtocol(TFramedTransport(connection)))
    credential = pass_for(store) if store else read_token()
    return server, server.hello(PROTOCOL_VERSION, credential, 0, 0, None)
