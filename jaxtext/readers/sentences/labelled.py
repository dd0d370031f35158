"""Text with ``###id`` above each abstract, and a label, a tab and a sentence on each line."""

import re

from jaxtext.corpus.sentences.prose import Article

_HEADING = re.compile(r"### ?([^\s#]+)")


def read_labelled(text: str) -> list[Article]:
    """The abstracts, or none if the text is not laid out so, as NICTA-PIBOSO and PubMed RCT are."""
    lines = [line for line in text.split("\n") if line.strip()]
    if len(lines) < 2 or not _HEADING.fullmatch(lines[0].strip()) or "\t" not in lines[1]:
        return []
    articles: list[Article] = []
    for line in lines:
        if heading := _HEADING.fullmatch(line.strip()):
            articles.append(Article(heading[1]))
        else:
            label, sentence = line.split("\t", 1) if "\t" in line else ("", line)
            articles[-1].add(sentence, "abstract", label.strip() or None)
    return articles
