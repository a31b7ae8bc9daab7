import re
from dataclasses import replace
from pathlib import Path

import pytest
from django.conf import settings
from django.template.loader import render_to_string

from assistant.models.calls import State
from assistant.templatetags import calls
from project.web import display
from tests.support.tools import post_letter

TEMPLATES = [*Path(settings.TEMPLATES[0]["DIRS"][0]).rglob("*.html")]


def show(arguments, tool=post_letter):
    return render_to_string(
        "assistant/chat/_arguments.html", {"tool": tool, "arguments": arguments}
    )


@pytest.mark.parametrize(
    "character", "\u202e\u2066\u200b\u200d\ufeff\u00ad\u3164\ufe01\U000e0041\u2028\x1b\x7f\r"
)
def test_an_invisible_character_is_shown_as_its_code(character):
    shown = display.reveal(f"a{character}b")
    assert f">U+{ord(character):04X}<" in shown
    assert character not in shown


def test_ordinary_text_in_any_script_is_left_alone():
    text = "Zoë\t東京 שלום\r\nनमस्ते ❤\ufe0f\n"
    assert display.reveal(text) == text


def test_markup_stays_text():
    hostile = '<img src="x">'
    for shown in [display.reveal(hostile), display.difference(hostile, f"{hostile} {hostile}")]:
        assert "<img" not in shown
    assert "<img" not in show({hostile: hostile, "rows": [{hostile: hostile}], "list": [hostile]})


def test_arguments_follow_the_tools_order_and_none_is_left_out():
    shown = show({"extra_id": 0, "text": False, "to": "ann"})
    assert re.findall("<dt>(.*)</dt>", shown) == ["To", "Text", "Extra ID"]
    assert re.findall('"verbatim">(.*)</div>', shown) == ["ann", "false", "0"]


def test_all_of_a_long_value_is_there():
    shown = show({"text": "word " * 5000 + "the end"}, tool="since_removed")
    assert "the end" in shown
    assert "25,007 characters" in shown


def test_lists_of_words_and_of_records_are_not_shown_as_json():
    shown = show({"items": ["lamp", 2], "orders": [{"order_id": "A"}, {"order_id": "B"}]})
    assert re.findall('"verbatim">(\\w+)<', shown) == ["lamp", "2", "A", "B"]
    assert "[" not in shown


def test_a_tools_own_template_is_used():
    tool = replace(post_letter, template="assistant/helpdesk/calls/ticket.html")
    assert "<strong>Lamp</strong>" in show({"subject": "Lamp", "description": "Broken"}, tool)


def test_a_difference_too_long_to_compare_shows_both_versions_whole():
    before, after = "a " * 5000, "a " * 5000 + "b"
    assert display.difference(before, after) == f"<del>{before}</del><ins>{after}</ins>"


def test_every_icon_in_use_is_drawn():
    sprite = (settings.PROJECT_DIR / "web/static/sayso/icons.svg").read_text()
    used = {calls.STATE_ICONS[state] for state in State.values}
    for template in TEMPLATES:
        used.update(re.findall(r'{% icon "([\w-]+)"', template.read_text()))
    assert used - set(re.findall(r'id="([\w-]+)"', sprite)) == set()
