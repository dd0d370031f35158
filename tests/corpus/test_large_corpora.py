import csv
import gzip
import json
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import jaxtext as jt
from jaxtext import Corpus, mapped, storage
from jaxtext.cli.app import main
from jaxtext.corpus import lazy, limits
from jaxtext.corpus.rows import GrowingRows
from jaxtext.corpus.text import indexing
from jaxtext.corpus.text.tokens import gather_rows, remember_counts

ROLES = {"ids": "id", "authors": "by", "labels": "kind", "time": "day"}
ROLES |= {"covariates": ["party", "age"]}
WORDS = ["new york", "the", "12", "Ships", "it’s", "a—b", "naïve", "東京都", "sixteen_letters_"]
WORDS += ["sixteen_letters_a", "sixteen_letters_b", "x,y", "<b>", "\n", '"', "©2019"]


def records():
    rng = np.random.default_rng(0)
    texts = [" ".join([*rng.choice(WORDS, 9), f"w{rng.zipf(1.3)}"]) for _ in range(240)]
    texts[:9], texts[200] = [""] * 9, texts[20].upper()
    return [
        {
            "id": f"d{row}",
            "text": text,
            "by": ["Lee, Ann; Bo Chen", "bo chen", ""][row % 3],
            "kind": ["A", "a", "a", "b"][row % 4],
            "day": f"{row // 10 + 1}/02/2020",
            "party": ["LEFT", "Left", "Left", "n/a", "Right"][row % 5],
            "age": "old" if row == 7 else str(row % 6),
        }
        for row, text in enumerate(texts)
    ]


