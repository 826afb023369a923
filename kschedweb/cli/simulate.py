"""`ksched simulate`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import msgspec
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
from scheduler_core.clusters import sandbox as sandboxes
from scheduler_core.errors import InputError
from scheduler_core.records import Decision, Outcome, decision_json


def simulate(
    files: Files,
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
    records: Annotated[Path | None, typer.Option(help="Write every decision to this file, one JSON a line.")] = None,
    strict: Strict = False,
) -> None:
    """Run the scheduler on a simulated clock until nothing more can happen."""
    chosen = chosen_config(config, algorithm_provider, without_plugin)
    chosen = with_extender_options(chosen, allow_extender, without_extenders)
    sandbox = load_sandbox(files, chosen, seed, nodes, node_size)
    sandbox.let_extenders_bind(True)
    if any(extender.bind_verb for extender in chosen.extenders):
        print("warning: the extender's bindVerb is called, and may bind pods in its own cluster", file=sys.stderr)
    with _writer(records) as write:
        run = sandboxes.simulate(sandbox, write)
    if output is Format.JSON:
        print_json(
            {
                "placements": run.placements,
                "pending": {pod: decision.message for pod, decision in run.pending.items()},
                "preempted": list(run.preempted),
                "schedulingSeconds": run.scheduling_seconds,
            }
        )
    else:
        from kschedweb.cli.tables import print_simulation

        print_simulation(run, sandbox.objects)
    if strict and any(decision.outcome is not Outcome.GATED for decision in run.pending.values()):
        raise typer.Exit(1)


@contextmanager
def _writer(path: Path | None) -> Iterator[Callable[[Decision], object] | None]:
    if path is None:
        yield None
        return
    try:
        with path.open("wb") as file:
            yield lambda decision: file.write(msgspec.json.encode(decision_json(decision)) + b"\n")
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
