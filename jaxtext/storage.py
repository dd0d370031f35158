"""Atomic, versioned files of arrays and JSON. Knows no model.

A record is a nest of dicts and lists whose leaves are JSON values or numeric arrays. Its file is
a zip archive: ``record.json`` holds the nest, and each array is a ``.npy`` member. Large arrays
are not compressed, so that they are mapped from the file instead of being read.
"""

import json
import math
import os
import shutil
import struct
import time
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from jaxtext import mapped
from jaxtext._terminal import task

FORMAT_VERSION = 3
MAX_UNPACKED_BYTES = 256 * 2**30

Record = dict[str, Any]
PathLike = str | os.PathLike[str]

_INDEX = "record.json"
_PAUSES = 0.01, 0.05, 0.2, 0.5, 1, 2
_CHUNK_BYTES = 2**24
# Deflate cannot pack more tightly than this, so a larger claim is forged.
_MAX_PACKING = 1040
_ALIGNMENT = 64
# A member's header: its fixed part, its 64-bit sizes, and the field that zipalign pads with.
_HEADER_BYTES, _ZIP64_BYTES, _PADDING_FIELD = 30, 20, 0xD935


class _LaterVersionError(ValueError):
    pass


def check_writable(path: PathLike, overwrite: bool) -> None:
    """Refuse, before any long work, a path that cannot or must not be written."""
    path = Path(path).expanduser()
    folder = (_target(path) if path.is_symlink() else path).parent
    if path.exists() and not path.is_file():
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder: give the name of a file.")
        raise OSError(f"{path} is a device or a pipe: give the name of a file.")
    if not folder.is_dir():
        raise FileNotFoundError(f"The folder {folder} does not exist: create it first.")
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"The folder {folder} cannot be written: choose another.")
    if path.exists() and not overwrite:
        raise FileExistsError(
            f"{path} already exists: choose another name, or replace it with overwrite=True "
            "(--overwrite on the command line)."
        )


