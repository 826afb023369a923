import msgspec
import pytest

from scheduler_core.objects.pod import Pod
from scheduler_core.objects.requests import NON_ZERO_DEFAULTS, pod_requests
from tests.support.manifests import container, pod


def cpu(name, request, **fields):
    return container(name, {"cpu": request}, **fields)


def sidecar(name, request):
    return cpu(name, request, restartPolicy="Always")


SPECS = {
    "containers add up": ({"containers": [cpu("a", 1), cpu("b", 2)]}, 3000),
    "a larger init container decides": (
        {"containers": [cpu("a", 1)], "initContainers": [cpu("i", 3), cpu("j", 2)]},
        3000,
    ),
    "a sidecar stays": ({"containers": [cpu("a", 1)], "initContainers": [sidecar("s", 2)]}, 3000),
    "a sidecar runs beside later init containers": ({"initContainers": [sidecar("s", 2), cpu("i", 3)]}, 5000),
    "but not beside earlier ones": ({"initContainers": [cpu("i", 3), sidecar("s", 2)]}, 3000),
    "the pod's own request replaces the sum": (
        {"containers": [cpu("a", 1)], "resources": {"requests": {"cpu": 4}}},
        4000,
    ),
    "overhead comes last": ({"resources": {"requests": {"cpu": 4}}, "overhead": {"cpu": "250m"}}, 4250),
}


@pytest.mark.parametrize(("spec", "millicores"), SPECS.values(), ids=SPECS)
def test_a_pod_requests_its_peak(spec, millicores):
    assert pod_requests(msgspec.convert(pod(**spec), Pod)) == {"cpu": millicores}


@pytest.mark.parametrize(
    ("wanted", "actual", "allocated", "reason", "millicores"),
    [(3, 1, 1, "Deferred", 3000), (1, 2, 1, "", 2000), (1, 1, 2, "", 2000), (9, 1, 1, "Infeasible", 1000)],
)
def test_a_resizing_container_holds_the_most_that_it_may_need(wanted, actual, allocated, reason, millicores):
    held = {"name": "a", "resources": {"requests": {"cpu": actual}}, "allocatedResources": {"cpu": allocated}}
    status = {"containerStatuses": [held], "conditions": [{"type": "PodResizePending", "reason": reason}]}
    resizing = msgspec.convert(pod(containers=[cpu("a", wanted)]) | {"status": status}, Pod)
    assert pod_requests(resizing) == {"cpu": millicores}


def test_defaults_stand_in_for_absent_requests_but_not_for_zero():
    two = msgspec.convert(pod(containers=[cpu("a", 0), container("b")]), Pod)
    assert pod_requests(two, NON_ZERO_DEFAULTS) == {"cpu": 100, "memory": 400 * 2**20}


def test_fractions_of_a_byte_are_summed_before_they_are_rounded():
    halves = [container(name, {"memory": "1.1Gi"}) for name in "ab"]
    whole = [container("a", {"memory": "2.2Gi"})]
    assert pod_requests(msgspec.convert(pod(containers=halves), Pod)) == {"memory": 2362232013}
    assert pod_requests(msgspec.convert(pod(containers=whole), Pod)) == {"memory": 2362232013}
