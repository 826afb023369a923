"""A FailedScheduling message in plain words, for someone who has nothing else. It reads older releases' wording too."""

import re

from scheduler_core.diagnosis.advice import advice_on, preemption_words
from scheduler_core.diagnosis.narration.words import Told, count
from scheduler_core.errors import InputError

MAX_LENGTH = 100_000

_OPENING = re.compile(r"(?<![\d/])0/(\d{1,9}) nodes are available: ?")
_NO_NODES = "no nodes available to schedule pods"
_ENTRY = re.compile(r"(?:^|, )(\d{1,9}) (?=[A-Za-z])")
# A full stop that ends a sentence, unlike those in `nvidia.com/gpu`.
_END = re.compile(r"\.(?=[\s\"',]|$)")


class Cause(Told):
    reason: str
    nodes: int | None  # None where it is about the pod, and no node was looked at.
    meaning: str
    advice: str


class Reading(Told):
    summary: str
    node_count: int
    causes: list[Cause]
    preemption: list[str]
    notes: list[str]


def read_message(text: str) -> Reading:
    """The last such message in the text, which may be a whole `kubectl describe`, an event as JSON, or a log."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"a message has at most {MAX_LENGTH:,} characters; paste only the FailedScheduling line")
    text = " ".join(text.replace('\\"', '"').replace("''", "'").replace("\u2019", "'").split())
    openings = list(_OPENING.finditer(text))
    own = [found for found in openings if not text[: found.start()].endswith("preemption: ")]
    if not own:
        if _NO_NODES in text:
            return Reading("The cluster has no nodes.", 0, [_cause(_NO_NODES, None)], [], [])
        example = "0/5 nodes are available: 5 Insufficient cpu."
        raise InputError(
            f"this holds no FailedScheduling message, such as `{example}`; `kubectl describe pod` shows it"
        )
    total, rest = int(own[-1][1]), text[own[-1].end() :]
    main, _, preemption = rest.partition("preemption: ")
    causes = sorted((_cause(*entry) for entry in _entries(main)), key=lambda cause: -(cause.nodes or 0))
    if not causes:
        raise InputError("the message ends before its reasons; paste all of it")
    return Reading(_summary(total, causes), total, causes, _preemption(preemption), _notes(total, causes))


def _entries(text: str) -> list[tuple[str, int | None]]:
    sentence = _END.split(text, 1)[0].strip()
    opening, *parts = _ENTRY.split(sentence)
    entries: list[tuple[str, int | None]] = [(opening, None)] if opening else []
    return entries + [(reason.strip(" ,"), int(number)) for number, reason in zip(parts[::2], parts[1::2], strict=True)]


def _cause(reason: str, nodes: int | None) -> Cause:
    return Cause(reason, nodes, *advice_on(reason))


def _summary(total: int, causes: list[Cause]) -> str:
    first = causes[0]
    if first.nodes is None:
        return f"The pod was turned away before any node was looked at. {first.meaning}"
    opening = "The only node cannot" if total == 1 else f"None of the {total:,} nodes can"
    share = "" if total == 1 else " On all of them:" if first.nodes >= total else f" On {first.nodes:,} of them:"
    meaning = first.meaning[0].lower() + first.meaning[1:] if share else first.meaning
    return f"{opening} take the pod.{share} {meaning}"


def _preemption(text: str) -> list[str]:
    if not text:
        return []
    opening = _OPENING.match(text)
    return [
        f"On {count(nodes, 'node')}, {preemption_words(reason)}." if nodes else f"Here {preemption_words(reason)}."
        for reason, nodes in _entries(text[opening.end() :] if opening else text)
    ]


def _notes(total: int, causes: list[Cause]) -> list[str]:
    if causes[0].nodes is None:
        return ["Once this is mended, the nodes may have obstacles of their own."]
    notes = ["A node is counted only under the first filter that turned it away, so it may have other obstacles too."]
    counted = sum(cause.nodes or 0 for cause in causes)
    if counted > total:
        notes.append(f"The counts add up to more than {total:,}, since a node can be short of several resources.")
    elif counted < total:
        notes.append(f"It gives no reason for {count(total - counted, 'node')}: perhaps it was cut short.")
    return notes
