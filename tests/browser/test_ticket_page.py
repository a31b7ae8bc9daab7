from playwright.sync_api import expect

from tests.support.model_server import say
from tests.support.pages import faults


def test_an_agents_words_are_neither_lost_nor_doubled(sign_in, site, model):
    customer = site.api("customer2")
    chat = f"/conversations/{customer.post('/conversations', json={}).json()['id']}"
    ticket = customer.post(f"{chat}/handover", json={}).json()["ticket"]
    agent = sign_in("supervisor", f"/helpdesk/tickets/{ticket}/")
    box, replies = agent.get_by_label("Your reply"), agent.locator("#thread .verbatim")

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    agent.route("**/replies/", lose_the_answer, times=1)
    box.fill("yes")
    with agent.expect_event("requestfailed", lambda request: request.method == "POST"):
        box.press("Control+Enter")
    agent.reload()
    expect(box).to_have_value("yes")
    box.press("Control+Enter")
    expect(box).to_be_empty()
    expect(replies).to_have_text(["yes"])

    def type_meanwhile(route):
        box.press_sequentially(" and more")
        route.continue_()

    agent.route("**/replies/", type_meanwhile, times=1)
    box.press_sequentially("yes")
    box.press("Control+Enter")
    expect(box).to_have_value("and more")
    expect(replies).to_have_text(["yes", "yes"])

    model.script(say("It is in the manual."))
    customer.post(f"{chat}/messages", json={"text": "Where is the switch?"})
    expect(agent.locator("#conversation")).to_contain_text("It is in the manual.")
    assert faults(agent) == []
    customer.post(f"/tickets/{ticket}/close").raise_for_status()
    expect(agent.locator("#ticket-status")).to_contain_text("Closed")


def test_an_erased_persons_ticket_and_conversation_leave_their_open_pages(sign_in, site, model):
    site.manage("shell", "--command", "User.objects.create(username='goner', first_name='Gwen')")
    customer = site.api("goner")
    chat = f"/conversations/{customer.post('/conversations', json={}).json()['id']}"
    ticket = customer.post(f"{chat}/handover", json={}).json()["ticket"]
    pages = [sign_in("supervisor", path) for path in (f"/helpdesk/tickets/{ticket}/", f"{chat}/")]
    for page in pages:
        expect(page.locator("main")).to_contain_text("Gwen")

    site.manage("erase", "goner", "--yes")

    for page in pages:
        expect(page.locator("h1")).to_contain_text("not found", ignore_case=True)
        assert "Gwen" not in page.content()
