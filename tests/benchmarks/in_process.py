"""Sayso's own actions and tasks, called in this process."""

from collections import deque
from contextlib import contextmanager
from unittest.mock import patch

from django.db.backends.utils import CursorWrapper
from django.utils.module_loading import import_string

from approvals.actions.decide import decide
from approvals.models import ApprovalRequest, Vote
from assistant.chat import actions
from project.accounts.models import User
from project.runtime import celery, periodic


class Sayso:
    """One conversation. Its wake-ups are run here, in order, in place of a broker."""

    def __init__(self):
        self.customer = User.objects.get(username="customer")
        self.supervisor = User.objects.get(username="supervisor")
        self.conversation = actions.start_conversation(actor=self.customer)

    def ask(self, text):
        with _working():
            actions.send_message(self.conversation, text, actor=self.customer)
        pending = ApprovalRequest.objects.filter(state=ApprovalRequest.State.PENDING)
        return pending.select_related("call", "revision").get(call__conversation=self.conversation)

    def cycle(self, text):
        request = self.ask(text)
        with _working():
            digest = request.current.digest
            decide(request, Vote.Decision.APPROVE, actor=self.supervisor, digest=digest)
        return self.conversation.entries.values_list("text", flat=True).latest("position")


@contextmanager
def _working():
    wake_ups = deque()
    with patch.object(celery, "send", lambda task, row, queue: wake_ups.append((task, str(row)))):
        yield
        while wake_ups:
            task, row = wake_ups.popleft()
            import_string(task).run(row)


def run_periodic_jobs():
    for job in periodic.jobs().values():
        job.run()


@contextmanager
def queries():
    """The SQL that any thread runs during the block."""
    seen, execute = [], CursorWrapper._execute

    def spy(cursor, sql, *arguments):
        seen.append(sql)
        return execute(cursor, sql, *arguments)

    with patch.object(CursorWrapper, "_execute", spy):
        yield seen
