"""What the estimators are asked, and the checks on what users pass."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from jaxtext._checks import check_count
from jaxtext.ops.classifier import Urns

Matrix: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix
MAX_LENGTH = 10**7
MAX_CLASSES = 1000
# Rows normalised in float32 are this far off; rows rounded by hand are further.
_SUM_TOLERANCE = 1e-5


class Problem(NamedTuple):
    """Documents of one length come from ``truth`` and are classified by ``rule``."""

    truth: Urns
    rule: Urns
    log_prior: np.ndarray
    length: int

    @classmethod
    def of(cls, truth: Urns, rule: Urns, prior: np.ndarray, length: int) -> "Problem":
        """Leave out the classes of prior zero, which neither occur nor are picked."""
        kept = prior > 0
        new_truth = Urns(truth.weights[kept], truth.grows)
        new_rule = new_truth if rule is truth else Urns(rule.weights[kept], rule.grows)
        return cls(new_truth, new_rule, np.log(prior[kept]), int(length))

    @property
    def optimal(self) -> bool:
        """Whether the classifier knows the distribution of the documents."""
        return self.rule is self.truth

    @property
    def num_classes(self) -> int:
        return len(self.log_prior)

    @property
    def num_words(self) -> int:
        return self.truth.weights.shape[1]


def _where(name: str, values: np.ndarray, wrong: np.ndarray) -> str:
    index = tuple(np.argwhere(wrong)[0])
    position = f"[{', '.join(map(str, index))}]" if index else ""
    return f"{name}{position} is {values[index]:.10g}"


def numbers(name: str, given: Matrix) -> np.ndarray:
    """Finite numbers of at least zero, as float64."""
    try:
        values = np.asarray(given.toarray() if hasattr(given, "toarray") else given, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold only numbers, in rows of equal length.") from error
    wrong = ~(np.isfinite(values) & (values >= 0))
    if wrong.any():
        raise ValueError(
            f"{_where(name, values, wrong)}, but {name} must be finite and not negative."
        )
    return values


def whole_numbers(name: str, given: Matrix) -> np.ndarray:
    """Counts, as float64."""
    values = numbers(name, given)
    if (wrong := (values % 1 != 0) | (values > 2**53)).any():
        raise ValueError(f"{_where(name, values, wrong)}, but {name} must be whole numbers.")
    return values


def _check_table(name: str, values: np.ndarray) -> None:
    if values.ndim < 2 or values.shape[-2] < 2 or values.size == 0:
        raise ValueError(
            f"{name} must have a row for each of two or more classes and a column for each word, "
            f"but its shape is {values.shape}."
        )
    check_count(f"The number of classes (rows of {name})", values.shape[-2], maximum=MAX_CLASSES)


def _normalised(name: str, values: np.ndarray) -> np.ndarray:
    totals = values.sum(-1)
    if (wrong := np.abs(totals - 1) > _SUM_TOLERANCE).any():
        raise ValueError(
            f"The sum of {_where(name, totals, wrong)}, but probabilities must sum to 1: "
            "divide them by their sum."
        )
    return values / totals[..., None]


def read_phi(phi: Matrix) -> np.ndarray:
    """Word probabilities, ... x classes x words."""
    values = numbers("phi", phi)
    _check_table("phi", values)
    return _normalised("phi", values)


def read_counts(counts: Matrix) -> np.ndarray:
    """Training counts, ... x classes x words."""
    values = whole_numbers("counts", counts)
    _check_table("counts", values)
    if (empty := values.sum(-1) == 0).any():
        raise ValueError(
            f"Class {np.argwhere(empty)[0, -1]} has no training documents (its row of counts is "
            "all zero): add a document to it or leave the class out."
        )
    return values


def read_class_prior(class_prior: ArrayLike | None, num_classes: int) -> np.ndarray:
    """Class probabilities: equal if None; of two classes, one number may give the first's."""
    if class_prior is None:
        return np.full(num_classes, 1 / num_classes)
    values = numbers("class_prior", class_prior)
    if values.ndim == 0 and num_classes == 2 and values <= 1:
        values = np.array([values, 1 - values])
    if values.shape != (num_classes,):
        raise ValueError(
            f"class_prior must hold a probability for each of the {num_classes} classes, "
            f"not {class_prior!r}."
        )
    return _normalised("class_prior", values)


def read_beta(beta: ArrayLike, num_words: int) -> np.ndarray:
    """The prior count of each word."""
    values = numbers("beta", beta)
    if values.shape not in [(), (num_words,)]:
        raise ValueError(
            f"beta must be one number or one for each of the {num_words} words, "
            f"but its shape is {values.shape}."
        )
    if (wrong := (values < 1e-100) | (values > 1e9)).any():
        raise ValueError(
            f"{_where('beta', values, wrong)}, but beta must be positive, from 1e-100 to 1e9."
        )
    return np.broadcast_to(values, num_words)


def _read_count(name: str, value: float, minimum: int, maximum: int) -> int:
    """A whole number, which may be written as 1e7."""
    if isinstance(value, float | np.floating) and value.is_integer():
        value = int(value)
    check_count(name, value, minimum, maximum)
    return int(value)


def read_lengths(length: ArrayLike, name: str = "length") -> np.ndarray:
    """One whole number of at least 1, or an array of them."""
    values = np.asarray(length, object)
    if values.size == 0:
        raise ValueError(f"{name} is empty: give at least one number.")
    for value in values.flat:
        _read_count(name, value, 1, MAX_LENGTH)
    return values.astype(np.int64)


def broadcast(lengths: np.ndarray, *tables: np.ndarray) -> list[np.ndarray]:
    """Broadcast the lengths against the leading axes of classes x words tables."""
    shapes = [lengths.shape, *(table.shape[:-2] for table in tables)]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError as error:
        raise ValueError(
            "length and the axes before classes x words must broadcast together, "
            f"but their shapes are {shapes}."
        ) from error
    stacks = (np.broadcast_to(table, shape + table.shape[-2:]) for table in tables)
    return [np.broadcast_to(lengths, shape), *stacks]


def read_sampling(num_documents: int, seed: int) -> tuple[int, np.random.Generator]:
    """How many documents a sampler draws, and its random numbers."""
    check_count("seed", seed, minimum=0, maximum=2**63 - 1)
    return _read_count("num_documents", num_documents, 2, 10**11), np.random.default_rng(seed)


def check_two_classes(method: str, num_classes: int) -> None:
    """Refuse more classes than a method is defined for."""
    if num_classes != 2:
        raise ValueError(
            f"The method {method!r} is for two classes, not {num_classes}: use method='auto'."
        )
