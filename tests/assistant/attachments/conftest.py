from tests.assistant.chat.conftest import as_user, url, web  # noqa: F401
