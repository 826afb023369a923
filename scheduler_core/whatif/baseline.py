"""The cluster that a question is about, and what a run of a copy of it comes to."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from scheduler_core.clusters.sandbox import Progress, Sandbox, simulate
from scheduler_core.config import Config
from scheduler_core.diagnosis import why_pending
from scheduler_core.errors import InputError
from scheduler_core.objects.meta import KubeObject
from scheduler_core.objects.node import Node
from scheduler_core.objects.pod import Pod
from scheduler_core.objects.requests import pod_requests
from scheduler_core.records import Outcome

# Told the share that is done, and what is being done; None leaves either as it was. It may raise, to cancel.
Report = Callable[[float | None, str | None], None]


class Stuck(NamedTuple):
    workload: str
    pods: int
    why: str


@dataclass(frozen=True)
class Result:
    sandbox: Sandbox
    placed: dict[str, str]  # By this run.
    preempted: dict[str, str]
    stuck: dict[str, Stuck]  # By workload. A gated pod, or another scheduler's, is no failure to fit.

    @property
    def pending(self) -> int:
        return sum(each.pods for each in self.stuck.values())

    def newly_stuck(self, before: "Result") -> list[Stuck]:
        """By workload, since a replacement has a new name."""
        known = {name: each.pods for name, each in before.stuck.items()}
        more = (each._replace(pods=each.pods - known.get(name, 0)) for name, each in self.stuck.items())
        return [each for each in more if each.pods > 0]


@dataclass(frozen=True)
class Baseline:
    objects: Sequence[KubeObject]  # Admitted, and in the order of their creation.
    config: Config
    now: float
    seed: int = 0
    report: Report = lambda progress, note: None

    @cached_property
    def nodes(self) -> dict[str, Node]:
        return {obj.metadata.name: obj for obj in self.objects if isinstance(obj, Node)}

    def sandbox(self) -> Sandbox:
        self.report(None, None)
        sandbox = Sandbox.restore(
            self.config, objects=self.objects, entries=(), progress=Progress(self.now, 0, self.seed, 0)
        )
        sandbox.let_taints_stand()
        return sandbox

    def run(self, change: Callable[[Sandbox], object] = lambda sandbox: None) -> Result:
        """Makes the change in a copy, and runs that until nothing more can happen."""
        change(sandbox := self.sandbox())
        run = simulate(sandbox, lambda decision: self.report(None, None))
        if run.stopped:
            raise InputError(run.stopped)
        pods, profiles = sandbox.objects.of(Pod), sandbox.scheduler.profiles.by_name
        ours = [(pods[key], last) for key, last in run.pending.items() if last.profile in profiles]
        failed = [(pod, last) for pod, last in ours if last.outcome is not Outcome.GATED]
        counts, example = (
            Counter(pod.workload for pod, _ in failed),
            {pod.workload: (pod, last) for pod, last in failed},
        )
        stuck = {
            name: Stuck(name, counts[name], why_pending(last, pod_requests(pod)))
            for name, (pod, last) in example.items()
        }
        return Result(sandbox, run.placements, run.preempted, stuck)

    def settled(self) -> tuple["Baseline", Result]:
        """Once the pods that wait and can be placed have been."""
        self.report(None, "placing the pods that wait already")
        result = self.run()
        return replace(self, objects=list(result.sandbox.objects), now=result.sandbox.now), result


def is_movable(pod: Pod) -> bool:
    """Whether it runs on a node, and could as well run on another."""
    owner = pod.metadata.controller
    fixed = pod.is_mirror or (owner is not None and owner.kind == "DaemonSet")
    return bool(pod.spec.node_name) and not (fixed or pod.finished or pod.terminating)
