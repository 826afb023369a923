"""The scenarios that come with ksched."""

from functools import cache
from importlib.resources import files
from pathlib import Path

from scheduler_core.errors import InputError
from scheduler_core.scenarios.model import Scenario
from scheduler_core.scenarios.reading import read_scenario


@cache
def gallery() -> dict[str, Scenario]:
    """By name, in the order in which they build on each other."""
    lessons = sorted(files(__package__).joinpath("lessons").iterdir(), key=lambda file: file.name)
    return {
        file.name.partition("-")[2].removesuffix(".yaml"): read_scenario(file.read_bytes(), file.name)
        for file in lessons
    }


def open_scenario(name: str) -> Scenario:
    """A file, or else one of the gallery."""
    path = Path(name)
    if not path.is_file() and name in gallery():
        return gallery()[name]
    try:
        return read_scenario(path.read_bytes(), name, path.parent)
    except OSError as error:
        raise InputError(f"{name}: cannot be read: {error.strerror}. The gallery has {', '.join(gallery())}") from None
