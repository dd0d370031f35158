"""A file of lines, cut into stretches that other processes can read."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from jaxtext.corpus import limits, workers
from jaxtext.readers.files import Source


@dataclass(frozen=True, kw_only=True)
class Stretch(Source):
    """Whole lines of a file, in UTF-8. Its errors give the file's own line numbers.

    Attributes:
        content: The bytes, if the file had to be unpacked or decoded for them; or else the file.
        span: Where the bytes lie in ``content``.
        lines_before: How many lines precede those of ``content``.
        share: How much of the file lies before its end.
    """

    content: bytes | Path
    span: range
    lines_before: int = 0
    share: float

    @property
    def size(self) -> int:
        return len(self.span)

    @property
    def _codec(self) -> str:  # type: ignore[override]
        return "utf-8"

    def check_unpacked(self, size: int, *, streamed: bool = True) -> None:
        """The whole file was checked."""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        content = self.content
        if isinstance(content, Path):
            with content.open("rb") as file:
                file.seek(self.span.start)
                content = file.read(self.size)
        yield io.BytesIO(content)

    def refusal(self, line: int, problem: str) -> ValueError:
        line += self.lines_before
        if isinstance(self.content, Path):
            for span in _spans(self.content):
                if span.start >= self.span.start:
                    break
                line += replace(self, span=span).text().count("\n")
        return super().refusal(line, problem)


def _spans(path: Path) -> Iterator[range]:
    """They end at a line's end, or where a line is far past the limit and will be refused."""
    size, start = path.stat().st_size, 0
    with path.open("rb") as file:
        while start < size:
            file.seek(start + workers.part_bytes())
            file.readline(8 * limits.MAX_LINE_LENGTH)
            yield (span := range(start, min(file.tell(), size)))
            start = span.stop


def stretches(source: Source) -> Iterator[Stretch]:
    """All the lines in order. Those of a plain UTF-8 file are not read here."""
    is_plain = source.unpacked_path == source.path and source.member is None
    if is_plain and codecs.lookup(source._codec).name.startswith("utf-8") and _has_feeds(source):
        size, file = source.size, source.path.resolve()
        for span in _spans(file):
            yield Stretch(source.path, content=file, span=span, share=span.stop / size)
        return
    for blocks in workers.parts_of(source.blocks(), lambda block: len(block[1])):
        content = "".join(text for _, text in blocks).encode()
        yield Stretch(
            source.path,
            content=content,
            span=range(len(content)),
            lines_before=blocks[0][0] - 1,
            share=source.share_read,
        )


def _has_feeds(source: Source) -> bool:
    """Whether its first line ends in a line feed, and not in a carriage return alone."""
    with source.open() as stream:
        return b"\r" not in stream.readline(limits.MAX_LINE_LENGTH).rstrip()
