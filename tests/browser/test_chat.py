import threading

import pytest
from playwright.sync_api import expect

from tests.support.model_server import call, fail, say
from tests.support.pages import faults

LONG = "\n\n".join(f"Paragraph {number}." for number in range(60))


@pytest.fixture
def page(sign_in, model):
    return sign_in("customer")


@pytest.fixture
def gate():
    return threading.Event()


def held(text, gate):
    """A reply that shows its first word, then waits."""
    return say(text).delayed(0.2).held(gate)


def send(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    # Enter sends only once the scripts of a new page have run.
    page.wait_for_load_state()
    page.keyboard.press("Enter")
    expect(page.locator(".bubble").last).to_have_text(text)


def answer(page):
    return page.locator(".answer:not(#draft) .prose").last


def converse(page, model, text="Hello", reply="Good day."):
    model.script(say(reply))
    send(page, text)
    expect(answer(page)).to_contain_text(reply[-9:])


def email(subject):
    return call("send_email", to="ann@example.com", subject=subject, body="It is late.")


def decide(site, card, decision, **more):
    api, call_id = site.api("supervisor"), card.get_attribute("id").removeprefix("call-")
    [item] = [i for i in api.get("/approvals").json()["items"] if i["call_id"] == call_id]
    body = {"decision": decision, "digest": item["digest"], **more}
    api.post(f"/approvals/{item['id']}/decisions", json=body).raise_for_status()


def test_an_answer_streams_survives_a_reload_and_is_announced_once(page, model, gate):
    model.script(held("Your order **has shipped**.", gate))
    page.get_by_role("button", name="Where is my order").click()
    expect(page.locator("#draft .prose")).to_have_text("Your")
    page.reload()
    expect(page.locator("#draft .prose")).to_have_text("Your")
    expect(page.locator("#announcer p")).to_have_count(0)

    gate.set()
    expect(answer(page).locator("strong")).to_have_text("has shipped")
    assert len(model.requests) == 1
    converse(page, model)
    expect(page.locator("#announcer p")).to_have_text(["Your order has shipped.", "Good day."])


def test_stop_keeps_the_words_so_far_and_the_queued_message_is_answered(page, model, gate):
    model.script(held("Once upon a time.", gate), say("Next."))
    send(page, "Tell a story")
    expect(page.locator("#draft .prose")).to_have_text("Once")
    send(page, "Or not")
    expect(page.locator(".is-queued")).to_contain_text("Queued")

    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".prose")).to_have_text(["Once", "Next."])
    expect(page.locator(".notice")).to_have_text("You stopped this answer.")
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()
    expect(page.locator("#message")).to_be_focused()


def test_a_failed_answer_is_retried(page, model):
    model.script(fail(401), say("Back again."))
    send(page, "Hello")
    page.get_by_role("button", name="Retry").click()
    expect(answer(page)).to_have_text("Back again.")
    expect(page.get_by_role("button", name="Retry")).to_have_count(0)


def test_a_rejected_email_says_live_and_after_a_reload_that_it_was_not_sent(page, model, site):
    model.script(email("Rejected"), say("I have sent it!"))
    send(page, "Write to Ann")
    card = page.locator(".action")
    expect(card).to_contain_text("It has not been sent yet.")
    page.reload()
    expect(card).to_contain_text("Awaiting approval")

    decide(site, card, "reject", reason="Wrong address")
    expect(answer(page)).to_have_text("I have sent it!")
    expect(page.locator("#announcer p", has_text="It was not sent.")).to_have_count(1)
    live = card.inner_text()
    assert "It was not sent." in live
    assert "Wrong address" in live
    page.reload()
    assert (card.inner_text(), len(model.requests)) == (live, 2)


def test_cancelling_leaves_the_focus_on_the_card(page, model):
    model.script(email("Cancelled"))
    send(page, "Write to Ann")
    page.get_by_role("button", name="Cancel request").press("Enter")
    expect(page.locator(".action")).to_contain_text("This request was cancelled.")
    expect(page.locator(".action")).to_be_focused()


def test_enter_sends_but_not_with_shift_or_while_composing(page, model):
    converse(page, model)
    box = page.locator("#message")
    box.press_sequentially("one")
    box.press("Shift+Enter")
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box.press_sequentially("two")
    box.press("Enter")
    box.press("Enter")
    expect(answer(page)).to_have_text("OK.")
    assert page.locator(".bubble").all_text_contents() == ["Hello", "one\ntwo"]
    expect(box).to_have_value("")


