from project.web import pagination
from tests.support.model_server import call


def test_a_list_is_counted_only_so_far_beyond_its_offset(chat, supervisor, api, monkeypatch):
    monkeypatch.setattr(pagination, "MOST_COUNTED", 2)
    letters = [call("post_letter", to=name) for name in "ABCD"]
    chat.ask("Write to all four.", sum(letters[1:], letters[0]))
    pages = [api(supervisor, "get", f"/approvals?limit=1&offset={n}").json() for n in range(4)]
    assert [page["count"] for page in pages] == [2, 3, 4, 4]
    assert sorted(page["items"][0]["arguments"]["to"] for page in pages) == list("ABCD")
    ends = [api(supervisor, "get", f"/approvals?offset={n}").json() for n in (3, 9)]
    assert [(len(page["items"]), page["count"]) for page in ends] == [(1, 4), (0, 4)]


def test_an_offset_that_no_database_can_count_to_is_refused(supervisor, api):
    answers = [api(supervisor, "get", f"/approvals?offset={10**power}") for power in (18, 20)]
    assert [answer.status_code for answer in answers] == [200, 422]
