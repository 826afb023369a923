"""Encrypts what must be stored and yet not be readable in the database or in a backup."""

import base64
import hashlib

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings

from scheduler_core.errors import InputError


def seal(text: str) -> bytes:
    return _cipher().encrypt(text.encode())


def unseal(sealed: bytes) -> str:
    try:
        return _cipher().decrypt(sealed).decode()
    except InvalidToken:
        raise InputError("its kubeconfig was encrypted under another secret key; upload it again") from None


def _cipher() -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(f"kubeconfig {settings.SECRET_KEY}".encode()).digest()))
