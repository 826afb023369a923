"""The two built-in accounts: the owner, who has a signed link, and the one behind KSCHED_API_TOKEN."""

from collections.abc import Iterable
from datetime import timedelta
from urllib.parse import urlencode

from django.contrib.auth import login
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group, User
from django.core import signing
from django.http import HttpRequest

OWNER = "owner"
TOKEN_USER = "api-token"
BUILT_IN = (OWNER, TOKEN_USER)
# Long enough to come back to the terminal next morning; short enough that a link in an old log is dead.
LINK_LIFETIME = timedelta(hours=24)
_LINK_SALT = "ksched login link"
# The length of Django's column.
_LONGEST_NAME = 150


def login_link(base_url: str, landing: str = "/") -> str:
    key = signing.dumps(built_in_user(OWNER).pk, salt=_LINK_SALT)
    return f"{base_url.rstrip('/')}/login/link/?{urlencode({'key': key, 'next': landing}, safe=':/')}"


def user_of_link(key: str) -> User | None:
    try:
        user_id = signing.loads(key, salt=_LINK_SALT, max_age=LINK_LIFETIME)
    except signing.BadSignature:
        return None
    return User.objects.filter(pk=user_id, is_active=True).first()


def built_in_user(name: str) -> User:
    defaults = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
    return User.objects.get_or_create(username=name, defaults=defaults)[0]


def log_in(request: HttpRequest, user: User) -> None:
    """For a user whom something other than a password has vouched for."""
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")


def is_usable_name(name: str) -> bool:
    """Whether a person may have it."""
    return 0 < len(name) <= _LONGEST_NAME and name.isprintable() and name.lower() not in BUILT_IN


def set_groups(user: User, names: Iterable[object]) -> None:
    """Names that are no group in ksched are passed over: a provider may list hundreds."""
    given = {str(name).strip() for name in names}
    wanted = {pk for pk, name in Group.objects.values_list("pk", "name") if name in given}
    # Read first, since a proxy repeats them with each request.
    if wanted != set(user.groups.values_list("pk", flat=True)):
        user.groups.set(wanted)
