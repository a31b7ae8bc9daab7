"""A file that names servers, with secrets filled in from the environment."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
)

from assistant.remote import credentials
from assistant.remote.binding import Identity

VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


class ConfigError(Exception):
    """The message never quotes a value: it may be a secret."""


def _filled_in(text: str) -> str:
    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        if not os.environ.get(name) and default is None:
            raise ValueError(f"the variable {name} is not set")
        return os.environ.get(name) or default

    return VARIABLE.sub(value, text)


Text = Annotated[str, AfterValidator(_filled_in)]
Name = Annotated[str, Field(min_length=1, max_length=100)]


class Entry(BaseModel):
    """One server in such a file."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    # By a parameter's name, what of the requester's fills it.
    bind: dict[str, Identity] = {}
    # Set by `read`, which alone knows what came from the environment.
    _secrets: set[str] = set()

    @property
    def mask(self) -> credentials.Mask:
        return credentials.Mask(self._secrets)


E = TypeVar("E", bound=Entry)


@cache
def read(path: Path, key: str, model: type[E]) -> dict[str, E]:
    """The entries under `key`, by name."""
    shape = create_model("File", entries=(dict[Name, dict[str, object]], Field(alias=key)))
    name, found = "", {}
    try:
        file = shape.model_validate_json(path.expanduser().read_text(encoding="utf-8-sig"))
        for name, entry in dict(file)["entries"].items():
            if not entry.pop("disabled", False):
                found[name] = model.model_validate(entry)
                known = {field: entry[field] for field in entry.keys() & model.model_fields}
                found[name]._secrets = set(_secrets(known))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"Save {path} as UTF-8") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part) for part in [name, *first["loc"]] if part != "")
        problem = first["msg"].removeprefix("Value error, ")
        raise ConfigError(f"{place or path}: {problem}") from None
    return found


def _secrets(written: dict[str, Any]) -> Iterator[str]:
    """Each variable in `headers` or `query`, and whatever is named like a credential."""
    sent = [*written.get("headers", {}).items(), *written.get("query", {}).items()]
    for name, text in [*sent, *written.get("env", {}).items()]:
        if credentials.NAMES.search(name):
            yield from credentials.within(_filled_in(str(text)))
    for _, text in sent:
        yield from (_filled_in(variable[0]) for variable in VARIABLE.finditer(str(text)))
    for name, _ in VARIABLE.findall(str(written)):
        if credentials.NAMES.search(name):
            yield os.environ.get(name, "")
