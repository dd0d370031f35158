"""The memory and the cache folder that this process may use. Each call asks the system afresh."""

import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")


def available_memory() -> float:
    """Bytes of the machine's memory, or fewer under a cgroup or ``ulimit``. Infinite if unknown."""
    if sys.platform == "win32":
        return math.inf
    import resource

    page = os.sysconf("SC_PAGE_SIZE")
    limits = [page * os.sysconf("SC_PHYS_PAGES")]
    for group in _cgroups():
        limits += _numbers(group / "memory.max", group / "memory.limit_in_bytes")
    # These two count what is mapped, used or not, and libraries map gigabytes.
    if mapped := _numbers(_PROCESS / "statm"):
        for kind, pages in (resource.RLIMIT_AS, mapped[0]), (resource.RLIMIT_DATA, mapped[5]):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                limits.append(max(limit - pages * page, 0))
    return min(limits)


def cache_folder() -> Path:
    """A folder for this user alone. Raises OSError, or RuntimeError for a user with no home."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "jaxtext")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def _cgroups() -> Iterator[Path]:
    """The folders of this process's memory cgroups, v1 and v2, and of those that enclose them."""
    paths = {}
    for line in _text(_PROCESS / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            paths["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _text(_PROCESS / "mountinfo").splitlines():
        _, _, _, root, mount, *_, kind, _, options = line.split(" ")
        if kind in paths and (kind == "cgroup2" or "memory" in options.split(",")):
            # A container mounts only its own part of the tree.
            for group in paths[kind], *paths[kind].parents:
                if group.is_relative_to(root):
                    yield Path(mount, group.relative_to(root))


def _numbers(*files: Path) -> list[int]:
    """The numbers in these files, without the "max" or -1 that stands for no limit."""
    return [int(word) for file in files for word in _text(file).split() if word.isdigit()]


def _text(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""
