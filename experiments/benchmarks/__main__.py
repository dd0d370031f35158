"""The benchmarks of the numba engine beside its peers, in one run of about a quarter of an hour."""

import subprocess
import sys

PEERS = "--libraries", "jaxtext", "tomotopy"
RUNS = [
    ("start_up",),
    ("lda", "--parts", "rates", "--topics", "20", "100", "--chains", "1", "16", *PEERS),
    ("lda", "--parts", "rates", "--topics", "1000", "--repeats", "1", *PEERS, "topica sparse"),
    (
        "lda",
        "--parts",
        "rates",
        "--topics",
        "20",
        "100",
        "--repeats",
        "1",
        *PEERS[:1],
        "topica sparse",
    ),
    ("lda", "--parts", "authors", "--topics", "100", *PEERS),
    ("lda", "--parts", "scaling", "race", "--repeats", "1", "--race-sweeps", "500", "700", *PEERS),
    ("concept_graphs", "--parts", "hlda", "hpam"),
    ("new_documents",),
]

if __name__ == "__main__":
    for name, *arguments in RUNS:
        print(f"\n# {name}\n", flush=True)
        command = [sys.executable, "-m", f"{__package__}.{name}", *arguments, *sys.argv[1:]]
        subprocess.run(command, check=True)
