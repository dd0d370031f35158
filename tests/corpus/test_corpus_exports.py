import json
import textwrap
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxtext.corpus.corpus import Corpus
from jaxtext.readers.read import read_corpus, read_new_documents
from jaxtext.readers.sentences.read import read_sentences

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

PAPERS = [
    (
        "k1",
        "Red foxes",
        "Foxes hunt voles at dusk, 50% of nights.",
        ["Müller, Zoë", "Li, Bo"],
        2019,
    ),
    ("k2", "Old hens", "", [], None),
    ("k3", "Wet otters", "Otters in the UK - and elsewhere - eat eels.", ["Li, Bo"], 2021),
]


def tagged(fields, prefix, indent, width):
    return "".join(
        prefix(tag) + f"\n{indent}".join(textwrap.wrap(str(value), width, **WHOLE_WORDS)) + "\n"
        for tag, value in fields
        if value
    )


WHOLE_WORDS = {"break_long_words": False, "break_on_hyphens": False}


def ris(papers, width=20):
    return "Provider: A database\n\n" + "".join(
        f"{number}.\nTY  - JOUR\n"
        + "".join(f"A1  - {name}\n" for name in names)
        + tagged([("T1", title), ("N2", text)], "{}  - ".format, "", width)
        + f"SP  -\nY1  - {year or ''}//\nID  - {key}\nKW  - wild\nER  - \n\nLink to full text\n"
        for number, (key, title, text, names, year) in enumerate(papers)
    )


def nbib(papers, width=20):
    return "\n".join(
        tagged(
            [("PMID", key), ("OWN", "NLM"), ("DP", year and f"{year} Dec"), ("TI", title)]
            + [("AB", text), ("MH", "wild")]
            + [field for name in names for field in [("FAU", name), ("AU", name[:2])]],
            "{:4}- ".format,
            " " * 6,
            width,
        )
        for key, title, text, names, year in papers
    )


def wos(papers, width=20):
    records = (
        "PT J\n"
        + ("AF " + "\n   ".join(names) + "\n" if names else "")
        + tagged(
            [("TI", title), ("AB", text), ("PY", year), ("UT", key)], "{} ".format, "   ", width
        )
        + "DE wild\nER\n\n"
        for key, title, text, names, year in papers
    )
    return f"\ufeffFN Clarivate\nVR 1.0\n{''.join(records)}EF"


def wos_tabs(papers, width=None):
    rows = (
        f"J\t{'; '.join(names)}\t{title}\t{text}\t{year or ''}\t{key}\t\n"
        for key, title, text, names, year in papers
    )
    return "PT\tAU\tTI\tAB\tPY\tUT\n" + "".join(rows)


def bibtex(papers, width=20):
    entries = (
        f'@Article{{{key},\n Author = {{{" and ".join(names)}}},\n title = "{{{title}}}",\n'
        f" abstract = {{{textwrap.fill(text, width, **WHOLE_WORDS)}}},\n"
        f" year = {{{year or ''}}}}}\n"
        for key, title, text, names, year in papers
    )
    return "% Exported\n" + "".join(entries).replace("ü", '{\\"u}').replace("ë", '\\"{e}')


def csl(papers, width=None):
    records = [
        {"id": key, "title": title, "abstract": text, "issued": {"date-parts": [[year, 5]]}}
        | {"author": [dict(zip(["family", "given"], n.split(", "), strict=True)) for n in names]}
        for key, title, text, names, year in papers
    ]
    return json.dumps(records, indent=1)


def openalex(papers, width=None):
    def index(words):
        return {w: [i for i, x in enumerate(words) if x == w] for w in sorted(words)} or None

    records = [
        {"id": key, "title": title, "abstract_inverted_index": index(text.split())}
        | {
            "publication_year": year,
            "authorships": [{"author": {"display_name": n}} for n in names],
        }
        for key, title, text, names, year in papers
    ]
    return json.dumps({"meta": {"count": 3}, "results": records, "group_by": []})


