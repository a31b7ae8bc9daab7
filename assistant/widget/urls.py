from django.urls import path

from assistant.widget import host, views

app_name = "widget"

urlpatterns = [
    path("widget.js", views.loader, name="loader"),
    path("widget/", views.frame, name="frame"),
    path("widget/sign-in/", views.sign_in, name="sign_in"),
    path("widget/identify/", host.identify, name="identify"),
    path("widget/sign-out/", host.sign_out, name="sign_out"),
    path("widget/news/", host.news, name="news"),
]
