import json

import pytest


@pytest.fixture
def write(tmp_path):
    def write(*cases):
        lines = [case if isinstance(case, str) else json.dumps(case) for case in cases]
        (path := tmp_path / "cases.jsonl").write_text("\n".join(lines))
        return str(path)

    return write
