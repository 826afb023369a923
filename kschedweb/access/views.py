"""Logging in."""

from typing import Any
from urllib.parse import urlencode

from django.contrib.auth import login
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from kschedweb.access.accounts import user_of_link


class Login(LoginView):
    template_name = "login.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"link_failed": self.request.GET.get("link") == "failed"}


@never_cache
@require_GET
def login_by_link(request: HttpRequest) -> HttpResponse:
    landing = request.GET.get("next", "/")
    if not url_has_allowed_host_and_scheme(landing, allowed_hosts=None):
        landing = "/"
    if user := user_of_link(request.GET.get("key", "")):
        login(request, user)
    elif not request.user.is_authenticated:
        return HttpResponseRedirect(f"/login/?{urlencode({'link': 'failed', 'next': landing})}")
    return HttpResponseRedirect(landing)
