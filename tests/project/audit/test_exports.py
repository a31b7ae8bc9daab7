"""Exports from the page, the API and the command, and verifying one elsewhere."""

import csv
import hashlib
import io
import json
import os
import subprocess
import sys
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from django.core.management import CommandError
from django.utils import timezone

from assistant.privacy.erasure import erase_person
from project.audit import checkpoints, erasing, keys
from project.audit.exports import export
from project.audit.models import Checkpoint, Event, Payload
from project.audit.record import record
from tests.project.audit.tampering import audit, failure, forge, recompute_chain, unguarded
from tests.support.servers import is_ours_to_set
from tests.support.site import ROOT


def rows(text):
    assert text.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(text[1:], newline="")))


def events_in(text):
    return [line for line in map(json.loads, text.splitlines()) if line["type"] == "event"]


@pytest.fixture
def saved(tmp_path):
    """Saves an export, and gives the arguments that verify it."""

    def save(text):
        (tmp_path / "export.jsonl").write_bytes(text.encode(errors="surrogateescape"))
        return tmp_path / "export.jsonl", "--public-key", keys.public_key()

    return save


def test_a_full_export_verifies_with_only_the_public_key_and_no_database(history, saved, tmp_path):
    erasing.erase_payloads(Event.objects.filter(call_id=history["rejected"].pk), cause="person")
    arguments = saved(audit("export"))
    elsewhere = tmp_path / "elsewhere"
    environment = {name: value for name, value in os.environ.items() if not is_ours_to_set(name)}
    environment |= {
        "DJANGO_SETTINGS_MODULE": "project.settings",
        "SAYSO_DATA_DIR": str(elsewhere),
        "DATABASE_URL": f"sqlite:///{elsewhere}/no/such/folder/db.sqlite3",
    }

    command = [sys.executable, ROOT / "manage.py", "audit", "verify", *arguments]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert f"Events: {Event.objects.count()}." in done.stdout
    assert "approvals: 1." in done.stdout
    assert not (elsewhere / "audit-key").exists()


def test_the_documented_format_is_enough_to_check_an_export(history):
    def canonical(value):
        return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)

    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(audit("key")))
    names = ["id", "kind", "at", "tool", "actor_id", "tenant_id", "call_id", "conversation_id"]
    first, *events, checkpoint, last = map(json.loads, audit("export").splitlines())
    digest = bytes(32)
    for event in events:
        salted = (event["salt"] + canonical(event["payload"])).encode()
        header = {name: event[name] for name in names}
        header["payload_hash"] = hashlib.sha256(salted).hexdigest()
        digest = hashlib.sha256(digest + canonical(header).encode()).digest()

    message = f"sayso checkpoint 1\n{len(events)}\n{digest.hex()}\n{checkpoint['at']}"
    key.verify(bytes.fromhex(checkpoint["signature"]), message.encode())
    assert (first["scope"], events[-1]["kind"], last) == (
        "record",
        "audit.exported",
        {"type": "end"},
    )


def test_odd_text_and_another_editors_line_endings_still_verify(customer, saved):
    odd = {10: "a\u2028b\x85c\x00\ud800", 2: [1e-7, 1.0, ("é", None)]}
    record("limit.reached", actor=customer, odd=odd)
    text = audit("export")

    assert len(text.splitlines()) == text.count("\n")
    assert "verifies" in audit("verify", *saved("\ufeff" + text.replace("\n", "\r\n") + "\r\n"))


def test_a_damaged_export_gets_its_line_number(people, saved):
    lines = audit("export").splitlines(keepends=True)

    def with_fifth(line):
        return failure(*saved("".join([*lines[:4], line, *lines[5:]])))

    for damaged in [lines[4][:50] + "\n", "[]\n", "null\n", '{"type":"event"}\n', "\udcff\n"]:
        assert "line 5: This" in with_fifth(damaged)
    assert "line 5: This" in with_fifth(lines[4].replace('{"type"', '{"kind":"x","type"'))
    assert "Line 5: Event" in with_fifth(lines[4].replace('"payload":{', '"payload":{"by":"eve",'))
    assert "Line 5: Event" in with_fifth("")
    assert "line 4: The export is cut short" in failure(*saved("".join(lines[:4])))
    assert "line 1:" in failure(*saved(""))


