"""Section 5.2: the Bayes error when the word probabilities are known."""

import numpy as np
import pandas as pd
from matplotlib import pyplot
from scipy import stats

import jaxtext as jt
from jaxtext.error_rates.inputs import Problem
from jaxtext.error_rates.methods.contour import contour_errors
from jaxtext.error_rates.methods.simulation import scored_documents
from jaxtext.error_rates.result import format_log
from jaxtext.ops.classifier import Urns

LENGTHS = np.array([15, 250, 600, 1200])
EVEN = np.log([0.5, 0.5])
LOG_SMALLEST_FLOAT = np.log(5e-324)


def scaled(options, number):
    return max(round(options.scale * number), 1)


def draw_pairs(rng, eta, num_words, size):
    """Pairs of classes from the prior, smoothed as in the thesis's sweeps."""
    return (rng.dirichlet(np.full(num_words, eta), (size, 2)) + 1e-8) / (1 + num_words * 1e-8)


def jeffreys(pairs):
    return np.mean([jt.divergences(phi)["jeffreys"][0] for phi in pairs])


def mean_logs(pairs, lengths, num_exact):
    """Mean log error at each length: by Eq 5.7 over all pairs, and exact over the first few."""
    normal = jt.bayes_error(pairs[:, None], lengths, method="normal").log_value.mean(0)
    # Drawn probabilities lie on no lattice, so the integral need not look for one.
    urns = [Urns(phi, False) for phi in pairs[:num_exact]]
    problems = [Problem(own, own, EVEN, length) for own in urns for length in lengths]
    exact = [rate.log_value for rate in contour_errors(problems, reach=0)]
    return normal, np.reshape(exact, (len(urns), -1)).mean(0)


def panels(rows, columns):
    size = (3.4 * columns, 2.7 * rows)
    return pyplot.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)


def save(figure, options, name):
    figure.savefig(options.out / f"{name}.png", dpi=110)
    pyplot.close(figure)


def histograms(ax, problem, rng, moments=None):
    """Draw the log likelihood ratios of 10,000 documents a class, and return their error."""
    classes, scores = map(np.concatenate, zip(*scored_documents(problem, 20_000, rng), strict=True))
    ratios = scores[:, 0] - scores[:, 1]
    grid = np.linspace(ratios.min() - 1e-3, ratios.max() + 1e-3, 120)
    for k in range(2):
        ax.hist(ratios[classes == k], grid, density=True, alpha=0.5, color=f"C{k}")
        if moments is not None:
            mean, variance = (1 - 2 * k) * moments[0][k], moments[1][k]
            ax.plot(grid, stats.norm.pdf(grid, mean, np.sqrt(variance)), color=f"C{k}")
    ax.axvline(0, color="black", linewidth=0.5)
    return np.mean(np.where(np.abs(ratios) < 1e-9, 0.5, (ratios < 0) == (classes == 0)))


def score_histograms(rng, options):
    """Figs 5.3 and 5.4, Eq 5.7: scores and errors at W = 10,000"""
    figure, axes = panels(3, 4)
    rows, lengths = [], [15, 250, 1200]
    for column, eta in zip(axes.T, [0.01, 0.1, 1, 10], strict=True):
        pairs = draw_pairs(rng, eta, 10_000, scaled(options, 20))
        urns, apart = Urns(pairs[0], False), jt.divergences(pairs[0])
        kl, variance = apart["kl"].to_numpy(), (apart["exponential"] - apart["kl"] ** 2).to_numpy()
        published = ["0.19", "0.0002", "0.00"] if eta == 10 else [""] * 3
        for ax, length, thesis, normal, exact in zip(
            column, lengths, published, *mean_logs(pairs, lengths, 20), strict=True
        ):
            histograms(ax, Problem(urns, urns, EVEN, length), rng, (length * kl, length * variance))
            ax.set_title(f"eta = {eta}, L = {length}")
            rows.append([eta, length, thesis, format_log(normal, 3), format_log(exact, 3)])
    save(figure, options, "figs_5_3_and_5_4")
    yield pd.DataFrame(rows, columns=["eta", "L", "thesis", "Eq 5.7", "exact"])


def gap_to_simulation(rng, options):
    """Eq 5.7 against simulation: eta = 10, L = 15, a million documents for each pair"""
    pairs = draw_pairs(rng, 10, 10_000, scaled(options, 100))
    normal = jt.bayes_error(pairs, 15, method="normal").value
    simulated = jt.bayes_error(pairs, 15, method="monte_carlo", num_documents=10**6).value
    exact = jt.bayes_error(pairs, 15).value
    gaps = {
        "Eq 5.7 to simulation": np.abs(normal - simulated),
        "exact to simulation": np.abs(exact - simulated),
        "Eq 5.7 to exact": np.abs(normal - exact),
    }
    rows = [[name, gap.mean(), gap.std()] for name, gap in gaps.items()]
    yield pd.DataFrame([["thesis", 3.27e-4, 2.77e-4], *rows], columns=["gap", "mean", "sd"])


