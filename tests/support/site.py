"""Sayso as its users run it: a process of its own, reached only over HTTP."""

import os
import subprocess
import sys
from pathlib import Path

import httpx2

from tests.support.servers import free_port, is_listening, is_ours_to_set, wait_for

ROOT = Path(__file__).resolve().parents[2]
PASSWORD = "a password for tests"


def sayso():
    """TEST_COMMAND names an installed `sayso` to test in place of this checkout."""
    installed = os.environ.get("TEST_COMMAND")
    return [installed] if installed else [sys.executable, ROOT / "manage.py"]


class Site:
    def __init__(self, folder, **variables):
        self.folder = Path(folder)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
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

    def start(self, command="demo"):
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

    def api(self, username):
        """A client of the API, with a token of this user's."""
        if username not in self.clients:
            token = self.manage("token", username).stdout.strip()
            self.clients[username] = httpx2.Client(
                base_url=f"{self.url}/api/v1",
                headers={"Authorization": f"Bearer {token}"},
                timeout=60,
            )
        return self.clients[username]
