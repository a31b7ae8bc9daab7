"""What a released Sayso stored opens whole, and its waiting work gets done.

Only through commands, HTTP and mail, as its users would. The keys in the fixture are made up.
"""

import base64
import hmac
import json
import re
import shutil
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
import pytest
from django.db import connection

from tests.support.deployment import ask, at_rest
from tests.support.model_server import call, say
from tests.support.servers import MailServer, Postgres, wait_for
from tests.support.site import Site

KEPT = Path(__file__).parent / "a7e7807"
HELD = json.loads((KEPT / "held.json").read_text())
REQUESTS = HELD["requests"]
LOAD = f"""
import pathlib, runpy
runpy.run_path({str(KEPT.with_name("load.py"))!r})["load"](pathlib.Path({str(KEPT)!r}))
"""


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.posts[self.path].append(json.loads(body))
        self.send_response(204)
        self.end_headers()


class Upgraded:
    """Today's `serve`, started on the release's data, with all that it sends to."""

    def __init__(self, folder, model, stack):
        self.model, self.stack = model, stack
        self.smtp = stack.enter_context(MailServer())
        receiver = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Receiver))
        self.posts = receiver.posts = {"/slack": [], "/webhook": []}
        threading.Thread(target=receiver.serve_forever, args=[0.01]).start()
        stack.callback(receiver.shutdown)

        self.site = site = Site(folder, from_scratch=True, EMAIL_URL=self.smtp.url, **model.env)
        site.env |= {
            "SAYSO_PUBLIC_URL": site.url,
            "SAYSO_SLACK_URL": f"http://127.0.0.1:{receiver.server_port}/slack",
            "SAYSO_WEBHOOK_URL": f"http://127.0.0.1:{receiver.server_port}/webhook",
            "SAYSO_WEBHOOK_SECRET": "whsec_" + base64.b64encode(b"k" * 32).decode(),
        }
        data = shutil.copytree(KEPT / "folder", site.database.parent)
        if connection.vendor == "postgresql":
            site.env["DATABASE_URL"] = stack.enter_context(Postgres()).url
            (data / "checkpoints-db.jsonl").rename(data / "checkpoints-postgres.jsonl")
        site.manage("shell", "--no-imports", "-c", LOAD)
        stack.callback(lambda: site.kill())
        site.start("serve")
        self.maria, self.supervisor2 = self.api("maria"), self.api("supervisor2")

    def client(self, path="", **options):
        client = httpx2.Client(base_url=self.site.url + path, timeout=60, **options)
        return self.stack.enter_context(client)

    def api(self, name):
        return self.client("/api/v1", headers={"Authorization": f"Bearer {HELD['tokens'][name]}"})

    def browser(self, name):
        """One that still has its cookie."""
        browser = self.client()
        browser.cookies.set("sessionid", HELD["sessions"][name], domain="127.0.0.1")
        return browser

    def mail_to(self, name):
        return [message.get_content() for message in self.smtp.sent_to(f"{name}@example.com")]

    def request(self, name):
        return self.supervisor2.get(f"/approvals/{REQUESTS[name]}").raise_for_status().json()

    def outcome(self, name):
        """The state of its call, as the requester sees it once the model has answered."""
        page = at_rest(self.maria, f"/conversations/{self.request(name)['conversation_id']}")
        assert page["messages"][-1]["text"] == "OK."
        return page["calls"][0]["state"]

    def look_up(self, tool, **arguments):
        self.model.script(call(tool, **arguments), say("Found."))
        return json.dumps(at_rest(self.maria, ask(self.maria, "Look it up."))["calls"][0]["result"])


def read(browser, path):
    response = browser.get(path)
    assert response.status_code == 200
    return response.text


def submit(browser, page, action=None, **form):
    """Gives where the form leads."""
    read(browser, page)
    form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
    response = browser.post(action or page, data=form)
    assert response.status_code == 302, response.text
    return response.headers["location"]