def test_a_refused_message_says_why_and_keeps_its_text_through_a_reload(page):
    page.locator("#message").fill("word " * 7000)
    # Enter sends only once the scripts of a new page have run.
    page.wait_for_load_state()
    page.keyboard.press("Enter")
    expect(page.locator("#composer > [role=alert]")).to_contain_text("too long")
    page.reload()
    expect(page.locator("#message")).to_have_value("word " * 7000)


def test_a_message_whose_reply_was_lost_is_stored_once_when_sent_again(page, model):
    converse(page, model)
    page.route("**/messages/", lambda route: (route.fetch(), route.abort()), times=1)
    send(page, "Only once")
    expect(page.locator("#composer > [role=alert]")).to_contain_text("could not be reached")
    expect(page.locator("#message")).to_have_value("Only once")

    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_have_value("")
    expect(page.locator("#composer > [role=alert]")).to_be_hidden()
    page.reload()
    expect(page.locator(".bubble")).to_have_text(["Hello", "Only once"])


def test_hostile_text_stays_text(page, model):
    markup = '<img src="/healthz" onerror="alert(1)"><b hx-post="/healthz">bold</b>'
    reply = f"{markup} ![x](/healthz) [y](javascript:alert(1))"
    model.script(say(reply) + call("create_ticket", subject=markup, description="a\u202eb, c"))
    send(page, markup)
    expect(page.locator(".action")).to_contain_text(markup)
    expect(page.locator(".action .revealed")).to_have_text("U+202E")
    expect(answer(page)).to_contain_text(markup)
    expect(page.locator("main").locator("img, b, [href^=javascript]")).to_have_count(0)
    assert page.title().startswith("<img")


def test_new_text_follows_a_reader_at_the_end_and_leaves_one_above_in_peace(page, model, gate):
    model.script(call("get_order_status", order_id="ORD-1042"))
    converse(page, model, reply=LONG)
    model.script(held(LONG.replace("Paragraph", "Line"), gate))
    send(page, "Go on")
    expect(page.locator("#draft")).to_contain_text("Line")
    expect(page.locator("#draft")).to_be_in_viewport()

    page.locator("summary").click()
    page.locator(".prose").get_by_text("Paragraph 0.").select_text()
    page.locator("summary").focus()
    state = "[scroller.scrollTop, String(getSelection()), document.activeElement.tagName]"
    before = page.evaluate(state)
    gate.set()
    expect(answer(page)).to_contain_text("Line 59.")

    assert page.evaluate(state) == before
    assert before[1:] == ["Paragraph 0.", "SUMMARY"]
    expect(page.locator("details")).to_have_attribute("open", "")
    page.get_by_role("button", name="Latest").click()
    expect(answer(page).get_by_text("Line 59.")).to_be_in_viewport()
    page.set_viewport_size({"width": 390, "height": 420})
    expect(answer(page).get_by_text("Line 59.")).to_be_in_viewport()


def test_earlier_messages_load_in_place_and_a_link_reaches_them(sign_in, site, model):
    api = site.api("customer2")
    path = f"/conversations/{api.post('/conversations', json={}).json()['id']}"
    sent = [api.post(f"{path}/messages", json={"text": f"No. {n}"}).json() for n in range(35)]
    page = sign_in("customer2", f"{path}/")
    expect(page.locator("#verdict")).to_be_visible()
    page.reload()
    expect(page.locator(".bubble")).to_have_count(30)

    page.locator("#earlier").scroll_into_view_if_needed()
    was_first = page.get_by_text("No. 5", exact=True)
    top = was_first.bounding_box()["y"]
    page.locator("#earlier").click()
    expect(page.locator(".bubble")).to_have_count(35)
    assert was_first.bounding_box()["y"] == pytest.approx(top, abs=2)
    expect(page.locator("#announcer p")).to_have_count(0)

    page.goto("/")
    page.goto(f"{path}/#entry-{sent[1]['id']}")
    expect(page.get_by_text("No. 1", exact=True)).to_be_in_viewport()