def test_an_export_must_be_signed_to_its_end_by_the_key_that_is_given(people, saved):
    lines = audit("export").splitlines(keepends=True)
    path, option, key = saved("".join(lines))

    assert "not signed by a trusted key" in failure(path, option, "ab" * 32)
    assert "Give --public-key" in failure(path)
    assert "No such file" in failure(path.with_name("other"), option, key)
    assert "not end with a valid checkpoint" in failure(*saved("".join(lines[:-2] + lines[-1:])))
    assert "filtered" in failure(*saved(audit("export", "--tool", "charge")))


def test_an_export_cut_back_to_an_earlier_checkpoint_is_caught_by_a_copy(customer, saved):
    early = checkpoints.make()
    record("user.signed_in", actor=customer)
    checkpoints.make()
    lines = audit("export").splitlines(keepends=True)
    record("user.signed_out", actor=customer)
    checkpoints.make()
    copies = ["--checkpoints", checkpoints.copies_path()]

    assert "verifies" in audit("verify", *saved("".join(lines)), *copies)
    cut = "".join(lines[: early.position + 2] + lines[-1:])
    assert "Events were deleted" in failure(*saved(cut), *copies)


def test_tampering_in_the_database_shows_in_its_export(customer, saved):
    checkpoints.make()
    forged = forge(Event.objects.last(), at=timezone.now() - timedelta(days=1))
    assert f"Event {forged.pk} was inserted" in failure(*saved(audit("export")))

    first = Event.objects.first()
    with unguarded():
        Payload.objects.filter(event=first).update(text="{not JSON")
    assert f"Line 2: Event {first.pk} has details" in failure(*saved(audit("export")))


def test_an_erasure_during_an_export_is_part_of_it(people, saved, monkeypatch):
    monkeypatch.setattr("project.audit.chain.BATCH", 2)
    pieces = export.start("jsonl", None, {}, actor=None).stream(lambda done, total: None)
    text = next(pieces) + next(pieces)

    erasing.erase_payloads(Event.objects.filter(kind="user.created"), cause="retention")

    text += "".join(pieces)
    assert "verifies" in audit("verify", *saved(text))
    assert events_in(text)[-1]["kind"] == "audit.payloads_erased"


def test_a_spreadsheet_has_a_row_for_each_call(history):
    read, sent, rejected, waiting = rows(audit("export", "--format", "csv"))

    assert (read["type"], read["state"], read["requester"]) == ("read", "succeeded", "customer")
    assert json.loads(sent["proposed_arguments"])["text"] == "See you on Monday"
    assert json.loads(sent["arguments"])["text"] == "See you on Friday"
    assert "josé@example.com" in sent["arguments"]
    assert (sent["approved_by"], sent["attempts"]) == ("supervisor", "1")
    assert rejected["reasons"] == "supervisor2: Not one of our customers"
    assert json.loads(waiting["facts"]) == {"balance": "100"}


def test_exports_say_who_people_are_after_the_released_columns(history, customer, supervisor):
    customer.tenant.external_id = "C-77"
    customer.tenant.save()
    who = {"name": customer.get_full_name(), "email": customer.email, "customer_id": "C-77"}

    sent = rows(audit("export", "--format", "csv", "--requester", "C-77"))[1]
    event = rows(audit("export", "--format", "csv", "--scope", "record"))
    vote = next(e for e in events_in(audit("export")) if e["kind"] == "request.voted")

    assert list(sent).index("erased") == 19
    assert {name: sent[f"requester_{name}"] for name in who} == who
    assert sent["approved_by_names"] == supervisor.get_full_name()
    voted = next(row for row in event if row["kind"] == "request.voted")
    assert list(voted).index("erased") == 10
    assert (voted["actor_name"], voted["subject_name"]) == (str(supervisor), who["name"])
    assert vote["unsigned_people"]["subject"] == who


def test_no_export_names_an_erased_person_even_as_an_earlier_filter(history, customer, saved):
    customer.first_name, customer.last_name = "Quentin", "Zabel"
    customer.save()
    assert "Quentin Zabel" in audit("export", "--requester", "zabel")

    erase_person(customer)

    for options in [[], ["--format", "csv"], ["--format", "csv", "--scope", "record"]]:
        assert "zabel" not in audit("export", *options).lower()
    assert "verifies" in audit("verify", *saved(audit("export")))


