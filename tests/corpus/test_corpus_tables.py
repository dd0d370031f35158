import csv
import datetime
import gzip
import io
import json
import lzma
import os
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxtext.corpus import limits
from jaxtext.readers import files
from jaxtext.readers.read import read_corpus, read_new_documents

HEADER = ["id", "authors", "label", "year", "text"]
ROWS = [
    [1, "Lee, Ann; Zoë", "fruit", 2001, "Apples, pears; and plums"],
    [2, "", "", "", ""],
    [3, "Bo", "tools", 2003, 'The café’s "big"\nhammer'],
]
ROLES = {"ids": "id", "authors": "authors", "labels": "label", "time": "year"}


def as_csv(rows=(HEADER, *ROWS), **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


def check(corpus):
    assert corpus.texts == tuple(row[-1] for row in ROWS)
    assert corpus.ids == (1, 2, 3)
    assert corpus.authors == (("Lee, Ann", "Zoë"), (), ("Bo",))
    assert corpus.labels == ("fruit", None, "tools")
    np.testing.assert_array_equal(corpus.time, [2001, np.nan, 2003])


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(content, name="a.csv", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_corpus(folder / name, **options)

    return read


SAVED = {
    "clean.csv": as_csv(),
    "semicolons.csv": as_csv(delimiter=";"),
    "bars.csv": as_csv(delimiter="|"),
    "tabs.tsv": as_csv(delimiter="\t"),
    "declared.csv": "sep=;\n" + as_csv(delimiter=";"),
    "quoted.CSV": as_csv(quoting=csv.QUOTE_ALL, lineterminator="\r"),
    "bom.csv": as_csv().encode("utf-8-sig"),
    "windows.csv": as_csv().encode("cp1252"),
    "unicode.txt": as_csv(delimiter="\t").encode("utf-16"),
    "packed.csv.gz": gzip.compress(as_csv().encode()),
    "packed.csv.xz": lzma.compress(as_csv().encode()),
    "titled.csv": "My export, 2024\nText\n\n" + as_csv(),
    "padded.csv": as_csv([["Export", "", "", "", ""], HEADER, [""] * 5, *ROWS, [], [" "]]),
    "shouted.csv": as_csv([[f" {name.upper()} " for name in HEADER], *ROWS]),
    "joined.csv": as_csv([HEADER, ROWS[0]]) + "\ufeff" + as_csv([HEADER, *ROWS[1:]]),
    "pasted.csv": f"```csv\n{as_csv()}```\n",
    "ragged.csv": as_csv([HEADER, [*ROWS[0], "", ""], [2], ROWS[2]]),
    "gaps.csv": as_csv([HEADER, ROWS[0], ["2.0", "NA", "#N/A", "NA", ""], ROWS[2]]),
    "lines.jsonl": "\n\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
    "list.json": json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], indent=1),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_alike_however_it_was_saved(read, name):
    check(read(SAVED[name], name, **ROLES))
    assert read(SAVED[name], name).texts == tuple(row[-1] for row in ROWS)


def test_parquet_periods_and_partitions(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    months = pd.PeriodIndex(["2019-04", None, "2021-01"], freq="M")
    frame = pd.DataFrame(
        {"text": ["fox", "hen", "cow"], "month": months, "kind": ["a b", "a b", 3]}
    )
    frame.astype({"kind": str}).to_parquet(tmp_path / "t.parquet", partition_cols=["kind"])
    (tmp_path / "t.parquet" / "_SUCCESS").touch()
    (tmp_path / "t.parquet" / ".part-0.parquet.crc").write_bytes(b"crc\0")
    empty = parquet.read_table(next((tmp_path / "t.parquet").rglob("*-0.parquet"))).slice(0, 0)
    parquet.write_table(empty, tmp_path / "t.parquet" / "part-00000.snappy.parquet")
    with warnings.catch_warnings(action="error", category=UserWarning):
        corpus = read_corpus(tmp_path / "t.parquet", time="month", labels="kind")
    assert (corpus.texts, corpus.labels) == (("cow", "fox", "hen"), (3, "a b", "a b"))
    np.testing.assert_array_equal(corpus.time, np.array(["2021-01", "2019-04", "NaT"], "M8[us]"))


@pytest.mark.slow
def test_parquet_periods_where_pandas_has_not_registered_their_type(tmp_path):
    pytest.importorskip("pyarrow")
    pd.DataFrame({"text": ["fox"], "q": [pd.Period("2019Q2")]}).to_parquet(tmp_path / "a.parquet")
    script = "import sys, jaxtext; print(jaxtext.read_corpus(sys.argv[1], time='q').time[0])"
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.parquet"])
    assert printed.startswith(b"2019-04-01")


def test_excel_line_breaks_are_no_words(read, tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in ["text"], ["red_x000D_\nfox_x000B_hen"]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_corpus(tmp_path / "a.xlsx").texts == ("red\nfox\vhen",)
    assert read('text\n"red_x000D_\nfox"').vocabulary == ("fox", "red")


def test_parquet(tmp_path):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame(ROWS, columns=HEADER).assign(
        authors=[["Lee, Ann", "Zoë"], None, ["Bo"]], year=[2001, None, 2003]
    )
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=2)
    check(read_corpus(tmp_path / "a.parquet", **ROLES))


def test_excel_finds_its_sheet_and_keeps_what_looks_like_a_formula(tmp_path):
    book, path = pytest.importorskip("openpyxl").Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Papers")
    for row in [["Export"], [], HEADER, *ROWS]:
        sheet.append(row)
    book.save(path)
    check(read_corpus(path, **ROLES))
    other = book.create_sheet("More")
    other.append(["text", "date"])
    other.append(["=cats and dogs", datetime.date(2020, 2, 1)])
    book.save(path)
    with pytest.raises(ValueError, match="'Papers', 'More': choose one with sheet="):
        read_corpus(path)
    corpus = read_corpus(path, sheet="more", time="date")
    assert (corpus.texts, corpus.time[0]) == (("=cats and dogs",), np.datetime64("2020-02-01"))


@pytest.mark.parametrize(
    ("content", "options", "texts"),
    [
        ("1,review,red fox\n2,review,old hen runs\n", {"text": 2}, ["red fox", "old hen runs"]),
        ("k,story\n1,the red fox\n2,the old hen\n", {}, ["the red fox", "the old hen"]),
        ("red fox\nold hen\n", {"header": False}, ["red fox", "old hen"]),
        ('text\nred, fox\n\n""\nold, hen\n', {}, ["red, fox", "", "old, hen"]),
        ("text\nfox\ntext\n", {}, ["fox", "text"]),
        ("# Note\n#fox,\nhen,a\ncow,a\n", {"header": False, "text": 0}, ["#fox", "hen", "cow"]),
        ("Survey\n\ntext\nred fox\n", {}, ["red fox"]),
        (",type,text\n0,image,fox\n1,text,hen\n", {"text": "text"}, ["fox", "hen"]),
        ("title,body\nFox,runs\n", {"text": ["title", "body"]}, ["Fox\n\nruns"]),
        ('id\ttext\n1\t"Fox" runs\n2\t"hen\n', {}, ['"Fox" runs', '"hen']),
        ('id\ttext\n1\t"fox\n2\tcow\n3\then"\n', {}, ['"fox', "cow", 'hen"']),
        ('id\ttext\n0\tfox\n1\t"\n\t"\n', {}, ["fox", "\n\t"]),
        ('id\ttext\n0\tfox\n1\t"Hen.\n\tCow."\n', {}, ["fox", "Hen.\n\tCow."]),
        ('id, text\n1, "red, fox"\n', {}, ["red, fox"]),
        ("id:text\n1:fox\n", {"separator": ":"}, ["fox"]),
        ("text\nпривет мир\n".encode("cp1251"), {"encoding": "cp1251"}, ["привет мир"]),
        pytest.param("id,text\n1," + "fox " * 50_000, {}, ["fox " * 50_000], id="long field"),
    ],
)
def test_headers_and_quotes_cost_no_row(read, content, options, texts):
    assert list(read(content, **options).texts) == texts


def test_a_file_longer_than_the_sample_for_its_encoding(read, monkeypatch):
    monkeypatch.setattr(files, "_SAMPLE_BYTES", 8)
    assert read("fox 東京\nhen", "a.txt").texts == ("fox 東京", "hen")
    assert read("fox 東京\nhen".encode("utf-16"), "a.txt").texts == ("fox 東京", "hen")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "Kuşlar sık çalılarda yuva yapar ve yavrularını saklar, ağır çekiç çivileri çakar.",
            "cp1254",
        ),
        ("我们在花园里看见小鸟正在筑巢，木匠用锤子和锯子修理旧的桌子。", "gb18030"),
        ("Птицы вьют гнёзда в густых кустах и прячут там своих птенцов.", "cp1251"),
    ],
)
def test_a_legacy_encoding_is_named_and_a_wrong_one_refused(read, text, encoding):
    with pytest.warns(UserWarning, match=f"read as {encoding}"):
        assert read(text.encode(encoding), "a.txt").texts == (text,)
    with pytest.raises(ValueError, match="not all text in utf-8"):
        read(text.encode(encoding), "a.txt", encoding="utf-8")


