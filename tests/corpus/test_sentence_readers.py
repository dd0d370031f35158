import json
import zipfile
from collections import Counter

import pytest

import jaxtext as jt
from jaxtext.models.roles.cues.lists import cues_by_label


def contents(corpus):
    sentences = corpus.sentences
    return list(zip(sentences.texts, sentences.sections, sentences.labels, strict=True))


def read(tmp_path, name, text, /, **options):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return jt.read_sentences(tmp_path / name, **options)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("As shown [1, 3\u20135].", "as shown CITATION"),
        ("It works (Lee et al., 2003; Wu, 2004b).", "it works CITATION"),
        ("Lee (2003) and \\citep[p. 2]{wu} agree", "lee CITATION and CITATION agree"),
        ("We ran 1,200 trials (in 2003) on HIV-1", "we ran NUMBER trials in NUMBER on hiv 1"),
        ("Let $x^2$ be small, with p < 0.05", "let SYMBOL be small with SYMBOL"),
        ("It costs $5 or $10", "it costs NUMBER or NUMBER"),
        ("The number of CITATION FORMULA", "the number of CITATION SYMBOL"),
    ],
)
def test_citations_equations_and_numbers_become_placeholders(text, words):
    corpus = jt.Corpus.from_sentences([[text]])
    assert " ".join(corpus.vocabulary[word] for word in corpus.words) == words
    assert corpus.sentences.texts == (text,)


PROSE = """# A title

Abstract: We follow Lee et al. (2003). See Fig. 2 for the
results.

1. Introduction

Samplers are slow, e.g. on docu-
ments. Dr. Wu disagrees!

2 Our model

It is new.
"""


