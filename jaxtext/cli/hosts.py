"""One ``jaxtext fit`` in several processes: joining them, sharing the corpus, and parting."""

import atexit
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import partial, wraps
from pathlib import Path
from typing import Any

import typer

import jaxtext
from jaxtext.cli import options

_option = partial(options.option, panel="Several processes")
OPTIONS = {
    "slurm": _option(bool, "Share the fit between the tasks of this srun.", "--slurm"),
    "coordinator": _option(str, "Or give the address of process 0.", metavar="HOST:PORT"),
    "processes": _option(int, "With --coordinator, how many processes there are."),
    "rank": _option(int, "With --coordinator, the number of this one, from 0."),
}
_MODELS = "lda", "author-topic"
_SLURM_VARIABLES = "JOB_ID", "STEP_NODELIST", "NTASKS", "PROCID", "LOCALID"
# The others are done long before the first process has saved a large run.
_PATIENCE = {"heartbeat_timeout_seconds": 60, "shutdown_timeout_seconds": 7 * 24 * 3600}
_POLL_SECONDS = 0.2
_MAX_PATH_BYTES = 4096
# JAX has no type of error for a broken connection, so it is known by these words.
_LOST = re.compile("gloo|nccl|coordination service", re.IGNORECASE)

_while_joined: list[ExitStack] = []


def joining(command: options.Command) -> options.Command:
    """Run the command among the processes that its ``cluster`` options name, if any."""

    @wraps(command)
    def joined(**values: Any) -> None:
        if not values["cluster"]:
            return command(**values)
        cluster = _cluster(values["cluster"])
        _check_job(values["model"], values["settings"], values["sampling"], values["out"])
        with _joined(cluster):
            command(**values)

    return joined


def _cluster(given: options.Arguments) -> options.Arguments:
    """The arguments of ``jax.distributed.initialize``, which is never left to look for one."""
    if given.keys() == {"slurm"}:
        if missing := [name for name in _SLURM_VARIABLES if f"SLURM_{name}" not in os.environ]:
            raise ValueError(
                f"--slurm needs srun, which sets SLURM_{missing[0]}: put srun before the command."
            )
        return {"cluster_detection_method": "slurm"}
    if given.keys() != {"coordinator", "processes", "rank"}:
        raise ValueError("Give either --slurm, or all of --coordinator, --processes and --rank.")
    address, size, rank = given["coordinator"], given["processes"], given["rank"]
    if not (match := re.fullmatch(r"\S+:(\d+)", address)) or not 0 < int(match[1]) < 2**16:
        raise ValueError(f"--coordinator must be like node1:7000, not {address!r}.")
    if not 0 <= rank < size:
        raise ValueError(f"--rank counts from 0 and must be below --processes {size}, not {rank}.")
    return {
        "coordinator_address": address,
        "coordinator_bind_address": address,
        "num_processes": size,
        "process_id": rank,
        "cluster_detection_method": "deactivate",
    }


def _check_job(
    model: str, settings: options.Arguments, sampling: options.Arguments, out: Path | None
) -> None:
    if model.lower().replace("_", "-") not in _MODELS:
        raise ValueError(f"Several processes fit only {' and '.join(_MODELS)}, not {model}.")
    if settings.get("topics", "").lower() == "auto":
        raise ValueError(
            "Several processes need a number for --topics: choose it on a sample, in one process."
        )
    if sampling.get("engine") == "numba":
        raise ValueError("Several processes need the JAX engine: leave out --engine.")
    if out is None:
        raise ValueError("Several processes need --out, in a folder that all of them can read.")


@contextmanager
def _joined(cluster: options.Arguments) -> Iterator[None]:
    from jaxtext.ops import backend

    with ExitStack() as stack:
        # Libraries in C++ announce each connection on standard output, where the results go.
        with _no_output():
            backend.join_processes(**cluster, **_PATIENCE)
            _agree(0)
        atexit.register(_leave_at_once)
        _while_joined.append(stack)
        stack.callback(_while_joined.clear)
        if not backend.keeps_results():
            nowhere = stack.enter_context(Path(os.devnull).open("w", encoding="utf-8"))
            stack.enter_context(redirect_stdout(nowhere))
            stack.enter_context(redirect_stderr(nowhere))
        try:
            yield
        except (RuntimeError, ValueError) as error:
            if not _LOST.search(str(error)):
                raise
            raise ConnectionError(
                "Another process has ended, or cannot be reached. Run the same command again, on "
                f"any number of processes, to go on from the last checkpoint. The cause: {error}"
            ) from error


@contextmanager
def _no_output() -> Iterator[None]:
    kept = os.dup(1)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _leave_at_once() -> None:
    """After a failure. JAX would wait here for the others, while they wait for this process."""
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(1)


def _agree(*numbers: int) -> list[int]:
    from jaxtext.ops.shards import agree

    return agree(*numbers)


def shared_corpus(read: Callable[[], "jaxtext.Corpus"], out: Path | None) -> "jaxtext.Corpus":
    """``read()``. Of several processes the first reads and saves it, and all then map that file."""
    if not _while_joined:
        return read()
    import numpy as np

    from jaxtext.ops import backend, shards

    assert out is not None
    name, ended, leads = b"", threading.Event(), backend.keeps_results()

    def wait() -> None:
        # No one exchange takes long enough to time out, however long the reading does.
        while not _agree(ended.wait(_POLL_SECONDS))[0]:
            pass

    if leads:
        with ThreadPoolExecutor(1) as thread:
            waiting = thread.submit(wait)
            try:
                name = os.fsencode(_saved(read(), out).absolute())
            finally:
                ended.set()
        waiting.result()
    else:
        wait()
    sent = np.frombuffer(name.ljust(_MAX_PATH_BYTES, b"\0"), np.uint8)
    path = Path(os.fsdecode(shards.from_each_process(sent[None])[0].tobytes().rstrip(b"\0")))
    if not path.exists():
        raise FileNotFoundError(
            f"This process cannot see {path}: put --out in a folder that all processes can read."
        )
    return jaxtext.Corpus.load(path)


def _saved(corpus: "jaxtext.Corpus", out: Path) -> Path:
    from jaxtext.inference import corpus_files

    if corpus._file is not None:
        return corpus._file
    # The checkpoints refer to this same file, and delete it once the run has finished.
    corpus_files.store(corpus, path := corpus_files.beside(out, corpus))
    return path


def dismiss() -> None:
    """Once the fit is saved: end the other processes, and go on alone in the first."""
    if not _while_joined:
        return
    import jax

    from jaxtext.ops import backend

    jax.distributed.shutdown()
    atexit.unregister(_leave_at_once)
    if not backend.keeps_results():
        raise typer.Exit
    _while_joined[0].enter_context(jax.default_device(jax.local_devices()[0]))
