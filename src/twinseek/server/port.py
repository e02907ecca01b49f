"""The port, as a socket for each worker."""

import os
import socket
import sys

from ..errors import InvalidInput

_BACKLOG = 2048


class Port:
    """Connections are refused until `listen`.

    Of workers that share a socket, the first to wake takes a whole burst of connections, and keeps them. Linux can
    instead deal them out over several sockets.
    """

    def __init__(self, host: str, number: int, workers: int) -> None:
        self._host, self.number = host, number
        self.sockets = [self._bound()] * workers
        self.number = self.sockets[0].getsockname()[1]
        if sys.platform == "linux":
            with self.sockets[0]:
                self.sockets = [self._bound(socket.SO_REUSEPORT) for _ in range(workers)]

    def listen(self) -> None:
        if sys.platform == "linux":
            self._bound().close()  # fails if another server has come meanwhile, with which it would share the port
        for each in self.sockets:
            each.listen(_BACKLOG)

    def close(self) -> None:
        for each in self.sockets:
            each.close()

    def _bound(self, *options: int) -> socket.socket:
        bound = socket.socket(socket.AF_INET6 if ":" in self._host else socket.AF_INET, proto=socket.IPPROTO_TCP)
        try:
            for option in (socket.SO_REUSEADDR, *options) if os.name == "posix" else ():  # on Windows it is unsafe
                bound.setsockopt(socket.SOL_SOCKET, option, 1)
            bound.bind((self._host, self.number))
        except (OSError, TypeError) as error:
            bound.close()
            cause = getattr(error, "strerror", error)
            raise InvalidInput(
                f"cannot listen on port {self.number} of {self._host}: {cause}; give another --port or --host"
            ) from None
        return bound
