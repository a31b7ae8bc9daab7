import pytest

from tests.assistant.widget.support import SHOP
from tests.project.accounts.test_entrance import SECRET


@pytest.fixture(autouse=True)
def switched_on(people, model, settings):
    settings.SAYSO_WIDGET_ORIGINS, settings.SAYSO_VISITORS = [SHOP], True
    settings.SAYSO_LINK_SECRET = SECRET
