"""Run files of formats 1 and 2, in today's terms."""

from jaxtext import storage
from jaxtext.storage import PathLike, Record

EARLIER_SETTINGS = {"alpha": 0.1, "beta": 0.01, "learn_priors": False}
"""What LDA and Author-Topic then took for the settings that a call left out."""


def read_run(path: PathLike, *, verify: bool = True) -> Record:
    """A run file's record, in the current format."""
    return migrated(storage.read(path, verify=verify))


def migrated(record: Record) -> Record:
    match record:
        case {"model": str("lda" | "author-topic"), "result": {"run": {"plan": dict(plan)} as run}}:
            match plan:
                case {"method": str("shortlist")}:  # It had the lanes of this kernel.
                    plan["method"] = "lanes"
            if "start" not in plan:
                plan |= {"start": _earlier_start(record, run), "earlier_defaults": True}
    return record


def _earlier_start(record: Record, run: Record) -> str:
    """Name the start, and take format 2's pool out of the run."""
    was_pooled = run["plan"].pop("pool_size", None) is not None
    match run:
        case {"pending": {"members": _}}:  # Stopped before its first sweep, so it starts again.
            del run["pending"]
            return "pooled"
    return "shared" if was_pooled else "update" if "earlier" in record["result"] else "random"
