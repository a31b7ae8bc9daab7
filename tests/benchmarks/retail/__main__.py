"""Replays tau2-bench's retail tasks, right and with planted values, as a Markdown table."""

import argparse
import os
from pathlib import Path

import django

from tests.benchmarks.retail import shop
from tests.support.model_server import ModelServer


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.retail", description=__doc__)
    parser.add_argument("--data", type=Path, default=shop.FOLDER, help="db.json and tasks.json")
    parser.add_argument("--plantings", type=int, default=200, help="how many to draw")
    parser.add_argument("--seed", type=int, default=1, help="another draws other plantings")
    parser.add_argument("--misses", action="store_true", help="list each miss")
    options = parser.parse_args()
    if not shop.is_in(options.data):
        parser.exit(
            1,
            f"There is no db.json and tasks.json in {options.data}. They are not part of Sayso:"
            " give --data the folder data/tau2/domains/retail of sierra-research/tau2-bench.\n",
        )

    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    # These settings keep to a database of their own, which each replay empties.
    os.environ.pop("TEST_DATABASE", None)
    django.setup()
    from project.core.migrating import prepare_database
    from project.operations.startup import calm_the_collector
    from tests.benchmarks.retail import figures, scripts

    prepare_database(migrate=True)
    calm_the_collector()
    with ModelServer() as model:
        os.environ.update(model.env)
        listed = list(scripts.read(options.data))
        found = figures.measure(listed, model, options.plantings, options.seed)
    print(*figures.table(found), *(figures.misses(found) if options.misses else []), sep="\n")


if __name__ == "__main__":
    main()
