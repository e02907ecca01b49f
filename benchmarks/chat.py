"""A chat endpoint that answers at once, so that `ask` is timed without a language model's own time."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_REPLY = b'data: {"choices":[{"index":0,"delta":{"content":"So [1]."},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n'


class _Instant(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n" + _REPLY)


@contextmanager
def instant_chat():
    """Gives its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Instant) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()
