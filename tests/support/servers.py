"""Real servers on free loopback ports, started and stopped by the tests."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from email import message_from_bytes, policy
from pathlib import Path

import psutil
import pytest
from aiosmtpd.controller import Controller

OURS = ("SAYSO_", "ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_")


def is_ours_to_set(variable):
    """Whether tests must never inherit this from whoever runs them."""
    return variable.startswith(OURS) or variable in ("DATABASE_URL", "REDIS_URL", "EMAIL_URL")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=30):
    """The first truthy value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still not true after {seconds} seconds."
        time.sleep(0.03)
    return value


def processor_seconds(pid):
    """Of a process and its children, living or not."""
    parent, seconds = psutil.Process(pid), 0
    for process in [*parent.children(), parent]:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def only_if_slow(what):
    if os.environ.get("TEST_IS_EVERYDAY"):
        pytest.fail(f"`make test` runs without {what}. Mark this test with `pytest.mark.slow`.")


def program(name, *elsewhere):
    """The path of a program. Without it, the test is skipped."""
    only_if_slow(name)
    return _find(name, *elsewhere)


def _find(name, *elsewhere):
    folders = [os.environ["PATH"], *map(str, elsewhere)]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"{name} is missing")


class Postgres:
    def __init__(self, port=None, *, durable=False, autovacuum=True):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        # Any test may run on the server that TEST_DATABASE asks for, which comes with its port.
        self.pg_ctl = (_find if port else program)("pg_ctl", *debian)
        self.port = port or free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self.durable, self.autovacuum = durable, autovacuum
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None

    def __enter__(self):
        self.folder = tempfile.mkdtemp(prefix="sayso-postgres-")
        if self.user:
            shutil.chown(self.folder, self.user)
        self.control("init", "-o", "--username=postgres --auth=trust --no-sync --encoding=UTF8")
        self.start()
        return self

    def __exit__(self, *exc_info):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c max_connections=200"
        options += "" if self.durable else " -c fsync=off"
        options += "" if self.autovacuum else " -c autovacuum=off"
        self.control("start", "--wait", "-l", f"{self.folder}/log", "-o", options)

    def stop(self):
        self.control("stop", "--mode=immediate")

    def processor_seconds(self):
        return processor_seconds(int(Path(self.folder, "postmaster.pid").read_text().split()[0]))

    def control(self, *arguments):
        command = [self.pg_ctl, "-D", self.folder, *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)


class PgBouncer:
    def __init__(self, postgres, **settings):
        self.program = program("pgbouncer", "/usr/sbin")
        self.postgres, self.port = postgres, free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        listening = {"listen_addr": "127.0.0.1", "listen_port": self.port, "unix_socket_dir": ""}
        self.settings = {"auth_type": "any", **listening, **settings}

    def __enter__(self):
        file = Path(self.postgres.folder, f"pgbouncer-{self.port}.ini")
        database = f"postgres = host=127.0.0.1 port={self.postgres.port} user=postgres"
        settings = [f"{name} = {value}" for name, value in self.settings.items()]
        file.write_text("\n".join(["[databases]", database, "[pgbouncer]", *settings, ""]))
        self.process = subprocess.Popen([self.program, "--quiet", file], user=self.postgres.user)
        wait_for(lambda: is_listening(self.port))
        return self

    def __exit__(self, *exc_info):
        self.process.kill()
        self.process.wait()


class Redis:
    def __init__(self):
        self.program = program("redis-server")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exc_info):
        self.stop()

    def start(self):
        command = [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()


class MailServer:
    """Keeps what it accepts in `messages`. A test may set `on_message` to answer for it."""

    def __init__(self):
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.messages = []
        self.on_message = None
        self.controller = Controller(self, hostname="127.0.0.1", port=self.port)

    def __enter__(self):
        self.controller.start()
        return self

    def __exit__(self, *exc_info):
        self.controller.stop()

    async def handle_DATA(self, server, session, envelope):  # noqa: N802 (aiosmtpd's name)
        message = message_from_bytes(envelope.content, policy=policy.default)
        message.recipients = envelope.rcpt_tos
        message.received_at = time.time()
        self.messages.append(message)
        return await self.on_message(message) if self.on_message else "250 OK"

    def sent_to(self, address):
        return [message for message in self.messages if address in message.recipients]