WRITERS = {
    "a.ris": ris,
    "a.nbib": nbib,
    "a.ciw": wos,
    "savedrecs.txt": wos_tabs,
    "a.bib": bibtex,
    "csl.json": csl,
    "works.json": openalex,
}


def check(corpus, papers=PAPERS):
    keys, titles, texts, names, years = zip(*papers, strict=True)
    assert corpus.texts == tuple(f"{a}\n\n{b}".strip() for a, b in zip(titles, texts, strict=True))
    assert corpus.ids == keys
    assert (corpus.authors or ((),) * len(keys)) == tuple(map(tuple, names))
    if any(years):
        np.testing.assert_array_equal(corpus.time, np.array(years, float))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")

    def read(content, name, **options):
        (folder / name).write_bytes(content.encode())
        return read_corpus(folder / name, **options)

    return read


@pytest.mark.parametrize("name", WRITERS)
def test_an_export_needs_no_options_and_no_telling_name(read, name):
    content = WRITERS[name](PAPERS)
    check(read(content, name))
    check(read(content.replace("\n", "\r\n"), "download.txt"))
    assert read(content, name, text="AB" if "recs" in name else "abstract").texts[1] == ""


WORDS = st.sampled_from(["fox", "ER", "TY", "PT", "J", "AB", "-", "PMID-", "é東", "a,b", "1.", "%"])
PROSE = st.lists(WORDS, max_size=12).map(" ".join)
NAMES = st.lists(st.sampled_from(["Li, Bo", "Müller, Zoë", "de Vries, A. B."]), unique=True)
RECORDS = st.lists(
    st.tuples(PROSE, NAMES, st.none() | st.integers(1800, 2030)), min_size=1, max_size=4
)


@pytest.mark.parametrize("name", WRITERS)
@given(RECORDS, st.integers(5, 40))
def test_any_written_export_reads_back(read, name, records, width):
    papers = [(f"k{n}", f"Title t{n}", *record) for n, record in enumerate(records)]
    check(read(WRITERS[name](papers, width), name), papers)


def test_ris_as_it_is_found(read):
    content = (
        "TY  - JOUR\nAB  - red fox\nAB  - old hen\nAU  - Li, Bo\nWu, Cy\nTY  - BOOK\nTI  - cow"
    )
    with pytest.warns(UserWarning, match="no ER line"):
        corpus = read(content, "a.ris")
    assert (corpus.texts, corpus.ids) == (("red fox\nold hen", "cow"), (0, 1))
    assert corpus.authors == (("Li, Bo", "Wu, Cy"), ())
    assert read("TY - JOUR\nTI - fox\nER -\n", "a.ris").texts == ("fox",)
    assert read(ris(PAPERS), "a.ris", labels="keywords").labels == ("wild",) * 3
    check(read(nbib(PAPERS), "misnamed.ris"))
    for write in ris, nbib:
        check(read(write(PAPERS).replace("  - ", "\xa0 – "), "pasted.ris"))
    with pytest.raises(ValueError, match="export it again"):
        read("fox\n", "a.ris")


def test_a_web_of_science_table_that_was_saved_again(read):
    content = wos_tabs(PAPERS).replace("\t", "|").replace("PT|AU|TI", ' pt|"AU"|ti')
    check(read(content, "savedrecs.txt"))


def test_bibtex_as_it_is_found(read):
    content = r"""@string{j = "Zoo"}
    @article{k, journal = j, date = {2019-05}, title = {\texttt{Fox} \& {DNA}~tests \cite{a}},
      author = {{Lee and Sons} and Bj\o rn {\c{C}}a\u{g} and Mar\'{\i}a Ek and others}}
    @article{k, title = "Hen", keywords = {a}, keywords = {b}}"""
    corpus = read(content, "a.bib", labels="journal")
    assert (corpus.texts, corpus.labels) == (("Fox & DNA tests", "Hen"), ("Zoo", None))
    assert (corpus.authors[0], corpus.time[0]) == (("Lee and Sons", "Bjørn Çağ", "María Ek"), 2019)
    for broken in "@misc{b, title = {un{closed}\n", "misc{b,\n title = {no sign}}\n":
        with pytest.raises(ValueError, match="Line 2"):
            read(f"@misc{{a, title = {{fox}}}}\n{broken}@misc{{c, title = {{hen}}}}", "a.bib")


