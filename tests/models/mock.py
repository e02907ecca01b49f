"""An HTTP server on this machine that records requests and answers as a test says."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple


class Request(NamedTuple):
    path: str
    headers: Any
    body: Any


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, self.headers, sent and json.loads(sent))
        self.server.requests.append(request)
        if (answer := self.server.answer(request)) is None:
            return
        status, content, headers = answer
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_HEAD = do_POST

    def log_message(self, *arguments):
        pass


class Mock(ThreadingHTTPServer):
    """`answer(request)` gives a status, content and headers, or None to hang up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.requests, self.answer = f"http://127.0.0.1:{self.server_port}", [], None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
