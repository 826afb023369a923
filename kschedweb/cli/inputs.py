"""The options that commands share, and the sandbox that they describe."""

import gc
import sys
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from kschedweb.cli.reading import read_input
from scheduler_core.clusters.sandbox import Sandbox
from scheduler_core.config import Config
from scheduler_core.manifests import Bundle


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


Files = Annotated[
    list[Path], typer.Option("-f", "--filename", help="A file, a folder, or - for standard input. Repeats.")
]
Output = Annotated[Format, typer.Option("-o", "--output", help="With json, standard output holds only the JSON.")]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with status 1 if a pod does not fit.")]
Seed = Annotated[int, typer.Option(help="Decides ties between nodes. The same seed gives the same answers.")]


def load_sandbox(
    files: list[Path], config: Config, seed: int, nodes: int | None = None, node_size: str = ""
) -> Sandbox:
    return load_input(files, config, seed, nodes, node_size)[0]


def load_input(
    files: list[Path], config: Config, seed: int, nodes: int | None = None, node_size: str = ""
) -> tuple[Sandbox, Bundle]:
    """Says on standard error what it read."""
    # Loading makes many objects and no garbage, so looking for any would only take time.
    gc.disable()
    sandbox = Sandbox(config, seed=seed, now=float(int(time.time())))
    sandbox.let_taints_stand()
    plan = sandbox.apply(bundle := read_input(files, nodes, node_size))
    gc.freeze()
    gc.enable()
    for warning in plan.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    return sandbox, bundle


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.flush()
