from django.db import OperationalError

from project.accounts.models import Tenant
from tests.support.driving import approve, hurry, settle
from tests.support.model_server import call


def test_a_write_that_the_database_drops_halfway_is_done_once_it_is_back(chat, supervisor, world):
    def lose_the_connection_once():
        world.after = lambda: None
        raise OperationalError

    world.after = lose_the_connection_once
    approve(chat.propose(call("add_company", name="Patient")), supervisor)
    for _ in range(2):
        hurry()
        settle()
    assert [made.state for made in chat.calls] == ["succeeded"]
    assert Tenant.objects.filter(name="Patient").count() == 1
