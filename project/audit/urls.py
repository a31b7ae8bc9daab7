from django.urls import path

from project.audit.pages import views

app_name = "audit"

urlpatterns = [
    path("", views.calls, name="calls"),
    path("calls/<uuid:call_id>/", views.call, name="call"),
    path("events/", views.events, name="events"),
    path("events/<int:event_id>/", views.event, name="event"),
    path("overview/", views.overview, name="overview"),
    path("export/", views.export_file, name="export"),
    path("export/<slug:ticket>/", views.export_progress, name="export_progress"),
]
