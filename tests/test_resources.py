import os
import sys

import pytest

from jaxtext import _resources
from jaxtext._resources import available_memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="cgroups belong to Linux")

NO_LIMIT = 9223372036854771712
JOB = "slurm/uid_1000/job_7"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Makes a machine of 64 cores, from /proc/self/cgroup, its mounts and their files."""

    def make(cgroup, mounts, files):
        lines = ["22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"] + [
            f"30 22 0:9 {root} {tmp_path / folder} rw,nosuid shared:4 - {kind} cgroup rw,{options}"
            for root, folder, kind, options in mounts
        ]
        files = files | {"cgroup": cgroup, "mountinfo": "\n".join(lines)}
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(_resources, "_PROCESS", tmp_path)
    return make


MACHINES = {
    "container, v2": (
        "0::/",
        [("/", "v2", "cgroup2", "nsdelegate")],
        {"v2/memory.max": 5_000_000, "v2/cpu.max": "250000 100000"},
    ),
    "container, v1": (
        "5:cpu,cpuacct:/docker/ab\n4:memory:/docker/ab\n3:cpuset:/other",
        [("/docker/ab", "m", "cgroup", "memory"), ("/docker/ab", "c", "cgroup", "cpu,cpuacct")],
        {
            "m/memory.limit_in_bytes": 5_000_000,
        },
    ),
    "Slurm, v2": (
        f"0::/{JOB}/step_0/task_0",
        [("/", "v2", "cgroup2", "nsdelegate")],
        {
            "v2/slurm/memory.max": 9_000_000,
            "v2/slurm/uid_1000/job_8/memory.max": 1_000,
            f"v2/{JOB}/memory.max": 5_000_000,
            f"v2/{JOB}/step_0/task_0/memory.max": "max",
        },
    ),
    "Slurm, v1 beside v2": (
        f"4:memory:/{JOB}/step_0\n2:cpuacct:/\n1:cpu:/{JOB}\n0::/",
        [("/", "m", "cgroup", "memory"), ("/", "c", "cgroup", "cpu"), ("/", "v2", "cgroup2", "x")],
        {
            f"m/{JOB}/memory.limit_in_bytes": 5_000_000,
            f"m/{JOB}/step_0/memory.limit_in_bytes": NO_LIMIT,
        },
    ),
}


@pytest.mark.parametrize("name", MACHINES)
def test_the_tightest_enclosing_cgroup_is_the_limit(machine, name):
    machine(*MACHINES[name])
    assert available_memory() == 5_000_000


def test_without_cgroups_the_machine_is_the_limit(machine):
    assert available_memory() == os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


@pytest.mark.parametrize(("name", "pages"), [("RLIMIT_AS", 700), ("RLIMIT_DATA", 300)])
def test_ulimit_leaves_what_is_not_yet_mapped(machine, monkeypatch, name, pages):
    import resource

    machine("0::/", [], {"statm": "700 90 50 1 0 300 0"})
    limits = {getattr(resource, name): 10**8}
    monkeypatch.setattr(
        resource, "getrlimit", lambda kind: (limits.get(kind, resource.RLIM_INFINITY), -1)
    )
    assert available_memory() == 10**8 - pages * os.sysconf("SC_PAGE_SIZE")
