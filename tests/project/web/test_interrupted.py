"""Acting after the session has ended, and then signing in."""

from urllib.parse import parse_qs, urlsplit

from django.test import Client

from tests.support.routes import one_of_everything, rows, undone

NOT_DONE = "so that was not done"


def come_back(client, turned_away, user):
    client.force_login(user)
    return client.get(parse_qs(urlsplit(turned_away.url).query)["next"][0], follow=True)


def test_every_action_leads_to_a_whole_page_that_says_it_was_not_done(people, model, settings):
    objects, landed = one_of_everything(people, model, settings), {}
    for row in rows(objects):
        if row.method != "POST" or row.expected["anonymous"] != "login":
            continue
        role = next(
            (role for role, got in row.expected.items() if got[0] in "23" or got in ("409", "422")),
            "customer",
        )
        client = Client()
        with undone():
            page = come_back(client, client.post(row.path, row.body), people[role])
            landed[row.path] = page.request["PATH_INFO"]
            assert page.status_code == 200, row.name
            assert page.text.count(NOT_DONE) == 1, row.name
            assert NOT_DONE not in client.get(landed[row.path]).text, row.name

    request, conversation = f"/approvals/{objects['request']}/", objects["conversation"]
    assert landed[f"{request}decide/"] == request
    assert landed[f"{request}edit/preview/"] == f"{request}edit/"
    assert landed[f"/helpdesk/handover/{conversation}/"] == f"/conversations/{conversation}/"


def test_the_lists_filters_are_kept(client, supervisor):
    page = come_back(client, client.post("/approvals/bulk/decide/?tool=charge"), supervisor)
    assert page.redirect_chain == [("/approvals/?tool=charge", 302)]


def test_after_htmx_the_page_that_sent_it_says_so(client, admin):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://testserver/approvals/?tab=expired"}
    client.post("/approvals/switch/", headers=headers)
    client.force_login(admin)
    assert NOT_DONE in client.get("/approvals/?tab=expired").text


def test_merely_opening_an_actions_address_claims_nothing(client, supervisor):
    assert come_back(client, client.get("/approvals/switch/"), supervisor).status_code == 405
