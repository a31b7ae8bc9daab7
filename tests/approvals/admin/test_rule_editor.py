import json
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group

from approvals.actions.rules import delete_rule, save_rule
from approvals.models import Condition, Rule
from project.accounts.models import User
from project.core.errors import ConflictError, ForbiddenError, InvalidError
from tests.approvals.admin.support import RULES, letter, posted, preview, save, wait
from tests.support.driving import (
    add_rule,
    recorded,
    request_for,
    settle,
)


def test_a_rule_is_saved_only_as_it_was_previewed(editing, admin):
    data = posted(("arguments.amount", "above", "50"))
    digest = preview(editing, data).context["preview"]["digest"]
    again = preview(editing, data | {"quorum": 1, "previewed": digest})
    assert "changed since its preview" in again.text
    assert not Rule.objects.exists()
    rule = save(editing, data)
    assert (rule.quorum, rule.last_editor, rule.conditions.get().value) == (2, admin, "50")


def test_a_colleagues_change_since_the_preview_is_not_overwritten(editing):
    rule = save(editing, posted())
    page, data = f"{rule.pk}/change", posted(quorum=1)
    digest = preview(editing, data, page).context["preview"]["digest"]
    Rule.objects.update(quorum=3)
    preview(editing, data | {"previewed": digest}, page)
    assert Rule.objects.get().quorum == 3


def test_a_colleagues_change_since_the_page_was_opened_is_shown_not_undone(editing, editor):
    rule = save(editing, posted())
    page = f"{rule.pk}/change"
    opened = {"_version": editing.get(f"{RULES}{page}/").context["version"]}
    rule.quorum = 3
    save_rule(rule, [], actor=editor)

    refused = preview(editing, posted(name="Renamed") | opened, page)

    assert f"{editor} changed this rule after you opened it" in refused.text
    assert ("ask for 3 approvals" in refused.text, "preview" in refused.context) == (True, False)
    with pytest.raises(ConflictError):
        save_rule(rule, [], actor=editor, seen=opened["_version"])


def test_every_change_is_audited_with_old_and_new_values(editing, editor):
    rule = save(editing, posted(("arguments.amount", "above", "50")))
    editing.force_login(editor)
    changed = posted(("arguments.amount", "above", "50", "on"), ("facts.balance", "below", "9"))
    save(editing, changed | {"form-INITIAL_FORMS": 1}, f"{rule.pk}/change")
    assert Rule.objects.get().last_editor == editor
    editing.post(f"{RULES}{rule.pk}/delete/", {"post": "yes"})

    [created], [change], [deleted] = (
        recorded(f"rule.{v}") for v in ["created", "changed", "deleted"]
    )
    assert (created["old"], created["new"]) == (None, change["old"])
    assert change["old"]["conditions"] == [["arguments.amount", "above", "50"]]
    assert change["new"]["conditions"] == [["facts.balance", "below", "9"]]
    assert (deleted["old"], deleted["actor"]) == (change["new"], "editor")


def test_deleting_in_bulk_audits_each_rule(editing):
    chosen = [add_rule().pk, add_rule().pk]
    editing.post(RULES, {"action": "delete_selected", "post": "yes", "_selected_action": chosen})
    assert [event["rule"] for event in recorded("rule.deleted")] == ["Rule 1", "Rule 2"]
    assert not Rule.objects.exists()


def test_saving_a_rule_unchanged_does_not_make_you_its_editor(editing, editor, admin):
    rule = save(editing, posted())
    editing.force_login(editor)
    assert save(editing, posted(), f"{rule.pk}/change").last_editor == admin


def test_a_sensitive_arguments_value_stays_out_of_the_record(editing):
    save(editing, posted(("arguments.pin", "equals", "secret-4711"), tool="post_letter"))
    assert "secret-4711" not in json.dumps(recorded("rule.created"))


@pytest.mark.parametrize(("outcome", "state"), [("approvals", "pending"), ("deny", "denied")])
def test_a_tightened_rule_reaches_a_waiting_request(editing, chat, outcome, state):
    call = letter(chat, "bo@example.com")
    save(editing, posted(tool="post_letter", outcome=outcome))
    settle()
    request = request_for(call)
    assert request.state == state
    assert request.requirements.filter(quorum=2).exists() == (outcome == "approvals")


def test_an_auditor_reads_rules_but_changes_none_even_as_a_superuser(client, auditor):
    User.objects.filter(pk=auditor.pk).update(is_staff=True, is_superuser=True)
    auditor.refresh_from_db()
    rule = add_rule(tool="charge")
    client.force_login(auditor)
    assert "ask for 1 approval" in client.get(f"{RULES}{rule.pk}/change/").text
    for page in ["add", f"{rule.pk}/change", f"{rule.pk}/delete"]:
        assert preview(client, posted(post="yes"), page).status_code == 403
    for change in [
        lambda: save_rule(rule, [], actor=auditor),
        lambda: delete_rule(rule, actor=auditor),
    ]:
        with pytest.raises(ForbiddenError):
            change()


