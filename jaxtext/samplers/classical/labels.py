"""Blocked Gibbs sampling of the subclasses of documents, some of known class. Exact.

The model is that of ``cpu_labels``. A sweep draws the subclasses' shares theta and words phi, and
then every document at once:

    p(z_d = g)  ∝  theta_g * prod_w phi_gw^(x_dw)

A long document has a hand in its own subclass's phi, and seldom leaves. So a chain begins with
``settle``, which does the work of the collapsed sampler's burn-in.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops.arrays import HostOrDevice, owners_and_ranks
from jaxtext.ops.random import categorical_from_logs, log_dirichlet
from jaxtext.ops.sums import Sums, add_up, plan_sums
from jaxtext.samplers.classical import cpu_labels
from jaxtext.samplers.classical.cpu_labels import ALPHA, UNKNOWN
from jaxtext.samplers.kernel import Draw, Kernel, Observation

_SETTLING_STEPS = 8


class Data(NamedTuple):
    """An entry is a word of a document, with its count. ``by_doc`` adds up each document's."""

    docs: Int[HostOrDevice, " entries"]
    words: Int[HostOrDevice, " entries"]
    counts: Int[HostOrDevice, " entries"]
    by_doc: Sums
    lengths: Int[HostOrDevice, " docs"]
    owners: Float[HostOrDevice, "subclasses classes"]
    beta: Float[HostOrDevice, " words"]

    @classmethod
    def of(cls, data: cpu_labels.Data) -> "Data":
        (offsets, words, repeats), bounds = data.bags, data.bounds
        firsts, lengths = np.flatnonzero(repeats == 0), np.diff(offsets)
        docs, counts = owners_and_ranks(lengths)[0][firsts], np.diff(firsts, append=len(words))
        return cls(
            docs.astype(np.int32),
            words[firsts].astype(np.int32),
            counts.astype(np.int32),
            plan_sums(docs, len(lengths)),
            lengths.astype(np.int32),
            np.eye(len(bounds) - 1, dtype=np.float32).repeat(np.diff(bounds), 0),
            np.full(data.num_words, data.beta, np.float32),
        )


def _posterior(z: Array, data: Data) -> tuple[Array, Array]:
    """The Dirichlet parameters of theta, and of phi as words x subclasses."""
    size = len(data.owners)
    words = jnp.zeros((len(data.beta), size), jnp.int32)
    words = words.at[data.words, z[data.docs]].add(data.counts)
    return jnp.bincount(z, length=size) + ALPHA, words + data.beta[:, None]


def _redrawn(key: PRNGKeyArray, state: Draw, data: Data, logits: Array) -> Draw:
    known = state["known"][:, None]
    allowed = (known == UNKNOWN) | (known == data.owners.argmax(1))
    return state | {"assignments": categorical_from_logs(key, jnp.where(allowed, logits, -jnp.inf))}


def step(key: PRNGKeyArray, state: Draw, data: Data, sweep: Array) -> Draw:
    theta_key, phi_key, z_key = jax.random.split(key, 3)
    documents, words = _posterior(state["assignments"], data)
    log_phi = log_dirichlet(phi_key, words, axis=0)
    # Only a word's differences between subclasses count, and float32 keeps more of those alone.
    log_phi -= log_phi.max(1, keepdims=True)
    scores = add_up(data.counts[:, None] * log_phi[data.words], data.by_doc)
    return _redrawn(z_key, state, data, log_dirichlet(theta_key, documents) + scores)


def settle(key: PRNGKeyArray, state: Draw, data: Data) -> Draw:
    """Draw each document given the others, all at once. Approximate, so only for a start."""

    def log_rising(base: Array, count: HostOrDevice) -> Array:
        # The midpoint rule, as a difference of log gammas cancels in float32.
        return jnp.log(base + (count - 1).clip(0) / 2) * count

    def redraw(number: Array, state: Draw) -> Draw:
        own = jax.nn.one_hot(state["assignments"], len(data.owners))
        documents, words = _posterior(state["assignments"], data)
        counts, lengths = data.counts[:, None], data.lengths[:, None]
        others = jnp.maximum(words[data.words] - counts * own[data.docs], data.beta.min())
        totals = jnp.maximum(words.sum(0) - lengths * own, data.beta.sum())
        scores = add_up(log_rising(others, counts), data.by_doc) - log_rising(totals, lengths)
        logits = jnp.log(documents - own) + scores
        return _redrawn(jax.random.fold_in(key, number), state, data, logits)

    return jax.lax.fori_loop(0, _SETTLING_STEPS, redraw, state)


settle_chains = jax.jit(jax.vmap(settle, (0, 0, None)))


def observe(state: Draw, data: Data) -> Observation:
    """The log joint, up to a constant, and each document's class."""
    documents, words = _posterior(state["assignments"], data)
    terms = gammaln(documents) + gammaln(words).sum(0) - gammaln(words.sum(0))
    return Observation(terms, {}, {"doc_class": jnp.asarray(data.owners)[state["assignments"]]})


KERNEL = Kernel(step, observe)
