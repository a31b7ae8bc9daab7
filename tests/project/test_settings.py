import os
import re
from pathlib import Path

import pytest

from tests.support.servers import free_port
from tests.support.site import ROOT, Site

READ = re.compile(r'(?:setting|private_folder|webhook_key|environ\.get)\(\s*"([A-Z_]+)"')


def test_the_settings_page_lists_exactly_the_variables_that_are_read():
    files = [file for name in ["project", "assistant"] for file in (ROOT / name).rglob("*.py")]
    read = {name for file in files for name in READ.findall(file.read_text())}
    listed = set(re.findall(r"^\| `([A-Z_]+)` \|", (ROOT / "docs/settings.md").read_text(), re.M))

    assert {name for name in read if name.startswith("SAYSO_") or name in listed} == listed


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SAYSO_MODEL", "claude"),
        ("SAYSO_MODEL", "anthropic:claude-sonnet-5-6"),
        ("SAYSO_LEASE_SECONDS", "soon"),
        ("SAYSO_TOOLS", "no_such_module"),
        ("SAYSO_TIME_ZONE", "Mars/Olympus"),
        ("EMAIL_URL", "smpt://me:hunter2@127.0.0.1"),
        ("DATABASE_URL", "postgresql://me:hunter2@127.0.0.1:{port}/sayso"),
    ],
)
@pytest.mark.slow
def test_a_wrong_setting_stops_the_start_with_one_line_that_names_it(tmp_path, model, name, value):
    variables = {"OPENAI_BASE_URL": model.env["OPENAI_BASE_URL"]}
    site = Site(tmp_path, **variables, **{name: value.format(port=free_port())})

    stopped = site.manage("serve", "--port", str(site.port), check=False)

    (line,) = stopped.stderr.splitlines()
    assert (stopped.returncode, line.split(":")[0]) == (1, name)
    assert "hunter2" not in line


@pytest.mark.slow
def test_an_env_file_saved_on_windows_is_read(tmp_path):
    (tmp_path / ".env").write_bytes(b'\xef\xbb\xbfSAYSO_MAX_STEPS="many"\r\n')

    assert Site(tmp_path).manage("check", check=False).stderr.startswith("SAYSO_MAX_STEPS: ")


def test_the_generated_secret_key_is_private(settings):
    # The folder in which the settings were loaded, not this test's own.
    key = Path(os.environ["SAYSO_DATA_DIR"], "secret-key")

    assert (key.stat().st_mode & 0o777, key.read_text()) == (0o600, settings.SECRET_KEY)
