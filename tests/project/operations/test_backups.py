"""The documented backup and restore, with each database's own programs."""

import subprocess
from pathlib import Path

import pytest

from tests.support.deployment import Deployment, ask, at_rest, decide
from tests.support.model_server import call, say
from tests.support.servers import MailServer, program, wait_for
from tests.support.site import Site

pytestmark = pytest.mark.slow


def mail_each_message(seen):
    role, text, *_ = seen.history[-1]
    if role != "user":
        return say("Noted.")
    return call("send_email", to="ann@example.com", subject=text, body="Hello")


def test_what_was_sent_after_a_backup_of_sqlite_is_not_sent_again(tmp_path, model):
    model.responder = mail_each_message
    with MailServer() as smtp, Site(tmp_path, EMAIL_URL=smtp.url, **model.env) as site:
        customer, supervisor = site.api("customer"), site.api("supervisor")

        def sqlite(command):
            line = [program("sqlite3"), site.database, ".timeout 60000", command]
            subprocess.run(line, cwd=tmp_path, check=True)

        path = ask(customer, "Pending")
        [write] = at_rest(customer, path)["calls"]
        sqlite(".backup sayso.backup")
        decide(supervisor, write)
        assert at_rest(customer, path)["calls"][0]["state"] == "succeeded"

        site.kill()
        sqlite(".restore sayso.backup")
        assert "settle: 1." in site.manage("after_restore").stdout
        site.manage("writes", "resume")
        site.start()

        assert at_rest(customer, path)["calls"][0]["state"] == "unknown"
        assert len(smtp.sent_to("ann@example.com")) == 1


def test_what_was_sent_after_a_backup_of_postgresql_is_not_sent_again(tmp_path, model):
    model.responder = mail_each_message
    with MailServer() as smtp, Deployment(tmp_path, EMAIL_URL=smtp.url, **model.env) as site:
        customer, supervisor = site.api("customer"), site.api("supervisor")
        [web], [worker], backup = site.webs, site.workers, tmp_path / "sayso.dump"

        def postgres(name, *arguments):
            command = [Path(site.postgres.pg_ctl).resolve().parent / name, *arguments]
            subprocess.run(command, check=True, capture_output=True)

        pending, approved = ask(customer, "Pending"), ask(customer, "Approved")
        at_rest(customer, pending)
        [write] = at_rest(customer, approved)["calls"]
        worker.kill()
        decide(supervisor, write)
        unread = ask(customer, "Unread")
        postgres("pg_dump", "--format=custom", f"--file={backup}", site.postgres.url)

        worker.start()
        for path in (pending, unread):
            decide(supervisor, at_rest(customer, path)["calls"][0])
        wait_for(lambda: len(smtp.sent_to("ann@example.com")) == 3)
        site.site.manage("audit", "checkpoint")

        web.kill()
        worker.kill()
        server = f"--maintenance-db={site.postgres.url.removesuffix('postgres')}template1"
        postgres("dropdb", "--force", server, "postgres")
        postgres("createdb", server, "postgres")
        postgres("pg_restore", "--single-transaction", f"--dbname={site.postgres.url}", backup)
        assert "settle: 2." in site.site.manage("after_restore").stdout
        site.site.manage("writes", "resume")
        worker.spawn()
        web.start()

        pages = [at_rest(customer, path) for path in (pending, approved, unread)]
        assert [page["calls"][0]["state"] for page in pages] == ["unknown", "unknown", "refused"]
        assert [page["messages"][-1]["text"] for page in pages] == ["Noted."] * 3
        assert len(smtp.sent_to("ann@example.com")) == 3
        site.site.manage("audit", "verify")
