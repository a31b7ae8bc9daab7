"""Whom the one composer addresses, and where its words go."""

from playwright.sync_api import expect

from tests.support.model_server import call, say

PHONE = {"viewport": {"width": 390, "height": 800}}


def send(box, text):
    box.fill(text)
    box.press("Enter")


def test_the_box_turns_to_whoever_wrote_last_once_it_is_empty(sign_in, site, model):
    customer, staff = sign_in("customer", **PHONE), site.api("supervisor")
    box, to = customer.locator("#message"), customer.locator(".addressees [aria-pressed=true]")
    model.script(call("issue_refund", order_id="ORD-1042", amount=3, reason="Dented"))
    send(box, "Refund 3 of ORD-1042, it is dented")
    expect(customer.locator(".action")).to_be_visible()
    [request] = staff.get("/approvals?state=pending").json()["items"]
    supervisor = sign_in("supervisor", f"/approvals/{request['id']}/")
    supervisor.get_by_label("Question for the customer").fill("Where is the dent?")
    supervisor.get_by_role("button", name="Send question").click()
    expect(to).to_have_text("Supervisor")

    customer.locator(".chat-header .hand-over").click()
    expect(to).to_have_text("Support team")
    ticket = customer.locator(".chat-ticket a").inner_text()

    customer.get_by_role("button", name="AI assistant").click()
    box.fill("Is it insured?")
    staff.post(f"/tickets/{ticket}/replies", json={"text": "Shall I call?"}).raise_for_status()
    expect(customer.locator(".from-staff").last).to_contain_text("Shall I call?")
    customer.reload()
    expect(to).to_have_text("AI assistant")
    model.script(say("It is."))
    box.press("Enter")
    expect(customer.locator(".answer").last).to_contain_text("It is.")
    expect(to).to_have_text("Support team")

    customer.get_by_role("button", name="AI assistant").click()
    customer.reload()
    expect(to).to_have_text("AI assistant")
    staff.post(f"/tickets/{ticket}/close").raise_for_status()


def test_words_in_the_empty_chat_go_with_the_conversation_that_it_starts(sign_in, site, model):
    customer = sign_in("customer2", **PHONE)
    box = customer.locator("#message")
    box.fill("My chair squeaks")
    customer.locator(".chat-header .hand-over").click()
    expect(customer.get_by_placeholder("Write to the support team")).to_have_value(
        "My chair squeaks"
    )
    ticket = customer.locator(".chat-ticket a").inner_text()
    site.api("supervisor").post(f"/tickets/{ticket}/close").raise_for_status()

    def type_meanwhile(route):
        box.press_sequentially(" and more")
        route.continue_()

    customer.goto("/")
    expect(box).to_be_empty()
    customer.route("**/conversations/new/**", type_meanwhile, times=1)
    model.script(say("Hello."))
    box.press_sequentially("Hi")
    box.press("Enter")
    expect(customer.locator(".answer")).to_contain_text("Hello.")
    expect(box).to_have_value("and more")
    customer.goto("/")
    expect(box).to_be_empty()

    # As when staff are asked for their second factor.
    turned_away = {"HX-Redirect": "/helpdesk/tickets/"}
    customer.route("**/conversations/new/**", lambda route: route.fulfill(headers=turned_away))
    send(box, "Not stored")
    customer.wait_for_url("**/helpdesk/tickets/")
    customer.goto("/")
    expect(box).to_have_value("Not stored")
