"""Section 5.3: the error of the Bayesian classifier trained on N documents a class."""

import itertools

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.error_rates.known import (
    EVEN,
    LENGTHS,
    LOG_SMALLEST_FLOAT,
    draw_pairs,
    histograms,
    jeffreys,
    panels,
    save,
    scaled,
)
from jaxtext.error_rates.inputs import Problem
from jaxtext.error_rates.methods.poisson import normal_moments
from jaxtext.error_rates.result import format_log
from jaxtext.ops.classifier import Urns, train

ETAS = [0.1, 1, 10]
SIZES = [1, 10, 50]


def trained(rng, pairs, eta, size, length, method, **options):
    """The error of each pair's classifier, trained on ``size`` documents a class."""
    counts = rng.multinomial(size * length, pairs)
    return jt.bayesian_classifier_error(pairs, counts, eta, length, method=method, **options)


def score_histograms(rng, options):
    """Figs 5.24 to 5.27: scores, and the error of 20,000 documents, at W = 10,000"""
    rows, sizes = [], [*SIZES, 100]
    for eta, name in (10, "figs_5_24_and_5_27"), (1, "fig_5_25"), (0.1, "fig_5_26"):
        figure, axes = panels(4, 4)
        phi = draw_pairs(rng, eta, 10_000, 1)[0]
        for row, length in zip(axes, LENGTHS, strict=True):
            rows.append([eta, length])
            for ax, size in zip(row, sizes, strict=True):
                rule = train(rng.multinomial(size * length, phi), eta, "bayesian")
                problem = Problem(Urns(phi, False), rule, EVEN, int(length))
                rows[-1].append(histograms(ax, problem, rng, normal_moments(problem)))
                ax.set_title(f"L = {length}, N = {size}")
        save(figure, options, name)
    yield pd.DataFrame(rows, columns=["eta", "L", *(f"N = {size}" for size in sizes)])


def table_5_6(rng, options):
    """Table 5.6: eta = 10, N = 100"""
    rows = {
        "thesis, simulated": [0.431, 0.0214, 3.3e-5, 0.0],
        "thesis, Eq 5.19": [0.441, 0.0212, 3.59e-5, 5.95e-11],
    }

    def mean(values):
        return f"{np.mean(values):.3g} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.1g}"

    for num_words, length in itertools.product([5000, 10_000], LENGTHS):
        pairs = draw_pairs(rng, 10, num_words, 100)
        normal = trained(rng, pairs, 10, 100, length, "normal")
        rows.setdefault(f"W = {num_words:,}, Eq 5.19", []).append(mean(normal.value))
        if num_words == 5000:
            simulated = trained(rng, pairs[:10], 10, 100, length, "monte_carlo")
            shown = "too few errors" if simulated.upper_bound.any() else mean(simulated.value)
            rows.setdefault("W = 5,000, simulated", []).append(shown)
        average = jt.average_error(num_words, 100 * length, 10, length)
        rows.setdefault(f"W = {num_words:,}, average_error", []).append(
            f"{average.value:.4g} ± {average.stderr:.1g}"
        )
    columns = [f"L = {length}" for length in LENGTHS]
    yield pd.DataFrame.from_dict(rows, "index", columns=columns).reset_index(names="")


def table_5_6_tail(rng, options):
    """Table 5.6 where counting sees too few errors: means over 10 pairs at W = 5,000"""
    pairs, rows = draw_pairs(rng, 10, 5000, 10), []
    for length in 600, 1200:
        case = pairs, rng.multinomial(100 * length, pairs), 10, length
        normal, default = (
            jt.bayesian_classifier_error(*case, method=m) for m in ("normal", "auto")
        )
        tilted = jt.bayesian_classifier_error(*case, method="tilting", num_documents=1000)
        sampled = f"{tilted.value.mean():.3g} ± {np.linalg.norm(tilted.stderr) / len(pairs):.1g}"
        rows.append([length, normal.value.mean(), default.value.mean(), default.method, sampled])
    yield pd.DataFrame(rows, columns=["L", "Eq 5.19", "default", "its method", "tilting"])


