import re

import pytest

from scheduler_core.config import load_config
from scheduler_core.config.args import NodeLabelArgs, ServiceAffinityArgs
from scheduler_core.errors import InputError
from tests.config.documents import GPU, named, policy

HOUSEKEEPING = ("SchedulingGates", "PrioritySort", "DynamicResources", "DefaultPreemption", "DefaultBinder")


def profile_of(**fields):
    return load_config(policy(**fields)).profiles[0]


def running(profile, point):
    off = (*HOUSEKEEPING, *profile.plugins[point].disabled)
    return {entry.name: entry.weight for entry in profile.plugins["multiPoint"].enabled if entry.name not in off}


def custom(weight=None, **argument):
    return {"name": "mine", "argument": argument} | ({"weight": weight} if weight else {})


@pytest.mark.parametrize(
    ("predicates", "filters"),
    [
        ([], "NodeUnschedulable TaintToleration"),
        (
            ["PodFitsResources", "PodFitsHost", "HostName"],
            "NodeUnschedulable NodeName NodeResourcesFit TaintToleration",
        ),
        (
            ["PodFitsResources", "GeneralPredicates"],
            "NodeUnschedulable NodeResourcesFit NodeName NodePorts NodeAffinity TaintToleration",
        ),
        (["PodToleratesNodeNoExecuteTaints"], "NodeUnschedulable NoExecuteTaintToleration"),
        (["Mine", "CheckNodeCondition"], "NodeCondition NodeUnschedulable TaintToleration Mine"),
    ],
)
def test_predicates_run_once_and_in_a_fixed_order(predicates, filters):
    assert list(running(profile_of(predicates=named(*predicates)), "filter")) == filters.split()


def test_absent_lists_mean_the_defaults():
    profile = profile_of()
    assert {"NodeResourcesFit", "EBSLimits", "InterPodAffinity"} <= set(running(profile, "filter"))
    assert running(profile, "score") == {
        "NodeResourcesLeastAllocated": 1,
        "NodeResourcesBalancedAllocation": 1,
        "SelectorSpread": 1,
        "PodTopologySpread": 2,
        "InterPodAffinity": 1,
        "NodeAffinity": 1,
        "TaintToleration": 1,
        "ImageLocality": 1,
        "NodePreferAvoidPods": 10_000,
    }
    assert profile.args["PodTopologySpread"].defaulting_type == "List"


def test_of_two_names_for_one_priority_the_later_counts():
    priorities = named(SelectorSpreadPriority=2, ServiceSpreadingPriority=3, EqualPriority=9)
    assert running(profile_of(priorities=priorities), "score") == {"SelectorSpread": 3}


def test_entries_with_arguments_add_up():
    profile = profile_of(
        predicates=[
            custom(labelsPresence={"labels": ["a"], "presence": True}),
            custom(labelsPresence={"labels": ["b"]}),
            custom(serviceAffinity={"labels": ["zone"]}),
        ],
        priorities=[
            custom(3, labelPreference={"label": "c", "presence": True}),
            custom(3, labelPreference={"label": "d"}),
            custom(2, serviceAntiAffinity={"label": "rack"}),
        ],
    )
    assert profile.args["NodeLabel"] == NodeLabelArgs(("a",), ("b",), ("c",), ("d",))
    assert profile.args["ServiceAffinity"] == ServiceAffinityArgs(("zone",), ("rack",))
    assert running(profile, "score") == {"NodeLabel": 6, "ServiceAffinity": 2}


@pytest.mark.parametrize(("written", "in_force"), [(None, 1), (0, 1), (40, 40)])
def test_the_symmetric_weight_goes_to_inter_pod_affinity(written, in_force):
    args = profile_of(hardPodAffinitySymmetricWeight=written).args["InterPodAffinity"]
    assert args.hard_pod_affinity_weight == in_force


def test_an_extender_has_any_case_of_letters_and_nanoseconds():
    written = {"URLPrefix": "https://x.invalid", "enableHttps": True, "httpTimeout": 30 * 10**9, "apiVersion": "v1"}
    config = load_config(policy(extenders=[written | {"tlsConfig": {"Insecure": True}, "managedResources": [GPU]}]))
    (extender,) = config.extenders
    assert (extender.url_prefix, extender.enable_https, extender.http_timeout) == ("https://x.invalid", True, 30)
    assert extender.tls_config.insecure
    assert config.profiles[0].args["NodeResourcesFit"].ignored_resources == ("example.com/gpu",)
    assert config.warnings == ("extenders[0].apiVersion: unknown field, ignored",)
    assert load_config(config.document) == config


RATIO = {"shape": [{"utilization": 0, "score": 1}]}
REFUSED = {
    "apiVersion: 'v2' is not supported": {"apiVersion": "v2"},
    "Predicates: unknown field; did you mean predicates?": {"Predicates": []},
    "hardPodAffinitySymmetricWeight: must be between 0 and 100": {"hardPodAffinitySymmetricWeight": 101},
    "predicates[0].argument: required": {"predicates": named("CheckServiceAffinity")},
    "predicates[0].argument: must have exactly one": {"predicates": [custom()]},
    "priorities[0].argument: must have exactly one": {"priorities": [custom(1)]},
    "priorities[0].weight: required": {"priorities": named("ImageLocalityPriority")},
    "priorities[0].weight: must be between 1": {"priorities": named(ImageLocalityPriority=0)},
    "priorities[1].weight: must be 1": {"priorities": [custom(n, labelPreference={"label": f"l{n}"}) for n in (1, 2)]},
    "'a' is wanted both present and absent": {
        "predicates": [custom(labelsPresence={"labels": ["a"], "presence": each}) for each in (True, False)]
    },
    "Arguments.shape: needs at least one point": {"priorities": [custom(1, requestedToCapacityRatioArguments={})]},
    "predicates[0].name: required": {"predicates": [{"name": ""}]},
    r"priorities[0].name: '\x1b[32mA' is not a plugin's name": {"priorities": [{"name": "\x1b[32mA", "weight": 1}]},
    "only one priority may have these": {"priorities": [custom(1, requestedToCapacityRatioArguments=RATIO)] * 2},
    "extenders[0].httpTimeout: must be a whole number": {"extenders": [{"httpTimeout": "30s"}]},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_field_and_cause(cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        load_config(policy(**REFUSED[cause]))
