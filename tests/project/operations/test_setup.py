import os
import pty
import subprocess
import sys
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from assistant.helpdesk.models import Article, Order
from project.accounts.models import Tenant, User
from project.operations.checklist import checks, trials
from project.runtime.models import Message
from tests.support.driving import add_rule, request_for
from tests.support.model_server import call, fail, say
from tests.support.servers import free_port
from tests.support.site import PASSWORD, ROOT, Site


def setup(*arguments):
    output = StringIO()
    call_command("setup", "--no-input", *arguments, stdout=output)
    return output.getvalue()


def problems():
    return {check.name: check.problem for check in checks.checklist() if check.problem}


@pytest.fixture
def ready(people, settings, smtp, model, monkeypatch):
    """An installation with nothing left to do."""
    for user in people.values():
        User.objects.filter(pk=user.pk).update(email=f"{user.username}@shop.example")
    settings.SAYSO_PUBLIC_URL = "https://help.shop.example"
    settings.DEFAULT_FROM_EMAIL = "Shop <help@shop.example>"
    settings.SAYSO_CHECKPOINT_EMAIL = "audit@shop.example"
    monkeypatch.setenv("SAYSO_CURRENCY", "USD")
    model.script(say("OK"))
    trials.run()


def test_with_nothing_set_it_makes_an_admin_and_says_how_to_mend_each(transactional_db, settings):
    settings.SAYSO_MODEL = ""
    output = setup()
    for mend in ["SAYSO_MODEL", "EMAIL_URL", "Supervisors", "SAYSO_CURRENCY", "SAYSO_PUBLIC_URL"]:
        assert mend in output
    assert "SAYSO_CHECKPOINT_EMAIL" in output
    assert "`models check`" in output
    password = (settings.SAYSO_DATA_DIR / "admin-password").read_text()
    assert User.objects.get(is_superuser=True).check_password(password)
    assert password not in output
    with pytest.raises(CommandError, match="Some checks fail"):
        setup("--strict")
    assert User.objects.count() == 1


@pytest.mark.parametrize(
    ("password", "arguments"),
    [("password", []), (PASSWORD, ["--email", "nobody"]), (PASSWORD, ["--username", "a b"])],
)
def test_a_weak_or_mistyped_admin_is_refused(transactional_db, monkeypatch, password, arguments):
    monkeypatch.setenv("SAYSO_ADMIN_PASSWORD", password)
    with pytest.raises(CommandError, match="No admin was created"):
        setup(*arguments)
    assert not User.objects.exists()


@pytest.mark.slow
def test_at_a_terminal_it_asks_for_the_admin(tmp_path):
    site = Site(tmp_path, SAYSO_MODEL="")
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    command = [sys.executable, ROOT / "manage.py", "setup"]
    process = subprocess.Popen(
        command, env=site.env, cwd=tmp_path, start_new_session=True, **streams
    )
    os.close(terminal)
    answers = {"Username": "ada", "Email": "", "Password:": PASSWORD, "(again)": PASSWORD}
    try:
        for prompt, answer in (answers | {"Public URL": ""}).items():
            shown = ""
            while prompt not in shown:
                shown += os.read(keyboard, 1).decode(errors="replace")
            os.write(keyboard, f"{answer}\n".encode())
        assert process.wait(30) == 0
    finally:
        process.kill()
        os.close(keyboard)


def test_it_asks_the_model_once_and_mails_only_a_checkpoint(ready, model, smtp):
    smtp.messages.clear()
    model.reset()
    model.script(say("OK"))
    assert "Every check passes" in setup("--strict")
    assert len(model.requests) == 1
    [sent] = smtp.messages
    assert sent.recipients == ["audit@shop.example"]
    assert "checkpoint" in sent["Subject"]


def test_checkpoints_must_arrive_somewhere_else(ready, settings):
    settings.SAYSO_CHECKPOINT_WEBHOOK = f"http://127.0.0.1:{free_port()}/"
    assert "did not arrive" in setup()
    settings.SAYSO_CHECKPOINT_EMAIL = ""
    assert "off this machine" in problems()["Audit checkpoints"]


