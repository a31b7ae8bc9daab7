"""Keeps back the reasoning that a server leaves in a reply's text, between tags."""

import re

CLOSING = {f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "reasoning")}
TAGS = [*CLOSING, *CLOSING.values()]
TAG = re.compile(f"({'|'.join(TAGS)})")
PARTS_OF_TAGS = {tag[:end] for tag in TAGS for end in range(1, len(tag))}
# Their chat templates end the prompt with <think>, so that only the closing tag comes.
OPENED_BY_TEMPLATE = re.compile(
    r"deepseek.?r1|qwq|think|qwen-?3\.[5-9]|glm-?(4\.7|[5-9])|minimax-m[2-9]|kimi-k(2\.[5-9]|[3-9])"
    r"|nemotron-(3|nano)",
    re.IGNORECASE,
)


class Answer:
    """A reply's text without its reasoning. With `may_be_open`, it waits for a closing tag."""

    def __init__(self, *, may_be_open: bool) -> None:
        # Whether a closing tag came that nothing in the reply had opened.
        self.was_open = False
        self._has_reasoned = False
        self._shown: list[str] = []
        self._awaited = "</think>" if may_be_open else ""
        # What is being kept back, while it may yet prove to be part of the answer.
        self._doubtful: list[str] | None = [] if may_be_open else None
        self._part_of_tag = ""

    def reasoning_came_apart(self) -> None:
        """The server has a field for reasoning, so the text need not wait."""
        if not self._has_reasoned and not "".join(self._doubtful or ()).strip():
            self._awaited, self._doubtful = "", None
        self._has_reasoned = True

    def add(self, piece: str) -> str:
        """Return what can be shown now."""
        text, self._part_of_tag = self._part_of_tag + piece, ""
        if "<" not in text:
            return self._take(text)
        start = text.rfind("<")
        if text[start:] in PARTS_OF_TAGS:
            text, self._part_of_tag = text[:start], text[start:]
        shown = ""
        for part in TAG.split(text):
            shown += self._meet(part) if part in TAGS else self._take(part)
            if not self._shown:
                shown = ""
        return shown

    def end(self, *, is_final: bool) -> str:
        """Return the rest. Only a whole reply with no calls shows that a doubt was groundless."""
        rest = self._part_of_tag
        if is_final and self._doubtful is not None:
            self._awaited, rest = "", "".join(self._doubtful) + rest
        return self._take(rest)

    def __str__(self) -> str:
        return "".join(self._shown)

    def _take(self, text: str) -> str:
        if self._awaited:
            if text and self._doubtful is not None:
                self._doubtful.append(text)
            return ""
        if text := text if self._shown else text.lstrip():
            self._shown.append(text)
        return text

    def _meet(self, tag: str) -> str:
        # An answer that speaks of a tag has it as code, or as a word in a sentence.
        before = self._shown[-1][-1] if self._shown else ""
        if tag == self._awaited:
            self.was_open |= not self._has_reasoned
            self._awaited, self._doubtful = "", None
        elif self._awaited and (self._has_reasoned or tag != "<think>"):
            return self._take(tag)
        elif tag in CLOSING and before != "`":
            self._awaited, self._doubtful = CLOSING[tag], [tag] if before == " " else None
        elif tag != "</think>" or before in ("`", " "):
            return self._take(tag)
        elif not self._has_reasoned:
            self.was_open = True
            self._shown.clear()
        self._has_reasoned = True
        return ""
