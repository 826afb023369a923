"""What a pod asks of its node, a short line for each rule."""

from collections.abc import Iterable, Iterator

from scheduler_core.objects.placement import PodAffinityTerm, Toleration
from scheduler_core.objects.pod import Pod
from scheduler_core.objects.selectors import NodeSelectorTerm, Requirement, Selector

_SIGNS = {"Gt": ">", "Lt": "<"}


def rules_of(pod: Pod) -> list[tuple[str, list[str]]]:
    """Each kind of rule that the pod has, with its lines."""
    spec, affinity = pod.spec, pod.spec.affinity
    nodes, near, apart = affinity.node_affinity, affinity.pod_affinity, affinity.pod_anti_affinity
    spread = [
        f"{_all(Selector.of(rule.label_selector).requirements)} by {rule.topology_key}, skew {rule.max_skew}"
        + ("" if rule.when_unsatisfiable == "DoNotSchedule" else ", if it can")
        for rule in spec.topology_spread_constraints
    ]
    rules = {
        "Gates": [gate.name for gate in spec.scheduling_gates],
        "Node selector": [f"{key}={value}" for key, value in spec.node_selector.items()],
        "Needs one of": [_node_term(term) for term in (nodes.required.node_selector_terms if nodes.required else ())],
        "Prefers nodes": [f"{_node_term(term.preference)}, weight {term.weight}" for term in nodes.preferred],
        "Must be near": [_pod_term(term) for term in near.required],
        "Prefers near": [f"{_pod_term(term.pod_affinity_term)}, weight {term.weight}" for term in near.preferred],
        "Must avoid": [_pod_term(term) for term in apart.required],
        "Prefers apart": [f"{_pod_term(term.pod_affinity_term)}, weight {term.weight}" for term in apart.preferred],
        "Spreads": spread,
        "Tolerates": [_toleration(each) for each in spec.tolerations if not _is_default(each)],
        "Host ports": list(_host_ports(pod)),
        "Claims": [v.persistent_volume_claim.claim_name for v in spec.volumes if v.persistent_volume_claim],
    }
    return [(kind, lines) for kind, lines in rules.items() if lines]


def _requirement(rule: Requirement) -> str:
    """As kubectl writes a selector."""
    match rule.operator, rule.values:
        case "In" | "NotIn", [value]:
            return f"{rule.key}{'=' if rule.operator == 'In' else '!='}{value}"
        case "In" | "NotIn", values:
            return f"{rule.key} {rule.operator.lower()} ({', '.join(values)})" if rule.key else "no pod"
        case "Exists", _:
            return rule.key
        case "DoesNotExist", _:
            return f"!{rule.key}"
    return f"{rule.key}{_SIGNS[rule.operator]}{', '.join(rule.values)}"


def _all(rules: Iterable[Requirement], otherwise: str = "any pod") -> str:
    return ", ".join(map(_requirement, rules)) or otherwise


def _node_term(term: NodeSelectorTerm) -> str:
    return _all((*term.match_expressions, *term.match_fields), "no node")


def _pod_term(term: PodAffinityTerm) -> str:
    return f"{_all(Selector.of(term.label_selector).requirements)} by {term.topology_key}"


def _is_default(toleration: Toleration) -> bool:
    """The API server gives every pod these two."""
    usual = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
    return toleration.key in usual and toleration.effect == "NoExecute" and toleration.toleration_seconds == 300


def _toleration(toleration: Toleration) -> str:
    value = f"={toleration.value}" if toleration.value else ""
    return f"{toleration.key or 'any taint'}{value}{f':{toleration.effect}' if toleration.effect else ''}"


def _host_ports(pod: Pod) -> Iterator[str]:
    for container in (*pod.spec.containers, *(each for each in pod.spec.init_containers if each.is_sidecar)):
        yield from (f"{port.host_port}/{port.protocol}" for port in container.ports if port.host_port)
