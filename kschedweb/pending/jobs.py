"""What the jobs worker does for these pages."""

from datetime import timedelta
from itertools import islice
from typing import Any

from kschedweb.jobs.kinds import Run, job
from kschedweb.jobs.mirrors import borrow
from kschedweb.sight import Sight
from scheduler_core.diagnosis.diagnose import diagnose
from scheduler_core.diagnosis.fixes import Fixer
from scheduler_core.diagnosis.groups import alike, judged, merged, waiting_pods
from scheduler_core.errors import NotFoundError
from scheduler_core.records import Outcome

KEEP = timedelta(minutes=10)
# Kinds of pod, the commonest first. Each takes a cycle over all nodes.
MOST_JUDGED = 500
MOST_GROUPS, NAMES_KEPT = 100, 5


@job("pending", keep=KEEP)
def pending_groups(run: Run, revision: int, namespaces: list[str] | None) -> dict[str, Any]:
    sight = Sight(None if namespaces is None else frozenset(namespaces))
    with borrow(run, revision) as mirror:
        pods = [pod for pod in waiting_pods(mirror.scheduler) if sight.sees(pod.full_name)]
        sets, groups = sorted(alike(pods), key=len, reverse=True)[:MOST_JUDGED], []
        for group in judged(mirror.scheduler, sets):
            groups.append(group)
            run.report(len(groups) / len(sets))
    stuck = [group for group in merged(groups) if group.decision.outcome is not Outcome.SCHEDULED]
    stuck.sort(key=lambda group: (group.decision.outcome is not Outcome.UNSCHEDULABLE, -len(group.pods)))
    lines: list[dict[str, Any]] = [
        {
            "workload": members[0].workload,
            "count": len(members),
            "pods": [pod.full_name for pod in islice(members, NAMES_KEPT)],
            "outcome": decision.outcome.value,
            "reason": reason,
        }
        for members, decision, reason in stuck[:MOST_GROUPS]
    ]
    fitting = sum(len(group.pods) for group in groups if group.decision.outcome is Outcome.SCHEDULED)
    return {"groups": lines, "fitting": fitting, "notShown": len(pods) - fitting - sum(x["count"] for x in lines)}


@job("diagnosis", keep=KEEP)
def pod_diagnosis(run: Run, revision: int, pod: str) -> dict[str, Any]:
    with borrow(run, revision) as mirror:
        scheduler, waiting = mirror.scheduler, waiting_pods(mirror.scheduler)
        if (subject := next((each for each in waiting if each.full_name == pod), None)) is None:
            raise NotFoundError(f"no pod {pod} is waiting for a node")
        decision = scheduler.explain(subject)
        found = {"pod": pod, "outcome": decision.outcome.value, "message": decision.message, "revision": revision}
        diagnosis, fixes = diagnose(scheduler, subject, decision), []
        if decision.outcome is Outcome.UNSCHEDULABLE:
            run.report(note="searching for fixes")
            replicas = sum(each.workload == subject.workload for each in waiting)
            fixes = Fixer(scheduler, checkpoint=run.report).fixes(subject, replicas)
    return found | {"diagnosis": diagnosis, "fixes": fixes}
