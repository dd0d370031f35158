"""Files and tables as people and programs save them give the right rows and values."""

import json
import re
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxtext as jt

pytestmark = pytest.mark.filterwarnings("ignore")
TEXTS = ["Plums ripen early", "Hammers drive nails", "Wrens sing loudly"]
FRAME = pd.DataFrame({"text": TEXTS, "party": ["Left", "Right", "Left"], "age": [41, None, 7]})


def read(folder, name, content, **options):
    (folder / name).write_text(content, "utf-8")
    return jt.read_corpus(folder / name, **options)


def column(corpus, name):
    return [None if pd.isna(cell) else cell for cell in corpus.covariates[name]]


def is_the_frame(corpus):
    found = list(corpus.texts), column(corpus, "party"), column(corpus, "age")
    return found == (TEXTS, ["Left", "Right", "Left"], [41, None, 7])


@pytest.fixture
def letters(tmp_path):
    for number in range(1, 13):
        (tmp_path / f"letter{number}.txt").write_text(f"Dear reader {'abcdefghijklm'[number] * 3}")
    return tmp_path


@pytest.mark.parametrize("spelling", ["letter{}.txt", "letter{}", "C:\\post\\Letter{}.TXT"])
def test_a_table_that_names_the_files_is_matched_by_name(letters, spelling):
    numbers = sorted(range(1, 15), key=str)
    table = pd.DataFrame({"file": map(spelling.format, numbers), "number": numbers})
    series = table.set_index("file")["number"]
    for given_as in table, series.to_frame(), series, {"number": series}:
        corpus = jt.read_corpus(letters, covariates=given_as, labels=series, time=series)
        assert corpus.covariates.to_dict("list") == {"number": [*range(1, 13)]}
        assert list(corpus.labels) == corpus.time.tolist() == [*range(1, 13)]
    assert jt.read_corpus(letters).replace(labels=series).labels == corpus.labels
    with pytest.raises(ValueError, match=r"no row, or several, for 'letter1\.txt'"):
        jt.read_corpus(letters, covariates=table[1:])


def test_effects_match_a_table_by_its_ids_too():
    ids, sides = [f"d{n}" for n in range(12)], ["left"] * 6 + ["right"] * 6
    corpus = jt.Corpus.from_texts([TEXTS[0]] * 6 + [TEXTS[1]] * 6, ids)
    fit, table = jt.LDA(2).fit(corpus, num_sweeps=20), pd.DataFrame({"side": sides}, ids)
    found = (fit.effects("side", covariates=x) for x in (table, table.sort_index()))
    pd.testing.assert_frame_equal(*found)


def test_a_series_follows_its_index_only_where_that_names_the_documents():
    frame = pd.DataFrame({"text": TEXTS, "id": [2, 0, 1], "kind": list("abc")}, [1, 2, 0])
    backwards = frame["kind"][::-1]
    for labels in frame["kind"], frame["kind"].iloc[[1, 0, 2]], list("abc"):
        assert jt.Corpus.from_dataframe(frame, "text", labels=labels).labels == tuple("abc")
    assert jt.Corpus.from_texts(TEXTS, frame["id"], labels=frame["kind"]).labels == tuple("abc")
    assert jt.Corpus.from_texts(TEXTS, labels=backwards).labels == tuple("cba")
    from_one = pd.DataFrame({"id": [1, 2, 3], "kind": list("abc")})
    assert column(jt.Corpus.from_texts(TEXTS).replace(covariates=from_one), "kind") == list("abc")
    by_id = frame[["id", "kind"]].sort_values("id")
    assert column(jt.Corpus.from_texts(TEXTS, [2, 0, 1], covariates=by_id), "kind") == list("abc")


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "parquet"])
def test_abstracts_that_begin_after_the_first_rows_are_read(suffix, tmp_path):
    records = [{"title": f"Paper number {n}"} for n in range(250)]
    records += [{"title": "Late", "abstract": "Plums ripen early in the warm valleys"}] * 250
    frame, path = pd.DataFrame(records), tmp_path / f"a.{suffix}"
    if suffix in ("csv", "parquet"):
        getattr(frame, f"to_{suffix}")(path, index=False)
    else:
        path.write_text(
            json.dumps(records) if suffix == "json" else "\n".join(map(json.dumps, records))
        )
    for corpus in jt.read_corpus(path), jt.Corpus.from_dataframe(frame):
        assert len(corpus) == 500
        assert "Plums" in corpus.texts[-1]


