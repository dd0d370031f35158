"""Refusing, before any work, a job that cannot fit."""

import math
import shutil
from collections.abc import Iterable
from pathlib import Path

from jaxtext._resources import available_memory
from jaxtext.ops import backend


def check_memory(
    shared: float, advice: str, *, per_chain: float = 0, num_chains: int = 0, on_host: bool = False
) -> None:
    """Raise MemoryError unless each device can hold the shared bytes and its own whole chains."""
    reports = [] if on_host else [device.memory_stats() or {} for device in backend.local_devices()]
    if limits := [report["bytes_limit"] for report in reports if "bytes_limit" in report]:
        spread, available = len(backend.devices()), min(limits)
        where, owner = " on each device", "a device"
    else:
        spread, available, where, owner = 1, available_memory(), "", "this machine"
    if (needed := shared + -(-num_chains // spread) * per_chain) <= available:
        return
    way_out = f"About {_percent(available / needed)} of this job would fit."
    if per_chain and (most := int((available - shared) // per_chain) * spread) > 0:
        way_out = f"It would fit with num_chains={most}."
    raise MemoryError(
        f"This fit needs about {needed / 1e9:,.1f} GB{where}, but {owner} has "
        f"{available / 1e9:,.1f} GB: {advice}. {way_out}"
    )


def _percent(share: float) -> str:
    return f"{math.floor(100 * share)}%" if share >= 0.01 else f"{100 * share:.1g}%"


def check_disk(needs: Iterable[tuple[Path, float]], advice: str) -> None:
    """Raise OSError unless the disks of these folders have room for so many further bytes."""
    by_disk: dict[int, tuple[Path, float]] = {}
    for folder, size in needs:
        first, total = by_disk.get(disk := folder.stat().st_dev, (folder, 0))
        by_disk[disk] = first, total + size
    for folder, needed in by_disk.values():
        if needed > (free := shutil.disk_usage(folder).free):
            raise OSError(
                f"This fit needs about {needed / 1e9:,.1f} GB on the disk of {folder}, which has "
                f"{free / 1e9:,.1f} GB free: free {(needed - free) / 1e9:,.1f} GB, {advice}."
            )
