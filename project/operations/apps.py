from django.apps import AppConfig


class OperationsConfig(AppConfig):
    name = "project.operations"
    label = "project"
