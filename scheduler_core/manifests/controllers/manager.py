"""Runs the controller of each workload in an input."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from scheduler_core.errors import InputError
from scheduler_core.manifests.api_server import ApiServer
from scheduler_core.manifests.controllers.claims import make_ephemeral_claims
from scheduler_core.manifests.controllers.daemon_set import follow_nodes, sync_daemon_set
from scheduler_core.manifests.controllers.deployment import sync_deployment
from scheduler_core.manifests.controllers.job import sync_job
from scheduler_core.manifests.controllers.ownership import Workload
from scheduler_core.manifests.controllers.pod_control import PodControl
from scheduler_core.manifests.controllers.replica_set import sync_replica_set
from scheduler_core.manifests.controllers.stateful_set import sync_stateful_set
from scheduler_core.manifests.limits import MAX_PODS
from scheduler_core.manifests.validation import FieldError
from scheduler_core.objects.meta import KubeObject
from scheduler_core.objects.node import Node
from scheduler_core.objects.pod import Pod
from scheduler_core.objects.workloads import DaemonSet, Deployment, Job, StatefulSet

_WORKLOADS = frozenset(Workload.__args__)


def run_controllers(server: ApiServer, given: Sequence[tuple[KubeObject, str]]) -> None:
    """`given` is the input as it was written, with the file of each object. The draft already holds it."""
    draft = server.draft
    written_pods = [(obj, source) for obj, source in given if isinstance(obj, Pod) and not obj.metadata.uid]
    for pod, source in written_pods:
        if pod.spec.volumes and (admitted := draft.get(Pod, pod.metadata.name, pod.metadata.namespace)):
            with _blaming(source, pod, ""):
                make_ephemeral_claims(server, admitted)

    control = PodControl(server, [pod for pod, _ in written_pods])
    workloads = [(obj, source) for obj, source in given if type(obj) in _WORKLOADS and isinstance(obj, Workload)]
    _check_size(server, workloads)
    for workload, source in workloads:
        current = draft.get(type(workload), workload.metadata.name, workload.metadata.namespace)
        if isinstance(current, Workload) and current.metadata.deletion_timestamp is None:
            with _blaming(source, workload, "spec.template."):
                _sync(control, current, dumped=bool(workload.metadata.uid))

    if nodes := draft.changed(Node):
        synced = {workload.key for workload, _ in workloads}
        for daemon_set in draft.all(DaemonSet):
            if daemon_set.key not in synced and daemon_set.metadata.deletion_timestamp is None:
                with _blaming("the stored cluster", daemon_set, "spec.template."):
                    follow_nodes(control, daemon_set, nodes)


def _sync(control: PodControl, workload: Workload, dumped: bool) -> None:
    match workload:
        case Deployment():
            sync_deployment(control, workload, dumped)
        case StatefulSet():
            sync_stateful_set(control, workload, dumped)
        case DaemonSet():
            sync_daemon_set(control, workload, dumped)
        case Job():
            sync_job(control, workload, dumped)
        case _:
            sync_replica_set(control, workload, dumped)


def _check_size(server: ApiServer, workloads: Sequence[tuple[Workload, str]]) -> None:
    """Before any pod is made, so that the refusal is quick. A dumped DaemonSet has its pods already."""
    total = 0
    for workload, source in workloads:
        if isinstance(workload, Job):
            completions = workload.spec.completions
            total += min(workload.spec.parallelism, MAX_PODS + 1 if completions is None else completions)
        elif isinstance(workload, DaemonSet):
            total += 0 if workload.metadata.uid else sum(1 for _ in server.draft.all(Node))
        elif not (workload.metadata.uid and workload.metadata.controller):
            total += workload.spec.replicas
        if total > MAX_PODS:
            raise InputError(f"{source}: {workload.key}: spec: the input asks for more than {MAX_PODS:,} pods")


@contextmanager
def _blaming(source: str, obj: KubeObject, prefix: str) -> Iterator[None]:
    try:
        yield
    except FieldError as error:
        field = prefix + error.field if error.field.startswith("spec.") else error.field
        raise InputError(f"{source}: {obj.key}: {field}: {error.problem}") from None
