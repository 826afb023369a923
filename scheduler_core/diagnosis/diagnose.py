"""All that can be said about why one pod is Pending."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

import numpy as np
from msgspec.structs import replace

from scheduler_core.arrays import Ints, Mask
from scheduler_core.cache import PodInfo, Snapshot
from scheduler_core.controlplane.controllers.resource_claims import claim_refusal
from scheduler_core.cycle.filtering import LEFT_OUT, Search
from scheduler_core.diagnosis.closest_nodes import ClosestNodes
from scheduler_core.diagnosis.gangs import gang_cause, is_stuck
from scheduler_core.diagnosis.kueue import why_kueue_holds
from scheduler_core.diagnosis.plain_words import headline
from scheduler_core.environment import Random
from scheduler_core.errors import KschedError
from scheduler_core.framework import CycleState
from scheduler_core.framework.explanation import (
    OUT_OF_REACH,
    ClusterState,
    PodOnNode,
    Room,
    Situation,
)
from scheduler_core.framework.gangs import Gang, GangPlugin
from scheduler_core.framework.runtime import Framework
from scheduler_core.objects.pod import Pod, is_daemon
from scheduler_core.queue.events import EVENT_WORDS, KIND_EVENTS, Event
from scheduler_core.records import UNRESTRICTED, Decision, Objection, Outcome, Visibility
from scheduler_core.records.filtering import unopposed
from scheduler_core.records.part import ApiStruct
from scheduler_core.scheduler import Scheduler
from scheduler_core.view import PresentCluster, SchedulerView

NAMES_KEPT = 4
NEAREST_NODES = 3
GANG_CHANGE, GANG_CHANGE_WORDS = Event.FORCE_ACTIVATE.value, "its gang becomes complete or its minimum changes"
ANY_EVENT = "anything changes in the cluster"


class Obstacle(ApiStruct):
    plugin: str
    reason: str
    words: str
    count: int
    alone: int  # On how many of those nodes it is the only one.
    nodes: list[str]  # The first few.


class NearNode(ApiStruct):
    node: str
    obstacles: list[str]


class RequeueEvent(ApiStruct):
    """An event that would have the pod tried again."""

    event: str
    words: str
    plugins: list[str]


class Diagnosis(ApiStruct):
    """For a pod that is not unschedulable, only the headline and perhaps the obstacles and the events say anything."""

    headline: str
    cause: str  # What lies behind the obstacles. Empty where they say it all.
    node_count: int
    obstacles: list[Obstacle]
    nearest: list[NearNode]
    room: list[Room]
    no_preemption: str
    wakers: list[RequeueEvent]
    wakes_if: str = ""  # The same, as one sentence.


def diagnose(scheduler: Scheduler, pod: Pod, decision: Decision, visibility: Visibility = UNRESTRICTED) -> Diagnosis:
    """`decision` is what `scheduler.explain` said of the pod, with the cluster as it still is."""
    info, view, shown = PodInfo.of(pod), scheduler.view, visibility.decision(decision)
    cause = root_cause(scheduler, pod, decision, visibility)
    found = Diagnosis(headline(shown), cause, len(decision.nodes), [], [], [], "", [])
    if (framework := view.profiles.get(pod.spec.scheduler_name)) is None:
        return found
    if decision.outcome in (Outcome.UNSCHEDULABLE, Outcome.GATED):
        found.wakers = _requeue_events(framework, decision)
        found.wakes_if = _in_one_sentence(found.wakers) if found.wakers else ""
    if decision.outcome is Outcome.UNSCHEDULABLE:
        found.no_preemption = _why_no_room(framework, info, shown)
    if decision.note and decision.outcome is Outcome.UNSCHEDULABLE and (member := view.gang_of(pod)):
        return _of_gang(scheduler, pod, *member, found, visibility)
    return _with_obstacles(view, framework, pod, decision, found, visibility)


def _of_gang(
    scheduler: Scheduler, pod: Pod, plugin: GangPlugin, gang: Gang, found: Diagnosis, visibility: Visibility
) -> Diagnosis:
    """The obstacles are those of the first member that is stuck, once the others have taken their room."""
    found.no_preemption = ""
    with scheduler.gang_trials.held(plugin, gang, plugin.minimum(pod)) as trial:
        if not trial.stuck or not (framework := scheduler.view.profiles.get(trial.stuck[0].spec.scheduler_name)):
            return found
        stuck = trial.stuck[0]
        decision = scheduler.explain(stuck, without_gang=True)
        if decision.outcome is Outcome.UNSCHEDULABLE:
            found.no_preemption = _why_no_room(framework, PodInfo.of(stuck), visibility.decision(decision))
        return _with_obstacles(scheduler.view, framework, stuck, decision, found, visibility)


def _with_obstacles(
    view: SchedulerView, framework: Framework, pod: Pod, decision: Decision, found: Diagnosis, visibility: Visibility
) -> Diagnosis:
    info = PodInfo.of(pod)
    if (filtering := decision.filtering) is None or filtering.refusal:
        return found
    # A record runs along the nodes in the order of their examination.
    snapshot = view.snapshot
    rows = np.array([snapshot.row_of[name] for name in decision.nodes], np.int64)[filtering.examined]
    objections = [_along_rows(each, rows, len(snapshot)) for each in filtering.objections]
    if not is_daemon(pod) and any(each.reason.code == LEFT_OUT.code for each in objections):
        objections = _objections(view, info) or objections  # The nodes that PreFilter left out may have others too.
    objections = [replace(each, reason=visibility.reason(each.reason)) for each in objections]
    found.obstacles = _obstacles(objections, snapshot.names)
    if decision.outcome is Outcome.UNSCHEDULABLE:
        situation = Situation(info, objections, False, visibility, partial(_objections, view))
        found.room = [room for each in framework.filter for room in framework.explanation(each.name).room(situation)]
        found.nearest = _nearest(framework, snapshot, situation, PresentCluster(view, visibility))
    return found


def root_cause(scheduler: Scheduler, pod: Pod, decision: Decision, visibility: Visibility = UNRESTRICTED) -> str:
    """In whole sentences, for the cluster as it is now. Empty where the obstacles say it all."""
    if not is_stuck(scheduler, decision):
        return why_kueue_holds(pod, scheduler.view.objects) or _why_no_claim(scheduler, pod)
    causes = (gang_cause(scheduler, pod, visibility), _cause_from_filters(scheduler, pod, decision, visibility))
    return " ".join(filter(None, causes))


def _cause_from_filters(scheduler: Scheduler, pod: Pod, decision: Decision, visibility: Visibility) -> str:
    info, view = PodInfo.of(pod), scheduler.view
    if decision.outcome is not Outcome.UNSCHEDULABLE or not (framework := view.profiles.get(pod.spec.scheduler_name)):
        return ""
    # The decision may be of an earlier state, and lacks the nodes that PreFilter left out.
    objections = _objections(view, info)
    if objections and unopposed(objections, len(view.snapshot)).any():
        return ""
    situation = Situation(info, objections, not objections, visibility, partial(_objections, view))
    return " ".join(filter(None, (framework.explanation(each.name).root_cause(situation) for each in framework.filter)))


def _why_no_claim(scheduler: Scheduler, pod: Pod) -> str:
    """The scheduler sees only that a claim has not been made from its template. The controller knows why."""
    refusal = claim_refusal(pod, scheduler.view.objects, datetime.fromtimestamp(scheduler.clock.now, UTC))
    return f"The API server refuses its resource claim: {refusal.cause}." if refusal else ""


def _objections(view: SchedulerView, pod: PodInfo) -> list[Objection]:
    """Every filter's, along all rows. There are none if the pod does not get as far as the filters."""
    if (framework := view.profiles.get(pod.pod.spec.scheduler_name)) is None or not len(view.snapshot):
        return []
    search = Search.of(framework, view.snapshot, CycleState(Random(), exhaustive=True), pod)
    try:
        return [] if search.pre_filter() else search.objections(None)
    except KschedError:
        return []


