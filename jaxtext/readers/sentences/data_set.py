"""The UCI Sentence Classification data set (Chambers, 2013), as a folder or a zip file."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from jaxtext._checks import check_choice
from jaxtext.corpus.sentences.prose import _LABELS, HEADER, Article, split_label
from jaxtext.readers.files import Source

SUBSETS = {
    "all": ("unlabelled", "validity", "test"),
    "training": ("unlabelled", "validity"),
    "unlabelled": ("unlabelled",),
    "validity": ("validity",),
    "test": ("test",),
}

_LABELLED = re.compile(r"(?:^|/)(([a-z]+)_annotate(\d+)_\d+)_(\d+)\.txt$")
_UNLABELLED = re.compile(r"(?:^|/)([a-z]+)_unlabeled/(\d+)\.txt$")
_LAST_TEST_ARTICLE = 5


def _files(source: Source) -> dict[str, Source]:
    """The files of a folder or a zip file that are named as the data set's are, by their paths."""
    files = {file.path.as_posix(): file for file in Source(source.path.resolve()).contents()}
    shown = (name for name in files if "__MACOSX/" not in name and "/.svn/" not in name)
    return {n: files[n] for n in shown if _LABELLED.search(n) or _UNLABELLED.search(n)}


def is_data_set(source: Source) -> bool:
    """Whether it is a zip file, or a folder that holds such files."""
    return bool(_files(source)) if source.path.is_dir() else source.path.suffix.lower() == ".zip"


def _parse(article: Article, file: Source, labelled: bool) -> Article:
    with file.open() as stream:
        section, content = None, stream.read().decode("utf-8-sig", "replace")
    # Only a line feed ends a line: some of these files have carriage returns in mid-sentence.
    for number, line in enumerate(content.split("\n"), 1):
        if header := HEADER.fullmatch(line := line.strip()):
            section = header[1].lower()
        elif line:
            label, text = split_label(line) if labelled else (None, line)
            if labelled and label is None:
                raise file.refusal(number, f"must start with {', '.join(_LABELS)}")
            article.add(text, section, label)
    return article


def _vote(versions: dict[int, Article], annotator: int | None) -> Article:
    """One annotator's version, or the last one's text under the majority's labels."""
    ordered = [versions[number] for number in sorted(versions, reverse=True)]
    article = ordered[0]
    if len({len(version.texts) for version in ordered}) > 1:
        raise ValueError(f"The annotators of {article.id} differ in their number of sentences.")
    if annotator is not None:
        if annotator not in versions:
            raise ValueError(f"annotator must be one of {sorted(versions)}, not {annotator!r}.")
        return versions[annotator]
    # A tie goes to the label met first, which is the last annotator's: the data set's own rule.
    votes = zip(*(version.labels for version in ordered), strict=True)
    article.labels = [Counter(labels).most_common(1)[0][0] for labels in votes]
    return article


def read_data_set(source: Source, subset: str, annotator: int | None) -> Iterator[Article]:
    """The unlabelled articles by domain and number, then the labelled ones."""
    check_choice("subset", subset, SUBSETS)
    if not (files := _files(source)):
        raise ValueError(f"{source.path} is not the Sentence Classification data set: unpack it.")
    unlabelled: dict[tuple[str, int], Article] = {}
    labelled: dict[tuple[str, int, str], dict[int, Article]] = defaultdict(dict)
    for name, file in files.items():
        if match := _LABELLED.search(name):
            stem, domain, number = match[1], match[2], int(match[3])
            if ("test" if number <= _LAST_TEST_ARTICLE else "validity") in SUBSETS[subset]:
                version = _parse(Article(stem, domain), file, labelled=True)
                labelled[domain, number, stem][int(match[4])] = version
        elif "unlabelled" in SUBSETS[subset] and (match := _UNLABELLED.search(name)):
            article = Article(f"{match[1]}_{match[2]}", match[1])
            unlabelled[match[1], int(match[2])] = _parse(article, file, labelled=False)
    yield from (unlabelled[key] for key in sorted(unlabelled))
    yield from (_vote(labelled[key], annotator) for key in sorted(labelled))
