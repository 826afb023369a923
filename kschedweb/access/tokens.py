"""Bearer tokens: the one in the environment, and those that users make."""

import hashlib
import secrets
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import OperationalError
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from kschedweb.access.accounts import TOKEN_USER, built_in_user
from kschedweb.access.models import Token

# Lets a secret scanner know one.
PREFIX = "ksched_"
SHOWN_CHARACTERS = len(PREFIX) + 4
# A script that polls should not take the database's write lock each time.
USE_NOTED_EVERY = timedelta(minutes=5)


def issue(token: Token) -> str:
    """Saves the token, and returns its secret, which nothing can show again."""
    secret = PREFIX + secrets.token_urlsafe(32)
    token.start, token.digest = secret[:SHOWN_CHARACTERS], _digest(secret)
    token.save()
    return secret


def is_bearer(authorization: str) -> bool:
    """A proxy in front may add credentials of another scheme, which are not ours to judge."""
    return authorization.partition(" ")[0].lower() == "bearer"


def user_of_bearer(authorization: str) -> User | None:
    secret = authorization.partition(" ")[2].strip()
    if settings.API_TOKEN and constant_time_compare(secret, settings.API_TOKEN):
        return built_in_user(TOKEN_USER)
    token = Token.objects.valid().select_related("user").filter(digest=_digest(secret)).first()
    if token is None:
        return None
    now = timezone.now()
    if token.used_at is None or now - token.used_at > USE_NOTED_EVERY:
        with suppress(OperationalError):  # A full disk must not keep anybody from reading.
            Token.objects.filter(pk=token.pk).update(used_at=now)
    return token.user


def _digest(secret: str) -> str:
    # A slow hash guards a password that can be guessed. 256 random bits cannot.
    return hashlib.sha256(secret.encode()).hexdigest()
