"""A program that makes a fit again."""

import ast
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from jaxtext.corpus.history import file_name
from jaxtext.models.core.base import Fit
from jaxtext.models.core.sampled import SampledFit

SAVED_RUN = "run.jaxtext"
_CALLS = {
    "read_corpus": "jt.read_corpus({})",
    "read_sentences": "jt.read_sentences({})",
    "passages": "corpus.passages({})",
    "prune": "corpus.prune({})",
    "embed": "corpus.embed({})",
    "keep": "corpus.split({})[0]",
    "hold out": "corpus.split({})[1]",
}


def _literal(value: object) -> str:
    """As Python. Raises ValueError for an object that cannot be written down."""
    value = value.item() if hasattr(value, "dtype") and not hasattr(value, "__len__") else value  # type: ignore[attr-defined]
    try:
        ast.literal_eval(text := repr(dict(value) if isinstance(value, Mapping) else value))
    except SyntaxError as error:
        raise ValueError(error) from error
    return text


def _arguments(given: Mapping[str, object]) -> str:
    if not all(map(str.isidentifier, given)):
        raise ValueError("an argument has no proper name")
    return ", ".join(f"{name}={_literal(value)}" for name, value in given.items())


def _corpus_lines(steps: tuple[dict[str, Any], ...]) -> list[str] | None:
    """None if a step took data or code that only the saved run has."""
    if (
        not steps
        or not steps[0]["call"].startswith("read_")
        or not all(s["repeats"] for s in steps)
    ):
        return None
    return [
        "corpus = corpus[{}]".format(
            ":".join("" if x is None else str(int(x)) for x in step["arguments"]["rows"])
        )
        if step["call"] == "slice"
        else "corpus = " + _CALLS[step["call"]].format(_arguments(step["arguments"]))
        for step in steps
    ]


def given_settings(fit: Fit) -> dict[str, object]:
    """Those that differ from the model's defaults."""
    defaults, given = {own.name: own.default for own in fields(fit.model)}, fit.model.get_params()
    given = {name: x for name, x in given.items() if repr(x) != repr(defaults.get(name))}
    return given | {
        k: file_name(x) for k, x in given.items() if k == "encoder" and isinstance(x, str)
    }


def _sampling(fit: Fit) -> dict[str, object]:
    if not isinstance(fit, SampledFit):
        return fit._fit_arguments()
    run, plan = fit._run, fit._run.plan
    given = {"num_chains": run.num_chains, "num_sweeps": run.sweeps_done, "seed": run.seed}
    given |= {"burn_in": run.schedule.burn_in, "thin": run.schedule.thin}
    chosen: dict[str, object] = {name: plan[name] for name in ("engine", "start") if name in plan}
    if "method" in plan and not run.on_host:
        chosen["kernel"] = plan["method"]
    # The other kernels choose their lanes from the corpus alone.
    if "num_lanes" in plan and plan.get("method") not in ("blocked", "fused"):
        chosen["num_lanes"] = plan["num_lanes"]
    return given | chosen


def is_update(fit: Fit) -> bool:
    plan = fit._run.plan if isinstance(fit, SampledFit) else {}
    return getattr(fit, "_earlier", None) is not None or bool(plan.get("num_fixed"))


def program(fit: Fit) -> str:
    """It takes from the saved run whatever cannot be written down."""
    lines, saved = ["import jaxtext as jt", ""], f"jt.load({SAVED_RUN!r})"
    if is_update(fit) or not fit._versions:
        return "\n".join([*lines, f"fit = {saved}"])
    lines += _corpus_lines(fit.corpus._steps) or [f"corpus = {saved}.corpus"]
    try:
        lines.append(f"model = jt.{type(fit.model).__name__}({_arguments(given_settings(fit))})")
    except ValueError:
        lines.append(f"model = {saved}.model")
    lines.append(f"fit = model.fit(corpus, {_arguments(_sampling(fit))})".replace(", )", ")"))
    if isinstance(fit, SampledFit) and fit._chosen_chain is not None:
        lines.append(f"fit = fit.chain({fit._chosen_chain})")
    return "\n".join(lines)
