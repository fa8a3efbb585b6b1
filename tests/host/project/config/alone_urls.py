from django.urls import include, path

urlpatterns = [path("", include("vendostore.core.urls"))]
