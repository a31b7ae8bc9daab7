from approvals.models import Revision
from tests.approvals.queue.support import post_decision, state_of, text, url
from tests.approvals.queue.test_arguments_form import ORDER
from tests.support.driving import add_rule, request_for, settle, vote


def preview(client, request, **changes):
    """Post the edit form as a browser would, with some fields retyped."""
    form = client.get(url("edit", request)).context["form"]
    data = {field.name: field.initial.replace("\n", "\r\n") for field in form}
    data |= {f"argument-{name}": value for name, value in changes.items()}
    return client.post(url("preview", request), data | {"digest": request.current.digest})


def confirm(client, request, previewed):
    return post_decision(client, request, arguments=previewed.context["arguments_json"])


def test_the_difference_is_shown_first_and_confirming_runs_exactly_that(ask, sam, world):
    request = ask(to="Ann", text="\nDear Ann,\nhello ")
    page = preview(sam, request, to="Bo")
    assert "<del>Ann</del><ins>Bo</ins>" in page.text
    assert page.context["changes"] == [("To", "Ann", "Bo")]
    assert "Confirming approves the edited version" in text(page)
    assert Revision.objects.count() == 1

    assert "Your edit is saved. Approved." in text(confirm(sam, request, page))
    settle()
    assert world.letters == [("customer", "Bo", "\nDear Ann,\nhello ")]


def test_a_form_sent_back_untouched_is_no_edit(ask, sam):
    assert "Nothing has changed" in text(preview(sam, ask(to="Ann", text="One\ntwo")))


def test_the_tools_objection_stands_beside_its_field_and_what_was_typed_stays(ask, sam):
    page = preview(sam, ask("charge", amount="5"), amount="-3")
    assert page.status_code == 422
    assert page.context["form"].errors == {"argument-amount": ["Enter more than 0."]}
    assert 'value="-3"' in page.text


def test_an_edit_that_could_not_run_or_that_a_rule_denies_is_refused(ask, sam):
    add_rule(("arguments.amount", "equals", "13"), name="Unlucky", outcome="deny")
    request = ask("charge", amount="5")
    assert "more than the balance" in text(preview(sam, request, amount="500"))
    assert "The rule “Unlucky” denies that" in text(preview(sam, request, amount="13"))


def test_an_edit_that_crosses_a_stricter_rule_says_what_it_will_need(ask, sam):
    add_rule(("arguments.amount", "above", "50"), name="Big", quorum=2)
    request = ask("charge", amount="5")
    page = preview(sam, request, amount="60.10")
    assert "will not run yet. It needs: 2 approvals from any supervisor · rule “Big”" in text(page)
    assert "Confirming counts as your approval" in text(page)
    assert "It needs 1 more" in text(confirm(sam, request, page))
    assert request_for(request.call).current.arguments == {"amount": "60.10"}


def test_an_edit_that_brings_new_facts_comes_back_to_be_read(ask, sam, world):
    request = ask("charge", amount="5")
    world.balance -= 30
    page = preview(sam, request, amount="6")
    assert "confirming only saves it" in text(page)
    saved = confirm(sam, request, page)
    assert saved.redirect_chain == [(url("request", request), 302)]
    assert "It is not approved yet" in text(saved)
    assert state_of(request) == "pending"


def test_an_edit_of_an_outdated_version_is_refused_and_not_lost(ask, sam, supervisor2):
    add_rule(quorum=2)
    request = ask(to="Ann")
    vote(request.call, supervisor2, arguments={"to": "Eve"})
    page = preview(sam, request, text="My careful words")
    assert page.status_code == 409
    assert "My careful words" in page.text
    assert request_for(request.call).current.digest not in page.text
    opened = sam.get(url("edit", request), {"digest": request.current.digest})
    assert opened.url == url("request", request)


def test_a_list_of_objects_is_edited_row_by_row_and_survives_the_preview(ask, sam, settings):
    settings.SAYSO_TOOLS = ["tests.approvals.queue.test_arguments_form"]
    request = ask("order", **ORDER)

    def press(page, typed):
        data = {field.name: field.value() for field in page.context["form"]}
        return sam.post(url("preview", request), data | typed | {"digest": request.current.digest})

    page = press(sam.get(url("edit", request)), {"add-argument-lines": "Add a row"})
    assert page.status_code == 200
    assert 'aria-label="Remove: Lines, Row 3"' in page.text
    page = press(page, {"part-lines/2/sku": "NEW"})
    assert page.context["form"].errors == {"part-lines/2/count": ["Fill this in."]}
    page = press(press(page, {"part-lines/2/count": "3"}), {"revise": "yes"})
    confirm(sam, request, press(page, {}))
    new = {"sku": "NEW", "count": 3, "notes": []}
    assert request_for(request.call).current.arguments == ORDER | {"lines": [*ORDER["lines"], new]}
