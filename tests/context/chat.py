"""A chat endpoint that follows a script, for faults that a real server does not show on demand."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STALL, HANG_UP = "stall", "hang up"


def chunk(content=None, finish=None, **delta):
    return {"choices": [{"index": 0, "delta": {"content": content, **delta}, "finish_reason": finish}]}


def reply(*pieces):
    return [*map(chunk, pieces), chunk(finish="stop"), {"choices": [], "usage": {}}, "[DONE]"]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self._whole(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append({"path": self.path, "headers": self.headers, "body": body})
        script = self.server.scripts.pop(0)
        if isinstance(script, tuple):
            self._whole(*script)
            return
        self._start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        self.close_connection = True
        with suppress(OSError):
            for event in script:
                if event == HANG_UP:
                    return
                if event == STALL:
                    self.rfile.read(1)  # until the client leaves
                    self.server.left.set()
                    return
                data = f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            self.wfile.write(b"0\r\n\r\n")

    def _whole(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self._start(status, {"content-type": "application/json", "content-length": len(data), **(headers or {})})
        self.wfile.write(data)

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def chat_server(*scripts, models=("tiny",)):
    """Each script answers one request: a list of events, or a status with a body and maybe headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.scripts, server.models, server.requests, server.left = list(scripts), models, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
