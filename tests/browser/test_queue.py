import re
from copy import copy

import pytest
from playwright.sync_api import expect

from tests.support.model_server import call, say
from tests.support.pages import faults
from tests.support.servers import wait_for

PHONE = {"viewport": {"width": 390, "height": 844}}


class Desk:
    """The running site's queue, worked through the API as if by colleagues elsewhere."""

    def __init__(self, site, model):
        self.customer, self.colleague = site.api("customer"), site.api("supervisor2")
        self.model = model

    def pending(self):
        return self.colleague.get("/approvals?state=pending").json()["items"]

    def ask(self, text, *replies):
        self.model.script(*replies)
        conversation = self.customer.post("/conversations", json={}).json()["id"]
        self.customer.post(f"/conversations/{conversation}/messages", json={"text": text})
        wait_for(lambda: any(r["conversation_id"] == conversation for r in self.pending()))
        return self.pending()[-1]

    def ticket(self, subject):
        return self.ask("A ticket", call("create_ticket", subject=subject, description="Details"))

    def decide(self, request, decision, **body):
        body |= {"decision": decision, "digest": request["digest"]}
        self.colleague.post(f"/approvals/{request['id']}/decisions", json=body).raise_for_status()

    def state(self, request):
        return self.colleague.get(f"/approvals/{request['id']}").json()["state"]

    def wait_until_answered(self):
        """So that no answer to an outcome takes a reply that was scripted for something else."""
        for request in self.colleague.get("/approvals").json()["items"]:
            path = f"/conversations/{request['conversation_id']}"
            wait_for(lambda path=path: self.customer.get(path).json()["state"] != "working")


@pytest.fixture
def desk(site, model):
    desk = Desk(site, model)
    yield desk
    for request in desk.pending():
        desk.decide(request, "reject")
    desk.wait_until_answered()


def page_of(request):
    return f"/approvals/{request['id']}/"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def places(page):
    return page.locator(".row").evaluate_all(
        "rows => rows.map(row => [row.dataset.id, row.getBoundingClientRect().toJSON()])"
    )


def test_a_request_arrives_without_a_reload_and_is_counted(desk, sign_in):
    page = sign_in("supervisor", "/approvals/")
    expect(page.get_by_text("All caught up")).to_be_visible()
    desk.ticket("Newly arrived")
    expect(page.locator(".row")).to_contain_text("Newly arrived")
    expect(page.locator("#nav-count")).to_have_text("1")
    expect(page.locator("#announcer p")).to_have_text(["1 waiting for your decision"])
    expect(page).to_have_title(re.compile(r"^\(1\) Approvals"))


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_no_live_change_moves_a_row_or_loses_a_tick_or_typed_text(desk, sign_in, device):
    first, second, _ = (desk.ticket(subject) for subject in ["First", "Second", "Third"])
    page, admin = sign_in("supervisor", "/approvals/", **device), sign_in("admin", "/approvals/")
    page.locator(f"#row-{second['id']} input").check()
    page.get_by_label("Search").fill("half a na")
    before = places(page)

    desk.decide(first, "reject")
    desk.wait_until_answered()
    desk.ticket("Fourth")
    button(admin, "Pause writes").click()
    expect(page.locator("#pause-banner")).to_be_visible()
    expect(page.locator("#announcer p", has_text="Writes are paused.")).to_have_count(1)
    expect(page.locator(".row").first).to_contain_text("Rejected by Sasha Supervisor")
    expect(page.locator(".row").last).to_contain_text("Fourth")
    assert places(page)[:3] == before
    expect(page.locator(f"#row-{second['id']} input")).to_be_checked()
    expect(page.get_by_label("Search")).to_have_value("half a na")
    assert faults(page) == []

    button(admin, "Resume writes").click()
    expect(page.locator("#pause-banner")).to_be_hidden()
    expect(page.locator("#announcer p", has_text="Writes go ahead")).to_have_count(1)


def test_the_queue_is_worked_from_the_keyboard(desk, sign_in):
    first, second = desk.ticket("First"), desk.ticket("Second")
    page = sign_in("supervisor", "/approvals/")

    def press_to_reach(request, *keys):
        for key in keys:
            page.keyboard.press(key)
        page.wait_for_url(f"**{page_of(request)}")

    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()
    press_to_reach(second, "Escape", "j", "j", "Enter")
    press_to_reach(first, "k")
    press_to_reach(second, "a", "Enter")
    expect(page.get_by_text("Open a ticket for Casey Customer: Approved.")).to_be_visible()
    page.keyboard.type("rAsk us again later")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("All caught up")).to_be_visible()
    assert desk.state(first) == "approved"
    votes = desk.colleague.get(f"/approvals/{second['id']}").json()["votes"]
    assert [(v["decision"], v["reason"]) for v in votes] == [("reject", "Ask us again later")]


