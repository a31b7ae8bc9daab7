"""The Spanish catalogue against the source. After a failure here, run `make messages`."""

import re
import shutil
import subprocess
from contextlib import chdir
from gettext import GNUTranslations
from io import BytesIO

import pytest
from django.conf import settings
from django.core.management import call_command

from tests.support.servers import program

ROOT = settings.PROJECT_DIR.parent
CATALOGUE = "project/locale/es/LC_MESSAGES/django.po"
COMPILED = (ROOT / CATALOGUE).with_suffix(".mo")
PLACEHOLDER_OR_TAG = re.compile(r"%\(\w+\)\w|%[%sd]|\{\w*\}|<[^>]+>")


def run(name, *arguments):
    return subprocess.run([program(name), *arguments], stdout=subprocess.PIPE, check=True).stdout


def messages(compiled):
    """By message, or for a plural by message and form. The header is left out."""
    return {key: text for key, text in GNUTranslations(BytesIO(compiled))._catalog.items() if key}


@pytest.mark.slow
def test_every_marked_string_is_translated_and_none_is_fuzzy(tmp_path, settings):
    program("xgettext")
    for folder in ["approvals", "assistant", "project", "templates"]:
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.pyc"))
    settings.LOCALE_PATHS = [tmp_path / "project/locale"]
    with chdir(tmp_path):
        call_command("makemessages", all=True, verbosity=0)
    for wanting in ["--untranslated", "--only-fuzzy"]:
        if entries := run("msgattrib", wanting, tmp_path / CATALOGUE).decode():
            pytest.fail("These need translating:\n" + entries.partition("\n\n")[2])


@pytest.mark.slow
def test_the_compiled_catalogue_is_up_to_date():
    fresh = run("msgfmt", "--check-format", "--output-file=-", ROOT / CATALOGUE)
    assert messages(COMPILED.read_bytes()) == messages(fresh)


def test_each_translation_keeps_its_placeholders_and_tags():
    translations = messages(COMPILED.read_bytes())
    assert len(translations) > 1000
    for key, text in translations.items():
        source = key if isinstance(key, str) else key[0]
        expected = sorted(PLACEHOLDER_OR_TAG.findall(source))
        assert sorted(PLACEHOLDER_OR_TAG.findall(text)) == expected, source
        # Templates do not escape translations, and many stand in attributes.
        assert text.count('"') <= source.count('"'), source