def against_eta(rng, options):
    """Figs 5.5, 5.6, 5.8, 5.9 and 5.30: log error against D_J and eta at W = 25,000"""
    etas, divergences, logs = np.arange(0.01, 10, 0.1), [], []
    for eta in etas:
        pairs = draw_pairs(rng, eta, 25_000, scaled(options, 10))
        divergences.append(jeffreys(pairs))
        logs.append(mean_logs(pairs, LENGTHS, 1))
    divergences, (normal, exact) = np.array(divergences), np.transpose(logs, (1, 2, 0))
    figure, ((first, second, third),) = panels(1, 3)
    rows = []
    for i, (length, thesis) in enumerate(zip(LENGTHS, [-4.7, -23.8, -53.6, -110.4], strict=True)):
        kept = normal[i] > LOG_SMALLEST_FLOAT
        fits = [(divergences[kept], normal[i, kept]), (divergences, normal[i])]
        slopes = [np.polyfit(x, y, 1)[0] for x, y in [*fits, (divergences, exact[i])]]
        rows.append([length, thesis, int(np.sum(~kept)), *slopes])
        for ax, x in (first, divergences), (second, etas):
            ax.plot(x, -exact[i], color=f"C{i}", label=f"L = {length}")
            ax.plot(x, -normal[i], "--", color=f"C{i}")
    first.set(xlabel="D_J", ylabel="-log error (dashed: Eq 5.7)", xscale="log", yscale="log")
    second.set(xlabel="eta", xscale="log", yscale="log")
    second.legend()
    third.loglog(etas, divergences, ".", etas, 2 / etas)
    third.set(xlabel="eta", ylabel="D_J (line: 2 / eta)")
    save(figure, options, "figs_5_5_to_5_9")
    slopes = ["thesis slope", "underflowing etas", "Eq 5.7 without them", "with them", "exact"]
    yield pd.DataFrame(rows, columns=["L", *slopes])
    shown = [0, 1, 10, 99]
    unsmoothed = 2 * 24_999 / (25_000 * etas[shown])
    yield pd.DataFrame({"eta": etas[shown], "D_J": divergences[shown], "unsmoothed": unsmoothed})


def against_length(rng, options):
    """Fig 5.10: the fall of log error with each token, at W = 10,000"""
    figure, ((ax,),) = panels(1, 1)
    lengths, rows = np.arange(10, 1201, 35), []
    for i, eta in enumerate([0.1, 1, 10]):
        normal, exact = mean_logs(draw_pairs(rng, eta, 10_000, scaled(options, 3)), lengths, 3)
        ax.plot(lengths, exact, color=f"C{i}", label=f"eta = {eta}")
        ax.plot(lengths, normal, "--", color=f"C{i}")
        fit = stats.linregress(lengths, exact)
        rows.append([eta, np.polyfit(lengths, normal, 1)[0], fit.slope, f"{fit.rvalue**2:.5f}"])
    ax.set(xlabel="L", ylabel="log error (dashed: Eq 5.7)")
    ax.legend()
    save(figure, options, "fig_5_10")
    yield pd.DataFrame(rows, columns=["eta", "Eq 5.7 slope", "exact slope", "R2 of exact line"])


def against_vocabulary(rng, options):
    """Figs 5.11 to 5.13: log error against W"""
    figure, (axes,) = panels(1, 3)
    sizes, rows = np.array([1000, 6000, 11_000, 26_000, 51_000, 96_000]), []
    for ax, eta in zip(axes, [10, 1, 0.1], strict=True):
        logs = np.array([mean_logs(draw_pairs(rng, eta, size, 5), LENGTHS, 1) for size in sizes])
        for i, length in enumerate(LENGTHS):
            ax.plot(sizes, logs[:, 1, i], color=f"C{i}", label=f"L = {length}")
            ax.plot(sizes, logs[:, 0, i], "--", color=f"C{i}")
        ax.set(title=f"eta = {eta}", xlabel="W", ylabel="log error (dashed: Eq 5.7)")
        rows.append([eta, *(format_log(log, 3) for log in logs[:, 0, 0])])
    axes[0].legend()
    save(figure, options, "figs_5_11_to_5_13")
    yield pd.DataFrame(rows, columns=["eta (Eq 5.7, L = 15)", *map(str, sizes)])
    num_pairs = scaled(options, 100)
    flat = [
        jt.bayes_error(draw_pairs(rng, 10, size, num_pairs), 15, method="normal").value.mean()
        for size in sizes
    ]
    yield (
        f"At eta = 10 and L = 15 the mean over W is {np.mean(flat):.4f} (thesis: 0.19). Its sd is "
        f"{np.std(flat, ddof=1):.1e} with {num_pairs} pairs a size, which scales to "
        f"{np.std(flat, ddof=1) * np.sqrt(num_pairs / 2500):.1e} at the thesis's 2,500 "
        "(thesis: 6.6e-05)."
    )
    lengths = np.arange(100, 221, 10)
    targets = mean_logs(draw_pairs(rng, 1, 25_000, 10), [15], 3)
    curves = mean_logs(draw_pairs(rng, 10, 25_000, 10), lengths, 3)
    normal, exact = (np.interp(-t[0], -c, lengths) for t, c in zip(targets, curves, strict=True))
    yield (
        f"eta = 1 at L = 15 errs as often as eta = 10 at L = {normal:.0f} by Eq 5.7, and "
        f"{exact:.0f} exactly (thesis: 150 to 200)."
    )


EXPERIMENTS = [score_histograms, gap_to_simulation, against_eta, against_length, against_vocabulary]