def test_a_renamed_conversation_turns_unread_once_its_owner_has_left(page, model, site):
    model.script(email("Unread"))
    send(page, "Write to Ann")
    expect(page.locator(".action")).to_be_visible()
    page.get_by_role("button", name="Rename").click()
    page.get_by_label("Title").fill("About Ann")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("About Ann")
    expect(page).to_have_title("About Ann · Sayso")
    cancel = f"/calls/{page.locator('.action').get_attribute('id').removeprefix('call-')}/cancel"

    page.get_by_role("link", name="New conversation").click()
    listed = page.get_by_role("link", name="About Ann")
    expect(listed).to_have_text("About Ann Waiting for a person")
    site.api("customer").post(cancel).raise_for_status()
    expect(listed).to_have_text("About Ann Unread")


def test_edited_waiting_and_failed_work_is_accessible(sign_in, model, site):
    page = sign_in("customer", viewport={"width": 390, "height": 1600})
    lookup = call("get_order_status", order_id="ORD-1042")
    model.script(lookup + email("Edited"), email("Waiting"), fail(401))
    send(page, "Look, and write")
    edit = {"to": "bob@example.com", "subject": "Edited", "body": "It is very late."}
    decide(site, page.locator(".action"), "approve", arguments=edit)
    second = page.locator(".action", has_text="“Waiting”")
    expect(second.get_by_role("button", name="Cancel request")).to_be_visible()
    send(page, "And now?")
    expect(page.get_by_role("button", name="Retry")).to_be_visible()
    page.locator("summary").click()
    assert faults(page) == []


def transcript(page):
    return page.locator("#transcript").inner_text()


def test_partial_refreshes_and_lost_events_end_in_the_page_that_a_reload_shows(
    page, sign_in, model, site
):
    converse(page, model)
    model.script(email("Old card"))
    send(page, "Write to Ann")
    expect(page.locator(".action")).to_be_visible()
    converse(page, model, "Meanwhile", "Still waiting.")
    other = sign_in("customer", page.url)
    # This tab loses every third change to the draft.
    other.evaluate("""() => {
        let count = 0;
        const lose = (event) => ++count % 3 || event.stopImmediatePropagation();
        addEventListener(`live:draft:${scroller.dataset.conversation}`, lose, true);
    }""")

    model.script(say(LONG).paced(0.04), say("Rejected, then."))
    send(page, "Go on")
    for tab in (page, other):
        expect(tab.locator("#draft")).to_contain_text("Paragraph 20.")
        shown = tab.locator(".prose").last.locator("p").all_text_contents()[:-1]
        assert shown == LONG.split("\n\n")[: len(shown)]
    expect(answer(page)).to_contain_text("Paragraph 59.")
    with page.expect_response(lambda r: "since=" in r.url and "Good day" not in r.text()):
        decide(site, page.locator(".action"), "reject")
    for tab in (page, other):
        expect(answer(tab)).to_have_text("Rejected, then.")
    shown = [transcript(page), transcript(other)]
    page.reload()
    assert shown == [transcript(page)] * 2


def test_a_burst_of_events_makes_two_refreshes(page, model):
    converse(page, model)
    page.clock.install()
    page.wait_for_timeout(700)
    page.evaluate("""() => {
        window.refreshes = 0;
        scroller.addEventListener("live:changed", () => refreshes++);
        const name = `live:conversation:${scroller.dataset.conversation}`;
        for (let n = 0; n < 50; n++) document.body.dispatchEvent(new CustomEvent(name));
    }""")
    page.clock.run_for(2000)
    assert page.evaluate("refreshes") == 2


def test_links_cells_and_bold_as_models_write_them(page, model):
    reply = (
        "Track it: https://a.example/1Z84. Or [a.example](https://b.example/pay).\n\n"
        "|Order|Items|\n|-|-|\n|ORD-1042|Lamp<br>Bulb|\n\n**注意\uff1a**返品は30日以内です。"
    )
    converse(page, model, reply=reply)
    links = answer(page).get_by_role("link")
    assert links.evaluate_all("all => all.map(a => a.host)") == ["a.example", "b.example"]
    expect(answer(page)).to_contain_text("Or a.example (b.example).")
    assert answer(page).locator("td").last.inner_text() == "Lamp\nBulb"
    expect(answer(page).locator("strong")).to_have_text("注意\uff1a")
