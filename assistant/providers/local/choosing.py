"""Choosing a tool, or none, from the model's odds on each tool's name.

Tool results are no part of these prompts, so nothing planted in one can choose a tool.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from hashlib import md5

from assistant.providers.base import ToolSpec
from assistant.providers.local.interface import Prompt, line

CHAT = "chat"
CHAT_SUMMARY = "Use when the message is only a greeting, thanks, a goodbye or small talk."
CHAT_EXAMPLES = ("Hello there", "Gracias por todo", "Are you a bot?")
# Examples for one tool, and for all of them, which must fit in the window.
MAX_EXAMPLES, MAX_TOTAL_EXAMPLES = 3, 36
MAX_EXAMPLE = 100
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


def examples(tool: ToolSpec) -> list[str]:
    """The requests that its description quotes. The model overlooks a tool that has none."""
    quoted = re.findall(r'"([^"]+)"', line(tool.description).partition("Examples:")[2])
    return [text[:MAX_EXAMPLE] for text in quoted[:MAX_EXAMPLES] or sentences(tool)[:1]]


def routing_table(loaded: Menu, found: Menu, message: str) -> Prompt:
    """Source code to complete: a small model reads it better than it follows instructions.

    Tools that a search found differ with each message, so they stay out of the prefix, and
    get one line each: it is read again for every word of a label.
    """
    methods = "".join(
        f"    def {label}({line(', '.join(tool.parameters.get('required', ())))}):\n"
        f'        """{summary(tool)}"""\n'
        for label, tool in loaded.items()
    )
    most = max(1, MAX_TOTAL_EXAMPLES // (len(loaded) or 1))
    usual = {label: examples(tool)[:most] for label, tool in loaded.items()}
    return Prompt(
        f'class Assistant:\n{methods}    def {CHAT}():\n        """{CHAT_SUMMARY}"""\n\n'
        "# Each message, and the one method that handles it.\n"
        f'ROUTES = {{\n    "{routes({**usual, CHAT: CHAT_EXAMPLES})}',
        routes({label: examples(tool)[:1] for label, tool in found.items()}) + key(message),
    )


def routes(requests: Mapping[str, Sequence[str]]) -> str:
    """Shuffled, the same way every time: the model would carry on any pattern in their order."""
    pairs = [(text, label) for label, texts in requests.items() for text in texts]
    pairs.sort(key=lambda pair: md5(pair[0].encode(), usedforsecurity=False).digest())
    return "".join(f'{key(text)} {label},\n    "' for text, label in pairs)


def key(message: str) -> str:
    return line(message)[:MAX_MESSAGE].replace('"', "'") + '":'


def choose(
    likely: Callable[[Prompt], Mapping[str, float]], table: Prompt, evidence: Mapping[str, float]
) -> str:
    """The best of the labels in `evidence`, settled a word at a time."""
    labels, written = list(evidence), list[str]()
    while len(labels) > 1:
        groups = defaultdict(list)
        for label in labels:
            groups[[*label.split("_"), ""][len(written)]].append(label)
        scores = {word: max(evidence[label] for label in group) for word, group in groups.items()}
        if len(groups) > 1:
            start = "_".join([*written, ""])
            tokens = likely(Prompt(table.prefix, f"{table.rest} {start}".rstrip()))
            for word in groups:
                scores[word] += odds_on(word, tokens)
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
