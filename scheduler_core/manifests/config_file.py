"""The file behind `--config`."""

from pathlib import Path

from scheduler_core.config import Config, load_config
from scheduler_core.errors import InputError
from scheduler_core.manifests.documents import read_documents


def read_config(path: Path) -> Config:
    try:
        documents = read_documents(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(documents) != 1:
        raise InputError(f"{path}: must hold one configuration, not {len(documents)} documents")
    try:
        return load_config(documents[0])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
