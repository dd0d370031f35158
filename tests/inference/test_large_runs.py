"""Runs whose arrays lie in files, checkpoints beside their corpus, and jobs that cannot fit."""

import errno
import re
import shutil
import signal
import types

import numpy as np
import pytest

import jaxtext as jt
from jaxtext import mapped, storage
from jaxtext.inference import checkpoints, driver, memory
from jaxtext.samplers.sweep.cpu import layout
from tests.contract.test_contract import assert_same
from tests.inference.test_driver import advance, start
from tests.interrupts import after_each_record

pytestmark = [
    pytest.mark.xdist_group("large runs"),
    pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning"),
]
SCHEDULE = {"num_chains": 2, "num_sweeps": 12, "burn_in": 4, "thin": 2}


def corpus_of(seed=0):
    rng = np.random.default_rng(seed)
    texts = [
        " ".join(f"w{'abc'[doc % 3]}{chr(97 + n)}" for n in rng.integers(20, size=doc % 50))
        for doc in range(120)
    ]
    return jt.Corpus.from_texts(texts)


def fit(**options):
    return jt.LDA(3).fit(corpus_of(), **SCHEDULE | options)


def stopped(monkeypatch, path):
    with monkeypatch.context() as patch:
        after_each_record(patch, lambda done: done == 7 and signal.raise_signal(signal.SIGINT))
        return fit(checkpoint=path)


def names(folder):
    return sorted(re.sub("[0-9a-f]{12}", "*", path.name) for path in folder.iterdir())


def test_files_blocks_and_narrow_counts_change_no_draw(on_disk, monkeypatch):
    monkeypatch.setattr(layout, "_TOKENS_PER_RUN", 200)
    in_memory = fit()
    on_disk()
    large = fit()
    assert mapped.is_mapped(large._run.saved_draws[0]["assignments"])
    assert mapped.is_mapped(large._run.means["doc_topic"])
    np.testing.assert_equal(large._result_record(), in_memory._result_record())


def test_checkpoints_write_the_corpus_once_and_the_finished_run_is_one_file(
    on_disk, monkeypatch, tmp_path
):
    on_disk()
    written, write = [], storage.write
    monkeypatch.setattr(storage, "write", lambda *a, **k: (written.append(a[0]), write(*a, **k)))
    monkeypatch.setattr(driver, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(driver, "time", types.SimpleNamespace(monotonic=lambda: 0.0))
    (first := tmp_path / "first").mkdir()
    part = stopped(monkeypatch, first / "run")
    assert names(first) == ["run", "run.*.corpus"]
    assert sorted(path.suffix for path in written) == [""] * 4 + [".corpus"]
    moved = first.rename(tmp_path / "moved")
    assert_same(jt.load(moved / "run"), part)
    with pytest.raises(FileExistsError, match="another run"):
        jt.LDA(3).fit(corpus_of(1), **SCHEDULE, checkpoint=moved / "run")
    jt.load(moved / "run").resume(checkpoint=moved / "run")
    assert names(moved) == ["run"]
    assert_same(jt.load(moved / "run"), fit())


def test_a_run_refers_to_its_corpus_when_asked_and_knows_it_again(on_disk, tmp_path):
    on_disk()
    run, file, whole = tmp_path / "run", tmp_path / "corpus", fit()
    whole.save(run, corpus_file=file)
    assert storage.read(run)["corpus"].keys() == {"file", "fingerprint"}
    longer = jt.load(run).resume(2, checkpoint=run)
    assert storage.read(run)["corpus"]["file"] == "corpus"
    assert list(longer.corpus.texts) == list(whole.corpus.texts)

    elsewhere = file.rename(tmp_path / "elsewhere")
    with pytest.raises(FileNotFoundError, match=r"corpus, which is missing.*corpus_file="):
        jt.load(run)
    assert_same(jt.load(run, corpus_file=elsewhere), longer)
    corpus_of(1).save(file)
    with pytest.raises(ValueError, match="corpus has changed"):
        jt.load(run)
    with pytest.raises(FileExistsError, match="holds another corpus"):
        whole.save(tmp_path / "other", corpus_file=file)
    content, words = elsewhere.read_bytes(), whole.corpus.words.tobytes()
    file.write_bytes(content.replace(words, words[4:] + words[:4]))
    with pytest.raises(ValueError, match="corpus is damaged"):
        jt.load(run)


def test_a_disk_with_no_room_for_the_corpus_again_keeps_the_run(on_disk, monkeypatch, tmp_path):
    on_disk()
    stopped(monkeypatch, tmp_path / "run")
    pack = storage.pack

    def nearly_full(record, *arguments):
        if "words" in record["corpus"]:
            raise OSError(errno.ENOSPC, "No space left on device")
        pack(record, *arguments)

    monkeypatch.setattr(storage, "pack", nearly_full)
    monkeypatch.setattr(checkpoints, "_SPARE_FOLDERS", (tmp_path,))
    with pytest.warns(RuntimeWarning, match="No space.*keep both"):
        fit(checkpoint=tmp_path / "run")
    assert names(tmp_path) == ["run", "run.*.corpus"]
    assert_same(jt.load(tmp_path / "run"), fit())


@pytest.mark.parametrize("seconds_per_save", [1, 40, 900])
def test_checkpoints_take_under_5_percent_however_slow(seconds_per_save, monkeypatch):
    clock, saves, sweep_to, write = [0.0], [], driver._Chains.sweep_to, driver._Writer.write

    def sweep(chains, stop):
        clock[0] += 50 * seconds_per_save**0.8 * (stop - chains.sweeps_done) / 10
        sweep_to(chains, stop)

    def save(run):
        clock[0] += seconds_per_save
        saves.append(clock[0])

    monkeypatch.setattr(driver, "time", types.SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(driver._Chains, "sweep_to", sweep)
    monkeypatch.setattr(driver._Writer, "write", lambda self, run: (write(self, run), self.wait()))
    advance(start(70), save=save, corpus_bytes=int(seconds_per_save * driver._BYTES_PER_SECOND))
    assert len(saves) > 3
    assert all(n * seconds_per_save < 0.05 * at for n, at in enumerate(saves[:-1], 1))


def test_a_job_that_cannot_fit_is_refused_with_what_would(on_disk, monkeypatch, tmp_path):
    on_disk()
    with monkeypatch.context() as patch:
        patch.setattr(memory, "available_memory", lambda: 1e6)
        with pytest.raises(MemoryError, match=r"would fit with num_chains=\d+") as error:
            fit(num_chains=1000, start="random")
        most = int(re.search(r"=(\d+)", str(error.value))[1])
        assert fit(num_chains=most, start="random").num_chains == most
        with pytest.raises(MemoryError):
            fit(num_chains=most + 1, start="random")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: types.SimpleNamespace(free=50_000))
    monkeypatch.setattr(layout, "lay_out", None)
    with pytest.raises(OSError, match=r"GB on the disk of .* larger disk"):
        fit(checkpoint=tmp_path / "run")
    assert names(tmp_path) == []
