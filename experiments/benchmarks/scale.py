"""The time and peak memory of each phase of ``jaxtext fit``, on generated files. Needs Linux.

A case is TOKENS:CHAINS:TOPICS:LENGTH, where LENGTH is the tokens of a document. Memory is the
resident memory of the command and of its workers together, mapped files included.
"""

import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

PHASES = "reading", "start", "sweeps", "saving", "summary", "report"
SHAPES = "4:20:200", "1:100:200", "4:100:200", "1:20:20", "4:20:20"
CASES = [f"{size}:1:20:200" for size in ("1e7", "1e8", "1e9")]
CASES += [f"{size}:{shape}" for shape in SHAPES for size in ("5e7", "2e8")]


def status_bytes(process: int | str, field: str) -> int:
    with suppress(OSError, TypeError):
        return 1024 * int(
            re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]
        )
    return 0


class Meter:
    """Seconds and peak bytes from each call of ``begin`` to the next."""

    def __init__(self) -> None:
        self.found: dict[str, list[float]] = {}
        self.phase, self.began, self.workers = PHASES[0], time.perf_counter(), 0
        threading.Thread(target=self.watch_workers, daemon=True).start()

    def watch_workers(self) -> None:
        while True:
            with suppress(OSError):
                lists = Path("/proc/self/task").glob("*/children")
                children = [child for file in lists for child in file.read_text().split()]
                self.workers = max(self.workers, sum(status_bytes(x, "VmRSS") for x in children))
            time.sleep(0.1)

    def begin(self, phase: str) -> None:
        peak, now = status_bytes("self", "VmHWM") + self.workers, time.perf_counter()
        self.found[self.phase] = [now - self.began, peak]
        Path("/proc/self/clear_refs").write_text("5")
        self.phase, self.began, self.workers = phase, now, 0

    def around(self, owner: object, name: str, during: str | None, after: str) -> None:
        function = getattr(owner, name)

        def marked(*arguments, **options):
            if during:
                self.begin(during)
            result = function(*arguments, **options)
            self.begin(after)
            return result

        setattr(owner, name, marked)


def measured_command(figures: str, *arguments: str) -> None:
    meter, checkpoints = Meter(), []
    from jaxtext.cli import app, fit, results
    from jaxtext.inference import driver

    meter.around(fit, "read_file", None, "start")
    meter.around(driver, "_sweep", "sweeps", "saving")
    meter.around(results, "summarise", "summary", "report")
    write = driver._Writer.write

    def timed(writer, snapshot):
        began = time.perf_counter()
        write(writer, snapshot)
        writer._latest.add_done_callback(lambda _: checkpoints.append(time.perf_counter() - began))

    driver._Writer.write = timed
    try:
        app.main(arguments)
    finally:
        meter.begin("end")
        Path(figures).write_text(json.dumps(meter.found | {"checkpoints": checkpoints}))


def measure(case: str, sweeps: int, folder: Path) -> dict:
    from experiments.benchmarks.reading_data import write_documents

    tokens, chains, topics, length = (int(float(part)) for part in case.split(":"))
    file = folder / f"{tokens}-{length}.jsonl"
    if not file.exists():
        write_documents(file, tokens, length)
    with tempfile.TemporaryDirectory(dir=folder) as name:
        figures, run, report = (Path(name, x) for x in ("figures", "run.jaxtext", "report.html"))
        command = ["fit", file, "--text", "text", "--ids", "id", "--covariates", "category,year"]
        command += ["--topics", topics, "--chains", chains, "--sweeps", sweeps]
        script = f"import sys, {__spec__.name} as m; m.measured_command(*sys.argv[1:])"
        whole = [sys.executable, "-c", script, figures, *command, "--out", run, "--report", report]
        subprocess.run(list(map(str, whole)), check=True, stdout=subprocess.DEVNULL)
        sizes = {"file": file, "run": run, "page": report}
        found = json.loads(figures.read_text()) | {k: x.stat().st_size for k, x in sizes.items()}
    return found | {"tokens": tokens, "shape": f"{chains} chains, {topics} topics, length {length}"}


def main() -> None:
    import pandas as pd

    from experiments.common import markdown, parser

    arguments = parser(__doc__)
    arguments.add_argument("--cases", nargs="+", default=CASES)
    arguments.add_argument("--sweeps", type=int, default=10)
    given = arguments.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    measure("1e4:1:20:200", 2, given.out)  # Fills the compiler's cache.
    rows, earlier = [], {}
    for case in given.cases:
        found = measure(case, given.sweeps, given.out)
        seconds, peaks = zip(*(found[phase] for phase in PHASES), strict=True)
        row = {"case": found["shape"], "tokens": f"{found['tokens']:,}"}
        row |= {x: f"{found[x][0]:.1f} s, {found[x][1] / 1e6:,.0f} MB" for x in PHASES}
        row |= {"all": f"{sum(seconds):.0f} s, {max(peaks) / 1e6:,.0f} MB"}
        if before := earlier.get(found["shape"]):
            further = found["tokens"] - before[0]
            row["bytes a further token"] = f"{(max(peaks) - max(before[1])) / further:.1f}"
            # The phase with the highest peak at one size may not be the one that grows fastest.
            steepest = max(now - then for now, then in zip(peaks, before[1], strict=True))
            row["in the steepest phase"] = f"{steepest / further:.1f}"
        row["checkpoints"] = f"{len(found['checkpoints'])} in {sum(found['checkpoints']):.1f} s"
        row |= {f"{x} MB": f"{found[x] / 1e6:,.1f}" for x in ("file", "run", "page")}
        earlier[found["shape"]] = found["tokens"], peaks
        rows.append(row)
        print(row, file=sys.stderr, flush=True)
    print(markdown(pd.DataFrame(rows).fillna("")))


if __name__ == "__main__":
    main()
