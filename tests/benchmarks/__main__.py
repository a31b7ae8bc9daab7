"""Every benchmark, as a Markdown table: python -m tests.benchmarks"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from importlib import import_module

import django

from tests.benchmarks import model
from tests.support.servers import Postgres, is_ours_to_set

PARTS = ["cycles", "stack", "scale"]
SETTINGS = {
    "SAYSO_MODEL": f"openai-chat:{model.NAME}",
    "SAYSO_HELPDESK": "false",
    "SAYSO_TOOLS": "tests.benchmarks.tools",
    "SAYSO_MESSAGES_PER_MINUTE": "100000",
}


@contextmanager
def django_on_postgresql(variables):
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as postgres:
        for name in [name for name in os.environ if is_ours_to_set(name)]:
            del os.environ[name]
        os.environ.update(variables, SAYSO_DATA_DIR=folder, DATABASE_URL=postgres.url)
        os.environ["DJANGO_SETTINGS_MODULE"] = "project.settings"
        django.setup()
        import_module("project.core.migrating").prepare_database(migrate=True)
        import_module("project.operations.sample").add_accounts("unused")
        yield
        django.db.connection.close()
        django.db.connection.close_pool()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append")
    parts = parser.parse_args().only or PARTS
    if "scale" in parts and (others := [part for part in parts if part != "scale"]):
        # It alone has the help desk, so it needs a process of its own.
        run(others, SETTINGS)
        print(flush=True)
        subprocess.run([sys.executable, "-m", __package__, "--only", "scale"], check=True)
    else:
        run(parts, SETTINGS | {"SAYSO_HELPDESK": str("scale" in parts)})


def run(parts, settings):
    print("| Measure | Result | Target | |\n|---|---|---|---|", flush=True)
    with model.running() as addresses, django_on_postgresql(variables := settings | addresses):
        for part in parts:
            arguments = [variables] if part == "stack" else []
            for row in import_module(f"tests.benchmarks.{part}").measure(*arguments):
                print(row, flush=True)


if __name__ == "__main__":
    main()
