"""The two accounts that have no password: the owner, by a signed link, and scripts, by the bearer token."""

from datetime import timedelta
from urllib.parse import urlencode

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core import signing
from django.utils.crypto import constant_time_compare

OWNER = "owner"
TOKEN_USER = "api-token"
# Long enough to come back to the terminal next morning; short enough that a link in an old log is dead.
LINK_LIFETIME = timedelta(hours=24)
_LINK_SALT = "ksched login link"


def login_link(base_url: str, landing: str = "/") -> str:
    key = signing.dumps(_superuser(OWNER).pk, salt=_LINK_SALT)
    return f"{base_url.rstrip('/')}/login/link/?{urlencode({'key': key, 'next': landing}, safe=':/')}"


def user_of_link(key: str) -> User | None:
    try:
        user_id = signing.loads(key, salt=_LINK_SALT, max_age=LINK_LIFETIME)
    except signing.BadSignature:
        return None
    return User.objects.filter(pk=user_id, is_active=True).first()


def is_bearer(authorization: str) -> bool:
    """A proxy in front may add credentials of another scheme, which are not ours to judge."""
    return authorization.partition(" ")[0].lower() == "bearer"


def user_of_bearer(authorization: str) -> User | None:
    token = authorization.partition(" ")[2].strip()
    if not settings.API_TOKEN or not constant_time_compare(token, settings.API_TOKEN):
        return None
    user = _superuser(TOKEN_USER)
    return user if user.is_active else None


def _superuser(name: str) -> User:
    defaults = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
    return User.objects.get_or_create(username=name, defaults=defaults)[0]
