from django.urls import path

from project.accounts.entrance import views

app_name = "entrance"

urlpatterns = [
    path("link/", views.link, name="link"),
    path("code/", views.ask_for_code, name="ask_for_code"),
    path("code/enter/", views.enter_code, name="enter_code"),
]
