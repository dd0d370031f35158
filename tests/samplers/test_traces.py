"""What tracing shows of every model's kernel: its shapes, and that it adds floats in one order."""

import dataclasses
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend.core import jaxprs_in_params

import jaxtext as jt
from experiments.cuda.emulator import pretend
from jaxtext.models.core.jobs import Options
from jaxtext.models.core.sampled import SampledModel
from jaxtext.ops import shards
from jaxtext.ops.cuda import checks, compiler
from jaxtext.samplers.kernel import Sharded
from tests.contract.case import all_cases
from tests.samplers.shapes import check_every_call, checked

SAVED = Path(__file__).parents[1] / "contract" / "saved"
SAMPLED = [name for name, case in all_cases().items() if isinstance(case.model(), SampledModel)]
JOBS = [
    *(
        (name, platform, "auto")
        for name in SAMPLED
        for platform in ("cuda", "tpu")
        if "numba" not in name and "blocked" not in name
    ),
    ("lda-jax", "tpu", "lanes"),
    *(("lda-jax", platform, "sharded") for platform in ("cuda", "tpu")),
]


@pytest.fixture(autouse=True)
def checked_and_never_run(monkeypatch):
    monkeypatch.setattr(compiler, "ptx", lambda source: "")
    monkeypatch.setattr(checks, "_passes", lambda *_: True)
    check_every_call(monkeypatch)


def prepared(name, kernel_name="auto"):
    """The kernel, its data and one chain's draw. A saved run gives a draw without compiling."""
    fit = jt.load(min(SAVED.glob(f"*/{name}.jaxtext")))
    plan = fit.model._plan(fit.corpus, Options(2, engine="jax", kernel=kernel_name))
    kernel, data = fit.model._prepare(fit.corpus, plan)
    draw = {key: np.asarray(array)[0] for key, array in fit._run.state.items()}
    if isinstance(data, Sharded):
        data = jax.tree.map(lambda array: np.asarray(array)[0, ...], data.data)
    return kernel, data, draw


def trace(kernel, data, draw):
    step, observe, unpack, pack = map(checked, kernel)

    def sweep(data, draw, number):
        state = step(jax.random.key(0), unpack(draw, data), data, number)
        return observe(state, data), pack(state, data)

    return jax.make_jaxpr(sweep, axis_env=[(shards.AXIS, 1)])(data, draw, 0).jaxpr


def float_scatters(jaxpr):
    """Where a program combines floats in whatever order a GPU's threads arrive."""
    for equation in jaxpr.eqns:
        unordered = equation.primitive.name in ("scatter-add", "scatter-sub", "scatter-mul")
        if unordered and jnp.issubdtype(equation.outvars[0].aval.dtype, jnp.floating):
            yield str(equation)
        for inner in jaxprs_in_params(equation.params):
            yield from float_scatters(inner)


@pytest.mark.parametrize(("name", "platform", "kernel"), JOBS)
def test_a_kernel_has_its_named_shapes_and_no_float_scatter_add(name, platform, kernel):
    with pretend(platform, "tracing"):
        assert list(float_scatters(trace(*prepared(name, kernel)))) == []


def test_a_float_scatter_add_is_found_inside_loops_and_gradients():
    def program(x, rows):
        slope = jax.grad(lambda x: x[rows].sum())
        return jax.lax.fori_loop(0, 3, lambda _, x: jax.lax.cond(x[0] > 0, slope, abs, x), x)

    jaxpr = jax.make_jaxpr(program)(np.ones(3, np.float32), np.array([0, 0])).jaxpr
    assert len(list(float_scatters(jaxpr))) == 1


def test_a_wrong_shape_or_type_is_found():
    """JAX would broadcast these, and say nothing."""
    kernel, data, draw = prepared("dmr")
    regression = partial(dataclasses.replace, data.regression)
    for field, wrong in [
        ("regression.alpha", regression(alpha=np.ones(1, np.float32))),
        ("regression.whitener", regression(whitener=data.regression.whitener[:1])),
        ("word_prior", data.word_prior.astype(np.int32)),
    ]:
        with pytest.raises(TypeError, match=rf"data\.{field} is"):
            trace(kernel, data._replace(**{field.split(".")[0]: wrong}), draw)
    kernel, data, draw = prepared("lda-jax", "blocked")
    with pytest.raises(TypeError, match=r"priors\.alpha is"):
        trace(kernel, data, draw | {"alpha": draw["alpha"][:1]})