def test_overlapping_batches_of_several_formats_in_a_folder_or_a_zip(tmp_path):
    files = {"1.ris": ris(PAPERS[:2]), "2.txt": wos_tabs(PAPERS[1:2]), "10.txt": wos(PAPERS[2:])}
    (folder := tmp_path / "batches").mkdir()
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (files | {"._1.ris": "\0"}).items():
            (folder / name).write_text(content, "utf-8")
            archive.write(folder / name, f"batches/{name}")
    for path in folder, tmp_path / "a.zip":
        with pytest.warns(UserWarning, match="1 of the 4 texts.*drop_duplicates=True"):
            assert len(read_corpus(path)) == 4
        corpus = read_corpus(path, drop_duplicates=True, labels=list("abcd"))
        check(corpus)
        assert corpus.labels == ("a", "b", "d")
        assert len(read_new_documents(path)) == 4
    with pytest.raises(ValueError, match=r"2\.txt.*no column 'journal'"):
        read_corpus(folder, labels="journal")


def test_a_zip_of_texts_is_a_folder_and_a_bomb_is_refused(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("all/pets/1.txt", "cat")
        archive.writestr("all/wild/1.txt", "fox")
    corpus = read_corpus(path)
    assert (corpus.ids, corpus.labels) == (("pets/1.txt", "wild/1.txt"), ("pets", "wild"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("lines.txt", "cat\nfox\n")
    assert read_corpus(path).texts == ("cat", "fox")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.txt", "cat")
        archive.infolist()[0].file_size = 2**31
    with pytest.raises(ValueError, match="unpacks to over"):
        read_corpus(path)


def test_abstracts_of_an_export_can_be_read_as_sentences(tmp_path):
    pytest.importorskip("yasbd")
    (tmp_path / "a.ris").write_text(ris(PAPERS), "utf-8")
    assert read_sentences(tmp_path / "a.ris").sentences.texts == (PAPERS[0][2], PAPERS[2][2])


def test_a_folder_of_pdfs(tmp_path):
    pypdf = pytest.importorskip("pypdf")
    with warnings.catch_warnings(action="ignore"):  # An old matplotlib's, about a new pyparsing.
        from matplotlib.figure import Figure

        (figure := Figure()).text(0, 0, "Red foxes hunt")
        figure.savefig(tmp_path / "a.pdf")
    (scan := pypdf.PdfWriter()).add_blank_page(9, 9)
    scan.write(tmp_path / "b.pdf")
    with pytest.warns(UserWarning, match=r"1 PDFs hold no text.*b\.pdf"):
        corpus = read_corpus(tmp_path)
    assert (corpus.ids, corpus.texts) == (("a.pdf", "b.pdf"), ("Red foxes hunt", ""))
    assert read_corpus(tmp_path / "a.pdf").ids == ("a.pdf",)


def test_a_scopus_table_gives_its_abstract_and_says_so(read, caplog):
    long = "Li B., Notes on voles, Journal of Voles, " * 9
    content = (
        "Authors,Title,Year,Abstract,References,Authors with affiliations\n"
        f'"Li B., Wu C.",Foxes,2019,Foxes hunt. © 2019 Madeup Press.,"{long}","{long}"\n'
        "[No author name available],Preface,2020,[No abstract available],,\n"
    )
    with pytest.warns(UserWarning, match="1 of the 2 texts.*drop_copyright=True"):
        assert "madeup" in read(content, "a.csv").vocabulary
    assert "text from 'Abstract'; authors from 'Authors'; time from 'Year'" in caplog.text
    corpus = read(content, "a.csv", drop_copyright=True)
    assert (corpus.vocabulary, corpus.ids) == (("foxes", "hunt"), (0, 1))
    assert (corpus.authors, corpus.time.tolist()) == ((("Li B.", "Wu C."), ()), [2019, 2020])
    with pytest.warns(UserWarning, match="times were left out.*in press"):
        assert read(content.replace("2020", "in press"), "a.csv", drop_copyright=True).time is None


@pytest.mark.parametrize(
    "import_ids", ['"{""ImportId"":""a""}",' * 2 + '"{""ImportId"":""b""}"\n', ""]
)
def test_the_header_rows_of_qualtrics_are_no_responses(read, import_ids):
    header = f"StartDate,ResponseId,Q1\nStart Date,Response ID,What did you see?\n{import_ids}"
    rows = [f"2024-03-0{n} 09:15:00,R_{n},a red fox ran past gate g{n}\n" for n in (1, 2)]
    content = header + rows[0] + header + rows[1]
    assert read(content.replace("\n", ",checked\n"), "a.csv").ids == ("R_1", "R_2")
    corpus = read(content, "a.csv")
    assert (corpus.ids, corpus.time[1]) == (("R_1", "R_2"), np.datetime64("2024-03-02T09:15"))


TWO = [{"text": "fox"}, {"text": "hen"}]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (json.dumps({"description": "Pets", "data": TWO, "errors": [{"a": 1}]}, indent=1), {}),
        (json.dumps({"message": {"items": TWO}}), {}),
        (json.dumps({"posts": TWO}), {"text": "text"}),
        (json.dumps({"posts": TWO, "users": [{"a": 1}]}), {"records": "posts"}),
        (json.dumps({"a": TWO[0], "b": TWO[1]}), {}),
        ("\n".join(json.dumps({"data": [record], "meta": {}}) for record in TWO), {}),
        ("\n".join(json.dumps(record, indent=1) for record in TWO), {}),
        ("\n".join(json.dumps(record | {"items": [{"a": 1}]}) for record in TWO), {}),
        (
            "window.YTD.tweets.part0 = "
            + json.dumps(
                [{"tweet": {"id_str": "1", "full_text": r["text"]}} for r in TWO], indent=1
            ),
            {},
        ),
    ],
)
def test_json_records_wherever_they_lie(read, content, options):
    assert read(content, "a.json", **options).texts == ("fox", "hen")


def test_a_lone_record_is_not_taken_for_its_tags(read):
    record = {"story": "A red fox ran past the old hen", "tags": [{"name": "fox"}]}
    assert read(json.dumps(record), "a.json").texts == (record["story"],)


def test_a_readme_beside_tables_is_named_and_not_read(tmp_path):
    (tmp_path / "README.md").write_text("Cite us:\n@misc{us, title = {Pets}}")
    for name in "fox", "hen":
        (tmp_path / f"{name}.csv").write_text(f"text\n{name}")
    with pytest.warns(UserWarning, match=r"not read.*README\.md"):
        assert read_corpus(tmp_path).texts == ("fox", "hen")


def test_two_lists_of_records_need_a_choice(read):
    with pytest.raises(ValueError, match="'posts', 'users': choose one with records="):
        read(json.dumps({"posts": TWO, "users": TWO}), "a.json")


def test_a_tweet_gives_its_whole_text(read):
    whole = {"extended_tweet": {"full_text": "old hen"}}
    tweets = [
        {"id_str": "1", "text": "red…", "full_text": "red fox"},
        {"text": "RT old…", "retweeted_status": {"text": "old…"} | whole},
        {"text": "wet…", "note_tweet": {"text": "wet otter"}},
    ]
    content = "\n".join(map(json.dumps, tweets))
    assert read(content, "a.jsonl").texts == ("red fox", "old hen", "wet otter")
    content = "id,text,extended_tweet.full_text\n1,red…,red fox\n2,hen,\n"
    assert read(content, "a.csv", text="text").texts == ("red fox", "hen")


@given(
    st.lists(st.integers(0, 5), min_size=2, max_size=20), st.floats(0.01, 0.99), st.integers(0, 9)
)
def test_a_split_keeps_copies_on_one_side(kinds, fraction, seed):
    corpus = Corpus.from_texts([f"word{kind}" for kind in kinds])
    train, test = corpus.split(fraction, seed)
    assert sorted(train.ids + test.ids) == list(corpus.ids)
    assert len(train) and len(test)
    assert len(set(kinds)) == 1 or not set(train.texts) & set(test.texts)


def test_a_split_of_distinct_or_empty_documents_is_the_plain_random_one():
    corpus = Corpus.from_texts([f"word{n}" if n % 2 else "" for n in range(20)])
    expected = np.flatnonzero(np.random.default_rng(3).permutation(20) < 5)
    assert corpus.split(0.25, seed=3)[1].ids == tuple(expected)


@pytest.fixture(scope="module")
def exports():
    folder = Path(__file__).resolve().parents[3] / "shared" / "exports"
    if not folder.is_dir():
        pytest.skip("needs the sample exports in ../shared/exports, which are not ours to ship")
    return folder


@pytest.mark.parametrize(
    "name",
    [
        *("refs.ris", "refs.bib", "wos_plain.txt", "wos_tab.txt", "openalex.jsonl"),
        *("scopus_full.csv", "scopus_commas.csv", "and_authors.csv"),
    ],
)
def test_the_sample_papers(exports, name):
    corpus = read_corpus(exports / name)
    assert [len(names) for names in corpus.authors] == [2, 1, 3]
    assert len({name for names in corpus.authors for name in names}) == 4
    assert corpus.time.tolist() == [2019, 2020, 2021]
    assert corpus.texts[0].endswith("orchards, and growers who thin the crop pick larger fruit.")
    assert not {"quill", "ab", "au", "jour", "journal", "article"} & set(corpus.vocabulary)


def test_the_other_samples(exports):
    with pytest.warns(UserWarning, match="3 of the 5 texts.*copyright"):
        corpus = read_corpus(exports / "scopus_placeholders.csv")
    assert (corpus.texts[3:], corpus.authors[3:]) == (("", ""), ((), ()))
    assert read_corpus(exports / "qualtrics.csv").ids == ("R_0", "R_1", "R_2")
    assert len(read_corpus(exports / "api_page.json")) == 3
    with pytest.warns(UserWarning, match="3 of the 8 texts"):
        corpus = read_corpus(exports / "reddit.jsonl")
    assert str(corpus.time[0]).startswith("2020-09-13")
    assert (corpus.lengths[6:].tolist(), corpus.authors[6:]) == ([0, 0], ((), ()))
    with pytest.warns(UserWarning, match="3 of the 6 texts.*repeat"):
        assert len(read_corpus(exports / "duplicates.csv")) == 6
    assert "自然保护区" in read_corpus(exports / "zh_segmented.txt").vocabulary
    with pytest.warns(UserWarning, match="read as gb18030"):
        assert "苹果" in read_corpus(exports / "zh_gbk.csv").vocabulary
    with pytest.warns(UserWarning, match="read as cp1254"):
        assert "kuşlar" in read_corpus(exports / "tr_cp1254.csv").vocabulary


def test_the_samples_that_need_extras(exports):
    pytest.importorskip("pypdf")
    pytest.importorskip("stop_words")
    assert (read_corpus(exports / "pdfs").lengths > 5).tolist() == [True, True]
    words = read_corpus(exports / "zh_utf8.csv", stop_words="chinese").vocabulary
    assert "苹果" in words
    assert not set("的了和") & set("".join(words))