def write(path, rows):
    if not path.suffix:
        for shard in range(3):
            (folder := path / f"year={shard}").mkdir(parents=True)
            write(folder / "part.jsonl", rows[80 * shard : 80 * shard + 80])
    elif path.suffix == ".parquet":
        pytest.importorskip("pyarrow")
        import pandas as pd

        pd.DataFrame(rows).to_parquet(path)
    elif path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    else:
        content = "".join(json.dumps(row, ensure_ascii=False) + "\r\n" for row in rows).encode()
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def read(path, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return jt.read_corpus(path, **options), [str(warning.message) for warning in caught]


def contents(corpus):
    columns = corpus.ids, corpus.texts, corpus.authors, corpus.labels, corpus.parents
    tables = corpus.word_table().to_csv(), corpus.covariates.to_csv(), corpus.time.tolist()
    arrays = corpus.words.tolist(), corpus.offsets.tolist(), corpus.counts().toarray().tolist()
    return [tuple(column or ()) for column in columns], tables, arrays, corpus._fingerprint


@pytest.mark.parametrize(
    ("name", "workers", "options"),
    [
        ("a.jsonl", 3, {}),
        ("a.jsonl.gz", 1, {"drop_duplicates": True, "min_docs": 2}),
        ("a.csv", 1, {"phrases": True, "passages": 4}),
        ("a.parquet", 1, {"keep_texts": False, "max_words": 9}),
        ("shards", 2, {"covariates": ["year"], "tokenizer": "whitespace"}),
    ],
)
def test_parts_and_workers_change_nothing(name, workers, options, tmp_path, on_disk):
    path, options = write(tmp_path / name, records()), ROLES | options
    small, advice = read(path, **options)
    expected = contents(small)
    assert type(small.ids) is type(small.authors) is tuple
    on_disk()
    large, warned = read(path, workers=workers, **options)
    assert mapped.is_mapped(large.words)
    assert all(isinstance(column, lazy.Lazy) for column in (large.ids, large.labels, large.authors))
    assert ("first",) + large.ids + large.ids == ("first", *large.ids, *large.ids)  # noqa: RUF005
    assert (contents(large), warned, large._steps) == (expected, advice, small._steps)


def test_the_cache_of_chunks_survives_collisions_and_a_new_start(monkeypatch, on_disk):
    texts = [row["text"] + " a\0 a" for row in records()]
    expected = [Corpus.from_texts(texts, phrases=p)._fingerprint for p in (False, True)]
    on_disk()
    monkeypatch.setattr("jaxtext.corpus.text.chunks._SLOT_BITS", 3)
    monkeypatch.setattr(indexing, "_CACHE_SIZE", 50)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    assert [Corpus.from_texts(texts, phrases=p)._fingerprint for p in (False, True)] == expected


def test_token_lists_and_late_fields_stream(tmp_path, on_disk):
    rows = [{"tokens": None}] * 30 + [{"tokens": ["b", f"a{n}"]} for n in range(40)]
    path = write(tmp_path / "a.jsonl", [*rows, {"Tokens": ["B", "A1"]}, {"tokens": [], "id": 5}])
    on_disk()
    corpus = jt.read_corpus(path, text="tokens", ids="id", drop_duplicates=True, workers=1)
    assert corpus.lengths.tolist() == [0] * 30 + [2] * 40 + [0]
    assert (corpus.ids, corpus.num_words) == ((None,) * 70 + (5,), 41)


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
def test_errors_in_a_late_part_name_the_line_or_the_document(name, tmp_path, on_disk):
    on_disk()
    path, rows = tmp_path / name, records()
    for change, problem in [
        ({"text": ["a", "list"]}, "text of document 230"),
        ({"day": "soon"}, "'soon' of document 230"),
    ]:
        with pytest.raises(ValueError, match=problem):
            read(write(path, [*rows[:230], rows[230] | change]), workers=1, **ROLES)
    content = b'{"text": "fine"}\r\n\n' * 100 + b'{"text": broken}\n'
    path.write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    with pytest.raises(ValueError, match="Line 201 of"):
        jt.read_corpus(path, workers=1)


def test_a_saved_corpus_is_mapped_and_its_subsets_are_the_same(tmp_path, on_disk, monkeypatch):
    small = read(write(tmp_path / "a.jsonl", records()), **ROLES)[0]
    steps = [
        lambda corpus: corpus,
        lambda corpus: corpus[30:90],
        lambda corpus: corpus[[200, 20, 21, 21, -1]],
        lambda corpus: corpus[::-2].prune(min_count=4),
        lambda corpus: corpus.split(0.3)[1],
        lambda corpus: Corpus.concat([corpus[100:], corpus[:15]]),
    ]
    expected = [contents(step(small)) for step in steps]
    on_disk()
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    small.save(path := tmp_path / "a.corpus")
    loaded = jt.read_corpus(path, covariates=["party", "day"])
    loaded._verify()
    assert mapped.is_mapped(loaded.words) and mapped.is_mapped(loaded.texts.content)
    assert (loaded._file, loaded._steps) == (path, small._steps)
    assert [contents(step(loaded)) for step in steps] == expected
    assert contents(Corpus._from_record(loaded._to_record())) == expected[0]
    assert loaded.replace(labels=None)._fingerprint != loaded._fingerprint
    with pytest.raises(FileExistsError):
        loaded.save(path)
    for options, problem in ({"phrases": True}, "no longer applies"), ({"covariates": "x"}, "'x'"):
        with pytest.raises(ValueError, match=problem):
            jt.read_corpus(path, **options)


def test_the_file_of_a_subset_holds_nothing_of_the_rest(tmp_path, on_disk):
    on_disk()
    names = ["open"] * 99 + ["secret"]
    whole = Corpus.from_texts(names, ids=names, authors=names, covariates={"x": names})
    whole.save(tmp_path / "all.corpus")
    Corpus.load(tmp_path / "all.corpus")[:99].save(tmp_path / "part.corpus")

    def spelled(name):
        return json.dumps(storage.read(tmp_path / name), default=lambda x: str(x.tobytes()))

    assert "secret" in spelled("all.corpus") and "secret" not in spelled("part.corpus")


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (b"apple pear", b"apple peat", "checksum"),
        (b"\0\0\0\0\1\0\0\0" * 8, b"\0\0\0\0\7\0\0\0" * 8, "ids from 0 to 1"),
        (b"\0\0\0\0\1\0\0\0" * 8, bytes(64), "miscounted"),
    ],
)
def test_damage_that_opening_skips_is_found_before_a_fit(old, new, problem, tmp_path, on_disk):
    corpus = Corpus.from_texts(["apple pear"] * 2000)
    on_disk()
    corpus.save(path := tmp_path / "a.corpus")
    before, _, after = path.read_bytes().rpartition(old)
    path.write_bytes(before + new + after)
    damaged = Corpus.load(path)
    with pytest.raises(ValueError, match=problem):
        jt.LDA(2).fit(damaged)
    (cut := tmp_path / "cut.corpus").write_bytes(before)
    with pytest.raises(ValueError, match="not a saved corpus"):
        jt.read_corpus(cut)