def against_divergence(rng, options):
    """Figs 5.28 and 5.29: slope of log error against D_J at W = 5,000"""
    published = {(15, 1): -0.04, (250, 1): -4.7, (600, 1): -24, (600, 10): -47, (600, 50): -67}
    draws = {eta: draw_pairs(rng, eta, 5000, 10) for eta in [0.1, 0.5, 1, 5, 10]}
    divergences = np.array([jeffreys(pairs) for pairs in draws.values()])
    figure, axes = panels(2, 4)
    rows = []
    for (column, length), size in itertools.product(enumerate(LENGTHS), SIZES):
        logs = np.array(
            [trained(rng, draws[eta], eta, size, length, "normal").log_value for eta in draws]
        )
        means, kept = logs.mean(1), logs.min(1) > LOG_SMALLEST_FLOAT
        slopes = np.polyfit(divergences[kept], means[kept], 1), np.polyfit(divergences, means, 1)
        thesis = published.get((length, size), "")
        rows.append([length, size, thesis, int(np.sum(~kept)), slopes[0][0], slopes[1][0]])
        axes[0, column].errorbar(divergences, means, logs.std(1), label=f"N = {size}")
        axes[0, column].set(title=f"L = {length}", xlabel="D_J", ylabel="log of Eq 5.19")
        axes[1, column].errorbar(list(draws), np.exp(logs).mean(1), np.exp(logs).std(1))
        axes[1, column].set(xlabel="eta", ylabel="Eq 5.19")
    axes[0, 0].legend()
    save(figure, options, "figs_5_28_and_5_29")
    slopes = ["thesis", "underflowing etas", "Eq 5.19 without them", "with them"]
    yield pd.DataFrame(rows, columns=["L", "N", *slopes])


def against_length(rng, options):
    """Fig 5.31: error against L at W = 5,000, as Eq 5.19 / the default method"""
    figure, (axes,) = panels(1, 3)
    lengths, rows = [1, 15, 50, 250, 600, 1200], []
    for (column, eta), (color, size) in itertools.product(enumerate(ETAS), enumerate(SIZES)):
        pairs, logs = draw_pairs(rng, eta, 5000, scaled(options, 3)), []
        for length in lengths:
            counts = rng.multinomial(size * length, pairs)
            errors = (
                jt.bayesian_classifier_error(
                    pairs, counts, eta, length, method=method, num_documents=10_000
                )
                for method in ("normal", "auto")
            )
            logs.append([error.log_value.mean() for error in errors])
        normal, default = np.transpose(logs)
        axes[column].plot(lengths, default, color=f"C{color}", label=f"N = {size}")
        axes[column].plot(lengths, normal, "--", color=f"C{color}")
        axes[column].set(title=f"eta = {eta}", xlabel="L", ylabel="log error (dashed: Eq 5.19)")
        rows.append([eta, size, *(" / ".join(format_log(log, 2) for log in pair) for pair in logs)])
    axes[0].legend()
    save(figure, options, "fig_5_31")
    yield pd.DataFrame(rows, columns=["eta", "N", *(f"L = {length}" for length in lengths)])


def against_vocabulary(rng, options):
    """Fig 5.32: Eq 5.19 against W; the table shows L = 250"""
    figure, axes = panels(3, 3)
    vocabularies, rows = [1000, 5000, 10_000, 15_000], []
    for (row, eta), (column, size) in itertools.product(enumerate(ETAS), enumerate(SIZES)):
        draws = [draw_pairs(rng, eta, num_words, scaled(options, 3)) for num_words in vocabularies]
        for length in [1, 15, 50, 250, 600, 1200]:
            logs = [trained(rng, p, eta, size, length, "normal").log_value.mean() for p in draws]
            axes[row, column].plot(vocabularies, logs, label=f"L = {length}")
            if length == 250:
                rows.append([eta, size, *(format_log(log, 2) for log in logs)])
        axes[row, column].set(title=f"eta = {eta}, N = {size}", xlabel="W", ylabel="log error")
    axes[0, 0].legend()
    save(figure, options, "fig_5_32")
    yield pd.DataFrame(rows, columns=["eta", "N", *(f"W = {size:,}" for size in vocabularies)])


EXPERIMENTS = [
    score_histograms,
    table_5_6,
    table_5_6_tail,
    against_divergence,
    against_length,
    against_vocabulary,
]
