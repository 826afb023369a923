import base64
import json

import pytest

from scheduler_core.config import as_v1, load_config, lost_in_v1, without_plugins
from tests.config.documents import ACCEPTED, configuration, named, policy, with_args, with_extenders, with_plugins


@pytest.mark.parametrize("name", ACCEPTED)
def test_what_is_written_puts_the_same_in_force(name):
    config = load_config(ACCEPTED[name])
    assert load_config(json.loads(json.dumps(as_v1(config)))).version == config.version
    assert lost_in_v1(config) == []


@pytest.mark.parametrize("document", [configuration("v1beta2"), configuration("v1beta3"), policy()])
def test_an_older_document_keeps_its_own_defaults_in_v1(document):
    config = load_config(document)
    before, after = config.profiles[0], load_config(as_v1(config)).profiles[0]
    assert after.plugins["multiPoint"].enabled == before.plugins["multiPoint"].enabled
    assert (after.plugins["filter"], after.plugins["score"]) == (before.plugins["filter"], before.plugins["score"])
    assert after.args == before.args
    assert "EBSLimits" in lost_in_v1(config)[0]


def test_defaults_are_spelt_out():
    written = as_v1(load_config(configuration(parallelism=4)))
    args = {entry["name"]: entry["args"] for entry in written["profiles"][0]["pluginConfig"]}
    assert (written["parallelism"], written["leaderElection"]["leaseDuration"]) == (4, "15s")
    assert args["VolumeBinding"]["bindTimeoutSeconds"] == 600
    assert "NodeLabel" not in args


PEM = "-----BEGIN PRIVATE KEY-----\nhunter2\n"
PEM_IN_BASE64 = base64.b64encode(PEM.encode()).decode()


@pytest.mark.parametrize(
    ("field", "document"),
    [
        ("tlsConfig.keyData", with_extenders({"tlsConfig": {"keyData": PEM_IN_BASE64}})),
        ("tlsConfig.certData", with_extenders({"tlsConfig": {"certData": PEM_IN_BASE64}})),
        ("TLSConfig.KeyData", policy(extenders=[{"TLSConfig": {"KeyData": PEM_IN_BASE64}}])),
        ("urlPrefix", with_extenders({"urlPrefix": "https://me:hunter2@extender.invalid/a"})),
        ("metricProvider.token", with_args("Mine", metricProvider={"token": "hunter2"})),
        ("args.pems[0]", with_args("Mine", pems=[PEM])),
    ],
)
def test_credentials_are_neither_stored_nor_written(field, document):
    config = load_config(document)
    shown = json.dumps([config.document, as_v1(config), config.warnings])
    assert "hunter2" not in shown
    assert PEM_IN_BASE64 not in shown
    assert f"{field} holds a credential" in config.warnings[-1]


def test_an_inline_key_serves_the_process_that_read_it():
    config = load_config(with_extenders({"tlsConfig": {"keyData": PEM_IN_BASE64}}))
    assert config.extenders[0].tls_config.key_data == PEM.encode()


def test_what_only_points_to_a_credential_is_stored():
    document = with_args("Mine", tokenFile="/run/token", secretName="mine", maxTokens=5, topologyKey="zone")
    assert load_config(document).document == document


@pytest.mark.parametrize(
    "document",
    [
        None,
        with_plugins(multiPoint={"enabled": named("Mine")}, score={"enabled": named(Mine=5)}),
        policy(priorities=named(Mine=1, ImageLocalityPriority=1)),
    ],
)
def test_dropped_plugins_stay_dropped_when_stored(document):
    config = without_plugins(without_plugins(load_config(document), ["Mine", "Absent"]), ["ImageLocality"])
    assert not {"Mine", "ImageLocality"} & set(config.profiles[0].plugin_names)
    assert "without the plugin ImageLocality" in config.warnings[-1]
    assert load_config(json.loads(json.dumps(config.document))) == config


@pytest.mark.parametrize(("point", "default"), [("queueSort", "PrioritySort"), ("bind", "DefaultBinder")])
def test_the_default_steps_in_for_a_dropped_plugin_that_is_needed(point, default):
    config = load_config(with_plugins(**{point: {"enabled": named("Mine"), "disabled": named("*")}}))
    assert [entry.name for entry in without_plugins(config, ["Mine"]).profiles[0].plugins[point].enabled] == [default]
