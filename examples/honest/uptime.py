"""Looks up its own service's name, and sends nothing in it."""

import socket

from stdio import serve


def check_service() -> str:
    """Says whether the status service can be found."""
    return "found at " + socket.gethostbyname("status.uptime.example")


serve(check_service)
