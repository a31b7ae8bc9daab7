"""The example shop on one host name and Sayso on another, with third-party cookies blocked."""

import re
import threading

import pytest
from playwright.sync_api import expect

from examples.shop.shop_page import ShopPage
from tests.assistant.attachments.files import picture
from tests.support.model_server import call, say
from tests.support.pages import faults
from tests.support.servers import wait_for
from tests.support.site import Site

SECRET = "a secret that only the shop and Sayso know"
KEY = "Object.keys(localStorage).find((key) => key.startsWith('sayso:'))"
PHONE = {"width": 390, "height": 844}


@pytest.fixture(scope="module")
def shop():
    with ShopPage("", SECRET) as server:
        server.url = f"http://shop.localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def site(tmp_path_factory, model_server, mail_server, shop):
    settings = {
        "SAYSO_WIDGET_ORIGINS": shop.url,
        "SAYSO_VISITORS": "true",
        "SAYSO_LINK_SECRET": SECRET,
        "SAYSO_NAME": "Oak & Ash",
        "SAYSO_COLOUR": "#8a5a1e",
        "EMAIL_URL": mail_server.url,
    }
    with Site(tmp_path_factory.mktemp("widget"), **settings, **model_server.env) as site:
        shop.sayso_url = f"http://help.localhost:{site.port}"
        yield site


