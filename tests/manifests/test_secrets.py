"""No Secret and no environment value gets into a bundle, a warning or an error."""

import json

import msgspec
import pytest

from scheduler_core.errors import InputError
from scheduler_core.manifests import read_bytes, read_objects
from tests.support.manifests import CLAIM_SPEC, container, pod, workload

SECRET = "hunter2"
ENV = [{"name": "DB_PASSWORD", "value": SECRET}]
ANNOTATIONS = {
    "kubectl.kubernetes.io/last-applied-configuration": json.dumps({"env": ENV}),
    "kapp.k14s.io/original": json.dumps({"env": ENV}),
    "example.com/database": f"postgres://app:{SECRET}@db/shop",
    "example.com/options": f"PASSWORD={SECRET}",
    "example.com/api-token": SECRET,
    "example.com/gang": "trainers",
}
CLAIM = {"metadata": {"name": "data", "annotations": ANNOTATIONS}, "spec": CLAIM_SPEC}
SPEC = {
    "containers": [container(env=ENV, args=[SECRET], command=[SECRET])],
    "initContainers": [container("init", env=ENV)],
    "volumes": [
        {"name": "a", "csi": {"driver": "vault", "volumeAttributes": {"token": SECRET}}},
        {"name": "b", "ephemeral": {"volumeClaimTemplate": CLAIM}},
    ],
}


def test_a_bundle_holds_none():
    stateful_set = workload("StatefulSet", pod_spec=SPEC, volumeClaimTemplates=[CLAIM])
    stateful_set["metadata"]["annotations"] = stateful_set["spec"]["template"]["metadata"]["annotations"] = ANNOTATIONS
    crashed = {"containerStatuses": [{"name": "main", "state": {"terminated": {"message": SECRET}}}]}
    bundle = read_objects(
        [
            pod(metadata={"annotations": ANNOTATIONS}, **SPEC) | {"status": crashed},
            stateful_set,
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": SECRET}},
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "db"}, "data": {"password": SECRET}},
        ],
        "app.yaml",
    )
    assert SECRET.encode() not in msgspec.json.encode(bundle)
    assert bundle.ignored == {"ConfigMap": 1, "Secret": 1}
    assert [obj.metadata.annotations for obj in bundle.objects] == [{"example.com/gang": "trainers"}] * 2


@pytest.mark.parametrize(
    "text",
    [
        f'kind: Secret\nstringData:\n  password: "{SECRET}\n',
        f"kind: Secret\nstringData:\n  password: *{SECRET}\n",
        f"kind: Secret\nstringData:\n  password: {SECRET}: x\n",
        f"kind: Secret\nstringData:\n  password: !{SECRET}!x y\n",
        f'{{"kind": "Secret", "stringData": {{"password": "{SECRET}',
        f"DB_PASSWORD={SECRET}\n",
        json.dumps(pod(containers={"env": ENV})),
        json.dumps(pod(containers=[SECRET])),
        json.dumps(pod(metadata={"annotations": {"a": [SECRET]}})),
        json.dumps(pod(name={"env": ENV})),
    ],
)
def test_an_error_quotes_none(text):
    with pytest.raises(InputError) as refusal:
        read_bytes(text.encode(), "app.yaml")
    assert SECRET not in str(refusal.value)
    assert refusal.value.__cause__ is None