def test_segmented_chinese_is_known_after_many_other_texts():
    corpus = jt.Corpus.from_texts(["plain words"] * 300 + ["自然语言 处理 很 有趣"])
    assert "自然语言" in corpus.vocabulary


def test_a_note_among_tables_and_an_export_among_notes_are_told_apart(tmp_path):
    for name in "ab":
        FRAME.to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "todo.txt").write_text("Ask about the second wave")
    with pytest.warns(UserWarning, match="todo.txt"):
        assert list(jt.read_corpus(tmp_path).texts) == TEXTS * 2


def test_a_saved_hugging_face_data_set_and_a_feather_file_are_their_rows(tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    table, folder = pyarrow.Table.from_pandas(FRAME), tmp_path / "saved"
    folder.mkdir()
    with pyarrow.ipc.new_stream(folder / "data-00000-of-00001.arrow", table.schema) as stream:
        stream.write(table)
    for name in "state.json", "dataset_info.json":
        (folder / name).write_text('{"description": "Some words about the data set"}')
    FRAME.to_feather(tmp_path / "a.feather")
    for path in folder, tmp_path / "a.feather":
        assert is_the_frame(jt.read_corpus(path, covariates=["party", "age"]))


def test_other_libraries_tables_and_columns_are_read():
    polars, pyarrow = map(pytest.importorskip, ("polars", "pyarrow"))
    table = pyarrow.Table.from_pandas(FRAME)
    methods = {"with_format": lambda *_: table, "__module__": "datasets.arrow_dataset"}
    frame = polars.from_arrow(table)
    for given_as in table, frame, frame.lazy(), type("Dataset", (), methods)():
        assert is_the_frame(jt.Corpus.from_dataframe(given_as, covariates=["party", "age"]))
    for given_as in table, frame:
        others = given_as.select(["party", "age"])
        assert is_the_frame(jt.Corpus.from_texts(given_as["text"], covariates=others))


@pytest.mark.parametrize("suffix", ["dta", "sav", "rds", "RData"])
def test_the_files_of_stata_spss_and_r_are_read_with_their_labels(suffix, tmp_path):
    pyreadstat, rdata = map(pytest.importorskip, ("pyreadstat", "rdata"))
    path, labels = tmp_path / f"a.{suffix}", {"party": {1: "Left", 2: "Right"}}
    if suffix in ("dta", "sav"):
        write = getattr(pyreadstat, f"write_{suffix}")
        write(FRAME.assign(party=[1, 2, 1]), path, variable_value_labels=labels)
    else:
        frame = FRAME.astype({"party": "category", "text": object}).set_axis(range(1, 4))
        rdata.write_rds(path, frame) if suffix == "rds" else rdata.write_rda(path, {"a": frame})
    assert is_the_frame(jt.read_corpus(path, covariates=["party", "age"]))


RIS = "TY  - JOUR\nTI  - {}\nAB  - About {}\nER  - \n"
NBIB = "PMID- 17\nOWN - NLM\nTI  - {}\nAB  - About {}\n"
WOS = "PT J\nTI {}\nAB About {}\nER\n"


@given(st.lists(st.sampled_from([RIS, NBIB, WOS]), min_size=1, max_size=6))
def test_joined_exports_lose_no_record(forms):
    content = "\n".join(form.format(f"Title {n}", f"thing {n}") for n, form in enumerate(forms))
    with tempfile.TemporaryDirectory() as folder:
        corpus = read(Path(folder), "all.txt", content)
    assert list(corpus.texts) == [f"Title {n}\n\nAbout thing {n}" for n in range(len(forms))]


CELLS = ["Plums ripen", 'A "quoted", word', "two\nlines", "NA", "", "# tag", "Total", "(kg)", "7"]


@given(
    st.lists(st.tuples(st.sampled_from(CELLS), st.sampled_from(CELLS)), min_size=1, max_size=8),
    st.sampled_from(["csv", "tsv", "jsonl", "xlsx"]),
)
def test_every_row_is_in_the_corpus_or_counted_in_a_message(rows, suffix):
    rows = [
        ("Wrens sing", "x"),
        *(row for row in rows if row[0] not in ("", "NA") or row[1] not in ("", "NA")),
    ]
    frame = pd.DataFrame(rows, columns=["text", "note"])
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        path = Path(folder, f"a.{suffix}")
        if suffix == "jsonl":
            frame.to_json(path, orient="records", lines=True)
        elif suffix == "xlsx":
            frame.to_excel(path, index=False)
        else:
            frame.to_csv(path, sep="," if suffix == "csv" else "\t", index=False)
        corpus = jt.read_corpus(path, text="text")
    assert len(corpus) + sum("was skipped" in str(each.message) for each in caught) == len(rows)


def test_bibtex_keeps_fields_after_comments_and_joins_strings(tmp_path):
    content = (
        '@string{fruit = "Plum"}\n@string{both = Fruit # { and pear}}\n@article{a,\n'
        '  title = both # " yields", % was: title = {old}, {\n  % checked\n'
        "  abstract = {Up 5\n% in C# code},\n  year = 2020\n}\n"
    )
    assert read(tmp_path, "a.bib", content).texts == ("Plum and pear yields\n\nUp 5 % in C# code",)
    strings = "".join(f"@string{{s{n + 1} = {' # '.join([f's{n}'] * 9)}}}\n" for n in range(12))
    with pytest.raises(ValueError, match="expands the file"):
        read(tmp_path, "a.bib", f"@string{{s0 = {{ha}}}}\n{strings}@misc{{a, title = s12}}")


DAYS = [pd.Timestamp(2020, month, 1) for month in (1, 2, 3)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Left", "NA", "Right"], ["Left", None, "Right"]),
        (["EU", "NA", "APAC"], ["EU", "NA", "APAC"]),
        (["3", ".", ".a", "4"], [3, None, None, 4]),
        (["3", "#DIV/0!", "4.5"], [3, None, 4.5]),
        (["1", "2", "refused", "4", "5"], [1, 2, None, 4, 5]),
        (["1", "2", "many"], ["1", "2", "many"]),
        (["007", "12", "13", "14", "15"], ["007", "12", "13", "14", "15"]),
        (["45%", "7.5 %", "\u22123%"], [45, 7.5, -3]),
        (["\uff13\uff10", "4.5"], [30, 4.5]),
        (["$1 200", "$15"], [1200, 15]),
        (["Left", "left ", "Left", "LEFT.", "Right"], ["Left"] * 4 + ["Right"]),
        (["a", "A"], ["a", "A"]),
        (["Jan 1, 2020", "1 February 2020", "2020-03-01T00:00:00Z"], DAYS),
        (["2020-01", "2020-02", "2020-03"], DAYS),
        (["01-Jan-20", "01-Feb-20", "01-Mar-20"], DAYS),
        (["Wave 2019", "Wave 2020"], ["Wave 2019", "Wave 2020"]),
    ],
)
def test_a_covariate_has_the_values_that_its_cells_spell(cells, expected, tmp_path):
    frame = pd.DataFrame({"text": "Plums ripen", "x": cells})
    from_file = read(tmp_path, "a.csv", frame.to_csv(index=False), covariates="x")
    assert column(from_file, "x") == expected
    assert column(jt.Corpus.from_dataframe(frame, covariates="x"), "x") == expected


