"""Run files that refer to a saved corpus instead of holding it."""

import os
import re
from contextlib import suppress
from pathlib import Path

from jaxtext import mapped, storage
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.text.tokenizer import Splitter
from jaxtext.storage import PathLike, Record

_DIGITS = 12
_BESIDE = rf"\.[0-9a-f]{{{_DIGITS}}}\.corpus"


def is_large(corpus: Corpus) -> bool:
    """Whether checkpoints refer to this corpus. A small one is quicker to write again."""
    return mapped.is_large(corpus.words.nbytes)


def size(corpus: Corpus) -> int:
    """About the bytes of a large corpus's file. Those of a small one do not matter."""
    return storage.array_bytes(corpus._to_record()) if is_large(corpus) else 0


def beside(run: PathLike, corpus: Corpus) -> Path:
    """Where the checkpoints of a run keep its corpus. No other corpus could take that name."""
    path = Path(run).expanduser()
    return path.with_name(f"{path.name}.{corpus._fingerprint[:_DIGITS]}.corpus")


def discard_beside(run: Path, but: Path | None) -> None:
    """Delete the corpora that earlier checkpoints of this name needed."""
    with suppress(OSError):
        for file in run.parent.iterdir():
            if re.fullmatch(re.escape(run.name) + _BESIDE, file.name) and file != but:
                file.unlink()


def store(corpus: Corpus, file: PathLike) -> None:
    """Make a file hold this corpus. One that holds anything else is never replaced."""
    file = Path(file).expanduser()
    if not file.exists():
        corpus.save(file)
    elif Corpus.load(file)._fingerprint != corpus._fingerprint:
        raise FileExistsError(f"{file} holds another corpus: choose another name for this one.")


def reference(corpus: Corpus, file: PathLike, run: PathLike) -> Record:
    """Store a corpus, and give what stands for it in a run file. The two can move together."""
    file, run = (Path(path).expanduser().resolve() for path in (file, run))
    if file == run:
        raise ValueError(f"{file} is named twice: give the corpus a name of its own.")
    store(corpus, file)
    name = Path(os.path.relpath(file, run.parent)).as_posix()
    return {"file": name, "fingerprint": corpus._fingerprint}


def referred_to(stored: Record, run: PathLike) -> Path | None:
    """The file that holds the corpus of a run's record, if the run does not."""
    match stored:
        case {"file": str(name), "fingerprint": str()}:
            return Path(os.path.normpath(Path(run).expanduser().resolve().parent / name))
    return None


def asked_for(stored: Record, run: PathLike) -> Path | None:
    """The same, unless it is only there until the run has finished."""
    file = referred_to(stored, run)
    return None if file is None or re.search(_BESIDE + "$", file.name) else file


def load(stored: Record, run: PathLike, file: PathLike, tokenizer: Splitter | None) -> Corpus:
    """The corpus that a run refers to, checked to be the very one that it was fitted to."""
    advice = "put it back, or name its new place with jaxtext.load(run, corpus_file=...)"
    if not Path(file).expanduser().is_file():
        raise FileNotFoundError(f"{run} keeps its corpus in {file}, which is missing: {advice}.")
    corpus = Corpus.load(file, tokenizer=tokenizer)
    if corpus._fingerprint != stored["fingerprint"]:
        raise ValueError(
            f"{file} has changed, and is not the corpus that {run} was fitted to: find that one, "
            f"and {advice}."
        )
    corpus._verify()
    return corpus
