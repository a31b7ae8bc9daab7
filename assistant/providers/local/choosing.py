"""Choosing a tool, or none, from the model's odds on each tool's name.

Tool results are no part of these prompts, so nothing planted in one can choose a tool.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from assistant.providers.base import ToolSpec
from assistant.providers.local.engine import Prompt, line

CHAT = "chat"
# A small model has favourites whatever it is asked. These messages, which ask for nothing, show
# which they are, so that the bias can be taken off.
BLANKS = ("N/A", "...", "I need something")
# In log odds: what it counts that a tool lacks a detail, and each point for those supplied.
MISSING_DETAIL = -3.0
SUPPLIED_DETAIL = 1.5
MAX_MESSAGE = 600

Menu = Mapping[str, ToolSpec]


def menu_of(tools: Sequence[ToolSpec]) -> dict[str, ToolSpec]:
    """Tools by label. A shared "get" would hide the word that tells them apart."""
    menu: dict[str, ToolSpec] = {}
    for tool in tools:
        label = "_".join(re.findall(r"[^\W_]+", tool.name)).removeprefix("get_") or "tool"
        while label in menu or label == CHAT:
            label += "_tool"
        menu[label] = tool
    return menu


def summary(tool: ToolSpec) -> str:
    """What it does and when to use it. A small model reads "do not use for X" as "X"."""
    return " ".join(sentences(tool)[:2])


def sentences(tool: ToolSpec) -> list[str]:
    return [sentence[:300] for sentence in re.split(r"(?<=\.) ", line(tool.description))]


def routing_table(menu: Menu, message: str) -> Prompt:
    """Source code to complete: a small model reads it better than it follows instructions."""
    methods = "".join(
        f"    def {label}({line(', '.join(tool.parameters.get('required', ())))}):\n"
        f'        """{summary(tool)}"""\n'
        for label, tool in menu.items()
    )
    return Prompt(
        f"class Assistant:\n{methods}    def {CHAT}():\n"
        '        """Use when the message is only a greeting, thanks, a goodbye or small talk."""'
        "\n\n# Each message, and the one method that handles it.\n"
        f'ROUTES = {{\n    "Hello there": {CHAT},\n    "Buenas tardes": {CHAT},\n    "',
        message.replace('"', "'") + '":',
    )


def choose(
    likely: Callable[[Prompt], Mapping[str, float]],
    menu: Menu,
    message: str,
    evidence: Mapping[str, float],
) -> str:
    """The best of the labels in `evidence`, settled a word at a time."""
    message = line(message)[:MAX_MESSAGE]

    def odds(text: str, written: str, words: Sequence[str]) -> dict[str, float]:
        prompt = routing_table(menu, text)
        tokens = likely(Prompt(prompt.prefix, f"{prompt.rest} {written}".rstrip()))
        return {word: odds_on(word, tokens) for word in words}

    labels, written = list(evidence), list[str]()
    while len(labels) > 1:
        groups = defaultdict(list)
        for label in labels:
            groups[[*label.split("_"), ""][len(written)]].append(label)
        scores = {word: max(evidence[label] for label in group) for word, group in groups.items()}
        if len(groups) > 1:
            start = "_".join([*written, ""])
            asked = odds(message, start, list(groups))
            biases = [odds(blank, start, list(groups)) for blank in BLANKS]
            for word in groups:
                scores[word] += asked[word] - fmean(bias[word] for bias in biases)
        written.append(max(scores, key=scores.__getitem__))
        labels = groups[written[-1]]
    return labels[0]


def odds_on(word: str, tokens: Mapping[str, float]) -> float:
    """The log probability of the tokens that could begin `word`."""
    total = sum(
        math.exp(logprob)
        for token, logprob in tokens.items()
        if len(start := token.strip().lower()) >= min(3, len(word) or 3)
        and word.lower().startswith(start)
    )
    return math.log(total) if total else min(tokens.values())
