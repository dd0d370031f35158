"""From a path to lines of text, unpacked and decoded, within the limits."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from jaxtext._warnings import warn
from jaxtext.corpus import limits

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE = OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile
_SAMPLE_BYTES = 1 << 22
_BLOCK_CHARACTERS = 1 << 16
# Unicode, and what Windows and Excel for Mac save around the world.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += [*(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949)), "gb18030", "big5"]
_ENCODINGS += ["mac-roman"]
_ADVICE = "name its encoding with encoding=, or save it as UTF-8"


@dataclass(frozen=True)
class Source:
    """A file, which may be compressed or lie in a zip file, and its encoding if the user gave one.

    Attributes:
        path: Where it is; for a member of a zip file, that file's path and the member's name.
        encoding: The user's choice.
        member: The zip file and the entry, for a member of one.
        guessed: The files whose encoding was guessed, shared by a folder so that it warns once.
        parsed: A Word or HTML file's text, from when its format is told until it is read.
        reach: Holds the function behind ``share_read``.
    """

    path: Path
    encoding: str | None = None
    member: tuple[zipfile.ZipFile, zipfile.ZipInfo] | None = None
    guessed: list[Path] = field(default_factory=list)
    parsed: dict[str, str] = field(default_factory=dict, init=False)
    reach: list[Callable[[], float]] = field(default_factory=lambda: [float], init=False)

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

    @property
    def suffix(self) -> str:
        """The extension of the unpacked file, in lower case and without its dot."""
        return self.unpacked_path.suffix[1:].strip().lower()

    @property
    def size(self) -> int:
        """The bytes of the file, or of the member once out of its zip file."""
        return self.member[1].file_size if self.member else self.path.stat().st_size

    @property
    def share_read(self) -> float:
        """How far the latest reading of it has come."""
        return self.reach[0]()

    def follow(self, stream: IO[bytes]) -> None:
        """Take ``share_read`` from this stream of its bytes."""
        self.reach[0] = lambda: 1.0 if stream.closed else stream.tell() / max(self.size, 1)

    def contents(self) -> list["Source"]:
        """The files at any depth in this folder or zip file."""
        if self.path.is_dir():
            return [replace(self, path=path) for path in self.path.rglob("*") if path.is_file()]
        try:
            archive = zipfile.ZipFile(self.unpacked())
        except (*_DAMAGE, NotImplementedError) as error:
            raise ValueError(f"{self.path} is damaged ({error}): fetch it again.") from error
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        self.check_unpacked(sum(entry.file_size for entry in entries))
        return [
            replace(self, path=self.path / entry.filename.lstrip("/"), member=(archive, entry))
            for entry in entries
        ]

    @cached_property
    def max_unpacked(self) -> int:
        """The most bytes that the file may unpack to."""
        packed = self.member[1].compress_size if self.member else self.size
        by_ratio = limits.MAX_PACKING_RATIO * packed
        return min(max(by_ratio, limits.BYTES_AT_ANY_RATIO), limits.MAX_UNPACKED_BYTES)

    def check_unpacked(self, size: int, *, streamed: bool = True) -> None:
        """Refuse a file that is too large, or packed as tightly as only a bomb is."""
        limit = self.max_unpacked if streamed else min(self.max_unpacked, limits.MAX_HELD_BYTES)
        if size > limit:
            raise ValueError(
                f"{self.path} unpacks to over {limit:,} bytes, the limit for a file "
                "of its size: if it is genuine, unpack it first or use a sample of it."
            )

    def refusal(self, line: int, problem: str) -> ValueError:
        """An error that names the file and the line."""
        return ValueError(f"Line {line:,} of {self.path} {problem}.")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes."""
        member = self.member
        with ExitStack() as stack:
            try:
                stream = member[0].open(member[1]) if member else self.path.open("rb")
            except (RuntimeError, zipfile.BadZipFile) as error:  # A password, or an unknown method.
                raise ValueError(f"{self.path} cannot be opened ({error}): unzip it.") from error
            self.follow(stack.enter_context(stream))
            if opener := _OPENERS.get(self.path.suffix.lower()):
                stream = stack.enter_context(opener(stream))
            try:
                yield stream
            except _DAMAGE as error:
                raise ValueError(f"{self.path} is damaged ({error}): fetch it again.") from error

    def unpacked(self) -> Path | IO[bytes]:
        """The file, for a library that seeks in it."""
        if self.unpacked_path == self.path and not self.member:
            return self.path
        buffer = io.BytesIO()
        with self.open() as stream:
            while block := stream.read(_SAMPLE_BYTES):
                buffer.write(block)
                self.check_unpacked(buffer.tell(), streamed=False)
        buffer.seek(0)
        return buffer

    def _sample(self) -> bytes:
        with self.open() as stream:
            sample = stream.read(_SAMPLE_BYTES)
            # Unpacking alone is quick, so a bomb or a cut file is refused before any parsing.
            while self.unpacked_path != self.path and stream.read(_SAMPLE_BYTES):
                self.check_unpacked(stream.tell())
        self.check_unpacked(self.size)
        return sample

    @cached_property
    def _codec(self) -> str:
        import chardet

        sample = self._sample()
        if self.encoding is not None:
            return self.encoding
        found = chardet.detect(
            sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS, compat_names=False
        )
        # It names none for text that has control characters.
        codec = "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])
        if not codec.startswith("utf") and not self.guessed:
            self.guessed.append(self.path)
            words = re.findall(r"\w{0,12}[^\0-\x7f]\w{0,12}", sample.decode(codec, "replace"))
            warn(
                f"{self.path} is not Unicode and was read as {codec}, which gives "
                f"{', '.join(map(repr, list(dict.fromkeys(words))[:3]))}. If that is wrong, "
                f"{_ADVICE}."
            )
        return codec

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Stretches of whole lines, streamed, each with the number of its first line."""
        number, longest, codec = 1, limits.MAX_LINE_LENGTH, self._codec
        with self.open() as stream:
            try:
                text = io.TextIOWrapper(stream, codec)
            except LookupError:
                raise ValueError(f"There is no encoding {self.encoding!r}: try 'utf-8'.") from None
            try:
                while block := text.read(min(_BLOCK_CHARACTERS, longest)):
                    block += text.readline(longest + 1)
                    if len(block) - block.rfind("\n", 0, -1) - 1 > longest:
                        raise self.refusal(
                            number + block.count("\n", 0, -1),
                            f"is over the limit of {longest:,} characters: split it",
                        )
                    # Joined files have a byte-order mark in mid-file; some exports pad with NUL.
                    yield number, block.lstrip("\ufeff").replace("\n\ufeff", "\n").replace("\0", "")
                    number += block.count("\n")
            except UnicodeError:
                raise ValueError(f"{self.path} is not all text in {codec}: {_ADVICE}.") from None

    def text(self) -> str:
        """The whole text."""
        self.check_unpacked(self.size, streamed=False)
        return "".join(block for _, block in self.blocks())

    def lines(self) -> Iterator[str]:
        """The lines, streamed, each ending in a line feed but perhaps the last."""
        for _, block in self.blocks():
            *lines, last = block.split("\n")
            yield from (line + "\n" for line in lines)
            if last:
                yield last

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, stripped, with their numbers from 1."""
        for number, line in enumerate(self.lines(), 1):
            if line := line.strip().removesuffix("\x1a"):
                yield number, line
