"""Whatever comes in, what comes out is a cluster that can be stored, or an InputError."""

import copy
import gzip
import io
import json
import random
import tarfile
from collections import Counter

import msgspec
import pytest
import yaml

from scheduler_core.errors import InputError
from scheduler_core.manifests import Bundle, read_bytes, read_documents
from scheduler_core.objects.kinds import decode_object, encode_object
from scheduler_core.objects.requests import pod_requests
from scheduler_core.objects.selectors import Selector
from tests.support.manifests import CLAIM_SPEC, PaperCluster, container, dumped, manifest, node, pod, workload

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
SELECTOR = {"matchLabels": {"app": "web"}, "matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["a"]}]}
NODE_TERM = {
    "matchExpressions": [{"key": "cores", "operator": "Gt", "values": ["2"]}],
    "matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}],
}
POD_TERM = {"topologyKey": "zone", "labelSelector": SELECTOR, "matchLabelKeys": ["version"]}
CLAIM = {"metadata": {"name": "data"}, "spec": CLAIM_SPEC}
SPEC = {
    "containers": [container(requests={"cpu": "250m"}, limits={"memory": "1Gi"}, ports=[{"containerPort": 80}])],
    "initContainers": [container("side", {"cpu": 1}, restartPolicy="Always")],
    "resources": {"limits": {"cpu": 4}},
    "affinity": {
        "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [NODE_TERM]}},
        "podAntiAffinity": {REQUIRED: [POD_TERM]},
    },
    "tolerations": [{"key": "gpu", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}],
    "topologySpreadConstraints": [{"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", **POD_TERM}],
    "volumes": [
        {"name": "a", "ephemeral": {"volumeClaimTemplate": CLAIM}},
        {"name": "b", "emptyDir": {"sizeLimit": "1Gi"}},
    ],
    "priorityClassName": "high",
}
CONTEXT = [node("a", {"cores": "4"}), manifest("PriorityClass", "high", value=7)]
DAEMONS = dumped(workload("DaemonSet", pod_spec=SPEC))
SEEDS = [
    [pod(**SPEC)],
    [DAEMONS, dumped(pod(**SPEC), DAEMONS, phase="Running", startTime="2025-01-01T00:00:00Z")],
    [workload("Deployment", pod_spec=SPEC, replicas=2, selector=SELECTOR)],
    [workload("StatefulSet", replicas=2, ordinals={"start": 1}, volumeClaimTemplates=[CLAIM])],
    [dumped(workload("Job", completions=3, parallelism=2, completionMode="Indexed"), completedIndexes="0-1")],
    [manifest("PodDisruptionBudget", "web", spec={"selector": SELECTOR, "minAvailable": "50%"}, status={})],
    [manifest("LimitRange", "web", spec={"limits": [{"type": "Container", "max": {"cpu": 2}}]}), pod()],
    [node("b", taints=[{"key": "gpu", "effect": "NoSchedule"}]), {"apiVersion": "a.io/v1", "kind": "B", "spec": {}}],
]
ODD_VALUES = [
    *(None, True, 0, -1, 3, 1.5, 2**31, 2**64, 10**400, 1e308, [], {}, [None], [[]], [{}], {"": None}),
    *(
        "",
        " ",
        "-1",
        "1e999",
        "9Ei",
        "x" * 300,
        "\0",
        "\ud800",
        "In",
        "Lt",
        "Exists",
        "Pod",
        "List",
        "0001-01-01T00:00:00+23:00",
    ),
]
ODD_BYTES = [
    b"\n",
    b"\t",
    b"---\n",
    b"&a ",
    b"*a ",
    b"<<: ",
    b"? ",
    b"!!",
    b"[",
    b"{",
    b'"',
    b"\\",
    b"\0",
    b"\xff",
    b"1e999",
    b"%",
]


def survives(data):
    try:
        bundle = read_bytes(data, "input")
        cluster = PaperCluster(*CONTEXT)
        cluster.apply_bundle(msgspec.json.decode(msgspec.json.encode(bundle), type=Bundle))
        cluster.apply_bundle(bundle)
    except InputError:
        return "refused"
    assert [decode_object(encode_object(obj)) for obj in cluster.store] == list(cluster.store)
    for each in cluster.pods:
        assert min(pod_requests(each).values(), default=0) >= 0
        rules = each.spec.affinity
        for term in rules.pod_anti_affinity.required:
            assert Selector.of(term.label_selector).matches(each.metadata.labels) in (True, False)
        for term in rules.node_affinity.required.node_selector_terms if rules.node_affinity.required else ():
            assert Selector(term.match_expressions).matches({"cores": "4"}) in (True, False)
    return "read"


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def test_the_seeds_are_valid():
    assert {survives(json.dumps(seed).encode()) for seed in SEEDS} == {"read"}


@pytest.mark.parametrize("seed", range(3))
def test_odd_values(seed):
    rng, outcomes = random.Random(seed), Counter()
    for _ in range(500):
        objects = json.loads(json.dumps(rng.choice(SEEDS)))
        holder, key = rng.choice(list(places(objects)))
        if rng.random() < 0.15:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(rng.choice(ODD_VALUES))
        outcomes[survives(json.dumps(objects).encode())] += 1
    assert min(outcomes["read"], outcomes["refused"]) > 50


def in_tar(objects):
    buffer, content = io.BytesIO(), json.dumps(objects).encode()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        entry = tarfile.TarInfo("caf\u00e9/all.json")
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue().rstrip(b"\0") + bytes(1024)


WRITERS = {
    "yaml": lambda objects: yaml.safe_dump_all(objects).encode(),
    "json": lambda objects: json.dumps({"kind": "List", "items": objects}, indent=1).encode(),
    "utf-16": lambda objects: yaml.safe_dump_all(objects).encode("utf-16"),
    "gzip": lambda objects: gzip.compress(json.dumps(objects).encode(), mtime=0),
    "tar": in_tar,
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
@pytest.mark.parametrize("seed", range(2))
def test_damaged_bytes(write, seed):
    rng, outcomes, files = random.Random(seed), Counter(), [write(objects) for objects in SEEDS]
    for _ in range(400):
        data = bytearray(rng.choice(files))
        for _ in range(rng.randint(1, 2)):
            start = rng.randrange(len(data))
            data[start : start + rng.choice((0, 1, 1, 8))] = rng.choice((*ODD_BYTES, b"", rng.randbytes(1)))
        outcomes[survives(bytes(data))] += 1
        try:
            assert all(isinstance(each, dict) for each in read_documents(bytes(data), "input"))
        except InputError:
            outcomes["no documents"] += 1
    assert outcomes["refused"] > 50
