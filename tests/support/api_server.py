"""An HTTP server that notes each request, and answers as a test tells it to."""

import json
import threading
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

# In place of an answer: the request arrives, and the connection closes.
LOST = None


class Seen(NamedTuple):
    method: str
    path: str
    headers: Message
    body: str


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers["content-length"] or 0)).decode()
        self.server.seen.append(Seen(self.command, self.path, self.headers, body))
        script = self.server.scripts.get(self.command)
        if (answer := script.pop(0) if script else (200, self.server.record)) is LOST:
            return
        status, content, headers = (*answer, {})[:3]
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = do_PATCH = answer  # noqa: N815

    def log_message(self, *arguments):
        pass


class ApiServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen, self.scripts = [], {}
        self.record = {"status": "open", "total": 20, "buyer": {"name": "Casey"}}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.stop()

    def stop(self):
        self.shutdown()
        self.server_close()

    def script(self, method, *answers):
        """Each is LOST, or a status, a body and perhaps headers. After them comes `record`."""
        self.scripts[method] = list(answers)

    @property
    def writes(self):
        return [seen for seen in self.seen if seen.method != "GET"]
