"""With this folder on PYTHONPATH, a program can reach only the loopback ports in GUARD_PORTS.

Any other attempt, a look-up of a name included, is written to GUARD_LOG and stopped before it is made.
"""

import os
import socket
import sys

LOOPBACK = (None, "localhost", "127.0.0.1", "::1")
PORTS = os.environ["GUARD_PORTS"].split()


def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg") and isinstance(address := arguments[1], tuple):
        allowed = address[0] in LOOPBACK and str(address[1]) in PORTS
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        address = arguments[0].decode() if isinstance(arguments[0], bytes) else arguments[0]
        allowed = address in (*LOOPBACK, "0.0.0.0", "::")
    else:
        return
    if not allowed:
        with open(os.environ["GUARD_LOG"], "a") as log:
            print(event, address, file=log)
        raise PermissionError(f"{address} is not among those that this test allows")


def looked_up_then(method):
    """The interpreter resolves a name given to connect before it tells any hook."""

    def checked(self, address):
        guard("socket.connect", (self, address))
        return method(self, address)

    return checked


sys.addaudithook(guard)
socket.socket.connect = looked_up_then(socket.socket.connect)
socket.socket.connect_ex = looked_up_then(socket.socket.connect_ex)
