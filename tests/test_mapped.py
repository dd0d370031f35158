import errno
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

from jaxtext import mapped, storage

VALUES = np.arange(6000, dtype=np.int32).reshape(3, 2000)


@pytest.mark.parametrize(
    "values", [VALUES, VALUES.T, VALUES[::2, 5::3], VALUES[:1, :3], VALUES[:0]]
)
def test_copies_and_saved_arrays_keep_their_values(values, on_disk, tmp_path):
    on_disk()
    growing = mapped.Growing(values.dtype)
    for block in mapped.blocks(values):
        growing.append(block)
    storage.write(tmp_path / "file", {"odd": np.ones(3, bool), "a": values}, overwrite=False)
    saved = storage.read(tmp_path / "file")["a"]
    for array in mapped.copy(values), growing.finish().reshape(values.shape), saved:
        mapped.release(array, array[1:])
        assert mapped.is_mapped(array) == (values.size > 64)
        assert array.flags.aligned
        np.testing.assert_array_equal(array, values, strict=True)
    with zipfile.ZipFile(tmp_path / "file") as archive:
        np.testing.assert_array_equal(np.load(archive.open("1.npy")), values)


def test_a_mapped_array_outlives_its_file_and_its_damage_is_found(on_disk, tmp_path):
    on_disk()
    storage.write(path := tmp_path / "file", {"a": VALUES}, overwrite=False)
    saved, content = storage.read(path)["a"], bytearray(path.read_bytes())
    path.unlink()
    np.testing.assert_array_equal(saved, VALUES)
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"damaged.*checksum"):
        storage.read(path)


def test_blocks_of_documents_cover_a_corpus_past_32_bits():
    offsets = np.cumsum([0, 0, 5, 2**31, 0, 7, *[2**19] * 5, 2**32, 0])
    docs, tokens = zip(*mapped.document_spans(offsets), strict=True)
    assert [doc for span in docs for doc in range(span.start, span.stop)] == list(range(12))
    assert tokens == tuple(slice(offsets[span.start], offsets[span.stop]) for span in docs)
    sizes = [(d.stop - d.start, t.stop - t.start) for d, t in zip(docs, tokens, strict=True)]
    assert all(count == 1 or size <= 2**20 for count, size in sizes)
    assert len(docs) < 12


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="needs Linux")
def test_a_pass_in_blocks_leaves_little_in_memory():
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    before, array = resident(), mapped.zeros(2**26, np.uint8)
    array[:] = 1
    assert resident() - before > 2**25
    assert sum(int(block.sum()) for block in mapped.blocks(array)) == 2**26
    assert resident() - before < 2**24


@pytest.mark.skipif(not hasattr(os, "posix_fallocate"), reason="needs Linux")
def test_a_full_disk_is_an_error_that_names_the_folder(monkeypatch, tmp_path):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", full)
    monkeypatch.delenv("TMPDIR", raising=False)
    with mapped.working_beside(tmp_path / "run"), pytest.raises(OSError, match="TMPDIR") as error:
        mapped.zeros(2**26, np.uint8)
    assert str(tmp_path) in str(error.value)
