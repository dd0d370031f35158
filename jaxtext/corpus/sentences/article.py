"""An article as the readers return it."""

from dataclasses import dataclass, field

MAX_SENTENCE_CHARACTERS = 100_000


@dataclass
class Article:
    """Sentences in order, each with a section and a label that may be None."""

    id: object
    domain: object = None
    texts: list[str] = field(default_factory=list)
    sections: list[object] = field(default_factory=list)
    labels: list[object] = field(default_factory=list)

    def add(self, text: str, section: object = None, label: object = None) -> None:
        if len(text) > MAX_SENTENCE_CHARACTERS:
            raise ValueError(
                f"Article {self.id!r} has a sentence of {len(text):,} characters, over the limit "
                f"of {MAX_SENTENCE_CHARACTERS:,}: check that it is prose, or split it."
            )
        self.texts.append(" ".join(text.split()))
        self.sections.append(section)
        self.labels.append(label)
