"""A shop's page with the widget: python shop_page.py [PORT]

It reads SAYSO_URL and SAYSO_LINK_SECRET. Its "Sign in" asks for no password: yours must.
"""

import os
import sys
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template

import jwt

PAGE = Template(Path(__file__).with_name("shop_page.html").read_text())
# From the sample orders that the import page offers.
CUSTOMER = {"sub": "C-100", "email": "maria@example.com", "name": "María Núñez"}


class ShopPage(ThreadingHTTPServer):
    def __init__(self, sayso_url: str, secret: str, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.sayso_url, self.secret = sayso_url, secret

    def token_for(self, customer: dict[str, str]) -> str:
        now = int(time.time())
        claims = {"aud": "sayso", "jti": uuid.uuid4().hex, "iat": now, "exp": now + 300}
        return jwt.encode(claims | customer, self.secret, "HS256")


class Handler(BaseHTTPRequestHandler):
    server: ShopPage

    def do_GET(self) -> None:
        """/account is the page of a customer who has signed in."""
        token = self.server.token_for(CUSTOMER) if self.path == "/account" else ""
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(PAGE.substitute(sayso_url=self.server.sayso_url, token=token).encode())


if __name__ == "__main__":
    url = os.environ.get("SAYSO_URL", "http://127.0.0.1:8000")
    port = int(sys.argv[1]) if sys.argv[1:] else 8200
    ShopPage(url, os.environ["SAYSO_LINK_SECRET"], port).serve_forever()
