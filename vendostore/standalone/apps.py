from django.apps import AppConfig


class StandaloneConfig(AppConfig):
    name = "vendostore.standalone"
    label = "vendostore_standalone"
    verbose_name = "Logins"
