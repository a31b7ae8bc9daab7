from playwright.sync_api import expect

from tests.support.model_server import say
from tests.support.pages import faults
from tests.support.servers import wait_for
from tests.support.site import ROOT

SAMPLES = ROOT / "assistant/helpdesk/samples"
PHONE = {"viewport": {"width": 390, "height": 800}}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_customer_reaches_a_person_after_a_failure_and_they_talk(sign_in, model, mail_server):
    supervisor, customer = sign_in("supervisor", "/helpdesk/"), sign_in("customer", **PHONE)
    expect(supervisor.locator("#inbox")).not_to_contain_text("My lamp hums")

    model.script(say(""))
    customer.get_by_label("Message", exact=True).fill("My lamp hums")
    button(customer, "Send").click()
    button(customer.locator("#offer"), "Talk to a person").click()
    box = customer.get_by_placeholder("Write to the support team")
    expect(box).to_be_focused()
    expect(button(customer, "Retry")).to_be_visible()

    supervisor.get_by_role("link", name="My lamp hums").click()
    expect(supervisor.locator(".transcript")).to_contain_text("My lamp hums")
    supervisor.get_by_label("Your reply").fill("Does it hum when it is off?")
    button(supervisor, "Send reply").click()
    expect(supervisor.get_by_label("Your reply")).to_be_empty()

    from_staff = customer.locator(".from-staff")
    expect(from_staff).to_contain_text("Sam, a person in our support team")
    expect(from_staff).to_contain_text("Does it hum when it is off?")
    expect(customer.locator("#announcer p", has_text="Does it hum")).to_have_count(1)

    def emailed():
        emails = mail_server.sent_to("customer@example.com")
        return sum("Does it hum when it is off?" in email.get_content() for email in emails)

    assert wait_for(emailed) == 1

    box.fill("Only when it is on.")
    box.press("Enter")
    expect(supervisor.locator("#thread")).to_contain_text("Only when it is on.")
    expect(box).to_be_empty()
    expect(supervisor.locator("#announcer p", has_text="Only when")).to_have_count(1)
    assert len(model.requests) == 1
    assert faults(customer) == []

    button(supervisor, "Close ticket").press("Enter")
    expect(supervisor.locator("#ticket-status")).to_be_focused()
    expect(customer.locator(".chat-ticket")).to_contain_text("Closed")


def test_a_person_can_be_asked_for_before_any_message(sign_in, model):
    customer = sign_in("customer2")
    button(customer, "Talk to a person").click()
    expect(customer.locator(".chat-ticket")).to_contain_text("Waiting for staff")
    assert model.requests == []


def test_an_admin_uploads_files_reads_the_preview_and_imports_them(sign_in, site, model):
    admin = sign_in("admin", "/admin/helpdesk/order/")
    admin.get_by_role("link", name="Import", exact=True).click()

    broken = (SAMPLES / "orders.csv").read_bytes().replace(b"89.99", b"lots")
    admin.get_by_label("Files").set_input_files(
        {"name": "orders.csv", "mimeType": "text/csv", "buffer": broken}
    )
    button(admin, "Preview").click()
    expect(admin.get_by_text("orders.csv, line 4: Total “lots” is not an amount")).to_be_visible()

    admin.get_by_role("link", name="Choose other files").click()
    admin.get_by_label("Files").set_input_files([SAMPLES / "orders.xlsx", SAMPLES / "invoices.csv"])
    button(admin, "Preview").click()
    expect(admin.get_by_text("4 new, 0 changed")).to_be_visible()
    expect(admin.get_by_role("row", name="INV-3002")).to_contain_text("89.99")
    assert faults(admin) == []
    button(admin, "Import").click()
    expect(admin.get_by_text("Everything was imported")).to_be_visible()

    admin.goto("/admin/helpdesk/order/?q=ORD-300")
    expect(admin.locator("#result_list tbody tr")).to_have_count(4)


def test_a_folder_is_picked_with_its_paths_and_more_files_than_an_upload_takes(sign_in, tmp_path):
    for path in ["pay/index.md", "post/index.md", ".git/a.md", *(f"{n}.png" for n in range(101))]:
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(f"# All of {path}\nAñadido.")
    admin = sign_in("admin", "/helpdesk/import/")
    admin.get_by_label("Or a folder").set_input_files(tmp_path)
    button(admin, "Preview").click()
    expect(admin.get_by_role("row", name="post All of post/index.md")).to_be_visible()
    expect(admin.get_by_text("2 new, 0 changed")).to_be_visible()
    expect(admin.get_by_text("Left out, 101")).to_be_visible()


def test_a_long_import_shows_its_progress(sign_in):
    rows = "".join(f"B-{n},C-1,new,2025-02-01,1.00\n" for n in range(20_000))
    content = f"Order,Customer ID,Status,Date,Total\n{rows}".encode()
    admin = sign_in("admin", "/helpdesk/import/")
    admin.get_by_label("Files").set_input_files(
        {"name": "many.csv", "mimeType": "text/csv", "buffer": content}
    )
    button(admin, "Preview").click()
    button(admin, "Import").click()
    admin.wait_for_function("() => document.querySelector('progress')?.value > 0")
    expect(admin.get_by_text("Everything was imported")).to_be_visible(timeout=60_000)
