"""Opening a port, with a refusal that says what to do."""

import socket

from wakeline.errors import WakelineError, first_line


def bound(host: str, port: int, kind: socket.SocketKind, where: str) -> socket.socket:
    """A listening TCP socket or a bound UDP socket, for IPv4 or IPv6 as `host` decides."""
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=kind))  # IPv4 first
        if kind == socket.SOCK_STREAM:
            return socket.create_server(address, family=family)
        receiver = socket.socket(family, kind)
        try:
            receiver.bind(address)
        except OSError:
            receiver.close()
            raise
    except (OSError, UnicodeError) as error:
        raise WakelineError(
            f"{where}: cannot listen: {problem(error)}. Give a free port and an address of this machine."
        ) from error
    return receiver


def problem(error: Exception) -> str:
    return (getattr(error, "strerror", None) or first_line(error)).partition(" (while")[0].lower()
