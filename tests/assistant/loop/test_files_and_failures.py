from assistant.loop import budget
from assistant.providers.base import Request, UserTurn
from tests.assistant.providers.test_files import PHOTO, RECEIPT
from tests.support.model_server import fail


def test_a_meter_counts_files_as_its_model_gets_them(model, customer, settings):
    def tokens(name, *files):
        meter = budget.Meter(customer, name, Request("", [UserTurn("Look.", files)]))
        return meter.prompt_bytes // 3

    assert tokens(settings.SAYSO_MODEL, PHOTO) - tokens(settings.SAYSO_MODEL) == PHOTO.tokens
    assert tokens("local:any") < tokens("local:any", RECEIPT) < 100


def test_a_hosted_failure_is_logged_once(model, chat, caplog):
    chat.ask("Hello", fail(400))
    assert len([line for line in caplog.records if line.name.startswith("assistant")]) == 1
