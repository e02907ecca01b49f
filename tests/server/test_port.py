import select
import socket
import sys
from contextlib import ExitStack, closing

import pytest

from twinseek.errors import InvalidInput
from twinseek.server.port import Port

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux deals connections out")


def test_a_burst_of_connections_reaches_every_worker():
    with closing(Port("127.0.0.1", 0, 2)) as port, ExitStack() as stack:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port.number))
        port.listen()
        for _ in range(40):
            stack.enter_context(socket.create_connection(("127.0.0.1", port.number)))
        assert len(set(select.select(port.sockets, [], [], 0)[0])) == 2


def test_two_servers_never_share_a_port():
    with closing(Port("127.0.0.1", 0, 2)) as first, closing(Port("127.0.0.1", first.number, 2)) as second:
        first.listen()
        for start in (second.listen, lambda: Port("127.0.0.1", first.number, 2)):
            with pytest.raises(InvalidInput, match="in use"):
                start()
