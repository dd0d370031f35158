"""The generative model of the error rates, as a NumPyro program."""

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax.typing import ArrayLike


def program(
    beta: ArrayLike,
    class_prior: ArrayLike,
    train_tokens: int,
    length: int,
    phi: ArrayLike | None = None,
    counts: ArrayLike | None = None,
) -> None:
    """Classes from a Dirichlet, training counts from each, then a new document of a random class.

    Args:
        beta: The prior count of each word.
        class_prior: The probability of each class.
        train_tokens: Training tokens of each class.
        length: Tokens in the new document.
        phi: Word probabilities to condition on, classes x words.
        counts: Training counts to condition on, classes x words.
    """
    prior = jnp.asarray(class_prior)
    with numpyro.plate("classes", len(prior)):
        words = numpyro.sample("phi", dist.Dirichlet(jnp.asarray(beta)), obs=phi)
        numpyro.sample("counts", dist.Multinomial(train_tokens, words), obs=counts)
    label = numpyro.sample("label", dist.Categorical(prior))
    numpyro.sample("document", dist.Multinomial(length, jnp.asarray(words)[label]))