def test_r_tells_a_gap_from_north_america_by_its_quotes(tmp_path):
    content = '"","x","text"\n"1","EU","say ,NA,\nNA, plums"\n"2",NA,"pears"\n"3","NA","figs"\n'
    corpus = read(tmp_path, "a.csv", content, covariates="x")
    assert (column(corpus, "x"), corpus.texts[0]) == (["EU", None, "NA"], "say ,NA,\nNA, plums")


def test_levels_match_across_corpora_whatever_their_case():
    parts = [jt.Corpus.from_texts(["plum"], covariates={"x": [x]}) for x in ("Left", "left")]
    assert column(jt.Corpus.concat(parts), "x") == ["Left", "Left"]


@pytest.mark.parametrize("choice", [["english", "french"], "English, French", ["en", "fr"]])
def test_several_languages_stop_words_go(choice):
    pytest.importorskip("stop_words")
    text = "The english plums et les prunes dans french"
    assert jt.Corpus.from_texts([text], stop_words=choice).num_tokens == 4
    assert (
        "the"
        in jt.Corpus.from_texts([text], stop_words=[], extra_stop_words=["english"]).vocabulary
    )


INDEX = {"Plums": [0], "early": [2], "ripen": [1]}


@pytest.mark.parametrize(
    "text",
    [
        "<jats:title>Abstract</jats:title><jats:p>Plums <italic>ripen</italic> early</jats:p>",
        '<sec>Plums &lt;italic&gt;ripen&lt;/italic&gt; <xref ref-type="bibr">early</xref></sec>',
        json.dumps(INDEX),
        repr(INDEX),
        json.dumps({"IndexLength": 3, "InvertedIndex": INDEX}),
    ],
)
def test_markup_and_inverted_abstracts_give_the_plain_words(text):
    corpus = jt.Corpus.from_texts([text])
    assert [corpus.vocabulary[word] for word in corpus.words] == ["plums", "ripen", "early"]