def authenticator_code():
    counter = (int(time.time()) // 30).to_bytes(8)
    mac = hmac.digest(base64.b32decode(HELD["totp_secret"]), counter, "sha1")
    return f"{int.from_bytes(mac[mac[-1] & 15 :][:4]) % 2**31 % 10**6:06}"


# The mark has it run again with each TEST_DATABASE.
@pytest.mark.django_db
@pytest.mark.slow
def test_a_released_sites_data_opens_and_its_work_is_finished(tmp_path, model):
    with ExitStack() as stack:
        up = Upgraded(tmp_path, model, stack)
        waiting_messages_are_sent(up)
        people_get_in(up)
        waiting_requests_are_finished(up)
        records_are_found(up)
        rules_still_apply(up)
        the_record_verifies(up)


def waiting_messages_are_sent(up):
    link = f"/approvals/{REQUESTS['waiting']}/"
    wait_for(lambda: any(link in text for text in up.mail_to("supervisor")))
    wait_for(lambda: any(link in post["text"] for post in up.posts["/slack"]))
    [news] = wait_for(lambda: [p for p in up.posts["/webhook"] if p["type"] == "request.created"])
    assert news["data"]["request_id"] == REQUESTS["waiting"]
    wait_for(lambda: any("It reaches you on Friday." in text for text in up.mail_to("maria")))
    wait_for(lambda: up.mail_to("tom"))


def people_get_in(up):
    tom, [mail] = up.browser("tom"), up.mail_to("tom")
    submit(tom, "/accounts/code/enter/", code=re.search(r"\d{8}", mail)[0])
    read(tom, "/conversations/")

    conversation = f"/conversations/{HELD['handover']['conversation']}/"
    for name in ["maria", "supervisor"]:
        assert "Where is ORD-3002?" in read(up.browser(name), conversation)
        assert "It reaches you on Friday." in read(up.browser(name), HELD["handover"]["page"])
    assert tom.get(conversation).status_code == 404
    assert "A scratched desk" in read(up.browser("supervisor"), "/helpdesk/")

    staff = up.client()
    second_step = submit(staff, "/accounts/login/", login="supervisor2", password=HELD["password"])
    assert staff.get("/approvals/").status_code == 302
    submit(staff, second_step, code=authenticator_code())
    read(staff, "/approvals/")

    # Their token was made with every scope that the release had.
    for path in ["/tickets", "/refunds"]:
        assert up.supervisor2.get(path).json()["code"] == "insufficient_scope"


def waiting_requests_are_finished(up):
    refund = up.request("refund")
    assert (refund["state"], refund["digest"]) == ("pending", HELD["refund_digest"])
    assert [(v["voter"], v["reason"]) for v in refund["votes"]] == [("supervisor", "Saw the video")]
    vote = {"decision": "approve", "digest": HELD["refund_digest"]}
    up.supervisor2.post(f"/approvals/{refund['id']}/decisions", json=vote).raise_for_status()

    page, digest = f"/approvals/{REQUESTS['waiting']}/", up.request("waiting")["digest"]
    submit(up.browser("supervisor"), page, f"{page}decide/", decision="approve", digest=digest)

    assert up.request("unknown")["call_state"] == "unknown"
    settlement = {"outcome": "done", "note": "It is in the mail server's log."}
    path = f"/approvals/{REQUESTS['unknown']}/settlement"
    up.supervisor2.post(path, json=settlement).raise_for_status()

    assert {name: up.outcome(name) for name in REQUESTS} == dict.fromkeys(REQUESTS, "succeeded")
    assert up.request("refund")["revision"] == 1
    assert [len(up.mail_to(name)) for name in ["approved", "waiting", "unknown"]] == [1, 1, 0]
    assert "¿Qué tal?" in up.mail_to("approved")[0]


def records_are_found(up):
    order = up.look_up("get_order_status", order_id="ORD-3002")
    assert all(
        text in order for text in ["1Z84300277", "Brass desk lamp", "89.99 USD", "60.00 USD"]
    )
    found = json.loads(up.look_up("search_knowledge_base", query="How long is the warranty?"))
    assert "Warranty" in found["articles"][0]["title"]
    assert "2-year" in up.look_up("read_article", article_id=found["articles"][0]["article_id"])


def rules_still_apply(up):
    up.model.script(call("issue_refund", order_id="ORD-3001", amount=51, reason="A scratch"))
    at_rest(up.maria, ask(up.maria, "Refund 51 of ORD-3001"))
    [request] = up.supervisor2.get("/approvals?state=pending").json()["items"]
    assert [requirement["quorum"] for requirement in request["requirements"]] == [2]


def the_record_verifies(up):
    def verify(*arguments):
        return up.site.manage("audit", "verify", *arguments, "--public-key", HELD["public_key"])

    export = up.site.folder / "export.jsonl"
    export.write_text(up.site.manage("audit", "export").stdout, encoding="utf-8")
    copies = ["--checkpoints", KEPT / "folder" / "checkpoints-db.jsonl"]
    assert "their approvals: 5." in verify().stdout
    assert "their approvals: 5." in verify(export, *copies).stdout
    assert "their approvals: 2." in verify(KEPT / "export.jsonl", *copies).stdout
