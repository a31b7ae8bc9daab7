"""The project's settings, cut off from the developer's own database, mail and keys.

TEST_DATABASE=postgresql runs the tests on a PostgreSQL server that they start themselves.
"""

import atexit
import os
import shutil
import tempfile

from tests.support.servers import free_port, is_ours_to_set

for name in [name for name in os.environ if is_ours_to_set(name)]:
    del os.environ[name]
os.environ["SAYSO_DATA_DIR"] = tempfile.mkdtemp(prefix="sayso-")
atexit.register(shutil.rmtree, os.environ["SAYSO_DATA_DIR"], ignore_errors=True)
os.environ["SAYSO_MODEL"] = "openai-chat:test-model"
if os.environ.get("TEST_DATABASE") == "postgresql":
    os.environ["DATABASE_URL"] = f"postgresql://postgres@127.0.0.1:{free_port()}/postgres"

from project.settings import *  # noqa: E402, F403
from project.settings import DATABASES, SAYSO_DATA_DIR, SAYSO_TOOLS  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, because threads share it.
    DATABASES["default"]["TEST"] = {"NAME": str(SAYSO_DATA_DIR / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += ";PRAGMA synchronous=OFF"

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
SAYSO_TOOLS = [*SAYSO_TOOLS, "tests.support.tools"]
