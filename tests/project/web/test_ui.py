import re
from pathlib import Path

import pytest
from django.conf import settings
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.html import strip_tags
from django.utils.translation import trans_real
from hypothesis import given
from hypothesis import strategies as st

from assistant.models.calls import State
from assistant.templatetags import calls
from project.core.text import scalars
from project.web import display, localisation, tables
from project.web.templatetags import ui
from tests.support.tools import post_letter

TEMPLATES = [*Path(settings.TEMPLATES[0]["DIRS"][0]).rglob("*.html")]
WORDS = st.text("abc", min_size=1, max_size=2)
JSON = st.recursive(
    WORDS | st.none(), lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner)
)


def show(arguments, tool=post_letter):
    return render_to_string("project/web/values.html", {"pairs": ui.labelled(arguments, tool)})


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


def test_a_joiner_is_left_alone_only_between_two_emoji():
    joined = "🤷\u200d♀\ufe0f 👩🏽\u200d💻 ❤\ufe0f\u200d🔥"
    assert display.reveal(joined) == joined
    for text in ["🔥\u200da", "a\u200d🔥", "🔥\u200d\u200d🔥", "a\ufe0f\u200d🔥", "🔥\u200d"]:
        assert "\u200d" not in display.reveal(text)


def test_a_translated_label_starts_with_a_capital():
    with translation.override("es"):
        assert display.label("details") == "Detalles"


def test_markup_stays_text():
    hostile = '<img src="x">'
    for shown in [display.reveal(hostile), display.difference(hostile, f"{hostile} {hostile}")]:
        assert "<img" not in shown
    assert "<img" not in show({hostile: hostile, "rows": [{hostile: hostile}], "list": [hostile]})


def test_arguments_follow_the_tools_order_and_none_is_left_out():
    shown = show({"extra_id": 0, "text": False, "to": "ann"})
    assert re.findall("<dt>(.*)</dt>", shown) == ["To", "Text", "Extra ID"]
    assert re.findall('verbatim">(.*)</div>', shown) == ["ann", "No", "0"]


def test_all_of_a_long_value_is_there():
    shown = show({"text": "word " * 5000 + "the end"}, tool=None)
    assert "the end" in shown
    assert "25,007 characters" in shown


@given(JSON)
def test_no_list_or_object_is_shown_as_json_and_no_value_is_left_out(value):
    shown = strip_tags(show({"value": value}))
    assert not set(shown) & set("[]{}")
    assert all(word in shown for word in scalars(value))


def test_a_change_deep_inside_a_value_is_named():
    before, after = ({"to": {"lines": ["Here", end]}} for end in ["Oslo", "Rome"])
    assert display.changes(before, after) == [("To \u203a Lines \u203a 2", "Oslo", "Rome")]


def test_a_difference_too_long_to_compare_shows_both_versions_whole():
    before, after = "a " * 5000, "a " * 5000 + "b"
    assert display.difference(before, after) == f"<del>{before}</del><ins>{after}</ins>"


def test_every_icon_in_use_is_drawn():
    sprite = (settings.PROJECT_DIR / "web/static/sayso/icons.svg").read_text()
    used = {calls.STATE_ICONS[state] for state in State.values}
    for template in TEMPLATES:
        used.update(re.findall(r'{% icon "([\w-]+)"', template.read_text()))
    assert used - set(re.findall(r'id="([\w-]+)"', sprite)) == set()


def test_fields_come_as_declared_at_any_depth_with_empty_ones_last():
    swap = {"properties": {"old": {}, "new": {}}}
    schema = {"properties": {"note": {}, "swaps": {}, "order": {}}, "$defs": {"Swap": swap}}
    values = {"extra": 1, "note": None, "order": 2, "swaps": [{"new": 3, "old": 4}]}

    ordered = tables.in_declared_order(values, schema)

    assert ordered == values
    assert [*ordered, *ordered["swaps"][0]] == ["swaps", "order", "extra", "note", "old", "new"]
    assert display.label("item_ids") == "Item IDs"


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("placed_on", "2030-01-31", "31 de enero de 2030"),
        ("at", "2030-01-31T09:30:00", "31 de enero de 2030 a las 09:30"),
        ("at", "2030-01-31T02:30:00Z", "30 de enero de 2030 a las 21:30 (America/Bogota)"),
        ("refunds", [{"status": "Paid"}], [{"status": "pagado"}]),
        ("batch_id", "2030-01-31", "2030-01-31"),
        ("on", "2030-13-45", "2030-13-45"),
        ("at", "0001-01-01T00:00:00Z", "0001-01-01T00:00:00Z"),
        ("text", "Sent on 2030-01-31", "Sent on 2030-01-31"),
    ],
)
def test_a_results_dates_and_statuses_are_the_readers(name, value, shown):
    with localisation.using("es", "America/Bogota"):
        assert display.localised({"order": {name: value}}) == {"order": {name: shown}}


def test_a_fixed_text_is_translated_only_under_its_own_key(monkeypatch):
    catalogue = trans_real.translation("es")._catalog._catalogs[0]
    monkeypatch.setitem(catalogue, "value of note\x04All gone.", "Agotado.")
    with localisation.using("es"):
        shown = display.localised({"note": "All gone.", "text": "All gone."})
    assert shown == {"note": "Agotado.", "text": "All gone."}
