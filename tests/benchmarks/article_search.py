"""How often a search of GNOME Help finds the right section, or how long one takes.

python -m tests.benchmarks.article_search FOLDER [--time ARTICLES...]

docs/benchmarks.md says how to build the folder.
"""

import argparse
import json
import os
import random
import time
import uuid
from pathlib import Path

import django
from django.core.management import call_command
from django.test import override_settings

# Model-written and model-labelled. A label is "page#heading", or "page" for the text under its
# title. Those names are from GNOME Help 43, by the GNOME Documentation Project (CC BY-SA 3.0).
LINES = Path(__file__).with_name("article_search_questions.jsonl").read_text("utf-8").splitlines()
QUESTIONS = list(map(json.loads, LINES))
ENGLISH, TRANSLATIONS = "C", ["es", "zh_CN", "ja"]
MODEL = "Xenova/all-MiniLM-L6-v2"
SMALL_SET, ROUNDS = 100, 5


def load(folder):
    """Import a help centre in place of the one before."""
    from assistant.helpdesk.models import Article, Passage

    Article.objects.all().delete()
    call_command("import", str(folder))
    print(f"{folder.name}: {Passage.objects.count()} passages")


def embed():
    from assistant.helpdesk import meaning

    while meaning.embed_some():
        pass


def search(user, question):
    from assistant.helpdesk.tools.articles import search_knowledge_base as tool
    from assistant.tools import Context, executor

    arguments = executor.validate(tool, {"query": question})
    return executor.run(tool, Context(user, uuid.uuid4()), arguments)["articles"]


def cases(locale):
    return [case for case in QUESTIONS if case["locale"] == locale]


def score(title, user, locale):
    from assistant.helpdesk.models import Article, Passage

    pages = dict(Article.objects.values_list("pk", "slug"))

    def label(article_id, headings):
        own = headings.split(" > ")[-1] if locale == ENGLISH else ""
        return f"{pages[article_id]}#{own}" if own else pages[article_id]

    known = {label(*passage) for passage in Passage.objects.values_list("article", "headings")}
    asked, found = cases(locale), 0
    unknown = {right for case in asked for right in case["right"]} - known
    assert not unknown, f"No passage is from {sorted(unknown)}. Is this GNOME Help 43?"
    for case in asked:
        results = search(user, case["question"])
        found += any(label(r["article_id"], r.get("section", "")) in case["right"] for r in results)
    print(f"{title}: {found} of {len(asked)} ({found / len(asked):.0%})", flush=True)


def accuracy(folder, customer):
    load(folder / ENGLISH)
    score("By words, the right section", customer, ENGLISH)
    with override_settings(SAYSO_SEARCH_MODEL=MODEL):
        embed()
        score("With the model, the right section", customer, ENGLISH)
    for locale in TRANSLATIONS:
        load(folder / locale)
        score("By words, the right page", customer, locale)


def clock(title, user):
    questions = [case["question"] for case in cases(ENGLISH)] * ROUNDS
    # The first search loads the vectors.
    search(user, questions[0])
    started = time.process_time()
    for question in questions:
        search(user, question)
    print(
        f"  {title}: {(time.process_time() - started) / len(questions) * 1000:.1f} ms", flush=True
    )


def speed(folder, counts, customer, visitor):
    from assistant.helpdesk.models import Article

    load(folder / ENGLISH)
    texts = list(Article.objects.order_by("slug").values("title", "body"))
    small_set = random.Random(43).sample(texts, SMALL_SET)
    Article.objects.all().delete()
    for count in sorted(counts):
        for n in range(Article.objects.count(), count):
            Article.objects.create(slug=f"a{n}", is_public=n % 2 == 0, **small_set[n % SMALL_SET])
        print(f"CPU time of a search of {count:,} articles")
        clock("By words", customer)
        clock("By a visitor, half the articles being public", visitor)
        with override_settings(SAYSO_SEARCH_MODEL=MODEL):
            embed()
            clock("With the model", customer)


def main():
    from project.accounts.models import User

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds a built site for each locale")
    parser.add_argument("--time", nargs="+", type=int, metavar="ARTICLES", help="at these sizes")
    options = parser.parse_args()
    # These settings keep the database in a temporary folder.
    call_command("migrate", verbosity=0)
    customer = User.objects.create(username="customer")
    if options.time:
        visitor = User.objects.create(username="visitor", is_visitor=True)
        speed(options.folder, options.time, customer, visitor)
    else:
        accuracy(options.folder, customer)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    main()
