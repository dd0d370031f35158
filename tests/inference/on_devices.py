"""Checks that need JAX started with four CPU devices: in one process, or two in each of two.

Run as ``python -m tests.inference.on_devices FOLDER [ADDRESS RANK]``.
"""

import sys
import warnings
from pathlib import Path
from unittest import mock

import jax
import numpy as np

import jaxtext as jt
from experiments.cuda.emulator import COMPILER, emulated
from jaxtext.inference import jitted
from tests.oracles import chi_square_p_value
from tests.samplers.toys import LEVEL, last_draws, lda_log_joint, lda_posterior, lopsided, plan_of

# Each device gets documents and words, and one of them two lanes' worth of both.
RING = jt.Corpus.from_tokens([list("abe"), list("cf"), list("ad"), list("b"), list("g")])
FIT = {"num_sweeps": 6, "burn_in": 2, "thin": 1, "engine": "jax"}


def the_ring_reaches_the_enumerated_posterior():
    alpha, model = [0.4, 1.1], jt.LDA(2, beta=0.3, learn_priors=False)
    draws = last_draws(model, RING, ("sharded", 2, 4), 30, lopsided(alpha))["assignments"]
    assert chi_square_p_value(draws, *lda_posterior(RING, alpha, 0.3)) > LEVEL
    assert chi_square_p_value(draws, *lda_posterior(RING, alpha, 0.4)) < LEVEL


def no_device_holds_all_the_counts():
    plan = plan_of(None, "sharded", 2, 4)
    model = jt.LDA(2, learn_priors=False)
    kernel, data = model._prepare(RING, plan)
    first = model._start(jitted.start_keys(0, 2), RING, data)
    states = jitted.unpack(kernel, kernel.sharding.to_devices(first, data), data)
    means = jitted._to_average(kernel, states, data, None)
    for array in (*states.counts, means["topic_word"], means["doc_topic"]):
        assert 4 * array.addressable_shards[0].data.size == array.size


def a_sharded_fit_resumes_and_reports_in_corpus_order(folder):
    model = jt.LDA(2, alpha=0.4, beta=0.3)
    options = FIT | {"kernel": "sharded", "num_chains": 2}
    whole = model.fit(RING, checkpoint=folder / "ring.jaxtext", **options)
    resumed = model.fit(RING, **options | {"num_sweeps": 4}).resume(2)
    np.testing.assert_array_equal(whole.assignments, resumed.assignments)
    np.testing.assert_array_equal(whole.topic_word, resumed.topic_word)
    draws = [draw["assignments"][0] for draw in whole._run.saved_draws]
    expected = [lda_log_joint(RING, draw, [0.4, 0.4], 0.3) for draw in draws]
    np.testing.assert_allclose(whole._run.kept_traces()["log_joint"][0], expected, rtol=1e-5)
    topics = [model._topic_word_given(RING, {"assignments": z, "beta": 0.3}) for z in draws]
    np.testing.assert_allclose(whole._run.means["topic_word"][0], np.mean(topics, 0), rtol=1e-5)


def chains_are_spread_over_devices(folder):
    jt.LDA(3).fit(RING, num_chains=7, checkpoint=folder / "chains.jaxtext", **FIT)


def the_callers_device_is_used_and_no_other():
    chosen, used, run_sweeps = jax.devices()[2], set(), jitted.run_sweeps

    def watched(kernel, states, *arguments):
        used.update(states.counts.topics.devices())
        return run_sweeps(kernel, states, *arguments)

    with jax.default_device(chosen), mock.patch.object(jitted, "run_sweeps", watched):
        jt.LDA(3).fit(RING, num_chains=7, **FIT)
    assert used == {chosen}


def the_fused_sweep_draws_on_several_devices_what_it_does_on_one():
    with emulated():
        spread = jt.LDA(3).fit(RING, num_chains=7, **FIT)
        with jax.default_device(jax.devices()[1]):
            alone = jt.LDA(3).fit(RING, num_chains=7, **FIT)
    assert spread._run.plan["method"] == "fused"
    np.testing.assert_array_equal(spread.assignments, alone.assignments)


if __name__ == "__main__":
    warnings.simplefilter("ignore", jt.ConvergenceWarning)
    folder, *cluster = sys.argv[1:]
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", 2 if cluster else 4)
    if cluster:
        address, rank = cluster
        jax.distributed.initialize(
            address,
            2,
            int(rank),
            coordinator_bind_address=address,
            cluster_detection_method="deactivate",
        )
    assert jax.device_count() == 4
    if cluster:  # The ring then passes both between devices and between processes.
        the_ring_reaches_the_enumerated_posterior()
    else:
        no_device_holds_all_the_counts()
        the_callers_device_is_used_and_no_other()
        if COMPILER:
            the_fused_sweep_draws_on_several_devices_what_it_does_on_one()
    a_sharded_fit_resumes_and_reports_in_corpus_order(Path(folder))
    chains_are_spread_over_devices(Path(folder))
