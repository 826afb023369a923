"""`ksched explain`."""

from typing import Annotated

import typer

from kschedweb.cli.configuration import (
    AlgorithmProvider,
    AllowExtender,
    ConfigFile,
    WithoutExtenders,
    WithoutPlugin,
    WriteConfigTo,
    chosen_config,
    with_extender_options,
)
from kschedweb.cli.inputs import Files, Format, Output, Seed, Strict, load_sandbox, print_json
from kschedweb.cli.reading import Nodes, NodeSize
from scheduler_core.errors import InputError
from scheduler_core.objects.pod import Pod
from scheduler_core.records import Outcome, decision_json


def explain(
    files: Files,
    name: Annotated[str | None, typer.Argument(metavar="[POD]", help="Only this pod: NAME or NAMESPACE/NAME.")] = None,
    nodes: Nodes = None,
    node_size: NodeSize = "",
    config: ConfigFile = None,
    algorithm_provider: AlgorithmProvider = None,
    without_plugin: WithoutPlugin = None,
    allow_extender: AllowExtender = None,
    without_extenders: WithoutExtenders = False,
    write_config_to: WriteConfigTo = None,
    output: Output = Format.TABLE,
    seed: Seed = 0,
    strict: Strict = False,
) -> None:
    """Try each pod that has no node, alone, against every node. Changes nothing."""
    chosen = chosen_config(config, algorithm_provider, without_plugin)
    chosen = with_extender_options(chosen, allow_extender, without_extenders)
    sandbox = load_sandbox(files, chosen, seed, nodes, node_size)
    waiting = sandbox.scheduler.queue.lanes.entries
    pods = [pod for key, pod in sandbox.objects.of(Pod).items() if key in waiting]
    if name is not None and not (pods := [pod for pod in pods if name in (pod.full_name, pod.metadata.name)]):
        raise InputError(f"the input has no pod named {name} that is waiting for a node")
    decisions = [sandbox.scheduler.explain(pod, seed=seed + number) for number, pod in enumerate(pods)]
    if output is Format.JSON:
        print_json({"decisions": [decision_json(decision) for decision in decisions]})
    else:
        from kschedweb.cli.tables import print_explanations

        print_explanations(list(zip(pods, decisions, strict=True)))
    if strict and any(decision.outcome not in (Outcome.SCHEDULED, Outcome.GATED) for decision in decisions):
        raise typer.Exit(1)