def test_nothing_is_approved_by_a_held_key_by_typing_or_by_a_second_click(desk, sign_in):
    request = desk.ticket("Not so fast")
    page, posts = sign_in("supervisor", page_of(request)), []
    page.on("request", lambda sent: sent.method == "POST" and posts.append(sent.url))

    page.keyboard.down("Enter")
    page.keyboard.press("a")
    expect(button(page, "Approve")).to_be_focused()
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    page.keyboard.type(" a small\n")

    expect(button(page, "Approve")).to_be_enabled()
    button(page, "Approve").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    page.keyboard.type("na\nrejk")
    expect(page.get_by_label("Internal note")).to_have_value("a\nrejk")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#activity")).to_contain_text("rejk")
    expect(page.get_by_label("Internal note")).to_have_value("")
    assert [url.split("/")[-2] for url in posts] == ["notes"]
    assert desk.state(request) == "pending"


def test_a_refund_takes_two_people_and_an_edit_is_never_swapped_in_unseen(desk, sign_in):
    refund = call("issue_refund", order_id="ORD-1042", amount=80, reason="Broken")
    request = desk.ask("Refund 80 for ORD-1042", refund, say("Your refund is approved."))
    chat = sign_in("customer", "/")
    chat.get_by_role("link", name="Refund 80").click()
    sam, sasha = sign_in("supervisor", page_of(request)), sign_in("supervisor2", page_of(request))
    sasha.get_by_label("Internal note").fill("Half a thought")

    sam.get_by_label("Question for the customer").fill("Does it still light?")
    button(sam, "Send question").click()
    chat.get_by_placeholder("Answer the supervisor").fill("Only dimly")
    expect(chat.locator("#announcer p", has_text="Does it still light?")).to_have_count(1)

    sam.get_by_role("link", name="Edit").click()
    sam.get_by_label("Amount").fill("60.005")
    button(sam, "Review changes").click()
    expect(sam.get_by_label("Amount")).to_have_accessible_description(re.compile("2 decimal"))
    assert faults(sam) == []
    sam.get_by_label("Amount").fill("60")
    button(sam, "Review changes").click()
    button(sam, "Keep editing").click()
    expect(sam.get_by_label("Amount")).to_have_value("60")
    button(sam, "Review changes").click()
    expect(sam.locator(".review-main ins")).to_have_text("60.00")
    button(sam, "Save and approve").click()
    expect(sam.get_by_text("It needs 1 more")).to_be_visible()

    expect(chat.locator(".action")).to_contain_text("1 of 2 approvals")
    expect(chat.locator("#announcer p", has_text="1 of 2 approvals")).to_have_count(1)
    expect(chat.get_by_placeholder("Answer the supervisor")).to_have_value("Only dimly")
    button(chat, "Send").click()
    expect(sasha.locator("#activity")).to_contain_text("Only dimly")
    expect(sasha.get_by_text("Sam Supervisor edited it")).to_be_visible()
    expect(button(sasha, "Approve")).to_be_disabled()
    expect(sasha.locator("[name=digest]").first).to_have_value(request["digest"])

    sasha.get_by_role("link", name="Show what changed").click()
    expect(sasha.locator(".history del")).to_have_text("80.00")
    expect(sasha.get_by_label("Internal note")).to_have_value("Half a thought")
    assert faults(sasha) == []
    button(sasha, "Approve").click()
    expect(chat.locator("#transcript")).to_contain_text("Your refund is approved.")
    calls = desk.customer.get(f"/conversations/{request['conversation_id']}").json()["calls"]
    assert [(c["state"], c["arguments"]["amount"]) for c in calls] == [("succeeded", "60.00")]


def test_an_erased_persons_request_leaves_its_open_page_and_the_list(desk, site, sign_in):
    site.manage("shell", "--command", "User.objects.create(username='leaver', first_name='Lee')")
    leavers = copy(desk)
    leavers.customer = site.api("leaver")
    request = leavers.ticket("A private matter")
    pages = [sign_in("supervisor", path) for path in (page_of(request), "/approvals/")]
    for page in pages:
        expect(page.locator("main")).to_contain_text("A private matter")

    site.manage("erase", "leaver", "--yes")
    # With no Redis, a command cannot reach pages. Other news spares the wait for their next poll.
    desk.ticket("Another matter")

    expect(pages[0].get_by_text("someone on it was erased")).to_be_visible()
    for page in pages:
        expect(page.locator(".row").last).to_contain_text("Another matter")
        assert not re.search(r"A private matter|\bLee\b", page.content())


def test_a_planted_link_is_traced_and_a_bulk_decision_made_on_a_phone(desk, sign_in):
    link = "https://tracking.example.com/1Z84104277"
    email = call("send_email", to="x" * 60 + "@example.org", subject="A\u202eB", body=link)
    planted = desk.ask("Tell them", call("get_order_status", order_id="ORD-1042"), email)
    plain = desk.ticket("W" * 200)
    page = sign_in("supervisor", page_of(planted), **PHONE)
    expect(button(page, "Approve")).to_be_in_viewport()
    assert faults(page) == []
    page.locator(".doubts a").click()
    expect(page.locator(".conversation details[open]")).to_be_in_viewport()

    page.get_by_role("link", name="Back").click()
    page.get_by_label("Tick all").check()
    page.wait_for_load_state()
    page.keyboard.press("a")
    page.get_by_label("Email xxx").press("Enter")
    page.get_by_label("Email xxx").uncheck()
    button(page, "Approve ticked (1)").click()
    expect(page.get_by_role("heading", name="1 of 1 decision recorded")).to_be_visible()
    assert (desk.state(planted), desk.state(plain)) == ("pending", "approved")
