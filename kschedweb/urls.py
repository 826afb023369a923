"""Every HTTP route."""

from django.contrib import admin
from django.contrib.auth.views import LogoutView
from django.urls import include, path

from kschedweb.access import oidc
from kschedweb.access.views import Login, login_by_link
from kschedweb.api.configz import configz
from kschedweb.api.health import healthz, readyz
from kschedweb.api.root import api
from kschedweb.metrics.views import metrics

handler500 = "kschedweb.api.errors.server_error"

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("readyz", readyz, name="readyz"),
    path("configz", configz, name="configz"),
    path("metrics", metrics, name="metrics"),
    path("login/", Login.as_view(), name="login"),
    path("login/link/", login_by_link, name="login-link"),
    path("login/oidc/", oidc.begin, name="oidc"),
    path("login/oidc/callback/", oidc.callback, name="oidc-callback"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("api/v1/", api.urls),
    path("admin/", admin.site.urls),
    path("", include("kschedweb.dashboard.urls")),
    path("", include("kschedweb.debugger.urls")),
    path("", include("kschedweb.timeline.urls")),
    path("", include("kschedweb.pending.urls")),
    path("", include("kschedweb.whatif.urls")),
]
