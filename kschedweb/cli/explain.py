"""`ksched explain`."""

from typing import Annotated

import typer

from kschedweb.cli.answers import answer, answer_message, fix_finder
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
from kschedweb.cli.inputs import Files, Format, Output, Seed, Strict, load_input
from kschedweb.cli.reading import Nodes, NodeSize
from scheduler_core.diagnosis.groups import waiting_pods
from scheduler_core.errors import InputError
from scheduler_core.records import Outcome


def explain(
    files: Files = [],  # noqa: B006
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
    fixes: Annotated[bool, typer.Option(help="Search for changes that let an unschedulable pod fit.")] = True,
    message: Annotated[
        str | None,
        typer.Option("-m", "--message", help="Only put this FailedScheduling message into plain words; - reads it."),
    ] = None,
) -> None:
    """Try each pod that has no node, alone, against every node. Changes nothing."""
    if message is not None:
        if files or name:
            raise InputError("--message goes alone; with -f, ksched works the message out itself")
        answer_message(message, output)
        return
    if not files:
        raise InputError("give the cluster's objects with -f, or a FailedScheduling message with --message")
    chosen = chosen_config(config, algorithm_provider, without_plugin)
    chosen = with_extender_options(chosen, allow_extender, without_extenders)
    sandbox, bundle = load_input(files, chosen, seed, nodes, node_size)
    pods = waiting_pods(scheduler := sandbox.scheduler)
    if name is not None and not (pods := [pod for pod in pods if name in (pod.full_name, pod.metadata.name)]):
        raise InputError(f"the input has no pod named {name} that is waiting for a node")
    decisions = answer(scheduler, pods, output, seed, fix_finder(scheduler, bundle.objects) if fixes else None)
    if strict and any(decision.outcome not in (Outcome.SCHEDULED, Outcome.GATED) for decision in decisions):
        raise typer.Exit(1)
