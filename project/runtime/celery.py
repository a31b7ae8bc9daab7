import logging
from typing import Any

from celery import Celery, Task, signals
from django.apps import apps
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from project.core import disk, logs
from project.runtime import broker, pools

logger = logging.getLogger(__name__)

SWEEP_BATCH = 200


def make_app() -> Celery:
    # Celery's fix-ups for Django are about forked processes; `pools` closes the connections.
    made = Celery("sayso", set_as_current=False, fixups=[])
    made.config_from_object("django.conf:settings", namespace="CELERY")
    made.autodiscover_tasks(lambda: [config.name for config in apps.get_app_configs()])
    return made


app = make_app()
app.set_default()


def send(task: str, row_id: object, *, queue: str = pools.ACTIONS) -> None:
    options: dict[str, Any] = {
        "queue": queue,
        "ignore_result": True,
        "root_id": logs.correlation_id(),
    }
    broker.unless_down(lambda: app.send_task(task, [str(row_id)], **options))


def send_on_commit(task: str, row_id: object, *, queue: str = pools.ACTIONS) -> None:
    """Send a wake-up after the commit. A broker that is down must not fail the caller."""
    transaction.on_commit(lambda: send(task, row_id, queue=queue), robust=True)


def sweep(task: "Task[[str], None]", rows: QuerySet[Any], *, queue: str = pools.ACTIONS) -> None:
    """Take up due rows that lost their message or their worker. It needs no broker."""
    due = rows.filter(due_at__lte=Now()).order_by("due_at").values_list("pk", flat=True)
    # A claim may fit on a full disk where the work does not, and would use up its attempts.
    if (ids := list(due[:SWEEP_BATCH])) and not disk.is_full():
        for row_id in ids:
            run_here(task, row_id, queue=queue)


def run_here(task: "Task[[str], None]", row_id: object, *, queue: str = pools.ACTIONS) -> None:
    """Run a task in this process if it has room, with no need of the broker."""
    pools.pool(queue).offer(lambda: task.apply((str(row_id),)), key=(task.name, row_id))


@signals.task_prerun.connect
def _begin_log_context(task: "Task[Any, Any]", args: list[str], **kwargs: Any) -> None:
    logs.begin(task.request.root_id, task=task.name, row=args[0])


@signals.task_success.connect
def _log_success(**kwargs: Any) -> None:
    logger.info("A task ended.")


@signals.task_failure.connect
def _log_failure(exception: Exception, **kwargs: Any) -> None:
    # In place of Celery's own line, which quotes the exception's message.
    logger.error("A task failed. Its row stays due.", exc_info=exception)