def test_a_disk_that_is_too_small_is_found_from_the_first_parts(tmp_path, on_disk, monkeypatch):
    path = write(tmp_path / "a.jsonl", [*records(), {"text": ["never", "reached"]}])
    on_disk()
    usage = shutil.disk_usage(tmp_path)._replace(free=5000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(OSError, match=r"needs about .* larger disk"):
        jt.read_corpus(path, workers=1)


@pytest.mark.skipif(sys.platform == "win32", reason="Its files are not sparse.")
def test_offsets_and_totals_past_32_bits(tmp_path):
    size = 2**32 + 6
    with (tmp_path / "sparse").open("w+b") as file:
        file.seek(4 * (size - 3))
        file.write(np.array([2, 1, 2], np.int32).tobytes() + b"last text")
        file.flush()
        content = mapped.whole(file)
    words, offsets = content[: 4 * size].view(np.int32), np.array([0, 2**31 + 1, size - 3, size])
    remember_counts(words, np.array([size - 3, 1, 2]))
    texts = lazy.Strings(content, np.array([0, 1, 4 * size, len(content)]))
    corpus = Corpus(words, offsets, ("a", "b", "c"), texts=texts)
    assert (corpus.num_tokens, corpus._word_counts.sum(), corpus.lengths.sum()) == (size,) * 3
    for last in corpus[2:], corpus[[-1]]:
        assert (last.words.tolist(), last.texts) == ([2, 1, 2], ("last text",))
    assert gather_rows(offsets, np.array([2]))[0].tolist() == [size - 3, size - 2, size - 1]
    rows = GrowingRows(np.int32)
    rows._values.size = 2**31 - 1
    rows.append(words[-3:], np.array([0, 3], np.int32))
    assert rows._offsets.finish().tolist() == [0, 2**31 + 2]
    limits.check_size(tokens=2 * 10**11, documents=10**9, streamed=True)
    with pytest.raises(ValueError, match="over the limit of 1,000,000,000"):
        limits.check_size(tokens=size)


def test_workers_neither_rerun_a_script_nor_import_jax(tmp_path):
    write(tmp_path / "a.jsonl", records())
    (tmp_path / "script.py").write_text(
        "import os, sys, jaxtext, jaxtext.mapped as m\n"
        "print('started')\n"
        "def where(text): return [f'{os.getpid() == parent}-{\"jax\" in sys.modules}']\n"
        "parent, m.LARGE_BYTES, m.BLOCK_BYTES = os.getpid(), 256, 8192\n"
        "for n in None, 2: print(*jaxtext.read_corpus('a.jsonl', tokenizer=where, workers=n)"
        ".vocabulary)\n"
    )
    run = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.stdout.split() == ["started", "True-False", "False-False"], run.stderr


def test_the_command_saves_a_corpus_that_fit_takes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "a.jsonl", records())
    for command in (
        "read a.jsonl --ids id --workers 1 --min-count 3 --no-texts --out a.corpus",
        "fit a.corpus --model lsa --topics 2 --out run.jt",
    ):
        with pytest.raises(SystemExit, match="0"):
            main(command.split())
    corpus = jt.load("run.jt").corpus
    assert (corpus.ids[-1], corpus.texts, corpus._pruning.min_count) == ("d239", None, 3)
    with pytest.raises(ValueError, match="holds a fit"):
        Corpus.load("run.jt")


def test_a_corpus_that_was_saved_in_format_3_opens_whole():
    corpus = Corpus.load(Path(__file__).parent / "saved" / "format3.corpus")
    corpus._verify()
    assert corpus.vocabulary == ("banks", "carry", "grain", "lend", "naïve", "ships")
    assert (corpus.words.tolist(), corpus.lengths.tolist()) == ([5, 1, 2, 4, 0, 3], [3, 3, 0])
    assert (corpus.ids, corpus.labels) == (("a", "b", "c"), (("x", "y"), 3, None))
    assert corpus.authors == (("Lee, Ann", "Bo Chen"), ("Bo Chen",), ())
    assert (corpus.texts[1], corpus.covariates["party"][1]) == ("Naïve banks lend", "Right")
    assert corpus.time[0] == np.datetime64("2020-01-31")
    assert corpus.word_table().reason["the"] == "stop word"
