"""From a path to lines of text, unpacked and decoded, within the limits."""

import bz2
import gzip
import io
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from jaxtext.corpus import limits

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SAMPLE_BYTES = 1 << 22
# What Excel and Notepad save. A wider choice mistakes short Western files for other scripts.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


@dataclass(frozen=True)
class Source:
    """A file, which may be compressed, and its encoding if the user gave one."""

    path: Path
    encoding: str | None = None

    @classmethod
    def at(cls, path: str | os.PathLike[str], encoding: str | None = None) -> "Source":
        """The file or folder that a user named, which must exist."""
        path = Path(path).expanduser()
        if not path.exists():
            raise FileNotFoundError(f"There is no file or folder {path}: check the path.")
        return cls(path, encoding)

    @property
    def unpacked_path(self) -> Path:
        """The path without its ``.gz``, ``.bz2`` or ``.xz``."""
        return self.path.with_suffix("") if self.path.suffix.lower() in _OPENERS else self.path

    @cached_property
    def max_unpacked(self) -> int:
        """The most bytes that the file may unpack to."""
        by_ratio = limits.MAX_PACKING_RATIO * self.path.stat().st_size
        return min(max(by_ratio, limits.BYTES_AT_ANY_RATIO), limits.MAX_UNPACKED_BYTES)

    def check_unpacked(self, size: int) -> None:
        """Refuse a file that is too large, or packed as tightly as only a bomb is."""
        if size > self.max_unpacked:
            raise ValueError(
                f"{self.path} unpacks to over {self.max_unpacked:,} bytes, the limit for a file "
                "of its size: if it is genuine, unpack it first or use a sample of it."
            )

    def refusal(self, line: int, problem: str) -> ValueError:
        """An error that names the file and the line."""
        return ValueError(f"Line {line:,} of {self.path} {problem}.")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes."""
        with _OPENERS.get(self.path.suffix.lower(), open)(self.path, "rb") as stream:
            try:
                yield stream
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                raise ValueError(f"{self.path} is damaged ({error}): fetch it again.") from error

    def unpacked(self) -> Path | IO[bytes]:
        """The file, for a library that seeks in it."""
        if self.unpacked_path == self.path:
            return self.path
        buffer = io.BytesIO()
        with self.open() as stream:
            while block := stream.read(_SAMPLE_BYTES):
                buffer.write(block)
                self.check_unpacked(buffer.tell())
        buffer.seek(0)
        return buffer

    def _undecodable(self) -> ValueError:
        return ValueError(
            f"{self.path} is not text in {self.encoding or 'UTF-8, UTF-16 or Windows-1252'}: "
            "save it as UTF-8 text or CSV, or name its encoding, as in encoding='cp1252'."
        )

    @cached_property
    def _codec(self) -> str:
        with self.open() as stream:
            sample = stream.read(_SAMPLE_BYTES)
            # Unpacking alone is quick, so a bomb or a cut file is refused before any parsing.
            while self.unpacked_path != self.path and stream.read(_SAMPLE_BYTES):
                self.check_unpacked(stream.tell())
        self.check_unpacked(self.path.stat().st_size)
        if self.encoding is not None:
            return self.encoding
        if len(sample) == _SAMPLE_BYTES and not sample.startswith((b"\xff\xfe", b"\xfe\xff")):
            sample = sample.rstrip(bytes(range(128, 256)))  # The cut may fall inside a character.
        # Valid Unicode wins however noisy it looks; Windows-1252 decodes nearly any bytes, so it
        # has to look like text.
        matches = from_bytes(
            sample, threshold=99, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        )
        fitting = [match for match in matches if match.encoding != "cp1252" or match.chaos < 0.2]
        match = min(fitting, key=lambda match: match.encoding == "cp1252", default=None)
        if match is None or len(re.findall("\0+", str(match)[:100])) > 3:
            raise self._undecodable()
        return match.encoding

    def lines(self) -> Iterator[str]:
        """The lines, streamed, each ending in a line feed but perhaps the last."""
        number, longest, codec = 0, limits.MAX_LINE_LENGTH, self._codec
        with self.open() as stream:
            try:
                text = io.TextIOWrapper(stream, codec)
            except LookupError:
                raise ValueError(f"There is no encoding {self.encoding!r}: try 'utf-8'.") from None
            try:
                while line := text.readline(longest + 1):
                    number += 1
                    if len(line) > longest:
                        raise self.refusal(
                            number, f"is over the limit of {longest:,} characters: split it"
                        )
                    # Joined files have a byte-order mark in mid-file; some exports pad with NUL.
                    yield line.lstrip("\ufeff").replace("\0", "")
            except UnicodeError:
                raise self._undecodable() from None

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, stripped, with their numbers from 1."""
        for number, line in enumerate(self.lines(), 1):
            if line := line.strip().removesuffix("\x1a"):
                yield number, line
