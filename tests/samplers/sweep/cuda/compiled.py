"""The kernels through NVRTC and ptxas, and every sweep through XLA for an H100: make test-cuda."""

from functools import partial

import jax
import numpy as np
import pytest

from experiments.benchmarks import corpora
from experiments.cuda import launches
from experiments.cuda.deviceless import as_on_h100, assemble, compile_for_h100
from jaxtext.ops.cuda import compiler, draws
from jaxtext.samplers.start import device
from jaxtext.samplers.start.samples import draw_sample
from jaxtext.samplers.sweep.cuda import fused

# Launches in a sweep, and loops whose length the host must read. The launches allow
# a fifth for XLA's versions.
BUDGETS = {
    "LDA": (64, 0),
    "LDA, fixed priors": (28, 0),
    "LDA with embeddings": (64, 0),
    "AuthorTopic": (86, 0),
    "AuthorModel": (280, 0),
    "Sent-LDA-W": (41, 0),
    "Sent-LDA-S": (488, 0),
    "MulticorpusLDA": (65, 0),
    "DMR": (107, 0),
    "RoleTagger": (27, 0),
    "GraphLDA": (136, 0),
    "HLDA": (54, 0),
    "HPAM": (89, 0),
}


@pytest.mark.parametrize("word_prior", [False, True])
@pytest.mark.parametrize("width", [8, 24, 56, 104, 256, 264, 512, 1024])
def test_the_sweep_does_not_spill(width, word_prior):
    assert assemble(fused.entry(width, word_prior), 90)["spilled"] == 0


@pytest.mark.parametrize("capability", [75, 80, 86, 89, 90, 100, 120])
def test_every_kernel_assembles_for_every_generation(capability):
    sweeps = fused.entry(104, False), fused.entry(fused.MAX_TOPICS, True)
    for entry in draws.LOG_GAMMA, draws.TABLES, fused.TALLY, *sweeps:
        assert assemble(entry, capability)["registers"] > 0


def test_the_oldest_driver_of_a_cuda_version_can_load_the_ptx():
    ptx = compiler.ptx(fused.TALLY.source())
    assert ".version 9.0\n.target sm_75" in ptx


def test_an_error_in_a_kernel_is_reported():
    with pytest.raises(RuntimeError, match="no_such_name"):
        compiler.ptx("__global__ void kernel() { no_such_name(); }")


@pytest.mark.parametrize("name", launches.MODELS)
def test_a_sweep_keeps_to_its_budget(name):
    model = launches.MODELS[name]
    sweep, recording, _ = launches.costs(model, launches.corpus_for(name))
    assert sweep.launches <= BUDGETS[name][0]
    assert sweep.loops <= BUDGETS[name][1]
    assert recording.launches <= 45
    assert recording.loops == 0
    larger = launches.sweep_costs(model, launches.corpus_for(name, 10))
    # XLA fuses larger arrays in other ways, so the counts need not be equal.
    assert larger.launches <= BUDGETS[name][0]
    assert larger.loops <= BUDGETS[name][1]


def test_the_budget_counts_each_step_of_a_loop_and_notices_one_of_unknown_length():
    def loop(x, length):
        return jax.lax.fori_loop(0, length, lambda _, x: jax.numpy.sort(x) + x, x)

    x = np.ones(1000, np.float32)
    short, long = (compile_for_h100(partial(loop, length=length), x) for length in (10, 100))
    assert long.launches > 5 * short.launches
    assert (long.loops, compile_for_h100(loop, x, np.int32(10)).loops) == (0, 1)


def test_a_large_corpus_takes_no_more_launches_and_under_16_bytes_a_token():
    corpus = corpora.for_gpu("100M", 0.1)[0]
    sweep, recording, peak_bytes = launches.costs(launches.MODELS["LDA"], corpus, num_chains=2)
    assert sweep.launches <= BUDGETS["LDA"][0]
    assert sweep.loops == recording.loops == 0
    assert {"sweep", "log_gamma"} <= sweep.in_graphs
    assert peak_bytes < 16 * 2 * corpus.num_tokens


def test_a_nips_sized_fit_takes_under_100_launches_and_16_bytes_a_token():
    corpus = corpora.for_gpu("NIPS-sized")[0]
    sweep, _, peak_bytes = launches.costs(launches.MODELS["LDA"], corpus, num_chains=4)
    assert sweep.launches < 100
    assert peak_bytes < 16 * 4 * corpus.num_tokens


def test_the_first_use_check_launches_the_sweep_as_a_fit_does(monkeypatch):
    """Inside a CUDA graph, which is another route through XLA than a launch alone."""

    def compile_instead(function):
        def call(*arguments):
            monkeypatch.undo()
            raise StopIteration(compile_for_h100(function, *arguments))

        return call

    with as_on_h100(), pytest.raises(StopIteration) as stopped:
        monkeypatch.setattr(jax, "jit", compile_instead)
        fused.check(100, False)
    assert {"sweep", "tally"} <= stopped.value.value.in_graphs


def test_the_pooled_start_compiles_and_takes_no_more_memory_than_the_guard_allows():
    corpus = corpora.for_gpu("NIPS-sized")[0]
    sizes, tokens = launches.MODELS["LDA"]._start_sizes(corpus), corpus.words
    sample = device._padded(draw_sample(np.random.default_rng(0), corpus.lengths, sizes, 0), sizes)
    rows, columns = (np.zeros(size, np.int32) for size in (len(corpus), corpus.num_words))
    keywords, topics = (np.zeros((sizes.words, n), np.float32) for n in (0, sizes.topics))
    with as_on_h100():
        pool = partial(device._topics, sizes=sizes)
        assign = partial(device._assign, alpha=0.1, num_docs=len(corpus))
        programs = (
            compile_for_h100(pool, tokens, tokens, rows, columns, sample, keywords),
            compile_for_h100(assign, np.uint32(0), tokens, tokens, columns, topics),
        )
    peak = 2 * tokens.nbytes + max(program.new_bytes for program in programs)
    assert peak < device.peak_bytes(sizes, len(tokens), len(corpus))
