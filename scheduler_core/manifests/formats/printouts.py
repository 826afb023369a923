"""Takes out what kubectl, Helm and Markdown put around manifests. Line ends stay, to keep line numbers true."""

import re
from itertools import chain

from scheduler_core.manifests.formats.pieces import Chunks, FormatError

# Standard error, or the command itself, or a remark, captured ahead of the output.
_CHATTER_START = rb"(?:WARNING|Warning|Pulled|Digest): |\w+\.go:\d+: |level=[A-Z]+ |[IWE]\d{4} \d\d:|\$ |//"
_CHATTER = re.compile(rb"(?:(?:%b)[^\n]*+\n|[ \t\r]*+\n)*+" % _CHATTER_START)

_HELM_HEADER = re.compile(rb"^NAME: +\S+\r?\n(?=(?:LAST DEPLOYED|NAMESPACE|STATUS|REVISION):)", re.M)
_HELM_NAMESPACE = re.compile(rb"^NAMESPACE: +([a-z0-9-]+)", re.M)
_HELM_PROSE = re.compile(rb"^(?=(?:NOTES|MANIFEST):\r?$)", re.M)
_HELM_MANIFESTS = re.compile(rb"^(?:HOOKS|MANIFEST):\r?$", re.M)
_HEADER_BYTES = 16384

_FENCE = re.compile(rb"^```\w*\r?$", re.M)

# The literal comes first, and the start of the line is checked after it, because that searches many times faster.
_LOGS_START = re.compile(rb"==== START logs (?<![^\n]==== START logs )for container ")
_LOGS_END = re.compile(rb"==== END logs for container \S+ of pod \S+ ====")


def manifests_in(chunks: Chunks) -> tuple[Chunks, str]:
    """The manifests and, if `helm install` printed them, the namespace of the release."""
    first = next(chunks, b"")
    header = _HELM_HEADER.search(first, 0, _HEADER_BYTES)
    if header and b"kind:" not in first[: header.start()]:
        named = _HELM_NAMESPACE.search(first, header.start(), header.end() + 256)
        manifests = _without(chain([first], chunks), _HELM_PROSE, _HELM_MANIFESTS, inside=True)
        return manifests, named[1].decode() if named else "default"
    if chatter := _CHATTER.match(first):
        first = _blank(chatter[0]) + first[chatter.end() :]
    if _FENCE.match(first.lstrip()):
        return (_FENCE.sub(b"---", chunk) for chunk in chain([first], chunks)), ""
    cut_short = "ends within the logs of a container, so the dump was cut short"
    return _without(chain([first], chunks), _LOGS_START, _LOGS_END, if_unclosed=cut_short), ""


def _without(
    chunks: Chunks, start: re.Pattern[bytes], end: re.Pattern[bytes], *, inside: bool = False, if_unclosed: str = ""
) -> Chunks:
    for chunk in chunks:
        kept, position = [], 0
        while mark := (end if inside else start).search(chunk, position):
            until = mark.end() if inside else mark.start()
            kept.append(_blank(chunk[position:until]) if inside else chunk[position:until])
            position, inside = until, not inside
        kept.append(_blank(chunk[position:]) if inside else chunk[position:])
        if text := b"".join(kept):
            yield text
    if inside and if_unclosed:
        raise FormatError(if_unclosed)


def _blank(text: bytes) -> bytes:
    return b"\n" * text.count(b"\n")
