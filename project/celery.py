from celery import Celery
from django.db import transaction


def make_app() -> Celery:
    made = Celery("sayso", set_as_current=False)
    made.config_from_object("django.conf:settings", namespace="CELERY")
    made.autodiscover_tasks()
    return made


app = make_app()
app.set_default()


def send(task: str, row_id: object, *, queue: str = "actions") -> None:
    app.send_task(task, [str(row_id)], queue=queue, ignore_result=True)


def send_on_commit(task: str, row_id: object, *, queue: str = "actions") -> None:
    """Send a wake-up after the commit. A broker that is down must not fail the caller."""
    transaction.on_commit(lambda: send(task, row_id, queue=queue), robust=True)
