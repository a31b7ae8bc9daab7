"""A real Gitea on loopback, with one account and one repository."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import httpx2

from tests.support.servers import free_port, is_listening, program, wait_for

SETTINGS = """
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


class Gitea:
    def __init__(self):
        """TEST_GITEA names a folder that has the program, if PATH does not."""
        self.program = program("gitea", *filter(None, [os.environ.get("TEST_GITEA")]))
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        # Gitea refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="sayso-gitea-"))
        settings = self.folder / "app.ini"
        user = self.user or self.folder.owner()
        settings.write_text(SETTINGS.format(user=user, port=self.port))
        for path in [self.folder, settings]:
            shutil.chown(path, user)
        self.command = [self.program, "--work-path", self.folder, "--config", settings]
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "USER": user}
        self.options = {"user": self.user, "cwd": self.folder, "env": env}
        self.run("migrate")
        account = ["--username", "acme", "--email", "acme@example.com", "--random-password"]
        self.run("admin", "user", "create", *account, "--must-change-password=false")
        self.token = self.run("admin", "user", "generate-access-token", "-u", "acme", "--raw")
        self.process = subprocess.Popen(
            [*self.command, "web"], stdout=subprocess.DEVNULL, **self.options
        )
        try:
            wait_for(lambda: is_listening(self.port), seconds=60)
            self.api("POST", "/user/repos", json={"name": "support"})
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exc_info):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)

    def run(self, *arguments):
        command = [*self.command, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, **self.options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip().rpartition("\n")[2]

    def api(self, method, path, **options):
        headers = {"Authorization": f"token {self.token}"}
        url = f"{self.url}/api/v1{path}"
        reply = httpx2.request(method, url, headers=headers, timeout=60, **options)
        return reply.raise_for_status().json()

    def specification(self):
        return httpx2.get(f"{self.url}/swagger.v1.json", timeout=60).raise_for_status().content
