"""The arithmetic of a Deployment's rollout: how many pods each of its ReplicaSets should have next."""

from collections.abc import Mapping, Sequence

from scheduler_core.objects.pod import Pod
from scheduler_core.objects.workloads import DeploymentSpec

_DEFAULT_SHARE = "25%"


def share_of(value: int | str, total: int, *, round_up: bool) -> int:
    if isinstance(value, int):
        return value
    hundredths = int(value.removesuffix("%")) * total
    return -(-hundredths // 100) if round_up else hundredths // 100


def next_sizes(
    spec: DeploymentSpec, new: Sequence[Pod], old: Mapping[str, tuple[int, int]]
) -> tuple[int, dict[str, int]]:
    """`old` has the size and the ready pods of each earlier ReplicaSet, oldest first. Returns the new sizes."""
    rules, replicas = spec.strategy.rolling_update, spec.replicas
    surge = share_of(_DEFAULT_SHARE if rules.max_surge is None else rules.max_surge, replicas, round_up=True)
    allowance = _DEFAULT_SHARE if rules.max_unavailable is None else rules.max_unavailable
    unavailable = share_of(allowance, replicas, round_up=False) or int(not surge)

    sizes = {name: size for name, (size, _) in old.items()}
    new_ready = min(sum(pod.ready for pod in new), replicas)
    # An old pod that is not ready may go first, but each new pod that is not ready yet holds an old one in place.
    spare = sum(sizes.values()) + new_ready - max(replicas - unavailable, 0)
    for keep_ready in (True, False):
        for name, (_, ready) in old.items():
            gone = max(min(spare, sizes[name] - (ready if keep_ready else 0)), 0)
            sizes[name], spare = sizes[name] - gone, spare - gone
    return min(replicas, max(len(new), replicas + surge - sum(sizes.values()))), sizes
