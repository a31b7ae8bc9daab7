"""Sayso as its users run it: a process of its own, reached only over HTTP."""

import atexit
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

import httpx2

from tests.support.servers import free_port, is_listening, is_ours_to_set, only_if_slow, wait_for

ROOT = Path(__file__).resolve().parents[2]
PASSWORD = "a password for tests"
SCOPES = ["chat", "mcp", "queue", "decide", "audit", "orders", "tickets", "refunds"]
DUE_WORK = " UNION ALL ".join(
    f"SELECT id FROM assistant_{table} WHERE due_at IS NOT NULL"
    for table in ["toolcall", "conversation"]
)


def sayso():
    """TEST_COMMAND names an installed `sayso` to test in place of this checkout."""
    installed = os.environ.get("TEST_COMMAND")
    return [installed] if installed else [sys.executable, ROOT / "manage.py"]


@cache
def migrated_database():
    """Made once, since migrating takes most of the time that a new site needs to start."""
    folder = tempfile.mkdtemp(prefix="sayso-migrated-")
    atexit.register(shutil.rmtree, folder)
    site = Site(folder)
    site.manage("migrate")
    return site.database


class Site:
    """It starts on a copy of a migrated database, unless `from_scratch`."""

    def __init__(self, folder, *, from_scratch=False, **variables):
        only_if_slow("a whole site")
        self.folder = Path(folder)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.database = self.folder / "data" / "db.sqlite3"
        # An installed copy has to show that it carries its migrations.
        self.from_scratch = from_scratch or "TEST_COMMAND" in os.environ
        self.log = self.folder / "server.log"
        self.env = {name: value for name, value in os.environ.items() if not is_ours_to_set(name)}
        self.env |= {
            "DJANGO_SETTINGS_MODULE": "project.settings",
            "SAYSO_DATA_DIR": str(self.folder / "data"),
            "SAYSO_DEMO_PASSWORD": PASSWORD,
            "SAYSO_MODEL": "openai-chat:test-model",
            **variables,
        }
        self.clients = {}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exc_info):
        self.kill()
        for client in self.clients.values():
            client.close()

    def skip_migrating(self):
        if "DATABASE_URL" not in self.env and not self.database.exists():
            self.database.parent.mkdir(mode=0o700, exist_ok=True)
            shutil.copy(migrated_database(), self.database)

    def start(self, command="demo"):
        if not self.from_scratch:
            self.skip_migrating()
        self.process = self.spawn(command, "--port", str(self.port))

        def answers():
            assert self.process.poll() is None, self.log.read_text()
            return is_listening(self.port)

        wait_for(answers, seconds=120)
        httpx2.get(f"{self.url}/healthz", timeout=120).raise_for_status()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def spawn(self, *arguments):
        with self.log.open("a") as log:
            command = [*sayso(), *arguments]
            return subprocess.Popen(command, env=self.env, cwd=self.folder, stdout=log, stderr=log)

    def manage(self, *arguments, check=True):
        command = [*sayso(), *arguments]
        done = subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    def query(self, sql):
        with closing(sqlite3.connect(self.database, timeout=30)) as connection:
            return connection.execute(sql).fetchall()

    def api(self, username):
        """A client of the API, with a token of this user's that has every scope."""
        if username not in self.clients:
            scopes = [f"--scope={scope}" for scope in SCOPES]
            token = self.manage("token", username, *scopes).stdout.strip()
            self.clients[username] = httpx2.Client(
                base_url=f"{self.url}/api/v1",
                headers={"Authorization": f"Bearer {token}"},
                timeout=60,
            )
        return self.clients[username]
