"""The manual against the product."""

import re

import pytest
from django.utils.text import slugify

from project.api import api
from project.cli import Utility
from tests.support.site import ROOT, Site

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        yield (page.parent / target).resolve() if target else page, anchor


def anchors(page):
    return map(slugify, re.findall(r"^#+ (.*)", page.read_text(), re.M))


def test_every_link_leads_to_a_file_and_a_heading():
    assert [
        (page.name, target.name, anchor)
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ] == []


def test_the_readme_leads_to_every_page():
    linked = {target for target, _anchor in links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/*.md")) - linked == set()


def test_the_commands_page_lists_exactly_our_commands():
    ours = re.findall(r"^  (\w+)", Utility(["sayso"]).main_help_text(), re.M)
    listed = re.findall(r"^\| `(\w+)", (ROOT / "docs/commands.md").read_text(), re.M)
    assert set(listed) == set(ours)


@pytest.mark.slow
def test_the_command_gives_the_changelogs_latest_version(tmp_path):
    latest = re.findall(r"^## ([\d.]+)$", (ROOT / "CHANGELOG.md").read_text(), re.M)[0]
    assert Site(tmp_path).manage("--version").stdout == f"{latest}\n"


def test_the_api_page_lists_exactly_the_routes():
    routes = {
        f"{method.upper()} {re.sub(r'{[a-z_]+}', '{id}', path.removeprefix('/api/v1'))}"
        for path, methods in api.get_openapi_schema()["paths"].items()
        for method in methods
    }
    listed = re.findall(r"^\| `([A-Z]+ /[^`?]+)", (ROOT / "docs/api.md").read_text(), re.M)
    assert set(listed) == routes
