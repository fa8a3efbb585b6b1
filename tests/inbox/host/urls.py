from django.contrib.auth import login
from django.shortcuts import redirect
from django.urls import include, path

from tests.inbox.host.models import Member


def enter(request):
    login(request, Member.objects.get())
    return redirect(request.GET["next"])


urlpatterns = [path("enter/", enter), path("agents/", include("vendostore.core.urls"))]
