"""From bytes to documents. No error quotes the input, which may hold a Secret."""

import codecs
import json
import re
from typing import Any

import msgspec

from scheduler_core.errors import InputError
from scheduler_core.manifests.limits import MAX_FILE_BYTES

_JSON_START = re.compile(rb"\s*[{\[]")
_SPACE = re.compile(r"\s*")
_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"\x28\xb5\x2f\xfd")


def read_documents(data: bytes, name: str) -> list[dict[str, Any]]:
    """The documents of a YAML or JSON file, less the empty ones."""
    documents = []
    for number, raw in enumerate(json_documents(data, name), start=1):
        try:
            document = msgspec.json.decode(raw)
        except (msgspec.DecodeError, RecursionError):
            raise InputError(f"{name}: document {number} has a number or a nesting beyond all bounds") from None
        if not isinstance(document, dict):
            raise InputError(f"{name}: document {number} is not a mapping of fields, as a manifest is")
        documents.append(document)
    return documents


def json_documents(data: bytes, name: str) -> list[msgspec.Raw]:
    """Each document as well-formed JSON, so that msgspec can decode the declared fields and skip the rest."""
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{name}: larger than {MAX_FILE_BYTES >> 30} GiB")
    data = _as_utf8(data, name)
    try:
        if not _JSON_START.match(data):
            return as_json(_parse_yaml(data, name), name)
        try:
            return [msgspec.json.decode(data, type=msgspec.Raw)]
        except msgspec.DecodeError:
            return as_json(_parse_json_like(data, name), name)
    except RecursionError:
        raise InputError(f"{name}: nested too deeply") from None


def as_json(documents: list[Any], name: str) -> list[msgspec.Raw]:
    try:
        return [msgspec.Raw(msgspec.json.encode(document)) for document in documents if document is not None]
    except (TypeError, ValueError, OverflowError, RecursionError):
        raise InputError(f"{name}: holds a value that JSON cannot express") from None


def _as_utf8(data: bytes, name: str) -> bytes:
    if data.startswith(_ARCHIVES):
        raise InputError(f"{name}: this is a compressed file; unpack it first")
    try:
        if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
            data = data.decode("utf-32").encode()
        elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            data = data.decode("utf-16").encode()
        elif b"\0" in data[:2]:
            data = data.decode("utf-16-le" if data[0] else "utf-16-be").encode()
    except UnicodeError:
        raise InputError(f"{name}: not text in UTF-8 or UTF-16") from None
    if data.isascii():
        return data
    # Names and labels are ASCII, so a byte of another code page can only be in a comment or a description.
    # Files that were joined with `cat` have a byte-order mark at the start of each.
    return data.decode(errors="replace").removeprefix("\ufeff").replace("\n\ufeff", "\n").encode()


def _parse_json_like(data: bytes, name: str) -> list[Any]:
    """JSON values one after another, as `jq` prints them, or else YAML that starts in flow style."""
    text, decoder = data.decode(), json.JSONDecoder()
    documents, position = [], 0
    try:
        while (space := _SPACE.match(text, position)) and space.end() < len(text):
            document, position = decoder.raw_decode(text, space.end())
            documents.append(document)
    except json.JSONDecodeError as error:
        problem = f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg.removesuffix(' at')}"
    except ValueError:
        problem = "not valid JSON: a number is too long"
    else:
        return documents
    try:
        return _parse_yaml(data, name)
    except InputError:
        if name.endswith((".yaml", ".yml")):
            raise
        raise InputError(f"{name}: {problem}") from None


def _parse_yaml(data: bytes, name: str) -> list[Any]:
    # Imported here because PyYAML takes 20 ms to load, and JSON needs none of it.
    from scheduler_core.manifests.yaml_parser import parse_yaml

    return parse_yaml(data, name)
