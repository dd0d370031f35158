"""The UCI Sentence Classification data set (Chambers, 2013), as a folder or a zip file."""

import re
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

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


def _belongs(name: str) -> bool:
    hidden = "__MACOSX/" in name or "/.svn/" in name
    return not hidden and bool(_LABELLED.search(name) or _UNLABELLED.search(name))


def is_data_set(path: Path) -> bool:
    """Whether a path is a zip file, or a folder that holds files named as the data set's are."""
    if not path.is_dir():
        return path.suffix.lower() == ".zip"
    return any(_belongs(file.as_posix()) for file in path.resolve().rglob("*.txt"))


def _files(path: Path) -> dict[str, bytes]:
    if path.is_dir():
        files = (file for file in path.resolve().rglob("*.txt") if _belongs(file.as_posix()))
        return {file.as_posix(): file.read_bytes() for file in files}
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if _belongs(member.filename)]
            Source(path).check_unpacked(sum(member.file_size for member in members))
            if not members:
                raise ValueError(f"{path} is not the Sentence Classification data set: unpack it.")
            return {member.filename: archive.read(member) for member in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(f"{path} cannot be unpacked ({error}): fetch it again.") from error


def _parse(article: Article, content: bytes, name: str, labelled: bool) -> Article:
    section = None
    # Only a line feed ends a line: some of these files have carriage returns in mid-sentence.
    for number, line in enumerate(content.decode("utf-8-sig", "replace").split("\n"), 1):
        if header := HEADER.fullmatch(line := line.strip()):
            section = header[1].lower()
        elif line:
            label, text = split_label(line) if labelled else (None, line)
            if labelled and label is None:
                raise ValueError(f"Line {number} of {name} must start with {', '.join(_LABELS)}.")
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


def read_data_set(path: Path, subset: str, annotator: int | None) -> Iterator[Article]:
    """The unlabelled articles by domain and number, then the labelled ones."""
    check_choice("subset", subset, SUBSETS)
    unlabelled: dict[tuple[str, int], Article] = {}
    labelled: dict[tuple[str, int, str], dict[int, Article]] = defaultdict(dict)
    for name, content in _files(path).items():
        if match := _LABELLED.search(name):
            stem, domain, number = match[1], match[2], int(match[3])
            if ("test" if number <= _LAST_TEST_ARTICLE else "validity") in SUBSETS[subset]:
                version = _parse(Article(stem, domain), content, name, labelled=True)
                labelled[domain, number, stem][int(match[4])] = version
        elif "unlabelled" in SUBSETS[subset] and (match := _UNLABELLED.search(name)):
            article = Article(f"{match[1]}_{match[2]}", match[1])
            unlabelled[match[1], int(match[2])] = _parse(article, content, name, labelled=False)
    yield from (unlabelled[key] for key in sorted(unlabelled))
    yield from (_vote(labelled[key], annotator) for key in sorted(labelled))
