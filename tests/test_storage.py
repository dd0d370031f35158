import errno
import io
import json
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.lib import format as npy

import jaxtext as jt
from jaxtext import storage

RECORD = {"name": "é", "values": [np.arange(50, dtype=np.int32), np.eye(3)]}
ONE_ARRAY = {"format": "jaxtext", "version": 1, "record": {"a": {"$array": "0.npy"}}}

texts = st.text(st.characters(exclude_categories=["Cs"]), max_size=20)
leaves = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(), texts),
    arrays.arrays(
        st.sampled_from(["?", "u1", "i4", "i8", "f4", "f8", ">i2"]),
        arrays.array_shapes(min_dims=0, min_side=0),
    ).map(np.transpose),
)
nests = st.recursive(leaves, lambda x: st.lists(x) | st.dictionaries(texts, x), max_leaves=8)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("storage") / "run.jaxtext"


def assert_identical(first, second):
    assert type(first) is type(second)
    if isinstance(first, dict):
        assert_identical(list(map(list, first.items())), list(map(list, second.items())))
    elif isinstance(first, list):
        for pair in zip(first, second, strict=True):
            assert_identical(*pair)
    elif isinstance(first, np.ndarray):
        np.testing.assert_array_equal(first, second, strict=True)
    else:
        assert repr(first) == repr(second)


@given(st.dictionaries(texts, nests, max_size=3))
def test_any_record_comes_back_identical(path, record):
    storage.write(path, record, overwrite=True)
    assert_identical(storage.read(path), record)


@given(st.lists(st.tuples(st.text(), st.text(min_size=1) | st.integers(-9, 9)), max_size=5))
def test_a_fit_to_any_texts_comes_back_whole(path, rows):
    documents, ids = zip(*rows, ("apple \ud800 pear", "$array"), strict=True)
    corpus = jt.Corpus.from_texts(documents, ids=ids, labels=["$array"] * len(ids))
    fit = jt.NaiveBayes().fit(corpus)
    fit.save(path, overwrite=True)
    loaded = jt.load(path)
    assert_identical(loaded.corpus._to_record(), corpus._to_record())
    np.testing.assert_array_equal(loaded.class_word, fit.class_word)


def test_a_file_cut_or_changed_anywhere_is_refused_or_unharmed(path):
    storage.write(path, RECORD, overwrite=True)
    whole = path.read_bytes()
    for place, byte in enumerate(whole):
        path.write_bytes(whole[:place])
        with pytest.raises(ValueError, match="damaged"):
            storage.read(path)
        path.write_bytes(whole[:place] + bytes([byte ^ 1 << place % 8]) + whole[place + 1 :])
        try:
            record = storage.read(path)
        except ValueError as error:
            assert "damaged" in str(error)
        else:
            assert_identical(record, RECORD)


def forge(path, member=b"", index=ONE_ARRAY, compression=zipfile.ZIP_DEFLATED, claimed=None):
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("record.json", index if isinstance(index, str) else json.dumps(index))
        archive.writestr("0.npy", member)
        archive.filelist[-1].file_size = claimed or len(member)


def header(descr, shape):
    stream = io.BytesIO()
    npy.write_array_header_1_0(stream, {"descr": descr, "fortran_order": False, "shape": shape})
    return stream.getvalue()


FORGERIES = {
    "a huge shape": {"member": header("<f8", (10**9,)) + bytes(8)},
    "a negative shape": {"member": header("<f8", (-1, -1)) + bytes(8)},
    "a huge empty shape": {"member": header("<f8", (0, 10**30))},
    "a huge member": {"member": header("<f8", (1,)) + bytes(8), "claimed": 10**11},
    "a header of code": {"member": b"\x93NUMPY\x01\x00\x08\x00exit(1)\n"},
    "an unclosed header": {"member": b"\x93NUMPY\x01\x00\x08\x00{'a':((\n"},
    "strings": {"member": header("<U1", (1,)) + bytes(4)},
    "a tighter packing": {"member": bytes(10**6), "compression": zipfile.ZIP_BZIP2},
    "one array many times": {
        "member": header("|u1", (10**5,)) + bytes(10**5),
        "index": ONE_ARRAY | {"record": {"a": [{"$array": "0.npy"}] * 1000}},
    },
    "a path outside": {"index": ONE_ARRAY | {"record": {"a": {"$array": "../0.npy"}}}},
    "deep nesting": {"index": "[" * 100_000},
    "another format": {"index": ONE_ARRAY | {"format": "other"}},
    "a version that is text": {"index": ONE_ARRAY | {"version": "1"}},
}


