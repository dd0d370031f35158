"""Compiling for an H100 that is not there, and reading off what a program would launch.

Needs the ``test-cuda`` extra, and ``JAX_PLATFORMS=cpu`` so that JAX starts no CUDA client.
"""

import math
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import jax
from jax.experimental import topologies

from experiments.cuda.emulator import pretend
from jaxtext.ops.cuda import checks, compiler
from jaxtext.ops.cuda.launch import Entry

# Without versions, which JAX 0.10 cannot parse, later ones may decline to use CUDA graphs.
_VERSIONS = " ".join(
    f'{name}_version: "13.0.0"' for name in ("driver", "runtime", "compile_time_toolkit")
)
_CONTAINERS = "kWhile", "kConditional", "kCommandBuffer", "kSequential"
_H100 = f"""
gpu_device_info {{
  threads_per_block_limit: 1024 threads_per_warp: 32 threads_per_core_limit: 2048
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472 core_count: 132 fpus_per_core: 128
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  memory_bandwidth: 3352320000000 l2_cache_size: 52428800 clock_rate_ghz: 1.98
  device_memory_size: 84942979072 cuda_compute_capability {{ major: 9 }}
  registers_per_core_limit: 65536 registers_per_block_limit: 65536
  {_VERSIONS if jax.__version_info__ >= (0, 11) else ""}
}}
platform_name: "CUDA" dnn_version_info {{ major: 9 minor: 12 }}
device_description_str: "NVIDIA H100 80GB HBM3"
"""


@contextmanager
def as_on_h100() -> Iterator[None]:
    """Plan and trace as if an H100 had passed the first-use checks."""
    with pretend("cuda", "deviceless"), mock.patch.object(checks, "_passes", lambda *_: True):
        yield


@cache
def _h100() -> jax.sharding.Sharding:
    jax.devices()  # discovers the plugin
    topology = topologies.get_topology_desc("h100", "cuda", target_config=_H100, topology="1x1x1")
    return jax.sharding.SingleDeviceSharding(topology.devices[0])


class Program(NamedTuple):
    """What XLA made of a function.

    Attributes:
        launches: Kernels and copies, with each branch counted once, and each loop's body as often
            as it runs, or once if that is not known.
        loops: The loops whose length is not known, so that the host must read it at each step.
        in_graphs: The kernels that are inside CUDA graphs, by name.
        new_bytes: The device memory that it needs beyond its arguments.
    """

    launches: int
    loops: int
    in_graphs: frozenset[str]
    new_bytes: int


def _known_lengths(hlo: str) -> dict[str, int]:
    """The loops whose length XLA knows. A dump names only the kernel that tests for their end."""
    lengths = {}
    for test, length in re.findall(r'condition=(%[\w.]+),.*"known_trip_count":{"n":"(\d+)"', hlo):
        root = re.search(rf"(?ms)^{re.escape(test)} .*?ROOT %([\w.]+)", hlo)[1]
        lengths[root.replace(".", "_")] = int(length)
    return lengths


def compile_for_h100(
    function: Callable[..., Any], *arguments: Any, donate: bool = False
) -> Program:
    """Only the arguments' shapes are used. ``donate`` lets the results overwrite the first."""
    shapes = jax.tree.map(
        lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype, sharding=_h100()), arguments
    )
    with tempfile.TemporaryDirectory() as folder:
        lowered = jax.jit(function, donate_argnums=[0] * donate).lower(*shapes)
        compiled = lowered.compile({"xla_dump_to": folder})
        # The sequence is written again if a pass has put some of it in graphs.
        path = max(Path(folder).glob("*thunk_sequence*.txt"))
        thunks = re.findall(r"(?m)^(\s*)(?:\d+: )?(k[A-Z]\w+)[^\]\n]*\]? *(\w*)", path.read_text())
    lengths = _known_lengths(compiled.as_text())
    memory, launches, loops, in_graphs, around = compiled.memory_analysis(), 0, 0, set(), []
    for number, (indent, kind, name) in enumerate(thunks):
        around = [outer for outer in around if outer[0] < len(indent)]
        if any(outer[1] == "kCommandBuffer" for outer in around):
            in_graphs.add(name)
        length = lengths.get(thunks[number + 1][2]) if kind == "kWhile" else 1
        loops += length is None
        launches += (kind not in _CONTAINERS) * math.prod(outer[2] for outer in around)
        around.append((len(indent), kind, length or 1))
    return Program(
        launches,
        loops,
        frozenset(in_graphs),
        memory.temp_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes,
    )


def assemble(entry: Entry, capability: int) -> dict[str, int]:
    """Run ``ptxas``, as XLA with no device does not: a kernel's registers and spilled bytes."""
    ptxas = next(path for top in sys.path for path in Path(top).glob("nvidia/*/bin/ptxas"))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.ptx").write_text(compiler.ptx(entry.source()))
        command = [ptxas, "-v", f"-arch=sm_{capability}", f"--entry={entry.name}", "kernel.ptx"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    patterns = {"registers": r"(\d+) registers", "spilled": r"(\d+) bytes stack frame"}
    return {name: int(re.findall(pattern, done.stderr)[0]) for name, pattern in patterns.items()}
