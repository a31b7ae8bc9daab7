"""The manual's example, against a real Gitea and its own specification."""

import re

import pytest

from assistant.remote import listing
from assistant.remote.models import Server
from assistant.tools import registry
from tests.support.driving import approve, request_for
from tests.support.gitea import Gitea
from tests.support.model_server import call
from tests.support.site import ROOT


@pytest.mark.slow
def test_a_customer_opens_and_closes_an_issue(
    configure, settings, tmp_path, monkeypatch, mark, chat, supervisor
):
    manual = (ROOT / "docs/openapi.md").read_text()
    [example] = [
        block for block in re.findall(r"```json(.*?)```", manual, re.S) if "gitea" in block
    ]
    with Gitea() as gitea:
        monkeypatch.setenv("GITEA_TOKEN", gitea.token)
        (tmp_path / "swagger.v1.json").write_bytes(gitea.specification())
        settings.SAYSO_OPENAPI_CONFIG = tmp_path / "apis.json"
        settings.SAYSO_OPENAPI_CONFIG.write_text(
            example.replace("https://git.example.com", gitea.url)
        )
        registry.check()
        listing.refresh_due()
        Server.objects.update(is_for_everyone=True)
        mark("issueGetIssue", "read")
        for name in ["issueCreateIssue", "close_issue"]:
            mark(name, "write", is_for_customers=True)

        def issues():
            found = gitea.api("GET", "/repos/acme/support/issues?state=all")
            return [(issue["title"], issue["state"]) for issue in found]

        opening = chat.propose(call("gitea__issueCreateIssue", title="Lámpara rota", body="Help."))
        assert issues() == []
        approve(opening, supervisor)
        assert (opening.result["number"], issues()) == (1, [("Lámpara rota", "open")])

        missing = chat.propose(call("gitea__close_issue", index=2))
        assert (missing.state, "404" in missing.error["message"]) == ("refused", True)

        closing = chat.propose(call("gitea__close_issue", index=1))
        facts = request_for(closing).facts
        assert (facts["title"], facts["state"]) == issues()[0] == ("Lámpara rota", "open")
        approve(closing, supervisor)
        assert (closing.state, issues()) == ("succeeded", [("Lámpara rota", "closed")])
        assert closing.result == {"number": 1, "state": "closed"}
