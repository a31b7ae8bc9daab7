"""An empty data folder, `setup` and `serve`: no sample data, and no Python."""

import re
import time
import uuid

import jwt
import pytest
from playwright.sync_api import expect

from tests.support.driving import results
from tests.support.model_server import call, say
from tests.support.pages import faults
from tests.support.servers import wait_for
from tests.support.site import PASSWORD, Site

SECRET = "a secret that only the shop and Sayso know"
ORDERS = """\
Order ID;Customer ID;Customer email;Status;Order date;Total;Carrier
A-501;C-7;Maria@Example.com;shipped;2025-12-15;1.249,50;PostNL
A-502;C-8;tom@example.com;processing;2025-12-28;42,00;
"""
LOGO = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle cx="1" cy="1" r="1" fill="#c90"/></svg>'  # noqa: E501


@pytest.fixture(scope="module")
def site(tmp_path_factory, model_server, mail_server):
    folder = tmp_path_factory.mktemp("live")
    (folder / "orders.csv").write_text(ORDERS, encoding="utf-8-sig")
    (folder / "logo.svg").write_text(LOGO)
    site = Site(folder, EMAIL_URL=mail_server.url, **model_server.env)
    (folder / ".env").write_text(
        f"SAYSO_PUBLIC_URL={site.url}\nSAYSO_CURRENCY=EUR\nSAYSO_EMAIL_FROM=help@shop.example\n"
        f"SAYSO_LINK_SECRET={SECRET}\nSAYSO_ADMIN_PASSWORD={PASSWORD}\n"
        "SAYSO_CHECKPOINT_EMAIL=audit@shop.example\n"
        # Yellow, because it is the hardest colour to keep legible.
        "SAYSO_NAME=Oak & Ash\nSAYSO_LOGO=logo.svg\nSAYSO_COLOUR=#ffee00\n"
        "SAYSO_PRIVACY_URL=https://shop.example/privacy\nSAYSO_MAIL_DELAY_SECONDS=0.1\n"
    )
    model_server.reset()
    model_server.script(say("OK"))
    printed = site.manage("setup", "--no-input").stdout
    assert re.findall(r"ready  (\w+)", printed) == ["Model", "Mail", "Currency", "Audit"]
    site.manage("import", "orders.csv")
    site.start("serve")
    yield site
    site.kill()


@pytest.fixture
def visitor(browser, site):
    with browser.new_context(base_url=site.url) as context:
        yield context.new_page()


def signed_link(**claims):
    now = int(time.time())
    claims |= {"aud": "sayso", "jti": uuid.uuid4().hex, "iat": now, "exp": now + 300}
    return f"/accounts/link/?token={jwt.encode(claims, SECRET, 'HS256')}"