@pytest.mark.parametrize("encode", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-16")])
def test_prose_is_cut_into_sections_and_sentences(tmp_path, encode):
    assert [row[:2] for row in contents(read(tmp_path, "paper.txt", encode(PROSE)))] == [
        ("A title", "a title"),
        ("We follow Lee et al. (2003).", "abstract"),
        ("See Fig. 2 for the results.", "abstract"),
        ("Samplers are slow, e.g. on documents.", "introduction"),
        ("Dr. Wu disagrees!", "introduction"),
        ("It is new.", "our model"),
    ]


def test_a_long_paragraph_loses_nothing(tmp_path):
    sentences = [f"Sentence {number} says a little more." for number in range(1500)]
    assert list(read(tmp_path, "long.txt", " ".join(sentences)).sentences.texts) == sentences


def test_a_folder_gives_an_article_a_file_and_a_domain_a_subfolder(tmp_path):
    for name, text in {
        "bio/a.txt": "Cells grow. We show it.",
        "ml/b.md": "",
        "ml/c.pdf": "x",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    with pytest.warns(UserWarning, match="were not read"):
        corpus = jt.read_sentences(tmp_path)
    assert (corpus.ids, corpus.sentences.domains) == (("bio/a.txt", "ml/b.md"), ("bio", "ml"))
    assert corpus.sentences.doc_offsets.tolist() == [0, 2, 2]


ROWS = [
    ("p", "One. Two", "intro", "AIM"),
    ("p", "Three", "intro", None),
    ("q", "Four", None, "OWN"),
]
LAYOUTS = {
    "lists.jsonl": [
        {
            "id": "p",
            "sentences": ["One. Two", "Three"],
            "sections": "intro",
            "labels": ["AIM", None],
        },
        {"id": "q", "sentences": ["Four"], "labels": ["OWN"]},
    ],
    "records.jsonl": [
        {
            "ID": name,
            "Sentences": [
                {"text": t, "section": s, "label": y} for p, t, s, y in ROWS if p == name
            ],
        }
        for name in "pq"
    ],
    "rows.jsonl": [
        {"id": number, "doc_id": p, "text": t, "section": s, "label": y}
        for number, (p, t, s, y) in enumerate(ROWS)
    ],
    "rows.csv": "My labels\n\nArticle;Sentence;Section;Role\r\np;One. Two;intro;AIM\n;;;\n"
    "p;Three;intro;\nq;Four;; OWN\n",
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_articles(tmp_path, name):
    text = LAYOUTS[name]
    corpus = read(
        tmp_path, name, text if name.endswith("csv") else "\n".join(map(json.dumps, text))
    )
    assert contents(corpus) == [row[1:] for row in ROWS]
    assert corpus.ids == ("p", "q")


def test_columns_with_other_names_can_be_chosen(tmp_path):
    text = "Study,Line,Part,Move,Field\np,One. Two,intro,AIM,x\np,Three,intro,,x\nq,Four,,OWN,y\n"
    columns = {"text": "line", "ids": 0, "sections": "part", "labels": "MOVE", "domains": "field"}
    corpus = read(tmp_path, "a.txt", text, **columns)
    assert contents(corpus) == [row[1:] for row in ROWS]
    assert (corpus.ids, corpus.sentences.domains) == (("p", "q"), ("x", "y"))
    listed = read(tmp_path, "a.jsonl", '{"s": ["a b", "c"], "y": [1, 2]}', text="s", labels="y")
    assert contents(listed) == [("a b", None, 1), ("c", None, 2)]
    with pytest.raises(ValueError, match="no column 'kind'"):
        read(tmp_path, "a.jsonl", '{"text": "a"}', labels="kind")


@pytest.mark.parametrize(
    ("cells", "labels"),
    [("aim AIM AIM Own", ("AIM", "AIM", "AIM", "Own")), ("1.0 -1 n/a 1", (1, -1, None, 1))],
)
def test_a_label_typed_in_two_ways_is_one(tmp_path, cells, labels):
    rows = "".join(f"Some few words,{cell}\n" for cell in cells.split())
    assert read(tmp_path, "a.csv", f"sentence,label\n{rows}").sentences.labels == labels


def test_labels_that_come_late_in_a_file_are_kept(tmp_path):
    text = '{"sentences": ["a"]}\n' * 500 + '{"sentences": ["b"], "labels": ["AIM"]}'
    assert read(tmp_path, "a.jsonl", text).sentences.labels[-2:] == (None, "AIM")


def test_texts_without_labels_are_prose(tmp_path):
    corpus = read(
        tmp_path, "a.jsonl", '{"abstract": "It rains. We stay.", "domain": "x"}\n{"abstract": ""}'
    )
    assert corpus.sentences.texts == ("It rains.", "We stay.")
    assert (len(corpus), corpus.sentences.domains) == (2, ("x", None))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", '{"sentences": ["a", "b"], "labels": ["AIM"]}', "1 labels for 2 sentences"),
        ("a.jsonl", '{"sentences": "a. b."}', "must be a list"),
        ("a.jsonl", '{"text": "A. B.", "labels": ["x", "y"]}', "several labels"),
        ("a.jsonl", '{"title": "a"}', "No column is named"),
        ("a.jsonl", '{"text": "a"}\n{"text', "Line 2"),
        ("a.txt", "\n \n", "no sentences"),
        ("a.txt", "word " * 30_000, "over the limit"),
        ("a.zip", "not a zip", "is damaged"),
    ],
    ids=range(8),
)
def test_bad_files_get_clear_errors(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, name, text)


def test_the_data_sets_layout_is_voted_on(tmp_path):
    lines = {1: "AIMX\tone\r\nMISC--two", 2: "AIMX  One.\nCONT two\n", 3: "OWNX one\nBASE two\n"}
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for annotator, text in lines.items():
            archive.writestr(
                f"S/labeled_articles/x_annotate6_1_{annotator}.txt", f"### abstract ###\n{text}"
            )
        archive.writestr("S/unlabeled_articles/x_unlabeled/2.txt", b"caf\xe9\rau lait\n\n")
        archive.writestr("__MACOSX/S/unlabeled_articles/x_unlabeled/3.txt", "junk")
    assert contents(jt.read_sentences(tmp_path / "set.zip")) == [
        ("caf\ufffd au lait", None, None),
        ("one", "abstract", "AIM"),
        ("two", "abstract", "BASE"),
    ]
    second = jt.read_sentences(tmp_path / "set.zip", subset="validity", annotator=2)
    assert second.sentences.labels == ("AIM", "CONT")


@pytest.mark.parametrize("name", ["SentenceCorpus", "SentenceCorpus.zip"])
def test_the_data_set_gives_table_3_4(shared_data, name):
    path = shared_data / "sentence_corpus" / name
    for subset, counts in ("validity", [31, 161, 26, 9, 340]), ("test", [32, 126, 18, 10, 286]):
        labels = Counter(jt.read_sentences(path, subset=subset).sentences.labels)
        assert [labels[label] for label in ("AIM", "OWN", "CONT", "BASE", "MISC")] == counts


@pytest.mark.parametrize(
    "files",
    [
        {"c.json": '{"AIM": ["goal", "this paper"], "MISC": []}'},
        {"c.txt": "# my cues\r\nAIM: goal, this paper\r\n\r\nMISC:\r\n"},
        {"c.csv": 'Label;Cue\nAIM;goal\nAIM;"this paper"\nMISC;\n'},
        {"c.csv": "My list,,\n\nNote,Word,Role\nok,goal,AIM\n,this paper,aim.\n,,MISC\n"},
        {"c/aim.txt": "goal\nthis paper\n", "c/misc.txt": "", "c/stopwords.txt": "the"},
    ],
)
def test_cue_words_are_read_in_each_layout(tmp_path, files):
    (tmp_path / "c").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert jt.SentLDA(cue_words=tmp_path / name.split("/")[0]).cue_words == {
        "AIM": ("goal", "this paper"),
        "MISC": (),
    }


def test_cues_find_their_labels_under_other_names():
    assert cues_by_label({"contrast": ("but",), "new": ()}, ["MISC", None, "CONT"]) == {
        "CONT": ("but",),
        "MISC": (),
        "new": (),
    }
    defaults = cues_by_label(None, ["Objective", "spam", 3])
    assert "we propose" in defaults["Objective"]
    assert defaults["spam"] == defaults[3] == ()
