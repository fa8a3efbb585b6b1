from vendostore.standalone.urls import urlpatterns

__all__ = ["urlpatterns"]
