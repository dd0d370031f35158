"""How many documents must be labelled, and which classes are hard to tell apart."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jaxtext._checks import check_count, check_prior
from jaxtext.corpus.corpus import Corpus
from jaxtext.error_rates import inputs
from jaxtext.error_rates.text import learning_curve, validation
from jaxtext.error_rates.text.learning_curve import COVERAGE, SHARES, Pilot
from jaxtext.error_rates.text.validation import Labelled
from jaxtext.error_rates.trained import posterior_error
from jaxtext.ops.classifier import winning_shares

# Forecasts were tested up to this many times the size of the pilot.
HORIZON = 32
_FEWEST_PER_CLASS = 4
_LENGTHS = (1, 2, 5, 10, 20, 50, 100, 200, 500)


@dataclass(frozen=True, eq=False, repr=False)
class LabelPlan:
    """A forecast of Naive Bayes's error as more documents are labelled, from ``plan_labels``.

    Sizes are documents per class on average; classes keep the pilot's proportions.

    Attributes:
        target_error: The error asked for.
        classes: The pilot's classes.
        left_out: How many documents had no label, or several.
    """

    target_error: float
    classes: np.ndarray
    left_out: int
    _data: Labelled
    _pilot: Pilot
    _beta: float
    _seed: int

    @property
    def measured_error(self) -> float:
        """The pilot's leave-one-out error."""
        return float(self._pilot.errors[-1])

    @property
    def documents_per_class(self) -> int | None:
        """The size at which the forecast meets the target, pilot included.

        None if that is more than 32 times the pilot, which is as far as forecasts were tested.
        """
        return self._needed[0]

    @property
    def documents_interval(self) -> tuple[int | None, int | None]:
        """The sizes at which the ends of the forecast's 80% interval meet the target."""
        return self._needed[1], self._needed[2]

    @cached_property
    def _needed(self) -> list[int | None]:
        size = self._pilot.per_class
        sizes = np.arange(math.ceil(size), math.ceil(HORIZON * size) + 1)
        met = learning_curve.forecast(self._pilot, sizes) <= self.target_error
        return [int(sizes[row.argmax()]) if row.any() else None for row in met]

    def forecast(self, documents_per_class: ArrayLike) -> pd.DataFrame:
        """The ``forecast`` error and its 80% interval (``lower``, ``upper``) at given sizes."""
        sizes = inputs.read_lengths(documents_per_class, "documents_per_class").ravel()
        errors = learning_curve.forecast(self._pilot, sizes).T
        index = pd.Index(sizes, name="documents_per_class")
        return pd.DataFrame(errors, index, ["forecast", "lower", "upper"])

    @property
    def curve(self) -> pd.DataFrame:
        """The learning curve: ``measured`` up to the pilot's size, and forecast from there on."""
        size = self._pilot.per_class
        sizes = np.maximum(np.round(size * np.array(SHARES)), 1).astype(int)
        measured = pd.Series(self._pilot.errors, sizes, name="measured").groupby(level=0).last()
        ahead = self.forecast(np.round(size * 2.0 ** np.arange(math.log2(HORIZON) + 1)))
        return pd.concat([measured, ahead], axis=1).sort_index().rename_axis(ahead.index.name)

    @property
    def confusions(self) -> pd.DataFrame:
        """Pairs of classes, the most confusable first.

        ``error`` is the leave-one-out error in choosing between just these two, on their
        ``documents``. ``jeffreys`` is the divergence between their estimated word probabilities.
        """
        data, num_classes = self._data, len(self.classes)
        scores = validation.leave_one_out_scores(data, self._beta)
        own = np.take_along_axis(scores, data.labels[:, None], 1)
        mistakes = np.zeros((num_classes, num_classes))
        pairs = np.stack(np.broadcast_arrays(scores, own), -1)
        np.add.at(mistakes, data.labels, winning_shares(pairs)[..., 0])
        phi = data.class_counts() + self._beta
        phi /= phi.sum(1, keepdims=True)
        cross = phi @ np.log(phi).T
        kl = np.diag(cross)[:, None] - cross
        first, second = np.triu_indices(num_classes, 1)
        documents = data.sizes[first] + data.sizes[second]
        columns = {
            "first": self.classes[first],
            "second": self.classes[second],
            "documents": documents,
            "error": (mistakes + mistakes.T)[first, second] / documents,
            "jeffreys": (kl + kl.T)[first, second],
        }
        table = pd.DataFrame(columns)
        return table.sort_values(["error", "jeffreys"], ascending=[False, True], ignore_index=True)

    @property
    def by_length(self) -> pd.DataFrame:
        """The error on ``length`` random tokens of each of the ``documents`` that have so many.

        ``measured`` is leave-one-out. ``multinomial`` is the ``posterior_error`` that the thesis's
        model expects, or a bound on it where ``upper_bound`` is true.
        """
        return self._by_length.copy()

    @cached_property
    def _by_length(self) -> pd.DataFrame:
        data, rng = self._data, np.random.default_rng(self._seed)
        # Longer cuts than a quarter of the documents reach would describe only odd ones.
        cuts = [cut for cut in _LENGTHS if cut <= max(np.quantile(data.lengths, 0.75), 1)]
        repeats = math.ceil(2000 / len(data.labels))

        def measured(cut: int) -> float:
            scores = validation.leave_one_out_scores(data, self._beta, data.cut(cut, rng))
            return validation.losses(scores, data.labels)[data.lengths >= cut].mean()

        prior = data.sizes / len(data.labels)
        model = posterior_error(
            data.class_counts(),
            self._beta,
            cuts,
            prior,
            method="monte_carlo",
            num_documents=20_000,
            seed=self._seed,
        )
        columns = {
            "documents": [np.count_nonzero(data.lengths >= cut) for cut in cuts],
            "measured": [np.mean([measured(cut) for _ in range(repeats)]) for cut in cuts],
            "multinomial": model.value,
            "upper_bound": model.upper_bound,
        }
        return pd.DataFrame(columns, pd.Index(cuts, name="length"))

    def _summary(self) -> str:
        pilot, furthest = self._pilot, math.ceil(HORIZON * self._pilot.per_class)
        needed, fewest, most = (
            f"more than {furthest:,}" if size is None else f"{size:,}" for size in self._needed
        )
        interval = f" ({COVERAGE:.0%} interval: {fewest} to {most})" if self._needed[1] else ""
        lines = [
            f"Measured error: {self.measured_error:.1%}, leave-one-out, on {pilot.documents:,} "
            f"documents of {len(self.classes)} classes "
            f"({1 - self._data.sizes.max() / pilot.documents:.1%} by always guessing the largest).",
            f"Documents a class for an error of {100 * self.target_error:.3g}%, pilot included: "
            f"{needed}{interval}.",
        ]
        if self._needed[0] == math.ceil(pilot.per_class):
            lines.append("By this forecast the pilot is already large enough.")
        elif self._needed[0] is None:
            lines.append("More labels may never reach the target.")
        if rare := self.classes[self._data.sizes < _FEWEST_PER_CLASS].tolist():
            lines.append(
                f"Classes of fewer than {_FEWEST_PER_CLASS} documents attract those of others and "
                f"raise the error, so label more of them or merge them: {rare!r:.200}."
            )
        if self.left_out:
            lines.append(f"Documents left out for not having exactly one label: {self.left_out:,}.")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"{self._summary()}\n{self.curve.to_string(float_format='%.3f', na_rep='')}"


