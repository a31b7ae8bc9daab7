from django.conf import settings
from django.urls import path

from assistant.helpdesk.views import articles, chat, demo_mailbox, refunds, tickets, uploads

app_name = "helpdesk"

parts = set(settings.SAYSO_HELPDESK)
# With or without their part, since what was approved is still owed.
urlpatterns = [
    path("refunds/", refunds.refunds, name="refunds"),
    path("refunds/<int:pk>/paid/", refunds.pay, name="pay"),
    path("refunds/<int:pk>/by-hand/", refunds.pay_by_hand, name="pay_by_hand"),
]
if "tickets" in parts:
    urlpatterns += [
        path("", tickets.inbox, name="inbox"),
        path("count/", tickets.waiting_count, name="count"),
        path("tickets/", tickets.own, name="own"),
        path("tickets/<slug:ticket_id>/", tickets.ticket, name="ticket"),
        path("tickets/<slug:ticket_id>/replies/", tickets.reply, name="reply"),
        path("tickets/<slug:ticket_id>/attachments/<uuid:pk>/", tickets.file, name="file"),
        path("tickets/<slug:ticket_id>/close/", tickets.close, name="close"),
        path("handover/<uuid:pk>/", chat.hand_over, name="hand_over"),
        path("handover/new/<uuid:token>/", chat.hand_over_new, name="hand_over_new"),
    ]
if "articles" in parts:
    urlpatterns += [path("articles/<int:pk>/", articles.article, name="article")]
if parts & {"tickets", "email"}:
    urlpatterns += [path("outbox/", demo_mailbox.outbox, name="outbox")]
if parts & {"orders", "articles"}:
    urlpatterns += [
        path("import/", uploads.choose, name="import"),
        path("import/samples/<path:name>", uploads.sample_file, name="sample"),
        path("import/<uuid:pk>/", uploads.upload, name="upload"),
        path("import/<uuid:pk>/confirm/", uploads.confirm, name="confirm"),
    ]
