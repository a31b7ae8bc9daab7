from io import StringIO

import pytest
from allauth.mfa.models import Authenticator
from django.core.management import CommandError, call_command

from project.accounts.encryption import MfaAdapter
from project.operations import startup
from tests.project.accounts.support import code_for, set_up_app, signed_in, who
from tests.support.database import tables_with
from tests.support.driving import recorded


@pytest.fixture
def secret(people):
    return set_up_app(signed_in("supervisor"))


def rekey(*arguments):
    call_command("rekey", *arguments, stdout=StringIO())


def recovery_codes():
    return Authenticator.objects.get(type="recovery_codes").wrap().get_unused_codes()


def test_the_database_holds_neither_an_apps_secret_nor_the_seed_of_recovery_codes(secret):
    stored = Authenticator.objects.get(type="recovery_codes").data["seed"]
    assert tables_with(secret, MfaAdapter().decrypt(stored)) == set()


def test_a_new_key_stops_the_start_until_the_factors_are_moved(secret, settings, monkeypatch):
    codes, old_key = recovery_codes(), settings.SECRET_KEY
    startup.check_secret_key()
    settings.SECRET_KEY = "another key"
    with pytest.raises(SystemExit, match="rekey"):
        startup.check_secret_key()
    monkeypatch.setenv("SAYSO_OLD_SECRET_KEY", "not the old key")
    with pytest.raises(CommandError, match="another key"):
        rekey()

    monkeypatch.setenv("SAYSO_OLD_SECRET_KEY", old_key)
    rekey()
    rekey("--lost")

    startup.check_secret_key()
    browser = signed_in("supervisor")
    assert who(browser) == ""
    browser.post("/accounts/2fa/authenticate/", {"code": code_for(secret, 1)})
    assert (who(browser), recovery_codes()) == ("supervisor", codes)


def test_only_the_factors_whose_key_is_lost_are_removed(secret, settings):
    settings.SECRET_KEY = "another key"
    set_up_app(signed_in("auditor"))

    rekey("--lost")

    assert {factor.user.username for factor in Authenticator.objects.all()} == {"auditor"}
    assert [event["subject"] for event in recorded("user.factor_removed")] == ["supervisor"] * 2
