"""What `explain` and `simulate` print for people."""

from collections import Counter
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from scheduler_core.clusters.sandbox import Simulation
from scheduler_core.diagnosis import headline, plain_reason, why_pending
from scheduler_core.objects.pod import Pod
from scheduler_core.objects.requests import pod_requests
from scheduler_core.objects.store import ObjectStore
from scheduler_core.records import Decision, Outcome

BEST_NODES = 3
NAMES_SHOWN = 4
ROWS_SHOWN = 200
_MARKS = {Outcome.SCHEDULED: ("✔", "green"), Outcome.PREEMPTING: ("!", "magenta"), Outcome.GATED: ("…", "blue")}
_SHORT_NAMES = {
    "NodeResourcesFit": "Fit",
    "NodeResourcesBalancedAllocation": "Balance",
    "TaintToleration": "Taints",
    "NodeAffinity": "Node affinity",
    "InterPodAffinity": "Pod affinity",
    "PodTopologySpread": "Spread",
    "ImageLocality": "Images",
}


def print_explanations(explained: Sequence[tuple[Pod, Decision]]) -> None:
    console = _console()
    if not explained:
        console.print("No pod is waiting for a node.")
    groups: dict[object, list[tuple[Pod, Decision]]] = {}
    for pod, decision in explained:
        groups.setdefault((pod.workload, decision.message, repr(decision.ranked_scores(1).values())), []).append(
            (pod, decision)
        )
    for (pod, decision), *alike in groups.values():
        mark, colour = _MARKS.get(decision.outcome, ("✘", "red"))
        console.print(
            Text.assemble("\n", (f"{mark} {decision.pod} ", f"bold {colour}"), headline(decision, pod_requests(pod)))
        )
        details: list[Text | Table | None] = [_scores(decision), _obstacles(pod, decision), _victims(decision)]
        if alike:
            details.insert(0, Text(f"The same goes for {_some(other.pod for _, other in alike)}.", "dim"))
        if decision.outcome in (Outcome.UNSCHEDULABLE, Outcome.PREEMPTING):
            details.append(Text(decision.message, "dim"))
        for detail in filter(None, details):
            # A message stays on one line, so that it can be searched for and copied.
            if isinstance(detail, Text):
                console.print(Text("  ") + detail, soft_wrap=True)
            else:
                console.print(Padding(detail, (0, 0, 0, 2), expand=False))


def print_simulation(run: Simulation, objects: ObjectStore) -> None:
    console, pods = _console(), objects.of(Pod)
    placed: dict[str, list[str]] = {}
    for key, node in run.placements.items():
        placed.setdefault(pods[key].workload, []).append(node)
    rows = [
        (name, f"{len(nodes):,}", _some(f"{node} ({n})" if n > 1 else node for node, n in Counter(nodes).most_common()))
        for name, nodes in placed.items()
    ]
    _print_rows(console, ("Placed", "Pods", "Nodes"), rows)
    stuck = Counter(
        (pods[key].workload, why_pending(last, pod_requests(pods[key]))) for key, last in run.pending.items()
    )
    _print_rows(console, ("Pending", "Pods", "Why"), [(name, f"{n:,}", why) for (name, why), n in stuck.most_common()])
    _print_rows(console, ("Preempted", "By"), list(run.preempted.items()))
    counts = f"{len(run.placements):,} placed, {len(run.pending):,} pending, {len(run.preempted):,} preempted"
    console.print(f"\n{counts}; {run.attempts:,} attempts in {run.scheduling_seconds:.2f} s.")


def _scores(decision: Decision) -> Table | None:
    if not (best := decision.ranked_scores(BEST_NODES)):
        return None
    plugins = [plugin for plugin in next(iter(best.values())) if any(scores[plugin] for scores in best.values())]
    table = _table("Node", "Total", *(_SHORT_NAMES.get(plugin, plugin) for plugin in plugins))
    for column in table.columns[1:]:
        column.justify = "right"
    for node, scores in best.items():
        table.add_row(node, str(sum(scores.values())), *(str(scores[plugin]) for plugin in plugins))
    return table


def _obstacles(pod: Pod, decision: Decision) -> Table | None:
    filtering, requests = decision.filtering, pod_requests(pod)
    if filtering is None or not filtering.objections or filtering.pre_filter_message:
        return None
    nodes: dict[str, list[str]] = {}
    for objection in filtering.objections:
        names = [decision.nodes[row] for row in filtering.examined[objection.nodes].tolist()]
        nodes.setdefault(plain_reason(objection.reason, requests), []).extend(names)
    table = _table("Turned away", "Nodes")
    for reason, names in nodes.items():
        table.add_row(f"{len(names):,} {reason}", _some(names))
    return table


def _victims(decision: Decision) -> Table | None:
    if decision.preemption is None or not decision.preemption.candidates:
        return None
    table = _table("Victim", "Priority", "Breaks budget")
    for victim in decision.preemption.candidates[0].victims:
        table.add_row(victim.pod, str(victim.priority), ", ".join(victim.budgets) or "no")
    return table


def _print_rows(console: Console, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if not rows:
        return
    table = _table(*headings)
    for row in rows[:ROWS_SHOWN]:
        table.add_row(*row)
    console.print("", table)
    if len(rows) > ROWS_SHOWN:
        console.print(f"and {len(rows) - ROWS_SHOWN:,} more; -o json lists all")


def _table(*headings: str) -> Table:
    table = Table(
        *headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim", border_style="dim"
    )
    for column in table.columns:
        column.overflow = "fold"
    return table


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    rest = len(listed) - NAMES_SHOWN
    return ", ".join(listed[:NAMES_SHOWN]) + (f" and {rest:,} more" if rest > 0 else "")


def _console() -> Console:
    # Names come from users' files, so nothing in them is markup. A pipe has no width to keep to.
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 160
    return console
