"""Vectors on disk, by their encoder and a digest of their text, so that each is made once."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np

from jaxtext._resources import cache_folder
from jaxtext._warnings import warn
from jaxtext.corpus.meaning.encoders import are_alike


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


class Cache:
    """One encoder's vectors. With no name it holds none, nor once it has failed."""

    def __init__(self, name: str | None, probe: np.ndarray) -> None:
        self._name = name
        # The empty text is never encoded, so its row says which weights made the others.
        if not are_alike(self.get([""]).get(0, probe), probe):
            with self._database() as database:
                database.execute("DELETE FROM vectors")
        self.put([""], probe[None])

    def get(self, texts: Sequence[str]) -> dict[int, np.ndarray]:
        """The vectors that it has, by their places among the texts."""
        found = {}
        with self._database() as database:
            for place, text in enumerate(texts if self._name else ()):
                query = "SELECT vector FROM vectors WHERE text = ?"
                for (vector,) in database.execute(query, [_digest(text)]):
                    found[place] = np.frombuffer(vector, np.float32)
        return found

    def put(self, texts: Sequence[str], vectors: np.ndarray) -> None:
        rows = zip(map(_digest, texts if self._name else ()), map(bytes, vectors), strict=False)
        with self._database() as database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            database = self._connect()
        except (OSError, RuntimeError, sqlite3.Error) as error:
            self._give_up(error)
            database = self._connect()
        try:
            with closing(database), database:
                yield database
        except sqlite3.Error as error:
            self._give_up(error)

    def _connect(self) -> sqlite3.Connection:
        path = self._name and cache_folder() / f"vectors-{_digest(self._name).hex()}.sqlite"
        if path:
            path.touch(0o600)
        database = sqlite3.connect(path or ":memory:", timeout=60)
        database.execute("CREATE TABLE IF NOT EXISTS vectors (text BLOB PRIMARY KEY, vector BLOB)")
        return database

    def _give_up(self, error: Exception) -> None:
        self._name = None
        warn(f"The cache of vectors cannot be used ({error}), so these are made without it.")
