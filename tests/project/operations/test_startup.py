import resource
from dataclasses import replace

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from project import cli
from project.audit import checkpoints, formats
from project.core.migrating import prepare_database
from project.operations import server, startup


def test_a_database_that_went_back_in_time_waits_for_after_restore(people, settings, tmp_path):
    settings.SAYSO_DATA_DIR = tmp_path
    made = checkpoints.make()
    startup.check_not_restored()
    with checkpoints.copies_path().open("a") as copies:
        copies.write(formats.line(replace(made, position=made.position + 1).as_json()))
    with pytest.raises(CommandError, match="after_restore"):
        startup.check_not_restored()
    call_command("after_restore")
    startup.check_not_restored()


def test_runserver_is_refused_with_what_to_run_instead(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["sayso", "runserver", "--help"])
    with pytest.raises(SystemExit, match="Use `serve`"):
        cli.main()


def test_other_users_of_the_machine_cannot_read_the_database(db, tmp_path, monkeypatch):
    file = tmp_path / "db.sqlite3"
    file.touch()
    file.chmod(0o644)
    monkeypatch.setitem(connection.settings_dict, "NAME", file)
    prepare_database(migrate=False)
    assert file.stat().st_mode & 0o777 == (0o640 if connection.vendor == "sqlite" else 0o644)


def test_the_server_may_hold_more_than_the_usual_number_of_sockets():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, before[1]))
    try:
        server._allow_more_sockets()
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] == min(before[1], 65_536)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
