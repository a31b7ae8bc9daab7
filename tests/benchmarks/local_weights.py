"""Fit the local model's weights to the shipped cases, and print them with cross-validated scores.

Run it on an unused copy of `demo`'s data. Each conversation goes on from the right choice.
"""

import os
import random
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import django
import numpy as np

from assistant.providers.local import choosing, evidence, likeness, searches, stages

CASES = Path(__file__).parents[2] / "assistant/evals/cases"
FOLDS, PENALTY = 10, 0.03
ODDS = "odds"


@dataclass
class Choice:
    case: int
    message: str
    # The signs of each option, and the options that are right.
    signs: dict
    right: set


@dataclass
class Teacher:
    """Makes each choice as its case says, and notes what there was to go by."""

    tools: list = field(default_factory=list)
    # The same, as if some tools had only their descriptions.
    bare_tools: list = field(default_factory=list)
    passages: list = field(default_factory=list)
    chosen: dict = field(default_factory=dict)
    number: int = 0
    case: object = None

    def turns_from(self, message):
        turns = getattr(self.case, "conversation", [])
        return turns[next((n for n, turn in enumerate(turns) if turn.user == message), 99) :]

    def wanted(self, dialogue):
        """Tools' names, the likeliest first, with None for small talk."""
        lacking = [tool.name for tool in dialogue.tools if dialogue.mentions.missing(tool)]
        if not (turns := self.turns_from(dialogue.asked[-1])):
            is_last = dialogue.asked[-1] == getattr(self.case, "message", None)
            return ([self.case.tool] if self.case.tool else [None, *lacking]) if is_last else []
        if turns[0].calls or not turns[0].says:
            return [call.tool for call in turns[0].calls] or turns[0].may_call or [None]
        later = [call.tool for turn in turns for call in turn.calls if call.tool in lacking]
        asks = any(word in str(turns[0].says) for word in ("'?'", "how much", "number"))
        return later[:1] if asks else turns[0].may_call

    def choose(self, dialogue):
        key = (self.number, len(dialogue.history), *dialogue.asked)
        menu = choosing.menu_of(dialogue.tools)
        if key not in self.chosen and (wanted := self.wanted(dialogue)):
            labels = {tool.name: label for label, tool in menu.items()} | {None: choosing.CHAT}
            right = {labels[name] for name in wanted}
            self.chosen[key] = menu.get(labels[wanted[0]])
            self.tools.append(self.options(dialogue, menu, right))
            names = [tool.name for tool in menu.values()]
            bare = random.Random(self.number // 25).sample(
                names, 3 if self.number // 25 % 2 else 11
            )
            known = {
                code: {name: texts for name, texts in sets.items() if name not in bare}
                for code, sets in likeness.shipped().items()
            }
            with mock.patch.object(likeness, "shipped", return_value=known):
                self.bare_tools.append(self.options(dialogue, menu, right))
        return key in self.chosen, self.chosen.get(key)

    def options(self, dialogue, menu, right):
        table, signs = dialogue.evidence(menu)
        tokens = dialogue._likely(table)
        for label, tool in menu.items():
            if any(detail.from_a_result for detail in dialogue.mentions.missing(tool)):
                del signs[label]
        for label, found in signs.items():
            found[ODDS] = choosing.odds_on(label.split("_")[0], tokens)
        return Choice(self.number, " ".join(dialogue.asked), signs, right)

    def answer(self, search, outcome):
        signs = search.signs(outcome)
        turns = self.turns_from(search.message)
        says = turns[0].says if turns else []
        right = {
            passage
            for passage in signs
            if all(any(text.lower() in passage.quoted.lower() for text in one) for one in says)
        }
        if says:
            self.passages.append(Choice(self.number, str(outcome.arguments), signs, right))
        return next((passage for passage in signs if passage in right), None)


def collect(engine, names=("messages", "tuning", "questions")):
    from django.conf import settings

    from assistant.evals import casefile, conversations, trials
    from assistant.loop import snapshots
    from assistant.profiles import language_models
    from assistant.tools import registry
    from project.accounts.models import User

    teacher, tools = Teacher(), registry.all_tools()
    examiner = trials.Examiner(settings.DEMO_MODEL, snapshots.build(tools, None), tools)

    class Pupil(stages.Dialogue):
        def _choose(self, tools, **options):
            is_known, tool = teacher.choose(self)
            return tool if is_known else super()._choose(tools, **options)

    with (
        closing(language_models.provider(settings.DEMO_MODEL)) as provider,
        mock.patch.object(provider, "stream", lambda request: Pupil(engine, request).respond()),
        mock.patch.object(searches.Search, "answer", lambda *given: teacher.answer(*given)),
    ):
        for name in names:
            cases = casefile.read(CASES / f"{name}.jsonl", tools.values(), may_run_reads=True)
            for line, teacher.case in cases.items():
                teacher.number += 1
                if isinstance(teacher.case, casefile.Case):
                    examiner.try_case(line, teacher.case)
                else:
                    customer = User.objects.get(username="customer")
                    conversations.Interview(examiner, customer).hold(line, teacher.case)
    return teacher


def fit(choices, names):
    """Conditional logistic regression, by Fisher scoring."""
    tables = [
        (
            np.array(
                [[found.get(name, 0) for name in names] for found in each.signs.values()], float
            ),
            np.array([option in each.right for option in each.signs]),
        )
        for each in choices
        if each.right & set(each.signs)
    ]
    weights = np.zeros(len(names))
    for _ in range(30):
        slope, curve = -PENALTY * weights, PENALTY * np.eye(len(names))
        for signs, right in tables:
            shares = np.exp((scores := signs @ weights) - scores.max())
            shares /= shares.sum()
            centred = signs - shares @ signs
            slope += shares * right @ centred / (shares @ right)
            curve += centred.T * shares @ centred
        weights += np.linalg.solve(curve, slope) / 2
    return dict(zip(names, weights.tolist(), strict=True))


def misses(choices, names, also=()):
    """Each choice is made with weights that were fitted without its case."""
    wrong = []
    for fold in range(FOLDS):
        weights = fit([each for each in [*choices, *also] if each.case % FOLDS != fold], names)
        for each in (each for each in choices if each.case % FOLDS == fold):
            scores = {
                option: sum(weights[name] * found.get(name, 0) for name in names)
                for option, found in each.signs.items()
            }
            if (best := max(scores, key=scores.get, default=None)) not in each.right:
                wrong.append((each, best))
    return wrong


def report(teacher):
    routing = [ODDS, *evidence.WEIGHTS]
    for title, choices, names, also in [
        ("Tools", teacher.tools, routing, teacher.bare_tools),
        ("Tools, some or all without examples", teacher.bare_tools, routing, teacher.tools),
        ("Passages", teacher.passages, list(searches.WEIGHTS), []),
    ]:
        print(f"{title}: {len(choices) - len(misses(choices, names, also))} of {len(choices)}")
        weights = fit([*choices, *also], names)
        print({name: round(size / weights.get(ODDS, 1), 1) for name, size in weights.items()})


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "project.settings"
    django.setup()
    from django.conf import settings

    from assistant.providers.local.runtime import Runtime

    report(collect(Runtime(settings.DEMO_MODEL.removeprefix("local:"), print)))
