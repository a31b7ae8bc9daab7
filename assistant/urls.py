from django.urls import path

from assistant.chat.views import changes, files, pages, visits

app_name = "assistant"

urlpatterns = [
    path("", pages.home, name="home"),
    path("model/", pages.model_status, name="model"),
    path("conversations/", pages.conversation_list, name="list"),
    path("conversations/keep/", visits.keep, name="keep"),
    path("conversations/new/<uuid:token>/", changes.start, name="start"),
    path("conversations/<uuid:pk>/", pages.conversation, name="conversation"),
    path("conversations/<uuid:pk>/transcript/", pages.transcript, name="transcript"),
    path("conversations/<uuid:pk>/messages/", changes.send, name="send"),
    path("conversations/<uuid:pk>/rename/", changes.rename, name="rename"),
    path("conversations/<uuid:pk>/hide/", changes.hide, name="hide"),
    path("conversations/<uuid:pk>/answers/<int:entry_id>/rate/", changes.rate, name="rate"),
    path("conversations/<uuid:pk>/judge/", changes.judge, name="judge"),
    path("conversations/<uuid:pk>/stop/", changes.stop, name="stop"),
    path("conversations/<uuid:pk>/retry/", changes.retry, name="retry"),
    path("attachments/", files.attach, name="attach"),
    path("attachments/<uuid:pk>/", files.file, name="file"),
    path("calls/<uuid:pk>/cancel/", changes.cancel, name="cancel"),
    path("calls/<uuid:pk>/confirm/", changes.confirm, name="confirm"),
]
