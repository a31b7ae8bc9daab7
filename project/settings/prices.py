"""The shape of SAYSO_PRICES."""

from decimal import Decimal
from typing import Annotated, NotRequired

from pydantic import Field, with_config
from typing_extensions import TypedDict

# As in SAYSO_MODEL, with its provider.
ModelName = Annotated[str, Field(pattern=r"^[a-z-]+:.")]
Rate = Annotated[Decimal, Field(ge=0)]


@with_config(extra="forbid")
class Prices(TypedDict):
    """US dollars for a million tokens. A cache rate that is left out is the input rate."""

    input: Rate
    output: Rate
    cache_read: NotRequired[Rate]
    cache_write: NotRequired[Rate]
