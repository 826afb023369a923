"""Every WebSocket route."""

from typing import Any

from channels.routing import URLRouter
from django.urls import re_path

from kschedweb.access.sockets import SocketGate
from kschedweb.live.consumers import ClusterConsumer, UnknownPathConsumer

# Django's stubs know `re_path` only with an HTTP view.
_route: Any = re_path

websockets = SocketGate(
    URLRouter(
        [
            _route(r"^ws/v1/clusters/(?P<name>[-\w]+)/?$", ClusterConsumer.as_asgi()),
            _route(r"", UnknownPathConsumer.as_asgi()),
        ]
    )
)
