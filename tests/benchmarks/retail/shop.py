"""The shop's records, in memory. They are tau2-bench's, and are read from outside the project."""

import json
import os
from pathlib import Path

from django.utils.functional import cached_property

FOLDER = Path(__file__).parents[4] / "shared" / "reference" / "tau2-retail"


def is_in(folder):
    return all((folder / name).is_file() for name in ["db.json", "tasks.json"])


class Shop:
    """In a site's own process, RETAIL_DATA names the folder."""

    def __init__(self):
        self.open(Path(os.environ.get("RETAIL_DATA", FOLDER)))

    def open(self, folder):
        """Start again from the records in `folder`."""
        self.folder = folder
        self.done = {}
        vars(self).pop("records", None)

    @cached_property
    def records(self):
        return {"articles": []} | json.loads((self.folder / "db.json").read_text("utf-8"))

    @property
    def customers(self):
        return self.records["users"]

    @property
    def orders(self):
        return self.records["orders"]

    @property
    def products(self):
        return self.records["products"]

    def orders_of(self, username):
        return [self.orders[order_id] for order_id in self.customers[username]["orders"]]

    def addresses_of(self, username):
        return [
            record["address"] for record in [self.customers[username], *self.orders_of(username)]
        ]


shop = Shop()
