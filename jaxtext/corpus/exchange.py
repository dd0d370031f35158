"""Handing megabytes to a worker and back, for which a pipe takes three times as long."""

import os
import pickle
from typing import Any

_SLOT_BYTES = 2**24
# The length of a value that lies in a slot, or else the value's own bytes.
Message = int | bytes


class Exchange:
    """A file in memory that workers inherit, with a slot for each task. Only Linux has one."""

    def __init__(self, descriptor: int | None) -> None:
        self._descriptor = descriptor

    @classmethod
    def new(cls) -> "Exchange":
        return cls(os.memfd_create("jaxtext") if hasattr(os, "memfd_create") else None)

    def __reduce__(self) -> tuple[Any, ...]:
        from multiprocessing.reduction import DupFd

        return _inherited, (None if self._descriptor is None else DupFd(self._descriptor),)

    def put(self, value: object, slot: int) -> Message:
        """The message with which the other process gets the value."""
        content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        if self._descriptor is None or len(content) > _SLOT_BYTES:
            return content
        written = os.pwrite(self._descriptor, content, slot * _SLOT_BYTES)
        return written if written == len(content) else content

    def get(self, message: Message, slot: int) -> Any:
        """The value that ``put`` was given."""
        if isinstance(message, bytes):
            return pickle.loads(message)
        assert self._descriptor is not None
        return pickle.loads(os.pread(self._descriptor, message, slot * _SLOT_BYTES))

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)


def _inherited(duplicate: Any) -> Exchange:
    return Exchange(duplicate and duplicate.detach())
