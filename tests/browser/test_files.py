from playwright.sync_api import expect

from tests.assistant.attachments.files import pdf, picture
from tests.support.model_server import say


def chosen(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def test_files_outlive_a_refusal_and_a_reload_and_a_message_waits_for_them(sign_in, model):
    page = sign_in("customer")
    picker, box = page.locator("[type=file]"), page.locator("#message")
    box.fill("It came broken.")
    # The photo is larger than any other request may be.
    photo = chosen("lamp.jpg", picture() + bytes(2**21))
    picker.set_input_files([photo, chosen("page.png", b"<html>")])
    expect(page.locator(".refused")).to_contain_text("“page.png” is not a photo")
    page.reload()
    expect(box).to_have_value("It came broken.")
    expect(page.locator(".chosen img")).to_have_js_property("naturalWidth", 60)

    held = []
    page.route("**/attachments/", lambda route: held.append(route))
    model.script(say("What a pity."))
    with page.expect_request("**/attachments/"):
        picker.set_input_files(chosen("receipt.pdf", pdf()))
    box.press("Enter")
    expect(page.locator(".chosen progress")).to_be_visible()
    held[0].continue_()
    expect(page.locator("#transcript")).to_contain_text("What a pity.")
    expect(page.locator("#transcript .files li")).to_have_count(2)
    assert [kind for kind, _data in model.requests[-1].files] == ["image/jpeg", "application/pdf"]
    page.goto("/")
    expect(page.locator(".chosen li")).to_have_count(0)
