"""The options that commands share."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


Files = Annotated[
    list[Path] | None, typer.Option("-f", "--filename", help="A file, a folder, or - for standard input. Repeats.")
]
Output = Annotated[Format, typer.Option("-o", "--output", help="With json, standard output holds only the JSON.")]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with status 1 if a pod does not fit.")]
Seed = Annotated[int, typer.Option(min=0, help="Decides ties between nodes. The same seed gives the same answers.")]


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.flush()
