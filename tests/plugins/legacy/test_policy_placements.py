"""Each predicate and each priority changes a placement: without it the pod goes to `a`, and with it to `b`."""

import copy

import pytest

from scheduler_core.config.policy_schema import PREDICATES, PRIORITIES
from tests.plugins.legacy.clusters import (
    SERVICE,
    WEB,
    avoiding,
    bound,
    custom_predicate,
    custom_priority,
    ebs,
    owned,
    reporting,
    under_policy,
    using,
)
from tests.support.builders import HOSTNAME, ZONE, manifest, node, pod

LURE = [custom_priority(labelPreference={"label": "lure", "presence": True})]
A, B, NEW = node("a"), node("b"), pod("new")
PORT = [{"containerPort": 80, "hostPort": 80}]
ON_B = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["b"]}]}
WEB_ON_HOST = {"labelSelector": {"matchLabels": WEB}, "topologyKey": HOSTNAME}
REQUIRED, PREFERRED = (f"{kind}DuringSchedulingIgnoredDuringExecution" for kind in ("required", "preferred"))
WEB_ON_A = pod("old", on="a", labels=WEB)


def tainted(effect):
    return node("a", taints=[{"key": "k", "effect": effect}])


def spreading(action):
    constraint = WEB_ON_HOST | {"maxSkew": 1, "whenUnsatisfiable": action}
    return [A, B, WEB_ON_A, pod("new", labels=WEB, topologySpreadConstraints=[constraint])]


def one_disk_too_many(resource, source):
    full = node("a", room={f"attachable-volumes-{resource}": "1"})
    return [full, B, pod("old", on="a", volumes=using(source("1"))), pod("new", volumes=using(source("2")))]


def csi(handle):
    return {"csi": {"driver": "disks.example.com", "volumeHandle": handle}}


SMALL = [node("a", cpu="1"), B, pod("new", cpu="2")]
PORT_TAKEN = [A, B, pod("old", on="a", ports=PORT), pod("new", ports=PORT)]
SELECTING = [A, B, pod("new", nodeSelector={HOSTNAME: "b"})]
CSI_FULL = [
    *(A, B, *bound("1", **csi("1")), *bound("2", **csi("2"))),
    manifest(
        "storage.k8s.io/v1",
        "CSINode",
        "a",
        spec={"drivers": [{"name": "disks.example.com", "nodeID": "a", "allocatable": {"count": 1}}]},
    ),
    pod("old", on="a", volumes=using("1")),
    pod("new", volumes=using("2")),
]
PREDICATE_CLUSTERS = {
    "GeneralPredicates": SMALL,
    "PodFitsResources": SMALL,
    "PodFitsHostPorts": PORT_TAKEN,
    "PodFitsPorts": PORT_TAKEN,
    "MatchNodeSelector": SELECTING,
    "PodMatchNodeSelector": SELECTING,
    "NoDiskConflict": [A, B, pod("old", on="a", volumes=using(ebs("1"))), pod("new", volumes=using(ebs("1")))],
    "NoVolumeZoneConflict": [
        *(node("a", zone="x"), node("b", zone="y"), *bound("1", labels={ZONE: "y"}, **csi("1"))),
        pod("new", volumes=using("1")),
    ],
    "CheckVolumeBinding": [
        *(A, B, *bound("1", nodeAffinity={"required": {"nodeSelectorTerms": [ON_B]}}, **csi("1"))),
        pod("new", volumes=using("1")),
    ],
    "MaxCSIVolumeCountPred": CSI_FULL,
    "MaxCSIVolumeCount": CSI_FULL,
    "MaxEBSVolumeCount": one_disk_too_many("aws-ebs", ebs),
    "MaxGCEPDVolumeCount": one_disk_too_many("gce-pd", lambda name: {"gcePersistentDisk": {"pdName": name}}),
    "MaxAzureDiskVolumeCount": one_disk_too_many(
        "azure-disk", lambda name: {"azureDisk": {"diskName": name, "diskURI": name}}
    ),
    "MaxCinderVolumeCount": one_disk_too_many("cinder", lambda name: {"cinder": {"volumeID": name}}),
    "MatchInterPodAffinity": [A, B, WEB_ON_A, pod("new", affinity={"podAntiAffinity": {REQUIRED: [WEB_ON_HOST]}})],
    "EvenPodsSpread": spreading("DoNotSchedule"),
    "CheckNodeCondition": [reporting("a", Ready="Unknown"), reporting("b", Ready="True"), NEW],
    "CheckNodeMemoryPressure": [reporting("a", MemoryPressure="True"), reporting("b", MemoryPressure="False"), NEW],
    "CheckNodeDiskPressure": [reporting("a", DiskPressure="True"), B, NEW],
    "CheckNodePIDPressure": [reporting("a", PIDPressure="True"), B, NEW],
    "CheckNodeLabelPresence": [node("a", labels={"retiring": ""}), B, NEW],
    "CheckServiceAffinity": [
        *(node("a", zone="x"), node("b", zone="y"), SERVICE),
        *(pod("old", on="b", labels=WEB), pod("new", labels=WEB)),
    ],
}
HALF_FULL_A, HALF_FULL_B = ([A, B, pod("old", "2", "4Gi", on=name), NEW] for name in "ab")
PRIORITY_CLUSTERS = {
    "LeastRequestedPriority": HALF_FULL_A,
    "MostRequestedPriority": HALF_FULL_B,
    "RequestedToCapacityRatioPriority": HALF_FULL_B,
    "BalancedResourceAllocation": [A, B, pod("old", "2", on="a"), pod("new", "1", "2Gi")],
    "SelectorSpreadPriority": [A, B, SERVICE, WEB_ON_A, pod("new", labels=WEB)],
    "ServiceSpreadingPriority": [A, B, SERVICE, WEB_ON_A, pod("new", labels=WEB)],
    "EvenPodsSpreadPriority": spreading("ScheduleAnyway"),
    "InterPodAffinityPriority": [
        *(A, B, pod("old", on="b", labels=WEB)),
        pod("new", affinity={"podAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": WEB_ON_HOST}]}}),
    ],
    "NodeAffinityPriority": [
        A,
        B,
        pod("new", affinity={"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": ON_B}]}}),
    ],
    "TaintTolerationPriority": [tainted("PreferNoSchedule"), B, NEW],
    "ImageLocalityPriority": [A, node("b", images=[{"names": ["example.com/app:1"], "sizeBytes": 2**30}]), NEW],
    "NodePreferAvoidPodsPriority": [avoiding("a"), B, owned("new")],
    "labelPreference": [A, node("b", labels={"ssd": ""}), NEW],
    "serviceAntiAffinity": [node("a", zone="x"), node("b", zone="y"), SERVICE, WEB_ON_A, pod("new", labels=WEB)],
}
RISING = [{"utilization": 0, "score": 0}, {"utilization": 100, "score": 10}]
ENTRIES = {
    "CheckNodeLabelPresence": custom_predicate(labelsPresence={"labels": ["retiring"], "presence": False}),
    "CheckServiceAffinity": custom_predicate(serviceAffinity={"labels": [ZONE]}),
    "RequestedToCapacityRatioPriority": custom_priority(requestedToCapacityRatioArguments={"shape": RISING}),
    "labelPreference": custom_priority(labelPreference={"label": "ssd", "presence": True}),
    "serviceAntiAffinity": custom_priority(serviceAntiAffinity={"label": ZONE}),
}