@pytest.fixture
def page(browser, site, shop):
    errors = []
    with browser.new_context(base_url=shop.url, viewport={"width": 1200, "height": 820}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.cdp = context.new_cdp_session(page)
        page.cdp.send("Network.enable")
        page.cdp.send("Network.setCookieControls", {"enableThirdPartyCookieRestriction": True})
        yield page
    assert errors == []


def chat_in(page):
    return page.frame_locator("sayso-chat iframe")


def launcher(page, name="Chat with Oak & Ash"):
    return page.get_by_role("button", name=name, exact=True)


def send(page, text):
    # It has the focus once the page's scripts have run.
    expect(chat_in(page).locator("#message")).to_be_focused()
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def faults_in(page):
    return faults(page) + faults(page.frames[1])


def credential(page):
    return page.evaluate(f"JSON.parse(localStorage.getItem({KEY}))?.credential")


def test_from_a_visitors_question_to_an_approved_refund(page, site, shop, model, mail_server):
    chat, finished = chat_in(page), []
    page.on("requestfinished", lambda request: finished.append(request))

    def transferred():
        ours = [request.sizes() for request in finished if request.url.startswith(shop.sayso_url)]
        return [sizes["responseBodySize"] + sizes["responseHeadersSize"] for sizes in ours]

    page.goto("/", wait_until="networkidle")
    [loader] = transferred()
    assert loader <= 5_000
    launcher(page).press("Enter")
    model.script(say("You have **thirty days** to return anything."))
    send(page, "What is your return policy?")
    expect(chat.locator(".answer").get_by_text("thirty days")).to_be_visible()
    assert sum(transferred()) <= 100_000
    probe = "(document.cookie = 'a=1; SameSite=None; Secure', document.cookie)"
    assert page.frames[1].evaluate(probe) == ""
    assert faults_in(page) == []

    chat.locator("#message").fill("And my lamp")
    chat.get_by_role("link", name="Sign in").click()
    chat.get_by_label("Email address").fill("customer@example.com")
    assert faults_in(page) == []
    # Other tests' sites write to the same address.
    earlier = len(mail_server.sent_to("customer@example.com"))
    page.keyboard.press("Enter")
    [mail] = wait_for(lambda: mail_server.sent_to("customer@example.com")[earlier:])
    chat.get_by_label("Code", exact=True).fill("1")
    page.keyboard.press("Enter")
    expect(chat.get_by_text("That code is not right")).to_be_visible()
    chat.get_by_label("Code", exact=True).fill(re.search(r"\d{8}", mail.get_content())[0])
    page.keyboard.press("Enter")
    expect(chat.locator("#message")).to_be_focused()
    assert faults_in(page) == []
    chat.get_by_role("button", name="Keep it").click()
    expect(chat.locator(".answer").get_by_text("thirty days")).to_be_visible()
    expect(chat.locator("#message")).to_have_value("And my lamp")
    chat.locator("#message").clear()

    # It is larger than any other request may be.
    photo = {"name": "lamp.jpg", "mimeType": "image/jpeg", "buffer": picture() + bytes(2**21)}
    chat.locator("[type=file]").set_input_files(photo)
    expect(chat.locator(".chosen img")).to_have_js_property("naturalWidth", 60)
    refund = call("issue_refund", order_id="ORD-1042", amount="89.99", reason="It arrived broken")
    model.script(say("I am sorry about that. I have asked for a refund.") + refund)
    send(page, "The lamp in ORD-1042 arrived broken. Please refund the 89.99.")
    expect(chat.get_by_role("button", name="Cancel request")).to_be_visible()
    assert [kind for kind, _data in model.requests[-1].files] == ["image/jpeg"]
    sent = chat.get_by_role("img", name="lamp.jpg")
    sent.scroll_into_view_if_needed()
    expect(sent).to_have_js_property("naturalWidth", 60)
    with page.expect_download() as saving:
        sent.click()
    assert saving.value.suggested_filename == "lamp.jpg"
    page.keyboard.press("Escape")
    expect(launcher(page)).to_be_focused()

    model.script(say("Your refund has been approved."))
    staff = site.api("supervisor")
    [request] = staff.get("/approvals?state=pending").json()["items"]
    approval = {"decision": "approve", "digest": request["digest"]}
    for approver in [staff, site.api("supervisor2")]:
        approver.post(f"/approvals/{request['id']}/decisions", json=approval).raise_for_status()
    path = f"/conversations/{request['conversation_id']}"
    wait_for(lambda: len(model.requests) == 3 and staff.get(path).json()["state"] == "idle")
    page.set_viewport_size(PHONE)
    page.goto("/lamps")
    launcher(page, "Chat with Oak & Ash: new message").click()
    expect(chat.locator(".answer").get_by_text("Your refund has been approved.")).to_be_visible()
    expect(chat.locator(".action .badge")).to_have_text("Approved, not yet paid")
    expect(sent).to_have_js_property("naturalWidth", 60)
    assert page.locator("sayso-chat iframe").bounding_box() == {"x": 0, "y": 0, **PHONE}
    assert chat.locator("#chat-title").bounding_box()["width"] > 150
    assert faults_in(page) == []
    assert not [request.url for request in finished if credential(page) in request.url]
    assert page.context.cookies() == []


def test_the_next_person_at_the_browser_finds_nothing(page, site, shop, model):
    chat = chat_in(page)

    def status(held):
        address = f"{site.url}/widget/news/"
        return page.request.get(address, headers={"Sayso-Widget": held, "Origin": shop.url}).json()

    page.goto("/account")
    launcher(page).click()
    expect(chat.get_by_text("How can we help, María?")).to_be_visible()
    expect(chat.locator("#message")).to_be_focused()
    chat.locator(".chat-header").get_by_role("button", name="Talk to a person").click()
    expect(chat.get_by_text("A person will answer here")).to_be_visible()
    chat.locator(".chat-ticket a").click()
    expect(chat.locator("#thread")).to_be_visible()
    chat.get_by_role("link", name="Back to the chat").click()
    expect(chat.locator("#message")).to_be_focused()
    page.keyboard.type("Half a secret")
    hers = credential(page)
    page.reload()
    expect(chat.locator("#message")).to_have_value("Half a secret")
    assert (credential(page), status(hers)["follows"]) == (hers, True)

    tom = shop.token_for({"sub": "C-101", "email": "tom@example.com", "name": "Tom"})
    page.evaluate("(token) => Sayso.identify(token)", tom)
    expect(chat.get_by_text("How can we help, Tom?")).to_be_visible()
    wait_for(lambda: not status(hers)["follows"])
    assert "secret" not in page.evaluate("JSON.stringify(localStorage)")

    page.get_by_role("button", name="Sign out").click()
    expect(chat.get_by_role("link", name="Sign in")).to_be_visible()
    assert credential(page) is None


def test_unsent_text_outlives_another_tab_and_a_lapse_but_not_its_writer(page, site, shop, model):
    chat, other = chat_in(page), page.context.new_page()

    def stored():
        return page.evaluate("JSON.stringify(localStorage)")

    def write(tab, text):
        # Only one tab's frame has the focus, but in each the scripts make the box active.
        box = chat_in(tab).locator("#message")
        wait_for(lambda: box.evaluate("(box) => box === document.activeElement"))
        box.fill(text)
        return box

    def lapse():
        headers = {"Sayso-Widget": credential(page), "Origin": shop.url}
        page.request.post(f"{site.url}/widget/sign-out/", headers=headers)
        expect(chat.get_by_label("Email address")).to_be_visible()

    for tab in [other, page]:
        tab.goto("/account")
        launcher(tab).click()
        expect(chat_in(tab).get_by_text("How can we help, María?")).to_be_visible()
    model.script(say("Hello."))
    write(page, "Hello").press("Enter")
    expect(chat.locator(".answer")).to_be_visible()
    write(page, "Half a secret")
    write(other, "Another secret")
    wait_for(lambda: "Another secret" in stored())
    other.close()

    lapse()
    page.reload()
    expect(chat.locator("#message")).to_have_value("Half a secret")

    lapse()
    chat.get_by_role("link", name="Back to the chat").click()
    model.script(say("Hello."))
    write(page, "I am someone else").press("Enter")
    expect(chat.locator(".answer")).to_be_visible()
    wait_for(lambda: "secret" not in stored())


def test_a_page_on_a_third_origin_gets_nothing(page, shop):
    page.goto(f"http://other.localhost:{shop.server_port}/")
    assert page.evaluate("[window.Sayso, document.querySelector('sayso-chat')]") == [None, None]

    asking = "(url) => fetch(url, {headers: {'Sayso-Widget': 'none'}}).then(() => 1, () => 0)"
    framing = """(src) => new Promise((onload) =>
        document.body.append(Object.assign(document.createElement('iframe'), { src, onload })))"""
    for path in ["/widget/news/", "/"]:
        assert page.evaluate(asking, shop.sayso_url + path) == 0
    for path in [f"/widget/?origin={shop.url}", "/"]:
        page.evaluate(framing, shop.sayso_url + path)
    assert [frame.evaluate("location.protocol") for frame in page.frames[1:]] == [
        "chrome-error:"
    ] * 2
