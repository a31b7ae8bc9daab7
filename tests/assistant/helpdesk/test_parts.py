import re

import httpx2
import pytest

from assistant.helpdesk.actions import imports
from assistant.helpdesk.importing.batch import RefusedError
from assistant.helpdesk.sample import FILES
from project.settings.helpdesk import PARTS, parts_setting
from tests.support.model_server import say
from tests.support.servers import wait_for
from tests.support.site import PASSWORD, Site

SHOP_WORDS = re.compile(r"\b(?:orders?|refunds?|shop|shipping|invoices?)\b", re.IGNORECASE)


@pytest.mark.parametrize(
    ("given", "parts"),
    [
        ("", PARTS),
        ("True", PARTS),
        ("false", []),
        ("0", []),
        ("Articles, tickets", ["tickets", "articles"]),
    ],
)
def test_the_setting_takes_a_switch_or_a_list(monkeypatch, given, parts):
    monkeypatch.setenv("SAYSO_HELPDESK", given)
    assert parts_setting("SAYSO_HELPDESK") == parts


@pytest.mark.parametrize("given", ["ticket", "true,email", ",", "refunds"])
def test_a_wrong_list_stops_the_start(monkeypatch, given):
    monkeypatch.setenv("SAYSO_HELPDESK", given)
    with pytest.raises(SystemExit, match="SAYSO_HELPDESK"):
        parts_setting("SAYSO_HELPDESK")


@pytest.mark.parametrize(
    ("part", "name"), [("articles", "orders.csv"), ("orders", "articles/password.md")]
)
def test_a_part_that_is_off_imports_nothing(db, settings, part, name):
    settings.SAYSO_HELPDESK = [part]
    with pytest.raises(RefusedError, match="takes no files of this kind"):
        imports.import_files([(name, (FILES / name).read_bytes())], actor=None)


@pytest.mark.slow
def test_a_desk_of_tickets_and_articles_says_nothing_of_shops(tmp_path, model):
    with (
        Site(tmp_path, SAYSO_HELPDESK="tickets,articles", **model.env) as site,
        httpx2.Client(base_url=site.url, follow_redirects=True, timeout=60) as browser,
    ):
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', browser.get("/").text)[1]
        form = {"login": "admin", "password": PASSWORD, "csrfmiddlewaretoken": token}
        browser.post("/accounts/login/", data=form, headers={"Origin": site.url})
        pages = ["", "helpdesk/", "helpdesk/import/", "approvals/", "audit/", "admin/"]
        for path in [*pages, "admin/approvals/rule/add/", "accounts/tokens/"]:
            page = browser.get(f"/{path}").raise_for_status()
            assert page.url.path == f"/{path}"
            assert SHOP_WORDS.findall(re.sub(r'(class|name|id|for)="[^"]*"', "", page.text)) == []
        for path in ["/helpdesk/refunds/", "/admin/helpdesk/order/", "/api/v1/orders/1"]:
            assert browser.get(path).status_code == 404

        model.script(say("Hello."))
        api = site.api("customer")
        started = api.post("/conversations", json={}).json()["id"]
        api.post(f"/conversations/{started}/messages", json={"text": "Hi"})
        sent = wait_for(lambda: model.requests)[0].body
        names = {tool["function"]["name"] for tool in sent["tools"]}
        assert {"create_ticket", "search_knowledge_base"} <= names
        assert ("send_email" in names, SHOP_WORDS.findall(str(sent))) == (False, [])
