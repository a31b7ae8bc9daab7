"""The user's language, and the fixed words of a reply in it."""

import gettext
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from assistant.providers.base import UserTurn, gettext_noop
from assistant.providers.local.details import Detail
from assistant.providers.local.figures import ISO_DAY
from assistant.providers.local.history import Entry
from assistant.providers.local.likeness import languages_of, shipped

HOW_MUCH = gettext_noop("How much should it be for?")
WHICH_ADDRESS = gettext_noop("What is the email address?")
WHICH_RECORD = gettext_noop("What is the %(field)s?")
ABOUT_WHAT = gettext_noop("Could you tell me what it is about, in a little more detail?")
WHICH_OTHER = gettext_noop("Could you give me the %(field)s?")
MARKUP = re.compile(r"[*`\\]|(?<=\])[(:]|~(?=~)|(?<![\w/])_|<(?=\w+:)|^>|^#(?=#* )")


def as_text(text: str) -> str:
    """On one line, and with nothing that Markdown would act on."""
    return MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def language_of(history: Sequence[Entry]) -> str:
    """That of the latest message that tells."""
    for entry in reversed(history):
        if isinstance(entry, UserTurn) and len(found := languages_of(entry.text)) == 1:
            return found[0]
    return "en"


class Wording:
    """The site's own catalogue, read without Django."""

    def __init__(self, language: str) -> None:
        self.language = language
        folder = str(files("project") / "locale")
        self._catalogue = gettext.translation("django", folder, [language], fallback=True)
        self.say = self._catalogue.gettext

    def term(self, context: str, key: str, default: str) -> str:
        translated = self._catalogue.pgettext(context, key)
        return default if translated == key else translated

    def field(self, name: str) -> str:
        return self.term("field", name, re.sub(r"\bid\b", "ID", name.replace("_", " ")))

    def value(self, name: str, text: str) -> str:
        if self.language == "es" and (day := ISO_DAY.match(text)):
            return day.expand(r"\3/\2/\1") + re.sub("^T", " ", text[day.end() :])
        if name.lower().endswith("status"):
            return self.term("status", text.lower(), text)
        return self.term(f"value of {name}", text, text)

    def question(self, missing: Detail) -> str:
        if missing.money:
            return self.say(HOW_MUCH)
        if missing.format == "email":
            return self.say(WHICH_ADDRESS)
        if missing.noun:
            field = self.term("field", missing.name, f"{missing.noun} number")
            return self.say(WHICH_RECORD) % {"field": field}
        return self.say(WHICH_OTHER) % {"field": self.field(missing.name)}


@cache
def in_every_language() -> list[Wording]:
    return [Wording(language) for language in shipped()]
