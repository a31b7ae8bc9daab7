import pytest

from project.core.environment import colour_setting, image_setting


def test_pages_carry_the_teams_name_notice_and_privacy_link_as_text(client, customer, settings):
    settings.SAYSO_NAME, settings.SAYSO_AI_NOTICE = "Oak & <Ash>", "A <robot> answers."
    settings.SAYSO_PRIVACY_URL = "https://shop.example/privacy"
    client.force_login(customer)
    page = client.get("/").text
    assert "· Oak &amp; &lt;Ash&gt;</title>" in page
    assert 'A &lt;robot&gt; answers.</span> <a href="https://shop.example/privacy"' in page
    assert "Sayso" not in page + client.get("/missing/").text


def test_by_default_the_chat_says_that_it_is_an_ai(client, customer):
    client.force_login(customer)
    assert "You are chatting with an AI" in client.get("/").text


@pytest.mark.parametrize("typed", ["0a7d5a", "#0a7d5a"])
def test_a_colour_is_read_with_or_without_its_sign(monkeypatch, typed):
    monkeypatch.setenv("SAYSO_COLOUR", typed)
    assert colour_setting("SAYSO_COLOUR") == "#0a7d5a"


@pytest.mark.parametrize(
    ("read", "typed"),
    [
        (colour_setting, "fff; } body { display: none"),
        (colour_setting, "green"),
        (image_setting, "https://shop.example/logo.png"),
        (image_setting, __file__),
    ],
)
def test_a_wrong_colour_or_logo_stops_the_start(monkeypatch, read, typed):
    monkeypatch.setenv("SAYSO_LOOK", typed)
    with pytest.raises(SystemExit, match="SAYSO_LOOK: Give"):
        read("SAYSO_LOOK")
