"""An auditor's path in a real browser: search, timeline, export, and verifying it elsewhere."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tests.support.model_server import call, say
from tests.support.pages import faults
from tests.support.servers import wait_for

EMAIL = {"to": "zoe@example.com", "subject": "Café", "body": "It left on Monday."}


@pytest.fixture(scope="module", autouse=True)
def _an_edited_email_was_sent(site, model_server):
    model_server.reset()
    model_server.script(
        call("get_order_status", order_id="ORD-1042"), call("send_email", **EMAIL), say("Sent.")
    )
    customer, supervisor = site.api("customer"), site.api("supervisor")
    conversation = f"/conversations/{customer.post('/conversations', json={}).json()['id']}"
    customer.post(f"{conversation}/messages", json={"text": "Tell zoe@example.com of ORD-1042."})
    [request] = wait_for(lambda: supervisor.get("/approvals?state=pending").json()["items"])
    decision = {
        "decision": "approve",
        "digest": request["digest"],
        "reason": "The carrier says Friday",
        "arguments": request["arguments"] | {"body": "It left on Friday."},
    }
    supervisor.post(f"/approvals/{request['id']}/decisions", json=decision).raise_for_status()
    wait_for(lambda: customer.get(conversation).json()["state"] == "idle")


def download(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    expect(page.get_by_text("Done. The file is with your downloads.")).to_be_visible()
    return started.value.path()


def test_an_auditor_finds_a_call_reads_its_story_and_exports_it(sign_in, site):
    page = sign_in("auditor", "/audit/")
    page.get_by_label("Search").fill("zoe@example.com")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{site.url}/audit/?q=zoe%40example.com")
    page.locator("tbody a").click()

    story = page.get_by_role("list", name="Timeline")
    for words in ["for Casey Customer", "Sam Supervisor", "The carrier says Friday", "Succeeded"]:
        expect(story).to_contain_text(words)
    expect(story.locator("del")).to_have_text("Monday.")
    expect(story.locator("ins")).to_have_text("Friday.")
    assert faults(page) == []
    page.emulate_media(media="print")
    expect(page.get_by_role("navigation")).to_be_hidden()
    expect(story.locator(".in-print").first).to_be_visible()
    page.emulate_media(media="screen")
    page.get_by_role("link", name="Conversation").click()
    expect(page.get_by_role("main")).to_contain_text("Tell zoe@example.com")

    page.goto("/audit/?q=zoe@example.com")
    page.get_by_role("button", name="Export").click()
    with download(page, "CSV").open(encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["approved_by"], row["state"]) == ("supervisor", "succeeded")
    assert "Café" in row["arguments"]

    everything = download(page, "Download everything")
    key = site.manage("audit", "key").stdout.strip()
    checked = site.manage("audit", "verify", everything, "--public-key", key)
    assert re.search(r"checked against their approvals: [1-9]", checked.stdout)

    site.manage("audit", "verify")
    page.goto("/audit/overview/")
    expect(page.get_by_text("Last verified on")).to_be_visible()
