"""Files, folders and standard input."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from scheduler_core.errors import InputError
from scheduler_core.manifests.bundle import Bundle, merge_bundles
from scheduler_core.manifests.limits import MAX_FILE_BYTES
from scheduler_core.manifests.reader import read_bytes

_SUFFIXES = (".yaml", ".yml", ".json")


def read_paths(paths: Sequence[str | Path]) -> Bundle:
    """Reads each file, each folder recursively in sorted order, and standard input for `-`."""
    return merge_bundles(bundle for path in paths for bundle in _read_path(path))


def _read_path(path: str | Path) -> Iterator[Bundle]:
    try:
        if str(path) == "-":
            yield read_bytes(sys.stdin.buffer.read(), "standard input")
        elif Path(path).is_dir():
            files = _manifests_under(Path(path))
            if not files:
                raise InputError(f"{_shown(path)}: this folder holds no .yaml, .yml or .json file")
            for file in files:
                yield read_bytes(_content(file), _shown(file), among_other_files=True)
        else:
            yield read_bytes(_content(Path(path)), _shown(path))
    except OSError as error:
        raise InputError(f"{_shown(error.filename or path)}: cannot be read: {error.strerror}") from None


def _manifests_under(folder: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise error

    found = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        # Hidden folders hold such things as CI workflows, which are YAML but not manifests.
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if name.lower().endswith(_SUFFIXES) and name[0] != "."]
    return sorted(found)


def _content(file: Path) -> bytes:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{_shown(file)}: larger than {MAX_FILE_BYTES >> 30} GiB")
    return file.read_bytes()


def _shown(path: str | Path) -> str:
    """A file's name need not be valid UTF-8, but a bundle must be."""
    return os.fsencode(path).decode(errors="replace")
