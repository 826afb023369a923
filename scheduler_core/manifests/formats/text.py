"""Any text file as UTF-8, in chunks that end with a line."""

import codecs
from collections.abc import Callable
from itertools import chain

from scheduler_core.manifests.formats.pieces import Chunks, FormatError

CHUNK_BYTES = 2**20

# Longer than any line that `printouts` looks for, so that none of those is cut in two.
_KEPT_BACK = 1024


def text_chunks(read: Callable[[int], bytes]) -> Chunks:
    rest = b""
    for chunk in _as_utf8(iter(lambda: read(CHUNK_BYTES), b"")):
        chunk = rest + chunk
        end = chunk.rfind(b"\n") + 1 or max(len(chunk) - _KEPT_BACK, 0)
        rest = chunk[end:]
        if end:
            yield _tidied(chunk[:end])
    if rest:
        yield _tidied(rest)


def _tidied(chunk: bytes) -> bytes:
    """Files that were joined with `cat` have a byte-order mark each; text from a web page has no-break spaces."""
    if chunk.isascii():
        return chunk
    chunk = chunk.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    return chunk.replace(b"\xc2\xa0", b" ")


def _as_utf8(chunks: Chunks) -> Chunks:
    first = next(chunks, b"")
    encoding = _encoding(first)
    # Names and labels are ASCII, so a byte of another code page can only be in a comment or a description.
    decoder = codecs.getincrementaldecoder(encoding)("replace" if encoding == "utf-8" else "strict")
    try:
        for chunk in chain([first], chunks):
            is_plain = encoding == "utf-8" and chunk.isascii() and not decoder.getstate()[0]
            yield chunk if is_plain else decoder.decode(chunk).encode()
        yield decoder.decode(b"", final=True).encode()
    except UnicodeError:
        raise FormatError("not text in UTF-8 or UTF-16") from None


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in start[:2]:
        return "utf-16-le" if start[0] else "utf-16-be"
    return "utf-8"
