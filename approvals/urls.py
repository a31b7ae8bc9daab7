from django.urls import path

from approvals.queue.views import bulk, decisions, editing, notes, queue, request

app_name = "approvals"

urlpatterns = [
    path("", queue.queue, name="queue"),
    path("rows/", queue.rows, name="rows"),
    path("status/", queue.status, name="status"),
    path("switch/", queue.set_switch, name="switch"),
    path("bulk/", bulk.review, name="bulk"),
    path("bulk/decide/", bulk.add_decisions, name="bulk_decide"),
    path("bulk/results/", bulk.results, name="bulk_results"),
    path("questions/<int:question_id>/answer/", notes.add_answer, name="answer"),
    path("<uuid:pk>/", request.detail, name="request"),
    path("<uuid:pk>/live/", request.live, name="live"),
    path("<uuid:pk>/decide/", decisions.add_decision, name="decide"),
    path("<uuid:pk>/withdraw/", decisions.add_withdrawal, name="withdraw"),
    path("<uuid:pk>/settle/", decisions.add_settlement, name="settle"),
    path("<uuid:pk>/follow-up/", decisions.add_follow_up, name="follow_up"),
    path("<uuid:pk>/edit/", editing.edit, name="edit"),
    path("<uuid:pk>/edit/preview/", editing.review, name="preview"),
    path("<uuid:pk>/notes/", notes.add_note, name="note"),
    path("<uuid:pk>/questions/", notes.add_question, name="ask"),
]