def send(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    # Enter sends only once the scripts of a new page have run.
    page.wait_for_load_state()
    page.keyboard.press("Enter")


def add_supervisor(admin, username):
    admin.goto("/admin/accounts/user/add/")
    admin.locator("[name=username]").fill(username)
    admin.locator("[name=password1]").fill(PASSWORD)
    admin.locator("[name=password2]").fill(PASSWORD)
    admin.locator("[name=email]").fill(f"{username}@shop.example")
    admin.get_by_role("checkbox", name="Supervisors").check()
    admin.get_by_role("button", name="Save", exact=True).click()
    expect(admin.get_by_text("was added successfully")).to_be_visible()


def test_from_an_empty_folder_to_a_staff_reply(sign_in, visitor, model, mail_server):
    admin = sign_in("admin")
    expect(admin.get_by_text("Nobody can approve")).to_be_visible()
    add_supervisor(admin, "sam")
    admin.goto("/admin/")
    expect(admin.get_by_text("1 thing is left")).to_be_visible()

    visitor.goto(signed_link(sub="C-7", email="maria@example.com", name="María Núñez"))
    visitor.get_by_role("button", name="Continue").click()
    expect(visitor).to_have_title("Chat · Oak & Ash")
    expect(visitor.get_by_text("You are chatting with an AI")).to_be_visible()
    assert faults(visitor) == []

    model.script(
        call("get_order_status", order_id="A-501") + call("get_order_status", order_id="A-502"),
        say("Your order is on its way."),
    )
    send(visitor, "Where are A-501 and A-502?")
    expect(visitor.get_by_text("Your order is on its way.").first).to_be_visible()
    hers, toms = results(model.requests[-1])
    assert all(fact in str(hers) for fact in ["PostNL", "1249.50", "EUR"])
    assert toms["error"]["code"] == "not_found"

    visitor.get_by_role("button", name="Talk to a person").first.click()
    expect(visitor.get_by_text("A person will answer here")).to_be_visible()
    staff = sign_in("sam", "/helpdesk/")
    staff.get_by_role("link", name="Asked for a person").click()
    expect(staff.get_by_text("Your order is on its way.")).to_be_visible()
    staff.get_by_label("Your reply").fill("I have called the carrier for you.")
    staff.get_by_role("button", name="Send reply").click()
    expect(visitor.get_by_text("I have called the carrier for you.").first).to_be_visible()
    [mail] = wait_for(lambda: mail_server.sent_to("maria@example.com"))
    assert "I have called the carrier for you." in mail.get_content()


def test_an_imported_customer_signs_in_by_emailed_code(visitor, mail_server):
    visitor.goto("/")
    visitor.get_by_role("link", name="Get a code by email").click()
    visitor.get_by_label("Email address").fill("tom@example.com")
    visitor.keyboard.press("Enter")
    [mail] = wait_for(lambda: mail_server.sent_to("tom@example.com"))
    visitor.get_by_label("Code").fill(re.search(r"\d{8}", mail.get_content())[0])
    visitor.keyboard.press("Enter")
    expect(visitor.get_by_text("How can we help")).to_be_visible()


def test_pages_take_the_teams_logo_and_colour(visitor):
    visitor.goto("/")
    assert visitor.locator(".brand-logo").evaluate("logo => logo.naturalWidth") > 0
    accent = "getComputedStyle(document.body).getPropertyValue('--accent')"
    assert visitor.evaluate(accent) == "#ffee00"
    assert faults(visitor) == []


def test_a_rule_made_in_the_admin_routes_a_request_and_its_approver_is_mailed(
    sign_in, visitor, model, mail_server, site
):
    admin = sign_in("admin")
    add_supervisor(admin, "kim")
    admin.goto("/admin/approvals/rule/add/")
    admin.get_by_label("Name").fill("Large refunds")
    expect(admin.get_by_label("Currency")).to_be_hidden()
    admin.get_by_label("Tool").select_option("issue_refund")
    expect(admin.get_by_label("Currency")).to_be_visible()
    admin.get_by_role("button", name="Add a condition").click()
    admin.get_by_label("Field").select_option("arguments.amount")
    admin.get_by_label("Test").select_option("above")
    admin.get_by_label("Value").fill("1,000")
    admin.get_by_label("Approvals needed").fill("3")
    expect(admin.get_by_label("Daily cap")).to_be_hidden()
    admin.keyboard.press("Enter")
    expect(admin.get_by_text("Write numbers as 1250.50")).to_be_visible()
    assert faults(admin) == []
    admin.get_by_label("Value").fill("1000")
    admin.keyboard.press("Enter")
    expect(admin.get_by_text("amount is above 1000: ask for 3 approvals")).to_be_visible()
    expect(admin.get_by_text("Too few approvers")).to_be_visible()
    admin.get_by_role("button", name="Save this rule").click()
    expect(admin.get_by_text("was saved")).to_be_visible()
    assert faults(admin) == []

    visitor.goto(signed_link(sub="C-7", email="colleague@example.com"))
    visitor.get_by_role("button", name="Continue").click()
    model.script(call("issue_refund", order_id="A-501", amount="1200", reason="Broken"))
    send(visitor, "Refund 1200 of A-501")
    [mail] = wait_for(lambda: mail_server.sent_to("kim@shop.example"))
    [path] = re.findall(rf"{site.url}(\S+)", mail.get_content())
    expect(sign_in("kim", path).get_by_text("Large refunds").first).to_be_visible()

    model.script(say("Sorry."))
    [request] = site.api("kim").get("/approvals?state=pending").json()["items"]
    rejection = {"decision": "reject", "digest": request["digest"]}
    site.api("kim").post(f"/approvals/{request['id']}/decisions", json=rejection).raise_for_status()
    expect(visitor.get_by_text("Sorry.").first).to_be_visible()
    admin.get_by_role("link", name="Large refunds", exact=True).click()
    admin.get_by_label("Outcome").select_option("automatic")
    admin.get_by_role("button", name="Preview, then save").click()
    expect(admin.get_by_text("1 request that people rejected or corrected")).to_be_visible()
    assert faults(admin) == []
