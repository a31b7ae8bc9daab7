"""What can be checked of the container files without an engine."""

import os
import shutil
import subprocess
import tomllib

import httpx2
import pytest
import yaml
from packaging.requirements import Requirement

from tests.support.servers import program
from tests.support.site import ROOT, Site

INSTRUCTIONS = [line.split() for line in (ROOT / "Dockerfile").read_text().splitlines() if line]
COPIED = {words[1] for words in INSTRUCTIONS if words[0] == "COPY"}


def test_the_build_context_holds_what_is_copied_and_nothing_else():
    rules = (ROOT / ".dockerignore").read_text().split()
    assert "*" in rules
    assert {rule[1:] for rule in rules if rule.startswith("!")} == COPIED


@pytest.mark.slow
def test_the_files_that_the_image_copies_are_enough_to_serve_a_page(tmp_path, monkeypatch, model):
    image = tmp_path / "app"
    image.mkdir()
    for name in COPIED - {"requirements.txt"}:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, image / name)
    monkeypatch.setattr("tests.support.site.ROOT", image)
    site = Site(tmp_path, PYTHONPATH="", **model.env)
    site.start("serve")
    try:
        for path in ["/readyz", "/accounts/login/", "/static/sayso/sayso.css"]:
            assert httpx2.get(site.url + path, timeout=60).status_code == 200
    finally:
        site.kill()


@pytest.mark.parametrize("extra", ["gemini", "search", "stripe"])
def test_the_image_installs_an_extra_at_pinned_versions(extra):
    [install] = [words for words in INSTRUCTIONS if words[:3] == ["RUN", "pip", "install"]]
    pins = (ROOT / install[install.index("--constraint") + 1]).read_text()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for needed in map(Requirement, project["optional-dependencies"][extra]):
        assert needed.name in install
        assert f"\n{needed.name}==" in pins


@pytest.mark.slow
def test_compose_accepts_its_file(tmp_path):
    command = [program("docker-compose"), "config"]
    shutil.copy(ROOT / "compose.yaml", tmp_path)
    (tmp_path / ".env").write_text("POSTGRES_PASSWORD=secret\nSAYSO_MODEL=anthropic:a-model\n")
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
    services = yaml.safe_load(done.stdout)["services"]
    assert services["worker"]["environment"]["DATABASE_URL"].endswith(":secret@postgres/sayso")
    published = [port for service in services.values() for port in service.get("ports", [])]
    # Compose 1 writes a port as text, and Compose 2 as a mapping.
    assert ["127.0.0.1" in str(port) for port in published] == [True]
