"""Chat, read at once, pause on a write, approve, answer, audit: three people, three browsers."""

import json
import re
import threading

from playwright.sync_api import expect

from tests.support.driving import results
from tests.support.model_server import call, say


def ask(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    # Enter sends only once the scripts of a new page have run.
    page.wait_for_load_state()
    page.get_by_label("Message", exact=True).press("Enter")


def test_the_main_job(site, model, mail_server, sign_in):
    customer, supervisor = sign_in("customer"), sign_in("supervisor", "/approvals/")
    transcript = customer.locator("#transcript")

    rest = threading.Event()
    model.script(call("get_order_status", order_id="ORD-1042"), say("Shipped today.").held(rest))
    ask(customer, "Where is ORD-1042?")
    expect(customer.locator("#draft .prose")).to_have_text("Shipped")
    assert results(model.requests[-1])[0]["status"] == "shipped"
    rest.set()
    expect(transcript).to_contain_text("Shipped today.")

    lookups = (call("get_order_status", order_id=each) for each in ["ORD-2001", "ORD-9999"])
    model.script(sum(lookups, say("")), say("I found neither."))
    ask(customer, "And ORD-2001, or ORD-9999?")
    expect(transcript).to_contain_text("I found neither.")
    somebody_elses, missing = map(json.dumps, results(model.requests[-1])[-2:])
    assert somebody_elses == missing.replace("9999", "2001")

    model.script(call("create_ticket", subject="Broken lamp", description="The shade is cracked."))
    ask(customer, "Please open a ticket for my lamp.")
    ticket = transcript.get_by_role("group", name="Open a ticket")
    expect(ticket).to_contain_text("Awaiting approval")

    supervisor.locator(".row").get_by_role("link").first.click()
    expect(supervisor.locator("#transcript")).to_contain_text("Please open a ticket for my lamp.")
    model.responder = lambda seen: say(f"It is {results(seen)[-1]['ticket_id']}.")
    supervisor.get_by_role("button", name="Approve", exact=True).click()
    expect(ticket).to_contain_text("Approved and done.")
    expect(transcript).to_contain_text(re.compile(r"It is TCK-\d{4}\."))

    model.script(call("send_email", to="jo@example.com", subject="Hi", body="Hi."), say("Sent!"))
    ask(customer, "Email jo@example.com as well.")
    supervisor.locator(".row", has_text="jo@example.com").get_by_role("link").first.click()
    supervisor.locator("#reject summary").click()
    supervisor.get_by_label("Reason").fill("Not a known contact")
    supervisor.get_by_role("button", name="Reject request").click()
    expect(transcript).to_contain_text("Sent!")
    expect(transcript.get_by_role("group", name="Send an email")).to_contain_text(
        "It was not sent."
    )
    assert mail_server.sent_to("jo@example.com") == []

    auditor = sign_in("auditor", "/audit/?tool=send_email")
    auditor.locator("tbody tr").get_by_role("link").first.click()
    story = [
        "Casey Customer",
        "jo@example.com",
        "Sam Supervisor",
        "Not a known contact",
        "Rejected",
    ]
    for fact in story:
        expect(auditor.get_by_role("main")).to_contain_text(fact)
    assert site.manage("audit", "verify", check=False).returncode == 0
