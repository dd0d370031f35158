"""Checks that need JAX started with several CPU devices, in one process or several.

Run as ``python -m tests.inference.on_devices FOLDER CHECKS DEVICES [ADDRESS PROCESSES RANK]``.
"""

import sys
import warnings
from dataclasses import replace
from pathlib import Path
from unittest import mock

import jax
import numpy as np
import pytest

import jaxtext as jt
from experiments.cuda.emulator import COMPILER, emulated, pretend
from jaxtext import mapped
from jaxtext.inference import jitted
from jaxtext.inference.plans import Options
from jaxtext.models.flat import devices
from jaxtext.samplers.sweep import tokens
from tests.oracles import chi_square_p_value
from tests.samplers import toys
from tests.samplers.sweep import test_enumeration, test_informed_priors, test_main_topics
from tests.samplers.toys import LEVEL, last_draws, lda_log_joint, lda_posterior, lopsided

# On four devices the shards have 3, 2, 2 and 2 tokens, and share words. The toys of the other
# tests also leave a device with no documents.
SPLIT = jt.Corpus.from_tokens([list("abe"), list("cb"), list("ad"), list("b"), list("a")])
FIT = {"num_sweeps": 6, "burn_in": 2, "thin": 1, "engine": "jax"}


def reaches_the_enumerated_posterior(beta=0.3):
    alpha, model = [0.4, 1.1], jt.LDA(2, beta=0.3, learn_priors=False)
    draws = last_draws(model, SPLIT, test_enumeration.KERNELS["sharded"], 40, lopsided(alpha))
    return chi_square_p_value(draws["assignments"], *lda_posterior(SPLIT, alpha, beta)) > LEVEL


def plain(folder):
    assert reaches_the_enumerated_posterior()
    assert not reaches_the_enumerated_posterior(beta=0.4)


def broken(folder):
    """Devices that ignore each other's changes, as approximate samplers do for a while."""
    with pretend("cpu", "broken"), mock.patch.object(tokens, "total", lambda values, _: values):
        assert not reaches_the_enumerated_posterior()


def informed(folder):
    """Learned priors, keywords and prevalence together."""
    test_informed_priors.test_the_enumerated_posterior_is_preserved("all", "sharded")
    test_informed_priors.test_the_log_joint_and_the_means_count_the_priors_in("all", "sharded")


def learned(folder):
    with pytest.MonkeyPatch.context() as patch:
        test_enumeration.test_learned_priors_match_enumeration_with_quadrature("sharded", {}, patch)


def authors(folder):
    test_enumeration.test_author_topic_reaches_the_enumerated_posterior("sharded")
    corpus, model = test_enumeration.SIGNED, jt.AuthorTopic(2)
    fit = model.fit(corpus, kernel="sharded", num_chains=2, **FIT)
    start = model._job(corpus, Options(2, kernel="sharded"), None, False)
    first = start.started(model._prepare(corpus, model._plan_of(start.run))[1]).state
    for draw in first, *fit._run.saved_draws:
        assert (draw["author_counts"].sum((1, 2)) == corpus.num_tokens).all()


def embeddings(folder):
    assert test_main_topics.is_preserved("learned", "sharded", 8000)


def fused(folder):
    if COMPILER:
        with emulated():
            plan = toys.plan_of(None, *test_enumeration.KERNELS["sharded"])
            assert devices.shard_layouts(SPLIT, 2, plan)[1][0].method == "fused"
            assert reaches_the_enumerated_posterior()
            test_enumeration.test_author_topic_preserves_the_enumerated_posterior("sharded")


def results(folder):
    """They are in corpus order, through any blocks and files, and a resumed run's are the same."""
    model, options = jt.LDA(2, alpha=0.4, beta=0.3), FIT | {"kernel": "sharded", "num_chains": 2}
    whole = model.fit(SPLIT, checkpoint=folder / "split.jaxtext", **options)
    with mock.patch.multiple(mapped, LARGE_BYTES=8, BLOCK_BYTES=16):
        resumed = model.fit(SPLIT, **options | {"num_sweeps": 4}).resume(2)
    assert mapped.is_mapped(resumed._run.state["assignments"])
    np.testing.assert_array_equal(whole.assignments, resumed.assignments)
    np.testing.assert_array_equal(whole.doc_topic, resumed.doc_topic)
    run, chain = whole._run, whole._run.draws_of(0)
    expected = [lda_log_joint(SPLIT, draw["assignments"], [0.4, 0.4], 0.3) for draw in chain]
    np.testing.assert_allclose(run.kept_traces()["log_joint"][0], expected, rtol=1e-5)
    topics = [model._topic_word_given(SPLIT, draw) for draw in chain]
    np.testing.assert_allclose(run.means["topic_word"][0], np.mean(topics, 0), rtol=1e-5)
    counts = np.mean([model._document_counts(SPLIT, draw) for draw in chain], 0)
    np.testing.assert_allclose(run.means["doc_topic"][0], counts / counts.sum(1)[:, None], 1e-5)


def unasked(folder):
    """In one process only if a device is too small, and then also for a run that began whole."""
    model, options = jt.LDA(2), Options(1, engine="jax")
    assert (model._plan(SPLIT, options).method == "sharded") == (jax.process_count() > 1)
    job = model._job(SPLIT, options._replace(kernel="lanes"), None, False)
    with mock.patch.object(devices, "MAX_TOKENS", 5):
        assert model._plan(SPLIT, options).num_shards == jax.device_count()
        assert job.run_here().plan["num_shards"] == jax.device_count()
    stored = replace(job.run, plan=job.run.plan | {"method": "sharded", "num_shards": 64})
    assert replace(job, run=stored).run_here().plan["num_shards"] == jax.device_count()


def chains(folder):
    jt.LDA(3).fit(SPLIT, num_chains=7, kernel="lanes", checkpoint=folder / "chains.jaxtext", **FIT)


def chosen_device(folder):
    chosen, used, run_sweeps = jax.devices()[2], set(), jitted.run_sweeps

    def watched(kernel, states, *arguments):
        used.update(states.counts.topics.devices())
        return run_sweeps(kernel, states, *arguments)

    with jax.default_device(chosen), mock.patch.object(jitted, "run_sweeps", watched):
        jt.LDA(3).fit(SPLIT, num_chains=7, **FIT)
    assert used == {chosen}


def fused_chains(folder):
    """The fused sweep draws on several devices what it does on one."""
    if COMPILER:
        with emulated():
            spread = jt.LDA(3).fit(SPLIT, num_chains=7, **FIT)
            with jax.default_device(jax.devices()[1]):
                alone = jt.LDA(3).fit(SPLIT, num_chains=7, **FIT)
        assert spread._run.plan["method"] == "fused"
        np.testing.assert_array_equal(spread.assignments, alone.assignments)


if __name__ == "__main__":
    warnings.simplefilter("ignore", jt.ConvergenceWarning)
    folder, checks, num_devices, *cluster = sys.argv[1:]
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", int(num_devices))
    if cluster:
        address, size, rank = cluster
        jax.distributed.initialize(
            address,
            int(size),
            int(rank),
            coordinator_bind_address=address,
            cluster_detection_method="deactivate",
        )
    test_enumeration.KERNELS["sharded"] = "sharded", 2, jax.device_count()
    for check in checks.split(","):
        globals()[check](Path(folder))
