"""A real language model, small enough for tests."""

from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

from assistant.providers.local import weights

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def download():
    try:
        return Path(snapshot_download(SMALL, allow_patterns=weights.FILES))
    except Exception as error:
        pytest.skip(f"{SMALL} could not be downloaded: {error}")
