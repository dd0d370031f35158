"""Section 5.2.8: the posterior predictive check, on TDT2 in place of the thesis's TDT corpus."""

import itertools

import numpy as np
import pandas as pd
from scipy import io, sparse, special

import jaxtext as jt
from experiments.error_rates.known import panels, save
from jaxtext.error_rates.text.predictive import discrepancies, fit_word_prior
from jaxtext.error_rates.text.validation import Labelled

LENGTHS = [1, 10, 50, 100, 200]
PUBLISHED = {3.101: "0.28, 0.01, 0, 0, 0", 3.75: "0 from L = 50", 6.29: "no gap"}


def expected_jeffreys(posterior: np.ndarray) -> float:
    """The mean divergence between draws from two Dirichlets."""
    totals = posterior.sum(1, keepdims=True)
    own = special.psi(posterior + 1) - special.psi(totals + 1)
    other = (special.psi(posterior) - special.psi(totals))[::-1]
    return float(np.sum(posterior / totals * (own - other)))


def all_pairs(counts, events, min_stories, rng) -> pd.DataFrame:
    """Algorithm 1 at L = 100, with 20 posterior draws, for each pair of large enough events."""
    long = np.bincount(events[counts.sum(1) >= 100])
    rows = []
    for first, second in itertools.combinations(np.flatnonzero(long >= min_stories), 2):
        chosen = np.isin(events, [first, second])
        data = Labelled.of(counts[chosen], (events[chosen] == second).astype(int))
        beta = fit_word_prior(data.class_counts())
        posterior = data.class_counts() + beta
        errors = discrepancies(data, beta, np.array([100]), 20, rng).mean((1, 2))
        phi, prior = posterior / posterior.sum(1, keepdims=True), data.sizes / chosen.sum()
        normal = jt.bayes_error(
            np.pad(phi, ((0, 0), (0, counts.shape[1] - len(beta)))), 100, prior, method="normal"
        )
        facts = [first, second, long[first], long[second], expected_jeffreys(posterior)]
        rows.append([*facts, *errors, normal.log_value])
    columns = ["first", "second", "stories", "and", "D_J", "observed", "replicated", "log Eq 5.7"]
    return pd.DataFrame(rows, columns=columns).sort_values("D_J", ignore_index=True)


def predictive_checks(rng, options):
    """Algorithm 1, Figs 5.14 to 5.20 and Table 5.3, on TDT2"""
    matrices = io.loadmat(options.data / "tdt2" / "TDT2_all.mat")
    counts, events = sparse.csr_array(matrices["fea"]), matrices["gnd"].ravel().astype(int)
    pairs = all_pairs(counts, events, options.min_stories, rng)
    erring = pairs[pairs["observed"] > 0]
    yield (
        f"At L = 100, real stories are misclassified in {len(erring)} of {len(pairs)} pairs, at "
        f"{erring['observed'].min():.1g} to {erring['observed'].max():.2g} (thesis: 10 pairs, "
        f"0.0002 to 0.12), and replicates in {np.count_nonzero(pairs['replicated'])} (thesis: 0)."
    )
    yield pairs.head(10).drop(columns="log Eq 5.7")
    figure, ((ax,),) = panels(1, 1)
    ax.plot(pairs["D_J"], pairs["log Eq 5.7"], ".", color="C2", label="Eq 5.7")
    ax.plot(erring["D_J"], np.log(erring["observed"]), ".", color="C3", label="Real, if not 0")
    ax.set(xlabel="D_J", ylabel="log error at L = 100")
    ax.legend()
    save(figure, options, "fig_5_20")

    corpus = jt.Corpus.from_counts(counts, labels=events)
    figure, axes = panels(4, 6)
    rows = []
    for row, divergence in zip(axes, [0, *PUBLISHED], strict=True):
        pair = pairs.loc[(pairs["D_J"] - divergence).abs().idxmin()]
        classes = [int(pair["first"]), int(pair["second"])]
        check = jt.predictive_check(corpus, classes, lengths=[*LENGTHS, 400])
        for ax, length in zip(row, LENGTHS, strict=False):
            draws = check.draws.loc[length]
            ax.plot(draws["observed"], draws["replicated"], ".", alpha=0.3)
            ax.axline((0, 0), slope=1, color="black", linewidth=0.5)
            ax.set(title=f"D_J = {pair['D_J']:.2f}, L = {length}", xlabel="real", ylabel="replica")
        jt.plot_predictive_check(check, row[-1])
        shown = check.table.loc[LENGTHS]
        lists = (
            ", ".join(f"{value:.2g}" for value in shown[column])
            for column in ("p_value", "strict_p_value", "observed")
        )
        thesis = f"{divergence}: {PUBLISHED[divergence]}" if divergence else ""
        rows.append([f"{classes[0]}, {classes[1]}", pair["D_J"], *lists, thesis])
    save(figure, options, "figs_5_14_to_5_19")
    yield f"The closest pair, then those nearest to the thesis's D_J, at L = {LENGTHS}:"
    yield pd.DataFrame(rows, columns=["events", "D_J", "p", "strict p", "real error", "thesis p"])


EXPERIMENTS = [predictive_checks]