def test_chinese_with_a_space_after_each_character_is_as_without():
    text = "自然语言处理很有趣"
    spaced, plain = (jt.Corpus.from_texts([x]) for x in (" ".join(text), text))
    assert spaced.vocabulary == plain.vocabulary


def test_a_notice_in_a_second_abstract_is_no_part_of_the_text(tmp_path):
    content = (
        "TY  - JOUR\nTI  - Plums\nAB  - They ripen. [ABSTRACT FROM AUTHOR]\nAB  - Copyright of "
        "Fruit News is the property of Fruit Press.\nAB  - © 2020 Fruit Press\nER  - "
    )
    assert read(tmp_path, "a.ris", content).texts == ("Plums\n\nThey ripen.",)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Öğrenciler bu yıl şehirde daha çok kitap okudu ve dışarıda ağaç dikti", "cp1254"),
        ("Les élèves ont déjà mangé près de la forêt à Noël", "cp1252"),
        ("Студенты читали книги и сажали деревья в городе", "cp1251"),
        ("学生们今年在城市里读了更多的书并且种了很多树", "gb18030"),
    ],
)
def test_what_excel_saves_in_other_countries_is_decoded(text, encoding, tmp_path):
    (tmp_path / "a.csv").write_text(f"id;text\n1;{text}\n", encoding)
    assert jt.read_corpus(tmp_path / "a.csv").texts == (text,)


ARTICLES = [
    ("Harbour opens", "March 3, 2021", "Ships berth."),
    ("Wheat in", "May 9, 2021", "Silos fill."),
]
LAYOUTS = {
    "Nexis": "{n} of 2 DOCUMENTS\n\nThe Courier\n\n{date} Tuesday\n\n{title}\n\nBYLINE: Ann Lee\n\n"
    "LENGTH: 2 words\n\n{body}\n\nLOAD-DATE: June 1, 2021\n\nCopyright 2021 Press\n",
    "Nexis Uni": "{title}\nThe Courier\n{date} Tuesday\nCopyright 2021 Press\nLength: 2 words\n"
    "Byline: By Ann Lee\nBody\n{body}\nLoad-Date: June 1, 2021\nEnd of Document\n",
    "Factiva": "{title}\nBy Ann Lee\n2 words\n{date}\n14:02\nThe Courier\nCOUR\nEnglish\n"
    "(c) 2021 Press\n{body}\nDocument COUR000020210303eh330000{n}\n",
    "Factiva with tags": "HD {title}\nBY By Ann Lee\nWC 2 words\nPD {date}\nSN The Courier\n"
    "LP\n{body}\nNS\ngcat : General News\nAN Document COUR000020210303eh330000{n}\n",
}


def write_word(path, text):
    document = pytest.importorskip("docx").Document()
    for line in text.split("\n"):
        document.add_paragraph(line)
    document.save(path)
    return document


