"""Chapter 5 of the thesis: every table and figure, ours beside the published values.

Tables are printed as Markdown, and figures are written to the results folder.
"""

import jax
import matplotlib
import numpy as np

from experiments import common
from experiments.error_rates import known, text, trained

PARTS = {"known": known, "trained": trained, "text": text}
EXPERIMENTS = {
    f"{part}.{experiment.__name__}": experiment
    for part, module in PARTS.items()
    for experiment in module.EXPERIMENTS
}


def main() -> None:
    arguments = common.parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS)
    arguments.add_argument(
        "--min-stories", type=int, default=20, help="long stories that a TDT2 event must have"
    )
    arguments.add_argument(
        "--scale", type=float, default=1, help="share of the draws to make (not in Table 5.6)"
    )
    options = arguments.parse_args()
    options.out = options.out / "error_rates"
    options.out.mkdir(parents=True, exist_ok=True)
    matplotlib.use("agg")
    for name in options.only:
        print(f"## {EXPERIMENTS[name].__doc__}\n")
        with jax.enable_x64(True):
            for result in EXPERIMENTS[name](np.random.default_rng(0), options):
                print(result if isinstance(result, str) else common.markdown(result, 3))
                print(flush=True)


if __name__ == "__main__":
    main()
