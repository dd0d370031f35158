"""Kill a run at random moments, restart it each time, and compare the end with an unbroken run."""

import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np

import jaxtext as jt
from experiments.common import parser
from jaxtext.inference import driver


def fit(file: Path, sweeps: int, checkpoint: Path | None):
    driver.CHECKPOINT_SECONDS = 0
    model = jt.LDA(20, learn_priors=True)
    options = {"num_chains": 2, "burn_in": 20, "progress": False}
    return model.fit(jt.read_corpus(file), num_sweeps=sweeps, checkpoint=checkpoint, **options)


def modified(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--kills", type=int, default=20)
    options = arguments.parse_args()
    file, rng = options.data / "kos" / "docword.kos.txt.gz", np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.jaxtext")
        for kill in range(1, options.kills + 1):
            last = modified(path)
            child = multiprocessing.get_context("spawn").Process(
                target=fit, args=(file, 100_000, path)
            )
            child.start()
            while modified(path) == last and child.is_alive():
                time.sleep(0.05)
            time.sleep(rng.uniform(0, 2))
            child.kill()
            child.join()
            done = jt.load(path).num_sweeps
            print(f"Kill {kill}: the checkpoint opens, with {done} sweeps", flush=True)
        resumed, unbroken = fit(file, done + 10, path), fit(file, done + 10, None)
    np.testing.assert_equal(resumed._result_record(), unbroken._result_record())
    print(f"After {done + 10} sweeps, the killed run and the unbroken one are identical.")


if __name__ == "__main__":
    main()
