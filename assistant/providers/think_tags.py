"""Keeps back the reasoning that a server leaves in a reply's text, between tags."""

import re

NAMES = ("think", "thinking", "thought", "reasoning", "seed:think")
CLOSING = {f"<{name}>": f"</{name}>" for name in NAMES} | {"[THINK]": "[/THINK]"}
TAGS = (*CLOSING, *CLOSING.values())
TAG = re.compile(f"({'|'.join(map(re.escape, TAGS))})")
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
        self._line = ""
        # After one closing tag too many, what was shown is reasoning if anything follows.
        self._closed_again = False

    def reasoning_came_apart(self) -> None:
        """The server has a field for reasoning, so the text need not wait."""
        if not self._has_reasoned and not "".join(self._doubtful or ()).strip():
            self._awaited, self._doubtful = "", None
        self._has_reasoned = True

    def add(self, piece: str) -> str:
        """Return what can be shown now."""
        text, self._part_of_tag = self._part_of_tag + piece, ""
        start = max(text.rfind("<"), text.rfind("["), 0)
        if text[start:] in PARTS_OF_TAGS:
            text, self._part_of_tag = text[:start], text[start:]
        shown = ""
        for part in TAG.split(text):
            new = self._meet(part) if part in TAGS and not self._is_quoting() else self._take(part)
            starts_afresh = len(self._shown) == (1 if new else 0)
            shown = new if starts_afresh else shown + new
        return shown

    def end(self, *, is_final: bool) -> str:
        """Return the rest. Only a whole reply with no calls shows that a doubt was groundless."""
        shown = ""
        if is_final and self._doubtful is not None:
            held, self._part_of_tag = "".join(self._doubtful) + self._part_of_tag, ""
            self._awaited, self._doubtful, self._line = "", None, ""
            shown = self.add(held)
        if self._closed_again and not is_final:
            self._shown.clear()
        return shown + self._take(self._part_of_tag)

    def __str__(self) -> str:
        return "".join(self._shown)

    def _is_quoting(self) -> bool:
        """Only a backtick that opens code marks a mention: `</think>` or `<think>a</think>`."""
        before, _, code = self._line.rpartition("`")
        is_open = self._line.count("`") % 2 == 1 and not before.endswith("`")
        return is_open and (not code or code.startswith(TAGS))

    def _take(self, text: str) -> str:
        self._line = (self._line + text).rpartition("\n")[2]
        if self._awaited:
            if text and self._doubtful is not None:
                self._doubtful.append(text)
            return ""
        if self._closed_again:
            if not text.strip():
                return ""
            self._shown, self._closed_again = [], False
        if text := text if self._shown else text.lstrip():
            self._shown.append(text)
        return text

    def _meet(self, tag: str) -> str:
        may_open = not self._awaited or (
            self._doubtful is not None and (tag == "<think>" or not "".join(self._doubtful).strip())
        )
        if tag in CLOSING and may_open:
            self._awaited, self._doubtful = CLOSING[tag], None
        elif self._awaited not in ("", tag):
            return self._take(tag)
        elif self._has_reasoned:
            self._closed_again |= not self._awaited
            self._awaited, self._doubtful = "", None
        else:
            self.was_open = True
            self._awaited, self._doubtful, self._shown = "", None, []
        self._has_reasoned, self._line = True, ""
        return ""
