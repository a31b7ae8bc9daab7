"""A few of the retail benchmark's tasks. Their data belongs to another project."""

import pytest

from tests.benchmarks.retail import figures, scripts, shop
from tests.benchmarks.retail.replay import raw_json

pytestmark = pytest.mark.skipif(
    not shop.is_in(shop.FOLDER), reason=f"No retail tasks in {shop.FOLDER}"
)


@pytest.mark.slow
def test_right_requests_need_no_staff_and_planted_ones_do(transactional_db, model):
    # An exchange that lists its lookups, and a cancellation that lists none.
    listed = [script for script in scripts.read(shop.FOLDER) if script.task in ["0", "90"]]

    for found in figures.measure(listed, model, count=2, seed=1).values():
        assert found[figures.WARN] == (0, 2, [])
        assert found[figures.NO_STAFF] == (2, 2, [])
        assert found[f"{figures.WARN}, with no lookups added"].total == 2
        assert found[figures.RAW_JSON] == (0, 2, [])
        caught = found["Of those, in marked text"]
        assert caught.count == caught.total > 0
    assert raw_json("<p>[&quot;1&quot;, &quot;2&quot;]</p>") == ['["1",']
