"""The ways in which text can hide something from the person who reads it."""

import re
import unicodedata

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from project.core.addresses import in_unicode
from project.web.display import reveal

# Enough empty space to make what follows look like no part of the value.
GAP = re.compile(r"\s{6,}")
MOST_LINE_BREAKS, MOST_SPACES = 5, 200
LOOK_LIKE_LATIN = {"CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE"}


def has_invisible(text: str) -> bool:
    return reveal(text) != escape(text)


def has_gap(text: str) -> bool:
    return any(_is_wide(gap) for gap in GAP.findall(text))


def in_full(text: str) -> SafeString:
    """Escaped and revealed, with each wide gap closed up and labelled."""

    def close(match: re.Match[str]) -> str:
        gap = match[0]
        if not _is_wide(gap):
            return gap
        counts = {"breaks": gap.count("\n"), "size": len(gap)}
        label = _("%(breaks)s line breaks") if counts["breaks"] > 1 else _("%(size)s spaces")
        return format_html('\n<span class="revealed">{}</span>\n', label % counts)

    return mark_safe(GAP.sub(close, reveal(text)))  # noqa: S308 (escaped)


def mixes_alphabets(text: str) -> bool:
    letters = filter(str.isalpha, {*text, *in_unicode(text)})
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in letters}
    return "LATIN" in scripts and bool(scripts & LOOK_LIKE_LATIN)


def _is_wide(gap: str) -> bool:
    return gap.count("\n") > MOST_LINE_BREAKS or len(gap) > MOST_SPACES
