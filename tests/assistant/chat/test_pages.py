import re
import uuid
from unittest.mock import Mock

import pytest
from django.core.cache import cache
from django.db import connection
from django.template import Context, Template
from django.test.utils import CaptureQueriesContext

from assistant.calls import outside_results
from assistant.chat.presenters import transcripts
from assistant.chat.views import pages
from assistant.models import Assistant, Conversation
from assistant.models.calls import State
from assistant.profiles import language_models
from assistant.tools import ToolError
from project.audit.models import Event
from tests.support.driving import Chat, approve, reject
from tests.support.model_server import call, fail, say
from tests.support.pages import words


def queries(client, path):
    with CaptureQueriesContext(connection) as made:
        assert client.get(path).status_code == 200
    return len(made)


def test_the_first_page_offers_the_starters_and_names_the_model(web, settings):
    settings.SAYSO_STARTERS = ["Where is <b>it</b>?"]
    shown = words(web.get("/"))
    assert "Where is <b>it</b>?" in shown
    assert "Model: test-model" in shown


def test_an_auditor_is_sent_to_the_call_log(as_user, auditor):
    assert as_user(auditor).get("/").url == "/audit/"


@pytest.mark.parametrize("part", ["", "transcript/"])
def test_a_conversation_is_not_found_by_those_who_may_not_see_it(
    client, as_user, customer2, supervisor, url, part
):
    assert client.get(url + part).url.startswith("/accounts/login/")
    assert as_user(customer2).get(url + part).status_code == 404
    assert as_user(supervisor).get(url + part).status_code == 404


def test_staff_read_without_controls_and_each_visit_is_recorded_once(
    chat, as_user, supervisor, url
):
    chat.propose(call("post_letter", to="ann"))
    staff = as_user(supervisor)
    page = staff.get(url)
    staff.get(f"{url}transcript/")

    assert "belongs to Casey Customer" in words(page)
    assert "hx-post" not in page.text
    assert Event.objects.filter(kind="conversation.opened").count() == 1
    assert Conversation.objects.get().seen_at is None
    staff.get(url)
    assert Event.objects.filter(kind="conversation.opened").count() == 2


def test_reading_only_the_refresh_is_recorded_too(as_user, auditor, url):
    as_user(auditor).get(f"{url}transcript/")
    assert Event.objects.get(kind="conversation.opened").actor_id == auditor.pk


def test_the_list_holds_only_ones_own_conversations_even_for_a_superuser(chat, as_user, admin):
    chat.ask("A private matter")
    assert "A private matter" not in words(as_user(admin).get("/"))


def test_news_while_away_is_unread_until_it_is_on_screen(chat, web, url, supervisor):
    letter = chat.propose(call("post_letter", to="ann"))
    web.get(url)
    seen_at = Conversation.objects.get().seen_at
    assert "Unread" not in words(web.get("/conversations/"))

    approve(letter, supervisor)
    assert Conversation.objects.get().seen_at == seen_at
    assert "Unread" in words(web.get("/conversations/"))

    web.get(f"{url}transcript/")
    assert "Unread" not in words(web.get("/conversations/"))


def test_the_list_is_paged_with_the_latest_first(web, customer, monkeypatch):
    monkeypatch.setattr(pages, "LIST_PAGE", 2)
    for title in ["One", "Two", "Three"]:
        Conversation.objects.create(owner=customer, title=title)
    assert words(web.get("/conversations/")) == "Three Unread Two Unread Newer Older"
    assert words(web.get("/conversations/?page=2")) == "One Unread Newer Older"


def test_earlier_entries_come_by_position_or_by_what_a_link_names(chat, web, url, monkeypatch):
    monkeypatch.setattr(transcripts, "PAGE", 2)
    lookup = chat.propose(call("look_up", key="k"), text="Opening")
    chat.ask("Later")
    first = chat.conversation.entries.get(position=0)

    latest = web.get(f"{url}transcript/").text
    assert "Show earlier" in latest
    assert f'id="call-{lookup.pk}"' not in latest
    assert f'id="call-{lookup.pk}"' in web.get(f"{url}transcript/?call={lookup.pk}").text
    for query in ["start=0", f"entry={first.pk}"]:
        whole = web.get(f"{url}transcript/?{query}").text
        assert f'id="entry-{first.pk}"' in whole
        assert "Show earlier" not in whole


@pytest.mark.parametrize("value", ["", "-1", "x", "9" * 30, "%00", str(uuid.UUID(int=1))])
def test_a_senseless_address_shows_the_latest_page(chat, web, url, value):
    chat.ask("Hello", say("Good day."))
    query = "&".join(f"{name}={value}" for name in ["page", "start", "entry", "call", "assistant"])
    assert "Good day." in words(web.get(f"{url}?{query}"))
    assert web.get(f"/?{query}").status_code == 200


def test_only_a_message_behind_another_is_shown_as_queued(chat, web, url):
    chat.send("First")
    assert "Queued" not in words(web.get(url))
    chat.send("Second")
    assert "answering: You: Second Queued." in words(web.get(url))


def test_stop_is_offered_only_while_it_would_stop_something(chat, web, url):
    chat.propose(call("post_letter", to="ann"))
    assert "data-can-stop" not in web.get(url).text
    chat.send("Meanwhile")
    page = web.get(url)
    assert "data-can-stop" in page.text
    assert "Queued" not in words(page)


def test_retry_is_offered_only_under_the_last_failure(chat, web, url):
    chat.ask("Hello", fail(401))
    assert f"{url}retry/" in web.get(url).text
    chat.ask("Again")
    assert f"{url}retry/" not in web.get(url).text


