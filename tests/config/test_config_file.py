import json

import pytest
import yaml

from scheduler_core.config import load_config
from scheduler_core.errors import InputError
from scheduler_core.manifests.config_file import read_config
from tests.config.documents import configuration, named, policy

DOCUMENT = configuration(podMaxBackoffSeconds=42)
POLICY = policy(predicates=named("HostName"))
TEXT = yaml.safe_dump(DOCUMENT)


def config_map(**data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "scheduler"}, "data": data}


def read(tmp_path, content):
    path = tmp_path / "scheduler.yaml"
    path.write_bytes(content if isinstance(content, bytes) else yaml.safe_dump_all(content).encode())
    return read_config(path)


FORMS = {
    "alone": ([DOCUMENT], DOCUMENT),
    "UTF-16 with CRLF": (TEXT.replace("\n", "\r\n").encode("utf-16"), DOCUMENT),
    "in a ConfigMap": ([config_map(config=TEXT, script="{ not: [yaml")], DOCUMENT),
    "among manifests": ([{"kind": "ServiceAccount"}, None, config_map(config=TEXT), {"kind": "Deployment"}], DOCUMENT),
    "in a List": ([{"kind": "List", "items": [config_map(config=TEXT)]}], DOCUMENT),
    "beside an audit Policy": ([{"apiVersion": "audit.k8s.io/v1", "kind": "Policy"}, DOCUMENT], DOCUMENT),
    "a simulator's export": ([{"pods": [], "schedulerConfig": {"podMaxBackoffSeconds": 42}}], DOCUMENT),
    "a Policy": (json.dumps(POLICY, indent="\t").encode(), POLICY),
    "a Policy in a ConfigMap": ([config_map(**{"policy.cfg": json.dumps(POLICY)})], POLICY),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_configuration_is_found(tmp_path, form):
    content, document = FORMS[form]
    assert read(tmp_path, content) == load_config(document)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no KubeSchedulerConfiguration and no Policy.*it is empty"),
        ([{"kind": "Pod"}], "holds no .* have the kind 'Pod'"),
        ([DOCUMENT, POLICY], r"holds 2 scheduler configurations \(KubeSchedulerConfiguration, Policy\)"),
        ([configuration(parallelism=0)], "parallelism: must be"),
        ([config_map(config=TEXT + "parallelism: 0")], "ConfigMap entry config: parallelism: must be"),
        ([config_map(config=TEXT + "profiles: [")], "ConfigMap entry config: line"),
    ],
)
def test_a_refusal_names_the_file(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"scheduler.yaml: {cause}"):
        read(tmp_path, content)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"absent\.yaml: cannot be read"):
        read_config(tmp_path / "absent.yaml")