def test_a_guessed_encoding_is_named_once_for_a_folder(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(f"The café {name} sells apples", "cp1252")
    with pytest.warns(UserWarning, match="cp1252.*'café'") as said:
        assert "café" in read_corpus(tmp_path).vocabulary
    assert len(said) == 1


def test_json_fields_may_be_nested_late_or_absent(read):
    lines = ['{"Text": "fox"}'] * 300 + ['{"text": "hen", "user": {"name": "Ann"}}', "{}"]
    corpus = read("\n".join(lines), "a.jsonl", authors="user.name")
    assert (corpus.texts[-2:], corpus.authors[-3:]) == (("hen", ""), ((), ("Ann",), ()))


def test_ids_and_labels_keep_their_spelling(read):
    corpus = read("id,label,text\n007,NA,fox\n8,a; b,hen\n", ids="id", labels="label")
    assert (corpus.ids, corpus.labels) == (("007", "8"), (None, ("a", "b")))
    assert read("label,text\nNA,fox\nEU,hen\n", labels="label").labels == ("NA", "EU")
    assert read("label,text\nPets,fox\npets.,hen\n", labels="label").labels == ("Pets", "Pets")


@pytest.mark.parametrize(
    ("cells", "time_format"),
    [
        (["2024-02-01", "2024-01-31T01:00+01:00"], None),
        (["01/02/2024", "31/01/2024"], None),
        (["2/1/24", "1/31/24 12:00 AM"], None),
        (["1.2.2024", "31.1.2024"], None),
        (["1 Feb 2024", "January 31, 2024"], None),
        (["01-Feb-24", "2024/01/31"], None),
        (["20240201", "20240131"], None),
        (["45323", "45322"], "excel"),
        (["1706745600", "1706659200.0"], None),
        (["1706745600000", "1706659200000"], None),
        (["1706745600", "1706659200"], "unix"),
        (['="2/1/2024"', '="1/31/2024"'], None),
        (["Thu Feb 01 00:00:00 +0000 2024", "Wed Jan 31 01:00:00 +0100 2024"], None),
        (["24 032", "24 031"], "%y %j"),
    ],
)
def test_dates(read, cells, time_format):
    content = as_csv([["date", "text"], *([cell, "fox"] for cell in [*cells, ""])])
    times = read(content, time="date", time_format=time_format).time
    np.testing.assert_array_equal(times, np.array(["2024-02-01", "2024-01-31", "NaT"], "M8[us]"))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024"], "its day or its month.*%d/%m/%Y"),
        (["13/02/2024", "02/13/2024"], "month first"),
        (["1,999"], "decimals or thousands"),
        (["45323"], "day numbers"),
        (["2024-01-01", "soon"], "'soon' of document 1"),
        (["May 5"], "neither a number nor a date"),
    ],
)
def test_unclear_times_get_a_message(read, cells, message):
    with pytest.raises(ValueError, match=message):
        read(as_csv([["date", "text"], *([cell, "fox"] for cell in cells)]), time="date")


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "id,body\n1,fox\n", {"text": "story"}, "no column 'story'.*'id', 'body'"),
        ("a.csv", "id,q,a\n1,red fox,old hen\n", {}, "which column.*'q', 'a'"),
        ("a.csv", "text,Text\nfox,hen\n", {"text": "TEXT"}, "2 columns are named"),
        ("a.csv", "red fox\nold hen\n", {}, "header or a document"),
        ("a.csv", "id,text\n1,fox\n2,cow\n3,red, hen\n", {}, "Line 4.*3 cells"),
        ("a.csv", 'id,text\n1,"fox\n2,hen\n', {}, "Line 2.*unclosed quote"),
        ("a.csv", "Export\n1,the red fox\n2,the old hen\n", {}, "'Export' may be a title"),
        ("a.csv", "id,text\n", {}, "no documents"),
        ("a.csv", "", {}, "is empty"),
        ("a.csv", "text\nthe of\n", {}, "No tokens are left"),
        ("a.csv", "text\nfox", {"format": "doc"}, "format must be"),
        ("a.csv", "text\nfox", {"encoding": "morse"}, "no encoding"),
        ("a.csv", bytes(range(256)), {}, "is not all text"),
        ("a.txt", bytes(range(256)) * 4, {}, "name its encoding"),
        ("a.csv.gz", gzip.compress(b"text\nfox\n", mtime=0)[:-9], {}, "damaged"),
        ("a.jsonl", '{"text": "fox"}\n{"text": \n', {}, "Line 2.*not valid JSON"),
        ("a.jsonl", '{"text": "fox"}\n{"text": ["hen"]}', {}, "document 1"),
        ("a.xlsx", "text\nfox", {}, "cannot be read as"),
        ("a.parquet", "text\nfox", {}, "cannot be read as"),
        ("a.pdf", "%PDF", {}, "cannot be read as a PDF"),
        ("a.docx", "PK", {}, "cannot be read as a Word document"),
        ("a.zip", "PK", {}, "damaged"),
        ("a.enw", "%0 Journal Article\n%T Foxes\n", {}, "export it as RIS"),
    ],
)
def test_faults_are_named(read, name, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, name, **options)


