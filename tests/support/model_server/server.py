"""The HTTP side: one thread for each connection."""

import json
import socket
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.model_server.chat import Chat
from tests.support.model_server.interactions import Interactions
from tests.support.model_server.messages import Messages
from tests.support.model_server.replies import say
from tests.support.model_server.responses import Responses
from tests.support.model_server.seen import RefusalError

PROTOCOLS = {
    "/v1/messages": Messages,
    "/v1/responses": Responses,
    "/v1/chat/completions": Chat,
    "/v1/interactions": Interactions,
}


class ModelServer:
    """Answers from the script, then from `responder(seen)`, then with "OK.".

    `requests` holds every request, and `refusals` the message of each 400 given for a breach
    of protocol. A refused request uses up no reply.
    """

    def __enter__(self):
        self._released = threading.Event()
        self.reset()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self._http.connections = set()
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.env = {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "loopback-anthropic-key",
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": "loopback-openai-key",
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GOOGLE_API_KEY": "loopback-gemini-key",
            # Or each process would hold back its first reply, whichever test that fell to.
            "SAYSO_MODEL_LACKS": "reasoning",
        }
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self._released.set()
        self._http.shutdown()
        self._http.server_close()
        for connection in list(self._http.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def reset(self):
        """Forget the script and the requests, and let go of delayed and held replies."""
        self._released.set()
        self._released = threading.Event()
        self._replies = deque()
        self.responder = None
        self.requests = []
        self.refusals = []

    def script(self, *replies):
        self._replies.extend(replies)

    def _reply_to(self, seen):
        with suppress(IndexError):
            return self._replies.popleft()
        return self.responder(seen) if self.responder else say("OK.")


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        self.server.connections.add(self.connection)
        # Clients abandon streams, and tests kill clients.
        with suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def finish(self):
        with suppress(ConnectionError):
            super().finish()

    def log_message(self, *args):
        pass

    def do_POST(self):
        owner = self.server.owner
        released = owner._released
        body = self.rfile.read(int(self.headers["Content-Length"]))
        protocol = PROTOCOLS.get(self.path.partition("?")[0])
        if protocol is None:
            return self.send_json(404, {"error": {"message": f"Nothing at {self.path}."}})
        seen = protocol(json.loads(body), self.headers)
        try:
            seen.check()
            seen.check_files()
        except (RefusalError, LookupError, TypeError, AttributeError) as error:
            message = str(error) if isinstance(error, RefusalError) else f"Malformed: {error!r}"
            owner.refusals.append(message)
            owner.requests.append(seen)
            return self.send_json(400, seen.error(400, message))
        owner.requests.append(seen)
        reply = owner._reply_to(seen)
        if reply.delay:
            released.wait(reply.delay)
        return self.send_reply(seen, reply, released)

    def send_reply(self, seen, reply, released):
        if reply.recording is None:
            if reply.status != 200:
                body = (
                    seen.overflow() if reply.too_long else seen.error(reply.status, reply.message)
                )
                return self.send_json(reply.status, body, reply.retry_after)
            answer = seen.answer(reply)
        elif reply.status == 200 and reply.recording.startswith(b"{"):
            answer = json.loads(reply.recording)
        else:
            kind = "text/event-stream" if reply.status == 200 else "application/json"
            return self.send_whole(reply.status, kind, reply.recording)
        if not seen.body.get("stream"):
            return self.send_json(200, answer)
        return self.send_stream(seen, answer, reply, released)

    def send_stream(self, seen, answer, reply, released):
        content, closing = seen.events(answer)
        closing = {"": closing, "error": [seen.error_event()]}.get(reply.fault, [])
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while reply.fault == "comments" and not released.wait(0.05):
            self.wfile.write(b"8\r\n: wait\n\n\r\n")
            self.wfile.flush()
        if reply.gate:
            first = next((n for n, e in enumerate(content, 1) if seen.is_text(e)), len(content))
            self.send_chunk(seen, content[:first])
            self.wfile.flush()
            content = content[first:]
            while not (reply.gate.wait(0.05) or released.is_set()):
                pass
        while reply.pace and content and not released.wait(reply.pace):
            self.send_chunk(seen, [content.pop(0)])
            self.wfile.flush()
        self.send_chunk(seen, content + closing)
        if reply.fault == "dropped":
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def send_chunk(self, seen, events):
        if data := "".join(map(seen.frame, events)).encode():
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def send_json(self, status, body, retry_after=None):
        self.send_whole(status, "application/json", json.dumps(body).encode(), retry_after)

    def send_whole(self, status, content_type, data, retry_after=None):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(data)
