from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

admin.site.site_header = admin.site.site_title = "vendostore"

urlpatterns = [
    path("", include("vendostore.core.urls")),
    path("", include("vendostore.standalone.accounts")),
    path("admin/", admin.site.urls),
    path("", RedirectView.as_view(url="inbox/")),
]
