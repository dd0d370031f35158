"""A corpus in a file of its own, and the digest by which it is known."""

import json
from pathlib import Path

import numpy as np
import xxhash

from jaxtext import mapped, storage
from jaxtext.storage import PathLike, Record

SUFFIX = ".corpus"


def fingerprint(record: Record) -> str:
    """A digest of everything in a record."""
    digest = xxhash.xxh3_128()

    def add(array: np.ndarray | np.generic) -> object:
        for block in mapped.blocks(np.asarray(array)):
            digest.update(np.ascontiguousarray(block).view(np.uint8).data)
        return [array.dtype.name, array.shape]

    digest.update(json.dumps(record, default=add, sort_keys=True).encode())
    return digest.hexdigest()


def is_saved_corpus(path: Path) -> bool:
    """Whether a file is one of jaxtext's own, whatever its name. A run counts too."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(41)
    return head.startswith(b"PK") and head.endswith(b"record.json")


def read(path: PathLike) -> Record:
    """The record in a corpus's file. Its large arrays are mapped, and not read."""
    if not Path(path).expanduser().is_file():
        raise FileNotFoundError(f"There is no saved corpus at {path}: check the name.")
    try:
        saved = storage.read(path, verify=False)
    except ValueError as error:
        if error.__cause__ is None:
            raise
        raise damaged(path, error.__cause__) from error
    if "model" in saved:
        raise ValueError(f"{path} holds a fit, not a corpus: use jaxtext.load(path).corpus.")
    if not saved.keys() >= {"corpus", "fingerprint", "word_counts", "steps"}:
        raise damaged(path, "an entry is missing")
    return saved


def damaged(path: PathLike, reason: object) -> ValueError:
    """The error for a file that cannot be used."""
    return ValueError(
        f"{path} is damaged or is not a saved corpus ({str(reason).rstrip('.')}): restore it from "
        "a copy, or read the documents again with read_corpus."
    )
