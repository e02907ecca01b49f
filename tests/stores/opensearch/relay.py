"""A local server that passes requests on to the real one, and lets a test watch or change what goes by."""

import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import orjson

from twinseek.stores.opensearch.address import Address
from twinseek.stores.opensearch.cluster import Cluster, line

HANG_UP = None, None


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def lines(self):
        return list(map(orjson.loads, self.body.splitlines()))

    @lines.setter
    def lines(self, values):
        self.body = b"".join(map(line, values))


class Relay(ThreadingHTTPServer):
    """`answer(request)` gives a status and a body. Replace it, and call `forward` for the real server's."""

    def __init__(self, location, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.real = Cluster(Address.parse(location))
        self.requests, self.answer = [], self.forward
        self.name = self.real.address.name
        self.url = f"opensearch{'' if tls else '+http'}://127.0.0.1:{self.server_port}/{self.name}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def forward(self, request):
        answer = self.real._transport().get_connection()
        status, _, body = answer.perform_request(
            request.method, request.path, body=request.body or None, ignore=range(600), timeout=120
        )
        return status, orjson.loads(body)

    def on(self, fragment, change, times=1):
        """Let `change(request)` answer the next requests whose path holds the fragment."""
        usual, left = self.answer, iter(range(times))

        def answer(request):
            return change(request) if fragment in request.path and next(left, None) is not None else usual(request)

        self.answer = answer

    def sent(self, fragment):
        return [request for request in self.requests if fragment in request.path]

    def server_close(self):
        self.shutdown()
        super().server_close()
        self.real.close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(Request(self.command, self.path, self.headers, body))
        status, answer = self.server.answer(Request(self.command, self.path, self.headers, body))
        if status:
            kind, data = ("text/html", answer) if isinstance(answer, bytes) else ("application/json", line(answer))
            self.send_response(status)
            self.send_header("content-type", kind)
            self.send_header("content-length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    do_PUT = do_POST = do_DELETE = do_GET

    def log_message(self, *message):
        pass