@contextmanager
def replacing(path: PathLike, overwrite: bool) -> Iterator[IO[bytes]]:
    """Open a file that takes the path only once it is whole and on disk.

    It has the permissions of the file that it replaces, and a symbolic link to that stays one.
    """
    check_writable(path, overwrite)
    target = _target(path)
    partial = target.with_name(f".{target.name[:50]}.{os.urandom(6).hex()}.partial")
    mode = 0o600 if target.exists() else 0o666
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            _copy_permissions(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not overwrite:
            # Unlike a rename, this fails if another writer has taken the name meanwhile.
            with suppress(OSError):
                return target.hardlink_to(partial)
        check_writable(path, overwrite)
        _rename(partial, target)
    except OSError as error:
        if error.errno and error.filename in (None, partial, str(partial)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        with suppress(PermissionError):
            partial.unlink(missing_ok=True)


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Refuse a path that another thread or process has locked. A lock dies with its process."""
    from filelock import FileLock, Timeout

    check_writable(path, overwrite=True)
    target = _target(path)
    marker = target.with_name(f".{target.name}.lock")
    # A soft lock would outlive a job that is killed on another host.
    lock = FileLock(marker, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except Timeout:
        raise FileExistsError(
            f"{path} is in use by a fit that is still running: choose another name, or wait."
        ) from None
    except OSError:
        pass  # Some cluster file systems have no locks, and fits must still run there.
    try:
        yield
    finally:
        with suppress(OSError):
            marker.unlink()
        lock.release()


def _rename(old: Path, new: Path) -> None:
    """On Windows, a virus scanner or an indexer that has either file open blocks this briefly."""
    for seconds in _PAUSES:
        with suppress(PermissionError):
            old.replace(new)
            return
        time.sleep(seconds)
    old.replace(new)


def _target(path: PathLike) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


def _copy_permissions(old: Path, new: Path) -> None:
    """As far as the old file exists, and this user and file system can."""
    if hasattr(os, "chown"):
        with suppress(OSError):
            status = old.stat()
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    with suppress(OSError):
        shutil.copystat(old, new)  # Unlike copymode, this keeps access control lists.
        os.utime(new)


def write(path: PathLike, record: Record, *, overwrite: bool) -> None:
    """Save a record. A crash or a full disk leaves whatever the path held before."""
    with replacing(path, overwrite) as file:
        pack(record, file, zipfile.ZIP_DEFLATED)


def pack(record: Record, file: IO[bytes], compression: int = zipfile.ZIP_STORED) -> None:
    """Write a record's archive to an open file."""
    arrays: list[np.ndarray] = []

    def refer(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            raise TypeError(f"A run file holds only JSON and numeric arrays, not {type(value)}.")
        arrays.append(value)
        return {"$array": f"{len(arrays) - 1}.npy"}

    index = {"format": "jaxtext", "version": FORMAT_VERSION, "record": record}
    text = json.dumps(index, default=refer)
    with (
        zipfile.ZipFile(file, "w", compression, compresslevel=1) as archive,
        task("Writing", sum(array.nbytes for array in arrays)) as tick,
    ):
        archive.writestr(_INDEX, text)
        for number, array in enumerate(arrays):
            name = f"{number}.npy"
            entry = _aligned(name, file.tell()) if mapped.is_large(array.nbytes) else name
            header = npy.header_data_from_array_1_0(array) | {"fortran_order": False}
            with archive.open(entry, "w", force_zip64=True) as member:
                npy.write_array_header_1_0(member, header)
                for block in mapped.blocks(array):
                    member.write(np.ascontiguousarray(block).view(np.uint8).data)
                    tick(block.nbytes)


def array_bytes(record: object) -> int:
    """The size of a record's arrays, which is nearly that of its file if they are large."""
    if isinstance(record, dict | list | tuple):
        return sum(map(array_bytes, record.values() if isinstance(record, dict) else record))
    return record.nbytes if isinstance(record, np.ndarray) else 0


def _aligned(name: str, position: int) -> zipfile.ZipInfo:
    """An uncompressed member whose content starts at a round address."""
    entry = zipfile.ZipInfo(name)
    padding = -(position + _HEADER_BYTES + len(name) + _ZIP64_BYTES + 6) % _ALIGNMENT
    entry.extra = struct.pack("<HHH", _PADDING_FIELD, 2 + padding, _ALIGNMENT) + bytes(padding)
    return entry


def read(path: PathLike, *, verify: bool = True) -> Record:
    """Load a record, running no code and allocating only for bytes that the file really holds.

    Large arrays are read-only and stay in the file. Without ``verify``, their checksums are not
    computed, and the time does not depend on their size.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"There is no run file at {path}: check the name.")
    with path.open("rb") as file:
        try:
            return unpack(file, path, _Members(file, verify))
        except _LaterVersionError:
            raise
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
            *(KeyError, TypeError, ValueError, SyntaxError, tokenize.TokenError),
        ) as error:
            raise ValueError(
                f"{path} is damaged or is not a jaxtext run file ({str(error).rstrip('.')}): "
                "restore it from a copy, or fit again."
            ) from error


class _Members:
    """Maps the large arrays of an archive that is a file on disk."""

    def __init__(self, file: IO[bytes], verify: bool) -> None:
        self._file, self._verify = file, verify

    @cached_property
    def _content(self) -> np.ndarray:
        return mapped.whole(self._file)

    def array(self, entry: zipfile.ZipInfo, member: IO[bytes]) -> np.ndarray:
        shape, dtype = _read_header(member)
        lengths = self._content[entry.header_offset :][_HEADER_BYTES - 4 : _HEADER_BYTES]
        start = entry.header_offset + _HEADER_BYTES + sum(struct.unpack("<HH", lengths.data))
        content = self._content[start : start + entry.file_size]
        if self._verify:
            checksum = 0
            for block in mapped.blocks(content):
                checksum = zlib.crc32(block.data, checksum)
            if checksum != entry.CRC:
                raise ValueError("an array has the wrong checksum")
        return _shaped(content[member.tell() :], shape, dtype)


def unpack(file: IO[bytes], path: PathLike, large: _Members | None = None) -> Record:
    """The record in an open archive. ``path`` names it in messages."""
    size, archive = file.seek(0, os.SEEK_END), zipfile.ZipFile(file)
    members = archive.infolist()
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise ValueError("it uses an unknown compression")
    limit = min(max(MAX_UNPACKED_BYTES, 2 * size), _MAX_PACKING * size)
    if sum(member.file_size for member in members) > limit:
        raise ValueError(f"it claims to unpack to more than {limit:,} bytes")
    text = archive.read(_INDEX)
    seen: set[str] = set()

    def resolve(node: Record) -> Record | np.ndarray:
        if node.keys() != {"$array"}:
            return node
        if node["$array"] in seen:
            raise ValueError("an array is listed twice")
        seen.add(node["$array"])
        entry = archive.getinfo(node["$array"])
        with archive.open(entry) as member:
            stored = entry.compress_type == zipfile.ZIP_STORED
            if large and stored and mapped.is_large(entry.file_size):
                return large.array(entry, member)
            return _read_array(member)

    index = json.loads(text)
    if index["format"] != "jaxtext":
        raise ValueError("it has another format")
    if index["version"] > FORMAT_VERSION:
        raise _LaterVersionError(
            f"{path} has format version {index['version']}, but this jaxtext reads up to version "
            f"{FORMAT_VERSION}: upgrade jaxtext."
        )
    return dict(json.loads(text, object_hook=resolve)["record"])


def _read_header(member: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    if npy.read_magic(member) != (1, 0):
        raise ValueError("an array has an unknown header")
    shape, fortran_order, dtype = npy.read_array_header_1_0(member)
    if dtype.kind not in "biuf" or fortran_order:
        raise ValueError("an array is not a plain array of numbers")
    return shape, dtype


def _read_array(member: IO[bytes]) -> np.ndarray:
    shape, dtype = _read_header(member)
    content = mapped.Growing(np.uint8)
    while chunk := member.read(_CHUNK_BYTES):
        content.append(np.frombuffer(chunk, np.uint8))
    return _shaped(content.finish(), shape, dtype)


def _shaped(content: np.ndarray, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    if len(content) != math.prod(shape) * dtype.itemsize:
        raise ValueError("an array is not the size that its header says")
    return content.view(dtype).reshape(shape)
