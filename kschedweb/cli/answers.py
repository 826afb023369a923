"""What `explain` answers, as JSON or for people. The search for fixes is imported only where a pod needs one."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING

from kschedweb.cli.inputs import Format, print_json
from scheduler_core.diagnosis.groups import alike, judged, merged
from scheduler_core.objects.meta import KubeObject
from scheduler_core.objects.pod import Pod
from scheduler_core.records import Decision, Outcome, decision_json
from scheduler_core.scheduler import Scheduler

if TYPE_CHECKING:
    from scheduler_core.diagnosis.fixes import Fix, Fixer

FindFixes = Callable[[Pod, int], list["Fix"]]


def fix_finder(scheduler: Scheduler, given: Iterable[KubeObject] | None) -> FindFixes:
    @cache
    def fixer() -> "Fixer":
        from scheduler_core.diagnosis.fixes import Fixer

        return Fixer(scheduler, given)

    return lambda pod, replicas: fixer().fixes(pod, replicas)


def answer(scheduler: Scheduler, pods: list[Pod], output: Format, seed: int, find: FindFixes | None) -> list[Decision]:
    """Returns at least one decision of each outcome that it printed."""
    if output is Format.TABLE:
        from kschedweb.cli.explanations import print_explanations

        groups = merged(judged(scheduler, alike(pods), seed))
        print_explanations(scheduler, groups, find)
        return [group.decision for group in groups]
    decisions = [scheduler.explain(pod, seed=seed + number) for number, pod in enumerate(pods)]
    stuck = {pod.full_name: pod for pod, x in zip(pods, decisions, strict=True) if x.outcome is Outcome.UNSCHEDULABLE}
    replicas = Counter(pod.workload for pod in stuck.values())
    fixes = {key: {"fixes": find(pod, replicas[pod.workload])} for key, pod in stuck.items() if find}
    print_json({"decisions": [decision_json(each) | fixes.get(each.pod, {}) for each in decisions]})
    return decisions


def answer_message(message: str, output: Format) -> None:
    from scheduler_core.diagnosis.pasted import MAX_LENGTH, read_message

    if message == "-":
        message = sys.stdin.buffer.read(4 * MAX_LENGTH + 1).decode(errors="replace")
    reading = read_message(message.encode(errors="replace").decode())
    if output is Format.JSON:
        print_json(reading)
    else:
        from kschedweb.cli.explanations import print_reading

        print_reading(reading)