def placed(cluster, predicates=(), priorities=()):
    """A weak preference draws the pod to `a`. Any other priority weighs a hundred times as much."""
    first = copy.deepcopy(cluster[0])
    first["metadata"]["labels"]["lure"] = ""
    entries = [ENTRIES.get(name, {"name": name}) | {"weight": 100} for name in priorities]
    if "labelPreference" in priorities:  # Entries of one kind must weigh the same, so two of them outvote the lure.
        entries = [ENTRIES["labelPreference"]] * 2
    predicates = [ENTRIES.get(name, name) for name in predicates]
    return under_policy(first, *cluster[1:], predicates=predicates, priorities=LURE + entries).run().node_of("new")


@pytest.mark.parametrize("name", PREDICATE_CLUSTERS)
def test_a_predicate_changes_a_placement(name):
    cluster = PREDICATE_CLUSTERS[name]
    assert (placed(cluster), placed(cluster, predicates=[name])) == ("a", "b")


@pytest.mark.parametrize("name", PRIORITY_CLUSTERS)
def test_a_priority_changes_a_placement(name):
    cluster = PRIORITY_CLUSTERS[name]
    assert (placed(cluster), placed(cluster, priorities=[name])) == ("a", "b")


ALWAYS_ON = {"CheckNodeUnschedulable": node("a", unschedulable=True), "PodToleratesNodeTaints": tainted("NoSchedule")}


@pytest.mark.parametrize("name", ALWAYS_ON)
def test_two_predicates_hold_whether_listed_or_not(name):
    cluster = [ALWAYS_ON[name], B, NEW]
    assert (placed([A, B, NEW]), placed(cluster), placed(cluster, predicates=[name])) == ("a", "b", "b")


@pytest.mark.parametrize(("effect", "chosen"), [("NoSchedule", "a"), ("NoExecute", "b")])
def test_the_filter_for_no_execute_takes_the_place_of_that_for_all_taints(effect, chosen):
    assert placed([tainted(effect), B, NEW], predicates=["PodToleratesNodeNoExecuteTaints"]) == chosen


@pytest.mark.parametrize("name", ["HostName", "PodFitsHost"])
def test_the_host_name_predicate_keeps_a_pod_to_the_node_that_it_names(name):
    """Such a pod is never queued, so only an explanation meets it."""
    cluster = [node("a", labels={"lure": ""}), B, pod("new", on="b")]
    chosen = [under_policy(*cluster, predicates=each, priorities=LURE).explain("new").node for each in ([], [name])]
    assert chosen == ["a", "b"]


def test_equal_priority_changes_nothing():
    assert placed([A, B, NEW], priorities=["EqualPriority"]) == "a"


def test_no_name_is_left_out():
    elsewhere = {*ALWAYS_ON, "PodToleratesNodeNoExecuteTaints", "HostName", "PodFitsHost"}
    assert set(PREDICATES) == set(PREDICATE_CLUSTERS) | elsewhere
    assert set(PRIORITIES) <= set(PRIORITY_CLUSTERS)