def plan_labels(
    pilot: Corpus, target_error: float = 0.05, *, beta: float = 0.1, seed: int = 0
) -> LabelPlan:
    """How many documents must be labelled for ``NaiveBayes(beta)`` to reach an error rate?

    The forecast extends the pilot's cross-validated learning curve. Plan again whenever the
    labelled set has doubled.

    Args:
        pilot: A random sample of labelled documents, ideally 25 or more a class. Those without
            exactly one label are counted and left out.
        target_error: The share of mistakes to aim for.
        beta: The classifier's prior count per word.
        seed: Seed of the cross-validation.
    """
    if not isinstance(target_error, Real) or not 0 < target_error < 1:
        raise ValueError(
            f"target_error must be a share between 0 and 1, such as 0.05, not {target_error!r}."
        )
    check_prior(beta=beta)
    check_count("seed", seed, minimum=0, maximum=2**63 - 1)
    classes, data, left_out = validation.singly_labelled(pilot)
    if data.sizes.mean() < _FEWEST_PER_CLASS:
        raise ValueError(
            f"A pilot needs at least {_FEWEST_PER_CLASS} documents a class on average, but has "
            f"{len(data.labels):,} in {len(classes):,} classes: label more, or merge classes."
        )
    measured = learning_curve.measure(data, beta, np.random.default_rng(seed))
    return LabelPlan(float(target_error), classes, left_out, data, measured, beta, seed)
