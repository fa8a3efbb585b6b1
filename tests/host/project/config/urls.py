from django.contrib import admin
from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView
from shop import api, views

urlpatterns = [
    path("admin/", admin.site.urls),
    path("api/orders/", api.Orders.as_view()),
    path("api/schema/", SpectacularJSONAPIView.as_view(throttle_classes=[])),
    path("agents/v1/orders/", api.Orders.as_view(schema=None)),
    path("orders/", views.order),
    path("orders/<item>/approval/", views.approval),
]

urlpatterns += [path("agents/", include("vendostore.core.urls"))]