def test_a_refused_key_and_a_silent_mail_server_are_named(ready, model, settings):
    model.script(fail(401, message="Wrong key."))
    settings.EMAIL_PORT = free_port()
    assert "Not tried yet" in problems()["Mail"]
    output = setup()
    assert "Wrong key." in output
    assert "mail server was not reached" in output


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("SAYSO_PUBLIC_URL", "http://localhost:8000", "customers will use"),
        ("SAYSO_PUBLIC_URL", "http://help.shop.example", "HTTPS"),
        ("SAYSO_PUBLIC_URL", "https://shop.example/help", "path"),
        ("DEFAULT_FROM_EMAIL", "Sayso <sayso@localhost>", "SAYSO_EMAIL_FROM"),
        ("SAYSO_CHECKPOINT_EMAIL", "", "off this machine"),
        ("SAYSO_CHECKPOINT_EMAIL", "root@localhost", "off this machine"),
        ("SAYSO_CHECKPOINT_EMAIL", "other@shop.example", "Not tried yet"),
        ("SAYSO_MODEL", "openai-chat:another", "Not tried yet"),
    ],
)
def test_one_wrong_setting_fails_one_check(ready, settings, name, value, advice):
    setattr(settings, name, value)
    [problem] = problems().values()
    assert advice in problem


def test_a_rule_that_nobody_could_meet_fails_the_approvers(ready):
    add_rule(name="Three", quorum=3)
    assert "Three" in problems()["Approvers"]


def test_the_currency_must_be_that_of_some_order(ready):
    order = {"tenant": Tenant.objects.create(name="Ana"), "placed_on": "2030-01-01", "total": 5}
    Order.objects.create(external_id="1", currency="EUR", **order)
    assert "None of your orders is in USD" in problems()["Currency"]
    Order.objects.create(external_id="2", currency="USD", **order)
    assert problems() == {}


def test_visitors_must_be_able_to_read_some_article(ready, settings):
    Article.objects.create(slug="returns", title="Returns", body="Within 30 days.")
    assert problems() == {}
    settings.SAYSO_VISITORS = True
    assert "--public" in problems()["Visitors"]
    Article.objects.all().set_public(True)
    assert problems() == {}


def test_the_demos_accounts_must_not_go_live(people):
    assert "Sample accounts" in problems()


def test_a_failed_notification_brings_the_list_back(ready, chat):
    request_for(chat.propose(call("post_letter", to="bo@example.com")))
    assert problems() == {}
    Message.objects.update(due_at=None)
    assert list(problems()) == ["Notifications"]


@pytest.mark.parametrize("page", ["/", "/admin/"])
def test_admins_see_the_list_until_all_pass(ready, client, admin, model, settings, page):
    settings.SAYSO_MODEL = "openai-chat:another"
    model.reset()
    client.force_login(admin)
    assert "Before you go live" in client.get(page).text
    assert model.requests == []
    model.script(say("OK"))
    client.post("/setup/check/")
    assert "Before you go live" not in client.get(page).text


def test_nobody_else_sees_or_runs_the_checks(client, supervisor):
    client.force_login(supervisor)
    assert "Before you go live" not in client.get("/").text
    assert client.post("/setup/check/").status_code == 404


@pytest.mark.parametrize(
    "command", ["token ada", "audit verify", "erase ada", "writes pause", "rekey"]
)
def test_a_command_says_when_its_database_has_not_been_set_up(db, command):
    MigrationRecorder(connection).migration_qs.filter(app="approvals").delete()
    with pytest.raises(CommandError, match="not up to date"):
        call_command(*command.split())


def test_a_command_in_the_wrong_folder_does_not_advise_migrating(db):
    MigrationRecorder(connection).migration_qs.delete()
    with pytest.raises(CommandError, match=r"is empty.*`setup`.*\.env"):
        call_command("writes", "pause")
