import copy
import json
import random
import re

import pytest

from scheduler_core.config import EXTENSION_POINTS, as_v1, load_config, provider_config
from scheduler_core.config.args import ResourceSpec
from scheduler_core.errors import InputError
from tests.config.documents import (
    ACCEPTED,
    GPU,
    REFUSED,
    configuration,
    named,
    policy,
    with_args,
    with_extenders,
    with_plugins,
)


def enabled(document, point):
    return {entry.name: entry.weight for entry in load_config(document).profiles[0].plugins[point].enabled}


def test_no_document_gives_the_defaults():
    config = load_config(None)
    (profile,) = config.profiles
    assert (config.document, config.pod_initial_backoff_seconds, config.pod_max_backoff_seconds) == (None, 1, 10)
    assert profile.scheduler_name == "default-scheduler"
    assert set(profile.plugins) == {"multiPoint", *EXTENSION_POINTS}
    assert len(profile.plugin_names) == 19
    assert profile.args["DefaultPreemption"].min_candidate_nodes_absolute == 100


@pytest.mark.parametrize("name", ACCEPTED)
def test_a_stored_document_gives_the_same_config(name):
    config = load_config(ACCEPTED[name])
    assert load_config(json.loads(json.dumps(config.document))) == config


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_field_and_cause(cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        load_config(REFUSED[cause])


@pytest.mark.parametrize(
    ("version", "point", "weights", "has_cloud_limits"),
    [
        ("v1", "multiPoint", (3, 2, 2), False),
        ("v1beta3", "multiPoint", (3, 2, 2), True),
        ("v1beta2", "score", (1, 1, 1), True),
    ],
)
def test_each_version_has_its_own_defaults(version, point, weights, has_cloud_limits):
    found = enabled(configuration(version), point)
    assert (found["TaintToleration"], found["NodeAffinity"], found["InterPodAffinity"]) == weights
    assert ("EBSLimits" in load_config(configuration(version)).profiles[0].plugin_names) == has_cloud_limits


def test_fields_belong_to_their_versions():
    old = configuration("v1beta2", healthzBindAddress="0.0.0.0:10251", leaderElection={"resourceLock": "endpoints"})
    assert load_config(old).version == load_config(configuration("v1beta2")).version
    with pytest.raises(InputError, match="percentageOfNodesToScore: unknown field in v1beta3"):
        load_config(configuration("v1beta3", profiles=[{"percentageOfNodesToScore": 5}]))


def test_a_default_that_is_listed_again_keeps_its_place():
    found = enabled(with_plugins(multiPoint={"enabled": named("Mine", TaintToleration=0)}), "multiPoint")
    assert list(found) == [*enabled(None, "multiPoint"), "Mine"]
    assert found["TaintToleration"] == 1


def test_a_default_that_is_disabled_and_listed_moves_to_the_end():
    assert list(enabled(ACCEPTED["a default moved to the end"], "multiPoint"))[-2:] == ["DefaultBinder", "NodeName"]


def test_a_star_disables_every_default():
    document = with_plugins("v1beta2", score={"disabled": named("*"), "enabled": named(ImageLocality=4)})
    assert enabled(document, "score") == {"ImageLocality": 4}


def test_a_profile_percentage_of_zero_overrides_the_global_one():
    assert [each.percentage_of_nodes_to_score for each in load_config(ACCEPTED["percentages"]).profiles] == [30, 0]


@pytest.mark.parametrize(
    ("written", "in_force"),
    [([], [("cpu", 1), ("memory", 1)]), (named("cpu", memory=0, pods=5), [("cpu", 1), ("memory", 1), ("pods", 5)])],
)
def test_resources_and_their_weights_are_defaulted(written, in_force):
    config = load_config(with_args("NodeResourcesFit", scoringStrategy={"type": "MostAllocated", "resources": written}))
    resources = config.profiles[0].args["NodeResourcesFit"].scoring_strategy.resources
    assert resources == tuple(ResourceSpec(*each) for each in in_force)


def test_another_plugin_gets_its_arguments_as_written():
    assert load_config(with_args("Mine", size=[1])).profiles[0].args["Mine"] == {"size": [1]}


@pytest.mark.parametrize(("text", "seconds"), [(None, 5), ("0s", 5), ("250ms", 0.25), ("1m0.5s", 60.5), ("1.5h", 5400)])
def test_extender_timeouts_are_seconds(text, seconds):
    assert load_config(with_extenders({"httpTimeout": text})).extenders[0].http_timeout == seconds


def test_resources_left_to_an_extender_replace_the_ignored_ones():
    profiles = with_args("NodeResourcesFit", ignoredResources=["a.io/b"])["profiles"]
    config = load_config(with_extenders({"managedResources": [GPU, {"name": "c.io/d"}]}, profiles=profiles))
    assert config.profiles[0].args["NodeResourcesFit"].ignored_resources == ("example.com/gpu",)
    assert "checks a.io/b" in config.warnings[0]


@pytest.mark.parametrize(
    "document", [with_args("NodeResourceFit"), with_plugins(score={"disabled": named("NodeResourceFit")})]
)
def test_a_misspelt_name_that_changes_nothing_is_pointed_out(document):
    (warning,) = load_config(document).warnings
    assert warning.endswith("has no effect; did you mean NodeResourcesFit?")


def test_the_version_follows_what_is_in_force():
    default = load_config(None).version
    assert (
        load_config(configuration(parallelism=4, profiles=[{"schedulerName": "default-scheduler"}])).version == default
    )
    assert provider_config("DefaultProvider").version == default
    assert load_config(ACCEPTED["backoff"]).version != default


def test_the_autoscaler_provider_packs():
    config = provider_config("ClusterAutoscalerProvider")
    assert config.profiles[0].args["NodeResourcesFit"].scoring_strategy.type == "MostAllocated"
    with pytest.raises(InputError, match="not one of DefaultProvider, ClusterAutoscalerProvider"):
        provider_config("Packing")


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


def test_a_damaged_document_is_loaded_or_refused():
    chance = random.Random(1)
    rule = {"name": "x", "weight": 1, "argument": {"requestedToCapacityRatioArguments": {"shape": [{"score": 1}]}}}
    legacy = policy(predicates=named("HostName"), priorities=[rule], extenders=[{"httpTimeout": 1, "tlsConfig": {}}])
    originals = [*ACCEPTED.values(), *[legacy] * 5, as_v1(load_config(None))]
    junk = [None, True, -1, 0, 2**70, 1.5, 1e300, "", "*", "é\0", [], [None], [[]], {}, {"name": {}}]
    refused = 0
    for _ in range(2000):
        document = copy.deepcopy(chance.choice(originals))
        holder, key = chance.choice(list(slots(document)))
        holder[key] = chance.choice(junk)
        try:
            config = load_config(document)
        except InputError:
            refused += 1
        else:
            assert load_config(config.document).version == config.version
            assert load_config(as_v1(config)).profiles[0].args == config.profiles[0].args
    assert 0 < refused < 2000
