"""What the local model decides by meaning, with the real embedder."""

import pytest

from assistant.providers.base import UserTurn
from assistant.providers.local import weights, whole_amounts
from assistant.providers.local.embedder import EMBEDDER, Embedder
from assistant.providers.local.searches import Search
from tests.assistant.providers.library import GUIDE

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def embed():
    return Embedder(weights.fetch(EMBEDDER, print)).embed


def test_a_sentence_is_near_its_translation_and_far_from_another(embed):
    first, *others = embed(["Where is my order?", "¿Dónde está mi pedido?", "The soup is cold."])
    near, far = others @ first
    assert near > 0.8
    assert far < 0.2


def test_a_spanish_question_is_searched_for_with_its_subject_in_english(embed):
    message = "¿puedo anular una compra?"
    query = Search(embed, GUIDE, [UserTurn(message)]).query("", message)["query"]
    assert query.endswith("| cancelling or changing an order")


WHOLE_OR_NOT = [
    (["a full refund please"], True),
    (["give me all my money back"], True),
    (["devuélveme el importe íntegro"], True),
    (["refund it", "todo"], True),
    (["refund it, all the pages are torn"], False),
    (["refund it, the box was full of water"], False),
    (["refund it, I received it all wet"], False),
    (["refund it, I had to replace everything"], False),
    (["reimburse everything"], True),
    (["I don\u2019t want a full refund"], False),
    (["was it refunded in full?"], False),
    (["what is left to refund"], False),
    (["a full refund", "no, half"], False),
    (["refund it", "everything except the postage"], False),
    (["refund it", "all I want is the postage"], False),
    (["refund it", "what was the total?"], False),
    (["refund it", "that's all, thanks"], False),
]


@pytest.mark.parametrize(("asked", "expected"), WHOLE_OR_NOT)
def test_only_words_for_the_whole_sum_mean_it(embed, asked, expected):
    assert whole_amounts.is_meant(embed, asked) is expected
