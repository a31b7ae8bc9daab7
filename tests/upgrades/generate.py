"""Wrote `a7e7807/` by driving that release, so the imports here are of its modules, not today's.

mkdir RELEASE && git archive a7e7807 | tar -x -C RELEASE
PYTHONPATH=RELEASE .venv/bin/python tests/upgrades/generate.py
"""

import asyncio
import json
import os
import re
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import django

from tests.support.model_server import ModelServer, call, say
from tests.support.servers import MailServer, is_ours_to_set

KEPT = Path(__file__).parent / "a7e7807"
PASSWORD = "a password for tests"


def use_the_site(model, smtp):
    """Gives what people hold: cookies, tokens and links. No periodic job runs unless called."""
    from django.conf import settings
    from django.core.management import call_command
    from django.test import Client

    from approvals import sample as rules
    from assistant.helpdesk.actions import tickets
    from assistant.helpdesk.sample import FILES
    from project import sample
    from project.accounts.entrance import codes
    from project.accounts.models import User
    from project.accounts.tokens import create_token
    from tests.accounts.support import code_for
    from tests.support.driving import Chat, approve, request_for, vote

    def post(browser, path, **form):
        assert browser.post(path, form).status_code == 302

    call_command("migrate", verbosity=0)
    people = sample.add_accounts(PASSWORD)
    rules.add()
    with chdir(FILES):
        call_command("import", "orders.csv", "articles/returns.md", "articles/warranty.md")

    browsers = {name: Client() for name in ["maria", "tom", "supervisor", "supervisor2"]}
    for name in ["supervisor", "supervisor2"]:
        post(browsers[name], "/accounts/login/", login=name, password=PASSWORD)
    enrol = "/accounts/2fa/totp/activate/"
    secret = browsers["supervisor2"].get(enrol).context["form"].secret
    post(browsers["supervisor2"], enrol, code=code_for(secret))
    post(browsers["maria"], "/accounts/code/", email="maria@example.com")
    codes.send_due()
    code = re.search(r"\d{8}", smtp.messages[-1].get_content())[0]
    post(browsers["maria"], "/accounts/code/enter/", code=code)
    maria = people["maria"] = User.objects.get(email="maria@example.com")
    supervisor, calls = people["supervisor"], {}

    def propose(name, text, reply):
        calls[name] = Chat(maria, model).propose(reply, text)
        return calls[name]

    def email(name):
        to = f"{name}@example.com"
        return propose(
            name, f"Mail {to}", call("send_email", to=to, subject="Hi", body="¿Qué tal?")
        )

    ticket = call("create_ticket", subject="A scratched desk", description="On the left side.")
    approve(propose("ticket", "Open a ticket", ticket), supervisor)
    refund = call("issue_refund", order_id="ORD-3002", amount=60, reason="The lamp flickers")
    vote(propose("refund", "Refund 60 of ORD-3002", refund), supervisor, reason="Saw the video")

    # The mail server takes the message, and answers too late.
    settings.EMAIL_TIMEOUT, smtp.on_message = 1, lambda message: asyncio.sleep(2, "250 OK")
    approve(email("unknown"), supervisor)
    approved = email("approved")

    chat = Chat(maria, model)
    chat.ask("Where is ORD-3002?", call("get_order_status", order_id="ORD-3002"), say("Shipped."))
    handover = tickets.hand_over(chat.conversation, actor=maria)
    with (KEPT / "export.jsonl").open("w", encoding="utf-8") as export:
        call_command("audit", "export", stdout=export)

    # What follows is newer than the last checkpoint, and its messages wait to be sent.
    settings.SAYSO_PUBLIC_URL = settings.SAYSO_SLACK_URL = settings.SAYSO_WEBHOOK_URL = "http://x"
    email("waiting")
    vote(approved, supervisor)
    tickets.reply(handover, "It reaches you on Friday.", actor=supervisor)
    post(browsers["tom"], "/accounts/code/", email="tom@example.com")

    return {
        "password": PASSWORD,
        "totp_secret": secret,
        "sessions": {n: browsers[n].cookies["sessionid"].value for n in list(browsers)[:3]},
        "tokens": {n: create_token(people[n], actor=None) for n in ["maria", "supervisor2"]},
        "requests": {name: request_for(made).pk for name, made in calls.items()},
        "refund_digest": request_for(calls["refund"]).current.digest,
        "handover": {"conversation": chat.conversation.pk, "page": handover.get_absolute_url()},
    }


def dump():
    """Each table as a line that names it and its columns, and then a line for each row."""
    from django.apps import apps
    from django.db.migrations.recorder import MigrationRecorder

    for model in [MigrationRecorder.Migration, *apps.get_models(include_auto_created=True)]:
        columns = [field.column for field in model._meta.fields]
        if rows := model._base_manager.order_by("pk").values_list():
            yield {"table": model._meta.db_table, "columns": columns}
            yield from ([v.hex() if isinstance(v, bytes) else v for v in row] for row in rows)


def write(model, smtp, data):
    from assistant.audit import keys, triggers
    from django.conf import settings
    from django.test.utils import setup_test_environment
    from django.utils import timezone

    backend = settings.EMAIL_BACKEND
    setup_test_environment()
    settings.EMAIL_BACKEND = backend
    held = use_the_site(model, smtp) | {"public_key": keys.public_key(), "at": timezone.now()}
    guards = {
        "sqlite": [*dict(triggers._sqlite()).values()],
        "postgresql": [triggers.POSTGRESQL_FUNCTION, *dict(triggers._postgresql()).values()],
    }
    for name, content in [("held.json", held), ("triggers.json", guards)]:
        (KEPT / name).write_text(json.dumps(content, indent=2, default=str) + "\n")
    lines = [json.dumps(line, default=str, ensure_ascii=False) + "\n" for line in dump()]
    (KEPT / "rows.jsonl").write_text("".join(lines), encoding="utf-8")
    shutil.copytree(data, KEPT / "folder", ignore=shutil.ignore_patterns("db.sqlite3*"))


if __name__ == "__main__":
    shutil.rmtree(KEPT, ignore_errors=True)
    KEPT.mkdir()
    for name in [name for name in os.environ if is_ours_to_set(name)]:
        del os.environ[name]
    with ModelServer() as model, MailServer() as smtp, tempfile.TemporaryDirectory() as data:
        os.environ.update(model.env, SAYSO_DATA_DIR=data, EMAIL_URL=smtp.url)
        os.environ.update(DJANGO_SETTINGS_MODULE="project.settings")
        os.environ.update(SAYSO_MODEL="openai-chat:test-model")
        django.setup()
        write(model, smtp, data)
