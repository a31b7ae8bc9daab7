"""Reading settings from the environment. A wrong one stops the start with one line."""

import base64
import os
import re
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NoReturn
from urllib.parse import urlsplit

from pydantic import Field, TypeAdapter, ValidationError

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


def refuse(name: str, problem: str) -> NoReturn:
    raise SystemExit(f"{name}: {problem}")


def setting(name: str, kind: Any, default: Any) -> Any:
    """The variable as a value of the type `kind`. An empty variable counts as unset."""
    if not (text := os.environ.get(name, "").strip()):
        return default
    try:
        return TypeAdapter(kind).validate_strings(text)
    except ValidationError as error:
        refuse(name, f"{error.errors()[0]['msg']}.")


def list_setting(name: str, kind: Any = str) -> list[str]:
    """The variable's words, separated by commas or spaces."""
    return str(setting(name, kind, "")).replace(",", " ").split()


def url_setting(name: str, schemes: list[str], parse: Callable[[str], Any] = str) -> Any:
    """The variable through `parse`, or None. Errors never repeat it: it may hold a password."""
    if not (url := setting(name, str, "")):
        return None
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in schemes and parts.port != 0 and (parts.hostname or parts.path):
            return parse(url)
    refuse(name, f"Give a valid URL that starts with {' or '.join(f'{s}://' for s in schemes)}")


def origins_setting(name: str) -> list[str]:
    """As a browser writes them. Plain HTTP is only for trying things out on one machine."""
    origins = [given.lower().removesuffix("/") for given in list_setting(name)]
    host, local = r"[a-z0-9-]+(\.[a-z0-9-]+)*", r"([a-z0-9-]+\.)*localhost|127\.0\.0\.1"
    if not all(re.fullmatch(rf"(https://{host}|http://({local}))(:\d+)?", o) for o in origins):
        refuse(name, "Give origins such as https://shop.example.com, with no path or wildcard.")
    return [re.sub(r"^(https:.*):443$|^(http:.*):80$", r"\1\2", origin) for origin in origins]


def colour_setting(name: str) -> str:
    colour: str = setting(name, str, "").removeprefix("#")
    if not re.fullmatch(r"([0-9a-fA-F]{3}){0,2}", colour):
        refuse(name, "Give a colour in hex, such as 0a7d5a.")
    return colour and f"#{colour}"


def image_setting(name: str) -> Path | None:
    if not (given := setting(name, Path, None)):
        return None
    path: Path = given.expanduser().resolve()
    if path.suffix.lower() not in (".svg", ".png", ".jpg", ".jpeg") or not path.is_file():
        refuse(name, "Give the path of an SVG, PNG or JPEG file on this machine.")
    return path


def webhook_key(name: str) -> bytes:
    with suppress(ValueError):
        key = base64.b64decode(setting(name, str, "").removeprefix("whsec_"), validate=True)
        if len(key) >= 24:
            return key
    refuse(name, "Give whsec_ followed by the output of: openssl rand -base64 32")


def private_folder(name: str, default: Path) -> Path:
    folder: Path = setting(name, Path, default).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        refuse(name, f"Cannot make the folder {folder}: {error.strerror}.")
    return folder


def stored_secret(path: Path, *, size: int = 48) -> str:
    """A secret that is generated once and kept in a file that only its owner can read."""
    if not path.exists():
        # Linking is atomic, so processes that start together agree on one secret.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(size))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text().strip()
