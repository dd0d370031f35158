"""Refusing, before any work, a job that cannot fit."""

from jaxtext._resources import available_memory
from jaxtext.ops import backend


def check_memory(
    shared: float, advice: str, *, per_chain: float = 0, num_chains: int = 0, on_host: bool = False
) -> None:
    """Raise MemoryError unless each device can hold the shared bytes and its own whole chains."""
    reports = [] if on_host else [device.memory_stats() or {} for device in backend.local_devices()]
    if limits := [report["bytes_limit"] for report in reports if "bytes_limit" in report]:
        num_chains = -(-num_chains // len(backend.devices()))
        available, where, owner = min(limits), " on each device", "a device"
    else:
        available, where, owner = available_memory(), "", "this machine"
    if (needed := shared + num_chains * per_chain) > available:
        raise MemoryError(
            f"This fit needs about {needed / 1e9:,.1f} GB{where}, but {owner} has "
            f"{available / 1e9:,.1f} GB: {advice}."
        )
