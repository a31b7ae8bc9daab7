"""Finding or downloading a model's files, and the memory that they call for."""

import hashlib
import io
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
from huggingface_hub import constants, snapshot_download
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError
from tqdm.auto import tqdm

from assistant.providers.base import Status, gettext_noop

Report = Callable[[Status], None]

QUANTISATION = "Q4K"
FILES = ["*config.json", "tokenizer.json", "model*.safetensors*"]
# Memory, as multiples of the original weights' size: to run the model, quantised on load or
# beforehand, and to write the quantised file.
MEMORY_TO_RUN = 1.7
MEMORY_TO_SAVE = 3.0
CONTAINER_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")


class CannotRunError(Exception):
    """The message is a sentence that tells the operator why."""

    def __init__(self, template: str, /, **values: str) -> None:
        self.status = Status.unavailable(template, **values)
        super().__init__(self.status.message)


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB"


def available_memory() -> int:
    available: int = psutil.virtual_memory().available  # type: ignore[no-untyped-call]
    # The file is missing outside a container, and says "max" where there is no limit.
    with suppress(OSError, ValueError):
        return min(available, int(CONTAINER_MEMORY_LIMIT.read_text()))
    return available


def require_memory(size: int) -> None:
    needed, available = size * MEMORY_TO_RUN, available_memory()
    if available < needed:
        raise CannotRunError(
            gettext_noop("It needs %(needed)s of memory, and %(free)s is free."),
            needed=gigabytes(needed),
            free=gigabytes(available),
        )


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("*.safetensors"))


def quantised_folder(model: str) -> Path:
    """Where the quantised copy belongs. A new runtime or changed weights get a new place."""
    source = Path(model).expanduser()
    files = [(file.resolve(), file.stat().st_mtime) for file in source.glob("*.safetensors")]
    identity = repr((sorted(files) or model, QUANTISATION, version("mistralrs")))
    digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
    return Path(constants.HF_HOME) / "sayso" / f"{source.name}-{digest}"


def fetch(model: str, report: Report) -> Path:
    """The folder with the original weights, downloaded if need be."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    with suppress(OSError, HFValidationError):
        folder = Path(snapshot_download(model, allow_patterns=FILES, local_files_only=True))
        if size_of(folder):
            return folder
    try:
        return download(model, report)
    except CannotRunError:
        raise
    except (HFValidationError, RepositoryNotFoundError) as error:
        raise CannotRunError(
            gettext_noop("It is neither a folder nor a model on Hugging Face.")
        ) from error
    except Exception as error:
        raise CannotRunError(
            gettext_noop(
                "It could not be downloaded (%(cause)s): check the network and the free disk space."
            ),
            cause=type(error).__name__,
        ) from error


def download(model: str, report: Report) -> Path:
    files = snapshot_download(model, allow_patterns=FILES, dry_run=True)
    size = sum(file.file_size or 0 for file in files)
    missing = sum(file.file_size or 0 for file in files if file.will_download)
    require_memory(size)
    report(
        Status.preparing(
            gettext_noop(
                "%(model)s will be downloaded once (%(size)s). It needs %(memory)s of memory."
            ),
            model=model,
            size=gigabytes(missing),
            memory=gigabytes(size * MEMORY_TO_RUN),
        )
    )

    class Progress(tqdm):  # type: ignore[type-arg]
        """Stands in for each of the hub's bars, and reports the one that is furthest on."""

        done = 0.0
        reported_at = time.monotonic()

        def __init__(self, *args: Any, **options: Any) -> None:
            options.update(file=io.StringIO(), disable=False)
            super().__init__(*args, **options)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            Progress.done = min(max(Progress.done, self.n), missing)
            if Progress.done and time.monotonic() - Progress.reported_at >= 1:
                Progress.reported_at = time.monotonic()
                message = gettext_noop("Downloading %(model)s: %(done)s of %(size)s.")
                sizes = {"done": gigabytes(self.done), "size": gigabytes(missing)}
                report(Status.preparing(message, self.done / missing, model=model, **sizes))

    return Path(snapshot_download(model, allow_patterns=FILES, tqdm_class=Progress))