def test_missing_files_and_pipes(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"a\.csv"):
        read_corpus(tmp_path / "a.csv")
    os.mkfifo(tmp_path / "a.csv")
    with pytest.raises(ValueError, match="pipe"):
        read_corpus(tmp_path / "a.csv")


def test_new_documents_may_all_be_empty(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1,\n2,?\n")
    assert read_new_documents(tmp_path / "a.csv", ids="id").ids == (1, 2)


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("MAX_LINE_LENGTH", "3 characters"),
        ("MAX_TOKENS", "tokens, over the limit"),
        ("MAX_WORDS", "distinct words, over the limit"),
        ("MAX_DOCUMENTS", "documents, over the limit"),
        ("MAX_UNPACKED_BYTES", "unpacks to over"),
    ],
)
def test_limits(read, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(ValueError, match=message):
        read("ant bee\ncat\ndog\nemu\n", "a.txt")


def test_a_decompression_bomb_is_refused(read):
    with pytest.raises(ValueError, match="unpacks to over"):
        read(gzip.compress(b"\n" * 2**20) * 1000, "a.txt.gz")


CHARACTERS = st.sampled_from("ab ,;|\t\n\"'#é東") | st.characters(categories=["L", "N", "P", "S"])
TEXTS = st.lists(st.text(CHARACTERS, max_size=20), min_size=1, max_size=6)


@given(TEXTS, st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_written_table_reads_back(read, texts, separator, encoding):
    texts = ["fox", *texts]
    content = as_csv([["id", "text"], *enumerate(texts)], delimiter=separator)
    corpus = read(content.encode(encoding), text="text", ids="id")
    assert [text.strip() for text in corpus.texts] == [text.strip() for text in texts]
    assert corpus.ids == tuple(range(len(texts)))


@given(TEXTS, st.booleans())
def test_any_written_json_lines_read_back(read, texts, escaped):
    texts = ("fox", *texts)
    lines = [json.dumps({"text": text}, ensure_ascii=escaped) for text in texts]
    assert read("\n".join(lines), "a.jsonl").texts == texts


SAMPLES = {
    "a.csv": as_csv().encode(),
    "a.tsv": as_csv(delimiter="\t").encode(),
    "a.json": SAVED["list.json"].encode(),
    "a.jsonl": SAVED["lines.jsonl"].encode(),
    "a.csv.gz": gzip.compress(as_csv().encode(), mtime=0),
    "a.uci": b"2\n3\n2\n1 1 2\n2 3 1\n",
    "a.mm": b"%%MatrixMarket matrix coordinate real general\n2 3 2\n1 1 2\n2 3 1\n",
    "a.ldac": b"2 0:1 2:3\n0\n",
    "a.svmlight": b"1 1:2 3:1 # note\n-1 2:1\n",
    "a.mallet": b"1 en fox hen\n2 de\n",
    "a.ris": b"TY  - JOUR\nAU  - Lee, A\nAB  - fox\nhen\nPY  - 2019\nER  - \n",
    "a.nbib": b"PMID- 1\nTI  - fox\n      hen\nFAU - Lee, Ann\nDP  - 2019 Dec\n",
    "a.ciw": b"FN x\nPT J\nAU Lee, A\n   Bo, C\nTI fox\nER\nEF\n",
    "a.bib": b'@misc{k,\n author = {L\\"{e}e and Bo},\n title = "fox \\href{a}",\n year = 2019}\n',
    "b.json": b'{"results": [{"title": "fox", "abstract_inverted_index": {"hen": [0, 9]}}]}',
    "a.dat": b"<DOC><DOCNO>1</DOCNO>fox</DOC>\n",
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", SAMPLES)
@given(st.data())
def test_a_damaged_file_gives_a_corpus_or_our_own_message(read, name, data):
    content = SAMPLES[name]
    start = data.draw(st.integers(0, len(content)))
    end = data.draw(st.integers(start, len(content)))
    patch = data.draw(st.binary(max_size=3) | st.text('09-.:," \n\t[{', max_size=3).map(str.encode))
    roles = ROLES if "sv" in name[3:5] or "a.json" in name else {}
    try:
        corpus = read(content[:start] + patch + content[end:], name, **roles)
    except ValueError as error:
        assert type(error) is ValueError
        assert (str(error).endswith(".") and ":" in str(error)) or name in str(error)
    else:
        assert corpus.counts().sum() == corpus.num_tokens > 0


def test_rows_of_units_and_totals_are_skipped_aloud_but_documents_like_them_are_not(read):
    rows = "a,2,red fox\nb,3.5,old hen\n"
    for kind, content in ("units", f",(kg),\n{rows}"), ("totals", f"{rows}Total,5.5,\n"):
        with pytest.warns(UserWarning, match=f"row of {kind}"):
            assert read(f"id,weight,text\n{content}").texts == ("red fox", "old hen")
    assert len(read(f"id,weight,text\n,,[deleted]\n{rows}Total,1,hen\n")) == 4
    assert len(read("text,label\nfox,0\nTotal,1\n")) == 2


def test_a_column_of_names_is_not_taken_for_a_missing_text(read):
    for name, roles in ("authors", {}), ("who", {"authors": "who"}):
        with pytest.raises(ValueError, match="which column holds the text"):
            read(f"id,{name}\n1,Ann Lee; Bo Chen\n2,Cy de la Mare\n", **roles)