def test_a_finished_answer_is_not_doubled_by_an_outdated_draft(chat):
    chat.send("Hello")
    read_early = Conversation.objects.get()
    chat.ask("And another")
    assert not transcripts.build(
        read_early, start=0, viewer=chat.user, read_only=False
    ).is_answering


@pytest.mark.parametrize(
    ("status", "said"),
    [
        ({"state": "preparing", "message": "Downloading", "progress": 0.42}, "Downloading 42%"),
        ({"state": "unavailable", "message": "Set SAYSO_MODEL."}, "available. Set SAYSO_MODEL."),
    ],
)
def test_the_models_progress_or_absence_is_shown_above_a_usable_composer(web, status, said):
    cache.set(language_models.STATUS_KEY, status)
    assert said in words(web.get("/model/"))
    assert said in words(web.get("/"))
    assert "<textarea" in web.get("/").text


def test_a_person_picks_among_the_assistants_that_admit_them(web):
    Assistant.objects.create(name="Closed")
    assert "No assistant is available" in words(web.get("/"))
    Assistant.objects.create(name="Billing", is_for_everyone=True)
    sales = Assistant.objects.create(name="Sales", is_for_everyone=True)

    page = web.get(f"/?assistant={sales.pk}")
    action = f"/conversations/new/{page.context['token']}/"
    assert "Billing" in page.text
    assert "Closed" not in page.text
    assert f'hx-post="{action}"' in page.text
    assert f'name="assistant" value="{sales.pk}"' in page.text
    web.post(action, {"text": "Hello", "assistant": sales.pk})
    assert Conversation.objects.get().assistant == sales


def test_an_assistant_suggests_its_own_messages(web, settings):
    settings.SAYSO_STARTERS = ["Where is my order?"]
    people = Assistant.objects.create(
        name="HR", is_for_everyone=True, starters="Leave?\r\n\n Pay? "
    )
    plain = Assistant.objects.create(name="Shop", is_for_everyone=True)

    assert web.get(f"/?assistant={people.pk}").context["starters"] == ["Leave?", "Pay?"]
    assert "Where is my order?" in words(web.get(f"/?assistant={plain.pk}"))


def test_the_tag_shows_a_read_only_transcript(chat):
    letter = chat.propose(call("post_letter", to="ann"), text="Write to Ann\u202e")
    chat.ask("Something else")
    context = Context(
        {
            "conversation": Conversation.objects.get(),
            "request": Mock(user=chat.user),
        }
    )
    shown = Template("{% load transcripts %}{% transcript conversation %}").render(context)
    assert f'id="call-{letter.pk}"' in shown
    assert "U+202E" in shown
    assert "hx-post" not in shown


def test_queries_do_not_grow_with_entries_calls_or_conversations(chat, web, url, supervisor):
    def add(name):
        reply = call("look_up", key=name) + call("post_letter", to=name)
        approve(chat.propose(reply), supervisor)
        chat.propose(call("post_letter", to=f"{name} again"))
        Chat(chat.user, chat.model).ask(name)

    paths = ["/", "/conversations/", url, f"{url}transcript/"]
    add("ann")
    few = [queries(web, path) for path in paths]
    add("bob")
    add("cy")
    assert [queries(web, path) for path in paths] == few


def refresh_after(page, web, url):
    since = re.search(r'data-since="(\d+)"', page.text)[1]
    return web.get(f"{url}transcript/?since={since}")


def test_a_refresh_costs_the_same_however_long_the_page(chat, web, url, supervisor):
    sizes = []
    for name in "abcdef":
        approve(chat.propose(call("post_letter", to=name)), supervisor)
        page = web.get(url)
        with CaptureQueriesContext(connection) as made:
            sizes.append(len(refresh_after(page, web, url).text))
        assert len(made) <= 14
        assert all(query["sql"].startswith("SELECT") for query in made)
    assert max(sizes) < 1.05 * sizes[0]


def test_a_refresh_reaches_back_to_a_request_until_it_has_ended(chat, web, url, supervisor):
    chat.ask("Opening")
    letter = chat.propose(call("post_letter", to="ann"))
    chat.ask("Meanwhile")
    page = refresh_after(web.get(url), web, url)
    reject(letter, supervisor)
    for _ in range(2):
        page = refresh_after(page, web, url)
        assert "A supervisor rejected this." in page.text
        assert 'id="offer"' in page.text
        assert "You: Opening" not in words(page)
    chat.ask("Thanks")
    page = refresh_after(refresh_after(page, web, url), web, url)
    assert f"call-{letter.pk}" not in page.text


def test_a_refresh_brings_a_late_result_on_an_old_card(chat, web, url, supervisor):
    letter = chat.propose(call("post_letter", to="ann"))
    approve(letter, supervisor)
    chat.ask("Thanks")
    page = web.get(url)
    assert f"call-{letter.pk}" not in refresh_after(page, web, url).text
    outside_results.store(letter, State.FAILED, ToolError("bounced", "It came back.").result)
    refreshed = refresh_after(page, web, url).text
    assert f'id="call-{letter.pk}"' in refreshed
    assert refreshed.count("turned out to have failed") == 2


@pytest.mark.parametrize("since", ["-1", "x", "9" * 30, "4"])
def test_a_senseless_since_refreshes_everything(chat, web, url, since):
    chat.ask("Opening")
    chat.ask("Later")
    assert "You: Opening" in words(web.get(f"{url}transcript/?since={since}"))
