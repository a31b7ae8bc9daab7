from project.accounts.models import User
from tests.approvals.admin.support import letter
from tests.support.driving import (
    add_rule,
    request_for,
)


def test_requests_are_read_only_and_scoped(editing, chat, supervisor, finance):
    add_rule(approver_group=finance)
    request = request_for(letter(chat, "bo@example.com"))
    listing = "/admin/approvals/approvalrequest/"
    assert f'href="{request.get_absolute_url()}"' in editing.get(listing).text
    for page in ["change", "delete"]:
        assert editing.post(f"{listing}{request.pk}/{page}/", {"post": "yes"}).status_code == 403

    User.objects.filter(pk=supervisor.pk).update(is_staff=True)
    editing.force_login(supervisor)
    assert editing.get(listing).context["cl"].result_count == 0
    assert (
        "Perhaps it was deleted" in editing.get(f"{listing}{request.pk}/change/", follow=True).text
    )