def test_staff_without_the_permission_see_no_rule(client, supervisor):
    User.objects.filter(pk=supervisor.pk).update(is_staff=True)
    client.force_login(supervisor)
    for page in ["", "add/", f"{add_rule().pk}/change/"]:
        assert client.get(RULES + page).status_code == 403


def test_the_action_checks_a_rule_too(admin):
    condition = Condition(field="arguments.amount", operator="above", value="lots")
    with pytest.raises(InvalidError, match="not a number"):
        save_rule(Rule(name="Lots", tool="charge"), [condition], actor=admin)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (posted(tool="look_up"), "Select a valid choice"),
        (posted(tool="", outcome="automatic"), "must name a tool"),
        (posted(tool="", outcome="requester"), "must name a tool"),
        (posted(quorum=0), "greater than or equal to 1"),
        (posted(("arguments.amount", "above", "5"), tool=""), "Choose a tool first"),
        (posted(("arguments.to", "equals", "x")), "no such field"),
        (posted(("arguments.amount", "above", "")), "This field is required"),
        (posted(**wait("expire", 10**30, "days")), "a year at most"),
        (posted(**wait("expire", -1, "days")), "greater than or equal to 1"),
        (posted(**wait("remind", 8, "days")), "would have expired"),
        (posted(**wait("remind", 2, "hours"), **wait("expire", 90, "minutes")), "have expired"),
        (posted(**wait("remind", 2, "days"), **wait("escalate", 1, "days")), "must come before"),
        (posted(**wait("escalate", 1, "days")), "which group"),
    ],
)
def test_a_slip_is_named_and_nothing_is_previewed(editing, data, message):
    page = preview(editing, data)
    assert message in page.text
    assert "preview" not in page.context


def test_only_supervisors_groups_can_approve(editing):
    auditors = Group.objects.get(name="Auditors").pk
    page = preview(editing, posted(approver_group=auditors, escalation_group=auditors))
    assert set(page.context["form"].errors) == {"approver_group", "escalation_group"}


def test_a_rule_reads_as_a_sentence_and_warns_of_too_few_people(editing, finance, supervisor):
    supervisor.groups.add(finance)
    data = posted(
        ("facts.with_pending", "above", "50"),
        approver_group=finance.pk,
        escalation_group=Group.objects.get(name="Supervisors").pk,
        **wait("escalate", 48, "hours"),
    )
    rule = save(editing, data)
    assert rule.escalate_after == timedelta(days=2)
    listing = editing.get(RULES).text
    assert (
        "“Charge”, when with pending is above 50: ask for 2 approvals from Finance. "
        "Escalate to Supervisors after 2 days."
    ) in listing
    assert "it needs 2, and 1 person could approve" in listing


def test_fields_of_another_outcome_are_dropped(editing):
    rule = save(editing, posted(outcome="deny", quorum="", **wait("escalate", 99, "days")))
    assert (rule.quorum, rule.escalate_after) == (1, None)


def test_asking_the_requester_keeps_only_the_daily_cap(editing):
    assert editing.get(f"{RULES}add/").context["form"]["outcome"].value() == "approvals"
    rule = save(editing, posted(outcome="requester", daily_cap=3, edit_needs_another="on"))
    assert (rule.daily_cap, rule.quorum, rule.edit_needs_another) == (3, 1, False)
    assert "ask the requester to confirm, up to 3 a day" in editing.get(RULES).text


def test_only_a_rule_that_asks_people_can_demand_another_for_an_edit(editing, admin):
    rule = save(editing, posted(edit_needs_another="on"))
    assert "Someone else must approve an edit." in editing.get(RULES).text
    assert recorded("rule.created")[0]["new"]["edit_needs_another"] is True
    rule.outcome = "deny"
    with pytest.raises(InvalidError, match="Only a rule that asks people"):
        save_rule(rule, [], actor=admin)


def test_a_rule_whose_tool_has_gone_can_be_switched_off(editing):
    rule = add_rule(("arguments.x", "equals", "1"), name="Big charges", tool="gone")
    assert "not installed" in editing.get(RULES).text
    data = posted(("arguments.x", "equals", "1"), tool="gone", is_active="")
    assert save(editing, data, f"{rule.pk}/change").conditions.count() == 1


def test_a_waits_unit_is_labelled_in_the_readers_language(editing):
    page = editing.get(f"{RULES}add/", headers={"Accept-Language": "es"})
    assert page.text.count(': unidad"') == 3