@pytest.mark.parametrize("suffix", ["txt", "docx", "html"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_news_export_gives_its_articles(layout, suffix, tmp_path):
    rows = (dict(zip(("title", "date", "body"), row, strict=True)) for row in ARTICLES)
    text = "\n".join(LAYOUTS[layout].format(n=n, **row) for n, row in enumerate(rows, 1))
    path = tmp_path / f"export.{suffix}"
    if suffix == "docx":
        write_word(path, text)
    else:
        page = "<html><body>" + re.sub("(.+)", r"<div><span>\1</span></div>", text)
        path.write_text(page if suffix == "html" else text)
    for corpus in (jt.read_corpus(x, labels="source") for x in (path, tmp_path)):
        assert list(corpus.texts) == [f"{title}\n\n{body}" for title, _, body in ARTICLES]
        assert corpus.time.astype("M8[D]").astype(str).tolist() == ["2021-03-03", "2021-05-09"]
        assert (corpus.authors, corpus.labels) == ((("Ann Lee",),) * 2, ("The Courier",) * 2)


def test_a_folder_of_word_files_has_a_document_for_each_with_its_tables(tmp_path):
    for number, text in enumerate(TEXTS):
        document = write_word(tmp_path / f"{number}.docx", text)
    document.add_table(1, 2).cell(0, 1).text = "at dawn"
    document.save(tmp_path / "2.docx")
    assert [" ".join(text.split()) for text in jt.read_corpus(tmp_path).texts] == [
        *TEXTS[:2],
        f"{TEXTS[2]} at dawn",
    ]


def test_a_format_that_nothing_reads_is_named_with_a_way_to_convert_it(tmp_path):
    (tmp_path / "a.rtf").write_text(r"{\rtf1 Plums}")
    for path in tmp_path, tmp_path / "a.rtf":
        with pytest.raises(ValueError, match=r"is rich text.*convert-to docx"):
            jt.read_corpus(path)


def test_a_pdf_with_an_empty_password_opens(tmp_path):
    pypdf = pytest.importorskip("pypdf")
    from matplotlib.figure import Figure

    (figure := Figure()).text(0.1, 0.5, "Plums ripen")
    figure.savefig(tmp_path / "a.pdf")
    writer = pypdf.PdfWriter(clone_from=tmp_path / "a.pdf")
    writer.encrypt("", "owner", algorithm="AES-256")
    writer.write(tmp_path / "a.pdf")
    assert jt.read_corpus(tmp_path).vocabulary == ("plums", "ripen")


def test_openalexs_own_csv_and_csls_dates(tmp_path):
    content = (
        "id,abstract,authorships.author.display_name,display_name,publication_year\n"
        "W1,They ripen,Ann Lee|Bo Chen,Plums,2019\n"
    )
    corpus = read(tmp_path, "a.csv", content)
    found = corpus.texts, corpus.authors, corpus.time.tolist(), corpus.ids
    assert found == (("Plums\n\nThey ripen",), (("Ann Lee", "Bo Chen"),), [2019], ("W1",))
    records = [{"title": "Plums", "issued": {"date-parts": [x]}} for x in ([2019, 5, 3], ["2020"])]
    times = read(tmp_path, "a.json", json.dumps(records), time="issued").time
    np.testing.assert_array_equal(times, np.array(["2019-05-03", "2020-01-01"], "M8[us]"))


def test_labelled_abstracts_are_not_prose(tmp_path):
    (path := tmp_path / "a.txt").write_text(
        "###71\naim\tWe ask . Why ?\nresult\tYes .\n\n###9\naim\tHow"
    )
    corpus = jt.read_sentences(path)
    assert (corpus.ids, corpus.sentences.labels) == (("71", "9"), ("aim", "result", "aim"))


def test_joining_corpora_gives_the_words_of_reading_them_together():
    texts = ["plum plum pear fig", "saw saw pear nail nail", "plum wren"]
    joined = jt.Corpus.concat([jt.Corpus.from_texts([text], min_count=2) for text in texts])
    together = jt.Corpus.from_texts(texts, min_count=2)
    assert joined.word_table().equals(together.word_table())
