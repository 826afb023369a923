"""Closes every route that is not listed here, so that a new one cannot be left open by mistake."""

from collections.abc import Callable

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, JsonResponse

from kschedweb.access.accounts import is_bearer, user_of_bearer

OPEN_PATHS = frozenset({"/healthz", "/readyz", "/login/", "/login/link/"})
PATHS_FOR_PROGRAMS = ("/api/", "/ws/", "/metrics")

Handler = Callable[[HttpRequest], HttpResponse]


def require_login(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path_info in OPEN_PATHS:
            return get_response(request)
        authorization = request.headers.get("Authorization", "")
        if is_bearer(authorization):
            user = user_of_bearer(authorization)
            if user is None:
                return _unauthorized("the bearer token is not the one in the server's KSCHED_API_TOKEN")
            request.user = user
            # No browser attaches this header by itself, so the request cannot be a forgery.
            request._dont_enforce_csrf_checks = True  # type: ignore[attr-defined]
        elif not request.user.is_authenticated:
            if request.path_info.startswith(PATHS_FOR_PROGRAMS):
                return _unauthorized("log in, or send the header `Authorization: Bearer TOKEN`")
            return redirect_to_login(request.get_full_path())
        return get_response(request)

    return middleware


def _unauthorized(detail: str) -> HttpResponse:
    return JsonResponse({"detail": detail}, status=401, headers={"WWW-Authenticate": "Bearer"})