def _requeue_events(framework: Framework, decision: Decision) -> list[RequeueEvent]:
    """Only the plugins that turned a pod away are asked about an event, and each may still find it of no help."""
    found = {} if decision.nodes or decision.rejectors else {"Any": RequeueEvent("Any", ANY_EVENT, [])}
    gang_plugins = [each.name for each in framework.gang_plugins if each.name in decision.rejectors]
    if gang_plugins:
        found[GANG_CHANGE] = RequeueEvent(GANG_CHANGE, GANG_CHANGE_WORDS, gang_plugins)
    for plugin in () if gang_plugins and decision.outcome is Outcome.GATED else decision.rejectors:
        hints = framework.hints.get(plugin, {})
        for event in ["Any"] if hints is None else map(str, hints):
            found.setdefault(event, RequeueEvent(event, EVENT_WORDS.get(event, ANY_EVENT), [])).plugins.append(plugin)
    return list(found.values())


def _in_one_sentence(wakers: Sequence[RequeueEvent]) -> str:
    """The events of one kind share their subject: "a DeviceClass is added or changes"."""
    verbs: dict[str, list[str]] = {}
    for each in wakers:
        subject, verb = KIND_EVENTS.get(each.event, (each.words, ""))
        verbs.setdefault(subject, []).append(verb)
    return ", or ".join(f"{subject} {' or '.join(found)}".rstrip() for subject, found in verbs.items()) + "."


def _why_no_room(framework: Framework, pod: PodInfo, decision: Decision) -> str:
    if decision.filtering is None:
        return "There is no node to preempt on."
    answers = (framework.explanation(each.name).why_no_room(decision, pod) for each in framework.post_filter)
    return next(filter(None, answers), "Its scheduler's profile does not preempt.")


def _along_rows(objection: Objection, rows: Ints, size: int) -> Objection:
    nodes = np.zeros(size, np.bool_)
    nodes[rows[objection.nodes]] = True
    return replace(objection, nodes=nodes)


def _obstacles(objections: list[Objection], names: Sequence[str]) -> list[Obstacle]:
    masks: dict[tuple[str, str, str], Mask] = {}
    for each in objections:
        key = (each.plugin, str(each.reason), each.reason.plain)
        masks[key] = masks.get(key, False) | each.nodes
    single = sum(masks.values()) == 1
    obstacles = [
        Obstacle(
            *key, int(nodes.sum()), int((nodes & single).sum()), [names[x] for x in nodes.nonzero()[0][:NAMES_KEPT]]
        )
        for key, nodes in masks.items()
    ]
    return sorted(obstacles, key=lambda obstacle: -obstacle.count)


def _nearest(framework: Framework, snapshot: Snapshot, situation: Situation, cluster: ClusterState) -> list[NearNode]:
    found: list[NearNode] = []
    closest = ClosestNodes(framework, snapshot, situation.pod, situation.objections)
    for row in closest.nearest(NEAREST_NODES):
        if found and closest.distance[row] >= OUT_OF_REACH:
            break
        node, words = snapshot.nodes[snapshot.names[row]], []
        for each in (each for each in situation.objections if each.nodes[row]):
            tried = PodOnNode(situation.pod, node, cluster, each.with_nominated)
            words.append(framework.explanation(each.plugin).figures(each.reason, tried) or each.reason.plain)
        found.append(NearNode(node.metadata.name, list(dict.fromkeys(words))))
    return found
