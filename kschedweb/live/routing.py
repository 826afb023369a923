"""Every WebSocket route."""

from typing import Any

from channels.auth import AuthMiddlewareStack
from channels.routing import URLRouter
from django.urls import re_path

from kschedweb.live.consumers import ClusterConsumer, UnknownPathConsumer

# Django's stubs know `re_path` only with an HTTP view.
_route: Any = re_path

websockets = AuthMiddlewareStack(
    URLRouter(
        [
            _route(r"^ws/v1/clusters/(?P<name>[-\w]+)/?$", ClusterConsumer.as_asgi()),
            _route(r"", UnknownPathConsumer.as_asgi()),
        ]
    )
)
