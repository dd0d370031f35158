"""An autoregressive chain, which compiles at once and has a known answer."""

from functools import partial

import jax
import numpy as np

from jaxtext.inference import driver, jitted
from jaxtext.inference.run import Run, Schedule
from jaxtext.samplers.kernel import Kernel, Observation


def step(key, state, correlation, sweep):
    noise = jax.random.normal(key, state["x"].shape)
    return {"x": correlation * state["x"] + (1 - correlation**2) ** 0.5 * noise}


def observe(state, correlation):
    return Observation(-(state["x"] ** 2) / 2, {"first": state["x"][0]}, state)


KERNEL = Kernel(step, observe)


def start(num_sweeps, burn_in=4, thin=3, num_chains=2):
    state = {"x": np.zeros((num_chains, 100), np.float32)}
    return Run(0, Schedule(num_sweeps, burn_in, thin), {"engine": "jax"}, state)


def advance(run, **options):
    return driver.advance(
        partial(jitted.JittedChains, KERNEL, np.float32(0.5), num_settings=1), run, **options
    )
