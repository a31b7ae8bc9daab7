"""A stand-in for Stripe's refunds, which keeps keys and balances as Stripe documents them."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

KEY = "sk_live_standin"
# What may become of a POST. "Lost" ones get no answer; a 500 is stored under its key.
LOST_BEFORE, LOST_AFTER, CRASH_BEFORE, CRASH_AFTER = "lost", "done, lost", "500", "done, 500"
BUSY, FORBIDDEN, KEY_IN_USE = 429, 403, 409
TURNED_AWAY = {BUSY: "rate_limit", FORBIDDEN: None, KEY_IN_USE: "idempotency_key_in_use"}
MULTIPLES = {"isk": 100, "ugx": 100} | dict.fromkeys(["bhd", "jod", "kwd", "omr", "tnd"], 10)
PAGE = 2


def error(status, code, kind="invalid_request_error"):
    return status, {"error": {"type": kind, "code": code, "message": f"It says {code}."}}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        url, server = urlsplit(self.path), self.server
        body = self.rfile.read(int(self.headers["content-length"] or 0)).decode()
        fields, headers = dict(parse_qsl(body or url.query)), {}
        with server.lock:
            if server.is_down:
                found = error(503, None, "api_error")
            elif not (account := server.accounts.get(self.headers["authorization"])):
                found = error(401, None)
            elif self.command == "GET":
                found = server.get(account, url.path, fields)
            elif url.path == "/v1/refunds":
                found = server.post(account, self.headers["idempotency-key"], fields, headers)
            else:
                found = error(404, None)
            data = found and json.dumps(found[1]).encode()
        if found:
            self.send_response(found[0])
            for name, value in {"Content-Length": len(data), **headers}.items():
                self.send_header(name, value)
            with suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(data)

    do_GET = do_POST = answer  # noqa: N815

    def log_message(self, *arguments):
        pass


class StripeServer(ThreadingHTTPServer):
    request_queue_size = 100

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.accounts = {f"Bearer {KEY}": "ours", "Bearer sk_test_other": "another"}
        self.charges, self.refunds, self.keys = {}, [], {}
        # The keys of the POSTs that came, and what is to become of the next ones.
        self.posts, self.mishaps = [], []
        self.is_down, self.first_status = False, lambda: "succeeded"
        self.lock = threading.RLock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.shutdown()
        self.server_close()

    def add_payment(self, name, amount, currency="usd", **fields):
        """It is `pi_NAME`, and its charge `ch_NAME`."""
        self.charges[f"pi_{name}"] = self.charges[f"ch_{name}"] = {
            "object": "charge",
            "id": f"ch_{name}",
            "payment_intent": f"pi_{name}",
            "amount_captured": amount,
            "currency": currency,
            "status": "succeeded",
            "livemode": True,
            "disputed": False,
            **fields,
        }

    def refund(self, payment, amount, metadata=None):
        """As in the dashboard."""
        charge = self.charges[payment]
        made = {
            "object": "refund",
            "id": f"re_{len(self.refunds)}",
            "charge": charge["id"],
            "payment_intent": charge["payment_intent"],
            "amount": amount,
            "currency": charge["currency"],
            "metadata": metadata or {},
            "status": self.first_status(),
            "created": time.time(),
        }
        self.refunds.append(made)
        return made

    def charge(self, account, name, prefix):
        return self.charges.get(name) if account == "ours" and name.startswith(prefix) else None

    def named(self, account, fields):
        if "charge" in fields:
            return self.charge(account, fields["charge"], "ch_")
        return self.charge(account, fields.get("payment_intent", ""), "pi_")

    def get(self, account, path, fields):
        kind, _, name = path.removeprefix("/v1/").partition("/")
        if kind == "charges" and (charge := self.charge(account, name, "ch_")):
            return 200, charge
        if kind == "payment_intents" and (charge := self.charge(account, name, "pi_")):
            latest = charge if fields == {"expand[0]": "latest_charge"} else charge["id"]
            intent = {"object": "payment_intent", "id": name, "currency": charge["currency"]}
            return 200, intent | {"latest_charge": latest}
        if fields.keys() - {"expand[0]", "charge", "payment_intent", "limit", "starting_after"}:
            return error(400, "parameter_unknown")
        if not 1 <= int(fields.get("limit", 10)) <= 100:
            return error(400, "parameter_invalid_integer")
        if path == "/v1/refunds" and (charge := self.named(account, fields)):
            rows = [made for made in reversed(self.refunds) if made["charge"] == charge["id"]]
            if after := fields.get("starting_after"):
                rows = rows[[made["id"] for made in rows].index(after) + 1 :]
            page = {"data": rows[:PAGE], "has_more": len(rows) > PAGE}
            return 200, {"object": "list", "url": path, **page}
        return error(404, "resource_missing")

    def post(self, account, key, fields, headers):
        self.posts.append(key)
        mishap = self.mishaps.pop(0) if self.mishaps else None
        if mishap == LOST_BEFORE:
            return None
        if mishap in TURNED_AWAY:
            return error(mishap, TURNED_AWAY[mishap])
        if stored := self.keys.get((account, key)):
            if stored[0] != fields:
                return error(400, None, "idempotency_error")
            headers["Idempotent-Replayed"] = "true"
            return stored[1]
        known = {"amount", "charge", "payment_intent"}
        if any(name not in known and not name.startswith("metadata[") for name in fields):
            return error(400, "parameter_unknown")
        if {"charge", "payment_intent"} <= fields.keys():
            return error(400, "parameters_exclusive")
        if not (amount := fields.get("amount", "1")).isdecimal() or not int(amount):
            return error(400, "parameter_invalid_integer")
        answer = mishap != CRASH_BEFORE and self.execute(account, fields)
        if mishap in (CRASH_BEFORE, CRASH_AFTER):
            answer = error(500, None, "api_error")
        if key:
            self.keys[account, key] = fields, (answer[0], dict(answer[1]))
        return None if mishap == LOST_AFTER else answer

    def execute(self, account, fields):
        if not (charge := self.named(account, fields)):
            return error(404, "resource_missing")
        if charge["disputed"]:
            return error(400, "charge_disputed")
        gone = sum(
            made["amount"]
            for made in self.refunds
            if made["charge"] == charge["id"] and made["status"] not in ("failed", "canceled")
        )
        if not (left := charge["amount_captured"] - gone):
            return error(400, "charge_already_refunded")
        # With no amount, Stripe refunds all that is left.
        if (amount := int(fields.get("amount", left))) > left:
            return error(400, "amount_too_large")
        if amount % MULTIPLES.get(charge["currency"], 1):
            return error(400, "invalid_charge_amount_no_decimal_compatible")
        metadata = {name[9:-1]: text for name, text in fields.items() if "[" in name}
        return 200, self.refund(charge["id"], amount, metadata)