@pytest.mark.parametrize("name", FORGERIES)
def test_a_forged_file_is_refused_without_allocating_what_it_asks_for(path, name):
    forge(path, **FORGERIES[name])
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="damaged"):
            storage.read(path)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_a_pickle_is_never_run(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    forge(tmp_path / "inside", header("|O", (1,)) + pickle.dumps(Maker()))
    (tmp_path / "whole").write_bytes(pickle.dumps(Maker()))
    for name in "inside", "whole":
        with pytest.raises(ValueError, match="damaged"):
            jt.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(TypeError, match="only JSON and numeric arrays"):
        storage.write(tmp_path / "new", {"a": np.array([Maker()])}, overwrite=False)


def test_a_later_version_or_model_asks_for_an_upgrade(path):
    for change in {"version": storage.FORMAT_VERSION + 1}, {"record": {"model": "load"}}:
        forge(path, index=ONE_ARRAY | change)
        with pytest.raises(ValueError, match="upgrade"):
            jt.load(path)


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_write_that_runs_out_of_room_leaves_the_old_file(tmp_path):
    storage.write(tmp_path / "run", RECORD, overwrite=False)
    program = """
import resource, sys, numpy
from jaxtext import storage
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
storage.write(sys.argv[1], {"a": numpy.random.default_rng(0).random(10**5)}, overwrite=True)
"""
    result = subprocess.run([sys.executable, "-c", program, tmp_path / "run"], capture_output=True)
    assert f"File too large: '{tmp_path / 'run'}'".encode() in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    assert_identical(storage.read(tmp_path / "run"), RECORD)


def test_a_file_that_appears_during_a_write_is_kept(tmp_path):
    with pytest.raises(FileExistsError), storage.replacing(tmp_path / "run", overwrite=False):
        (tmp_path / "run").write_text("theirs")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["theirs"]


def unsupported(*_, **__):
    raise OSError(errno.ENOSYS, "Function not implemented")


@pytest.mark.parametrize("overwrite", [True, False])
def test_two_threads_that_write_one_path_leave_one_whole_file(tmp_path, monkeypatch, overwrite):
    together, check = threading.Barrier(2, timeout=30), storage.check_writable

    def write(letter):
        with storage.replacing(tmp_path / "run", overwrite) as file:
            for _ in range(3):
                file.write(letter * 2**16)
                together.wait()
        return letter

    def slow_check(*arguments):
        check(*arguments)
        together.wait()

    monkeypatch.setattr(storage, "check_writable", slow_check)
    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(write, letter) for letter in (b"a", b"b")]
    saved = [writer.result() for writer in writers if not writer.exception()]
    assert len(saved) == 1 + overwrite
    (file,) = tmp_path.iterdir()
    assert file.read_bytes() in [letter * 3 * 2**16 for letter in saved]


@pytest.mark.skipif(os.name != "posix", reason="needs modes and symbolic links")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_overwriting_keeps_the_mode_the_owner_and_a_link(tmp_path, mode):
    (tmp_path / "store").mkdir()
    real, link = tmp_path / "store" / "run", tmp_path / "latest"
    link.symlink_to("store/run")
    storage.write(link, {}, overwrite=False)
    (tmp_path / "plain").touch()
    assert real.stat().st_mode == (tmp_path / "plain").stat().st_mode
    real.chmod(mode)
    if os.geteuid() == 0:
        os.chown(real, 1234, 5678)
    before = real.stat()
    with storage.replacing(link, overwrite=True) as file:
        assert os.fstat(file.fileno()).st_mode == before.st_mode
        file.write(b"new")
    assert (link.is_symlink(), real.read_bytes()) == (True, b"new")
    assert (real.stat().st_uid, real.stat().st_gid) == (before.st_uid, before.st_gid)
    assert real.stat().st_mode == before.st_mode


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_pipe_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="device or a pipe"):
        storage.write(tmp_path / "pipe", {}, overwrite=True)


@pytest.mark.skipif(os.name != "posix", reason="needs flock")
def test_a_file_system_without_locks_or_hard_links_still_serves(tmp_path, monkeypatch):
    monkeypatch.setattr("fcntl.flock", unsupported)
    monkeypatch.setattr(type(tmp_path), "hardlink_to", unsupported)
    with storage.locked(tmp_path / "run"):
        storage.write(tmp_path / "run", RECORD, overwrite=False)
    assert_identical(storage.read(*tmp_path.iterdir()), RECORD)


def test_a_lock_holds_against_other_processes_and_dies_with_its_own(tmp_path):
    program = """
import sys
from jaxtext import storage
with storage.locked(sys.argv[1]):
    print(flush=True)
    input()
"""
    command, pipe = [sys.executable, "-c", program, tmp_path / "run"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as child:
        child.stdout.readline()
        with pytest.raises(FileExistsError, match="in use"), storage.locked(tmp_path / "run"):
            pass
        child.kill()
    with storage.locked(tmp_path / "run"):
        pass
    assert not any(tmp_path.iterdir())


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    corpus = jt.Corpus.from_texts(["apple pear", "saw nail"])
    jt.LDA(2).fit(corpus, num_chains=1, num_sweeps=2, checkpoint="~/first").save("~/second")
    assert jt.load("~/first").num_sweeps == jt.load(tmp_path / "second").num_sweeps == 2


def test_a_save_waits_for_a_scanner_that_holds_the_file(tmp_path, monkeypatch):
    rename, refusals = os.replace, [PermissionError()] * 2

    def held(*paths):
        if refusals:
            raise refusals.pop()
        rename(*paths)

    monkeypatch.setattr(os, "replace", held)
    storage.write(tmp_path / "run", {"a": 1}, overwrite=True)
    assert (storage.read(tmp_path / "run"), refusals) == ({"a": 1}, [])
