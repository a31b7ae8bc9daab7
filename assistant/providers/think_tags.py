"""Keeps back the reasoning that a server leaves in a reply's text, between tags."""

import re

NAMES = ("think", "thinking", "thought", "reasoning", "seed:think", "mm:think")
CLOSING = {f"<{name}>": f"</{name}>" for name in NAMES} | {"[THINK]": "[/THINK]"}
# Gemma 4's, and Kimi K3's.
CLOSING |= {"<|channel>thought": "<channel|>", "<|open|>think": "<|close|>think"}
TAGS = (*CLOSING, *CLOSING.values())
TAG = re.compile(f"({'|'.join(map(re.escape, TAGS))})")
PARTS_OF_TAGS = {tag[:end] for tag in TAGS for end in range(1, len(tag))}
# Their chat templates end the prompt with <think>, so that only the closing tag comes.
OPENED_BY_TEMPLATE = re.compile(
    r"deepseek.?r1|qwq|think|qwen-?3\.[5-9]|glm-?(4\.7|[5-9])|minimax-m2|kimi-k(2\.[5-9]|[3-9])"
    r"|nemotron-(3|nano)|step-?3\.[5-9]",
    re.IGNORECASE,
)
WARY_REPLIES = 50


class Answer:
    """A reply's text without its reasoning. With `may_be_open`, it waits for a closing tag."""

    def __init__(self, *, may_be_open: bool, is_held: bool = False) -> None:
        # Whether nothing is to be shown before the end.
        self.is_held = is_held
        self.closed_twice = False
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
        return "" if self.is_held else shown

    def end(self, *, is_final: bool) -> str:
        """Return the rest. Only a whole reply with no calls shows that a doubt was groundless."""
        shown = ""
        if is_final and self._doubtful is not None:
            held, self._part_of_tag = "".join(self._doubtful) + self._part_of_tag, ""
            self._awaited, self._doubtful, self._line = "", None, ""
            shown = self.add(held)
        if self._closed_again and not is_final:
            self._shown.clear()
        shown += self._take(self._part_of_tag)
        return str(self) if self.is_held else shown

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
        is_blank = self._doubtful is not None and not "".join(self._doubtful).strip()
        may_open = not self._awaited or is_blank or (self._doubtful and tag == "<think>")
        if tag in CLOSING and may_open:
            self._awaited, self._doubtful = CLOSING[tag], None
        elif self._awaited not in ("", tag) and not is_blank:
            return self._take(tag)
        elif self._has_reasoned:
            self._closed_again |= not self._awaited
            self.closed_twice |= self._closed_again
            self._awaited, self._doubtful = "", None
        else:
            self.was_open = True
            self._awaited, self._doubtful, self._shown = "", None, []
        self._has_reasoned, self._line = True, ""
        return ""


class Habits:
    """How a model marks its reasoning. It may be served under any name, so its replies tell.

    Nothing is learnt for ever, or one customer who got it to write a tag would end streaming
    for everybody.
    """

    def __init__(self, model: str, *, may_reason: bool) -> None:
        self._opens = bool(OPENED_BY_TEMPLATE.search(model))
        # How many more replies wait for a closing tag. An opened one always comes, so one
        # reply without it clears a stranger.
        self.wary_for = int(may_reason)
        # How many more wait for their end, since one went on reasoning after its tag.
        self._held_for = 0

    def new_answer(self) -> Answer:
        return Answer(may_be_open=self._opens or self.wary_for > 0, is_held=self._held_for > 0)

    def learn(self, answer: Answer) -> None:
        if str(answer) or answer.was_open or answer.closed_twice:
            self.wary_for = WARY_REPLIES if answer.was_open else max(0, self.wary_for - 1)
            self._held_for = WARY_REPLIES if answer.closed_twice else max(0, self._held_for - 1)