def test_nobodys_text_becomes_a_formula(customer):
    formulas = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1+1", "\t=1+1", '=A1,"x"\r\n2']
    customer.username = "=cmd"
    customer.save()
    for number, text in enumerate([*formulas, "x" * 40_000]):
        record("call.proposed", actor=customer, call_id=f"{number:032}", proposed=text)

    *found, long = rows(audit("export", "--format", "csv"))

    assert [row["proposed_arguments"] for row in found] == [f"'{text}" for text in formulas]
    assert len(long["proposed_arguments"]) < 32_767
    assert (
        rows(audit("export", "--format", "csv", "--kind", "user.changed"))[0]["subject"] == "'=cmd"
    )


def test_no_formula_starts_inside_a_value_either(customer):
    text = "a;=1+1\r\n=2\n- a list item;@SUM(A1)"
    record("call.proposed", actor=customer, call_id="0" * 32, proposed=text)

    (row,) = rows(audit("export", "--format", "csv"))

    assert row["proposed_arguments"] == "a;'=1+1\r\n'=2\n- a list item;'@SUM(A1)"


def test_the_page_the_api_and_the_command_export_the_same_filter(history, browse, api, auditor):
    query = "tool=post_letter&state=rejected"
    from_page = browse.post(f"/audit/export/?{query}", {"format": "jsonl", "scope": "calls"})
    from_api = api(auditor, "get", f"/audit/export?{query}")
    from_command = audit("export", "--tool", "post_letter", "--state", "rejected")

    expected = Event.objects.filter(call_id=history["rejected"].pk).order_by("pk")
    for text in [from_page.getvalue().decode(), from_api.getvalue().decode(), from_command]:
        assert [event["id"] for event in events_in(text)] == [event.pk for event in expected]
    exports = Event.objects.filter(kind="audit.exported").order_by("pk")
    assert [event.actor_id for event in exports] == [auditor.pk, auditor.pk, None]
    assert exports[0].details["filters"] == {"tool": "post_letter", "state": "rejected"}


def test_the_page_can_follow_an_exports_progress(history, browse):
    response = browse.post("/audit/export/", {"format": "csv", "scope": "calls", "ticket": "12"})
    assert browse.get("/audit/export/12/").json() == {}

    response.getvalue()

    assert browse.get("/audit/export/12/").json() == {"done": 4, "total": 4}


def test_a_refused_export_names_the_filter_and_is_not_recorded(api, auditor, supervisor):
    assert api(supervisor, "get", "/audit/export").status_code == 404
    response = api(auditor, "get", "/audit/export?since=soon&scope=events&tool=charge")
    assert (response.status_code, set(response.json()["fields"])) == (422, {"since", "tool"})
    with pytest.raises(CommandError, match="--state: Select a valid choice"):
        audit("export", "--state", "lost")
    with pytest.raises(CommandError, match="--search: This filter does not apply"):
        audit("export", "--scope", "record", "--search", "ORD-1")

    assert not Event.objects.filter(kind="audit.exported").exists()


def test_an_exports_own_date_cannot_switch_the_copies_off(customer, saved, tmp_path):
    checkpoints.make()
    copies = checkpoints.copies_path().rename(tmp_path / "from-the-mail.jsonl")
    with unguarded():
        Event.objects.filter(pk=Event.objects.first().pk).update(actor_id=99)
        Checkpoint.objects.all().delete()
    recompute_chain()
    first, rest = audit("export").split("\n", 1)
    first = json.dumps(json.loads(first) | {"at": "2001-01-01T00:00:00+00:00"})

    assert "differs from checkpoint" in failure(*saved(f"{first}\n{rest}"), "--checkpoints", copies)


def test_copies_that_go_further_than_an_export_are_pointed_out(customer, saved):
    arguments = saved(audit("export"))
    record("user.signed_in", actor=customer)
    later = checkpoints.make()

    output = audit("verify", *arguments, "--checkpoints", checkpoints.copies_path())

    assert f"Warning: The record has gone on to position {later.position}" in output
