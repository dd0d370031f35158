"""Exact gamma, Dirichlet and categorical draws that survive tiny priors, and slice sampling."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxtext.ops import backend
from jaxtext.ops.cuda import draws as cuda

# A proposal is refused at most one time in twenty, so an eighth has room for nearly all retries.
_RETRY_SHARE = 8
_SHORT_AXIS = 16
# Each shrinks one side of a slice's window by about e, so these reach a 100,000th of its width.
_SHRINKS = 12
_MANY_UNIFORMS, _UNIFORMS_AT_ONCE = 2**23, 2**18


def many_uniforms(key: PRNGKeyArray, shape: tuple[int, ...]) -> Array:
    """In float32. A CPU draws them in pieces, as it needs six times their memory while it does."""
    if (size := math.prod(shape)) <= _MANY_UNIFORMS or backend.on_accelerator():
        return jax.random.uniform(key, shape, jnp.float32)
    keys = jax.random.split(key, -(-size // _UNIFORMS_AT_ONCE))
    pieces = jax.lax.map(
        lambda own: jax.random.uniform(own, (_UNIFORMS_AT_ONCE,), jnp.float32), keys
    )
    return pieces.ravel()[:size].reshape(shape)


def _propose(key: PRNGKeyArray, shape: Array) -> tuple[Array, Array]:
    """One Marsaglia-Tsang proposal for log Gamma(shape >= 1), and whether it is accepted."""
    normal_key, uniform_key = jax.random.split(key)
    d = shape - 1 / 3
    x = jax.random.normal(normal_key, shape.shape, shape.dtype)
    t = x * jax.lax.rsqrt(9 * d)
    log_cube = 3 * jnp.log1p(t)
    # The bound is 3d (log1p(t) - t + t^2/2 - t^3/3), which cancels badly for small t.
    series = t**4 * (-1 / 4 + t * (1 / 5 + t * (-1 / 6 + t * (1 / 7 - t / 8))))
    bound = d * jnp.where(jnp.abs(t) < 0.1, 3 * series, log_cube - t * (3 - t * (1.5 - t)))
    log_uniform = jnp.log1p(-jax.random.uniform(uniform_key, shape.shape, shape.dtype))
    # Written so that a NaN shape is accepted: it must not keep the caller's loop going.
    return jnp.log(d) + log_cube, ~((t <= -1) | (log_uniform > bound))


def log_gamma(key: PRNGKeyArray, shape: Float[Array, "*batch"]) -> Float[Array, "*batch"]:
    """The logs of independent Gamma(shape, 1) draws. Exact.

    All entries are proposed at once, and only the refused ones are gathered and tried again. On
    a GPU the host would drive that loop, so a CUDA kernel takes its place where it can.
    """
    flat = jnp.ravel(shape).astype(jnp.result_type(shape, 0.0))
    if flat.size and flat.dtype == jnp.float32 and cuda.usable():
        return cuda.log_gamma(key, shape)
    first_key, boost_key, retry_key = jax.random.split(key, 3)
    boosted = jnp.where(flat < 1, flat + 1, flat)
    capacity = flat.size // _RETRY_SHARE

    def retry_until_accepted(key: Array, shape: Array, draw: Array, done: Array) -> Array:
        def retry(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            key, draw, done = carry
            key, proposal_key = jax.random.split(key)
            proposal, accepted = _propose(proposal_key, shape)
            return key, jnp.where(done, draw, proposal), done | accepted

        return jax.lax.while_loop(lambda carry: ~carry[2].all(), retry, (key, draw, done))[1]

    if flat.size < 4096:
        draw, done = jnp.zeros_like(flat), jnp.zeros(flat.shape, bool)
    else:
        draw, done = _propose(first_key, boosted)
        retry_key, gathered_key = jax.random.split(retry_key)
        slot = jnp.where(done, capacity, jnp.cumsum(~done) - 1)
        refused = jnp.full(capacity, flat.size).at[slot].set(jnp.arange(flat.size), mode="drop")
        shapes = boosted.at[refused].get(mode="fill", fill_value=1.0)
        redrawn = retry_until_accepted(gathered_key, shapes, shapes, refused == flat.size)
        draw = draw.at[refused].set(redrawn, mode="drop")
        done = done | (slot < capacity)
    draw = retry_until_accepted(retry_key, boosted, draw, done)
    # Gamma(a) = Gamma(a + 1) U^(1/a).
    log_uniform = jnp.log1p(-jax.random.uniform(boost_key, flat.shape, flat.dtype))
    return jnp.where(flat < 1, draw + log_uniform / flat, draw).reshape(jnp.shape(shape))


def log_dirichlet(key: PRNGKeyArray, concentration: Array, axis: int = -1) -> Array:
    """The logs of Dirichlet draws along an axis. Exact."""
    return jax.nn.log_softmax(log_gamma(key, concentration), axis=axis)


def invert_cdf(weights: Float[Array, "*batch n"], uniform: Array) -> Int[Array, "*batch"]:
    """The category that a uniform in [0, 1) selects from unnormalised weights.

    A category of zero weight is never selected.
    """
    size = weights.shape[-1]
    if size > _SHORT_AXIS:
        # A parallel prefix sum rounds unevenly, so it can rise across a zero weight.
        totals = jnp.where(weights > 0, jnp.cumsum(weights, axis=-1), 0)
        return jnp.argmax(totals > (uniform * totals.max(-1))[..., None], -1).astype(jnp.int32)
    running = [weights[..., 0]]
    for category in range(1, size):
        running.append(running[-1] + weights[..., category])
    target = uniform * running[-1]
    passed = ((total <= target).astype(jnp.int32) for total in running[:-1])
    return sum(passed, jnp.zeros(target.shape, jnp.int32))


def invert_cdf_twice(
    weights: Float[Array, "rows n"], uniforms: Float[Array, "2 rows"]
) -> Int[Array, " rows"]:
    """As ``invert_cdf``, for long rows: fold each into 16 columns, pick one, then pick in it."""
    rows, size = weights.shape
    if size <= _SHORT_AXIS:
        return invert_cdf(weights, uniforms[0])
    padded = jnp.pad(weights, ((0, 0), (0, -size % _SHORT_AXIS)))
    # Without the barrier XLA recomputes the weights, unvectorised, for each of their uses.
    folded = jax.lax.optimization_barrier(padded).reshape(rows, -1, _SHORT_AXIS)
    depth = folded.shape[1]
    short = depth <= _SHORT_AXIS
    totals = sum((folded[:, r] for r in range(1, depth)), folded[:, 0]) if short else folded.sum(1)
    column = invert_cdf(totals, uniforms[0])
    within = jnp.take_along_axis(folded, column[:, None, None], 2, mode="promise_in_bounds")
    return invert_cdf(within[..., 0], uniforms[1]) * _SHORT_AXIS + column


def categorical(key: PRNGKeyArray, weights: Float[Array, "*batch n"]) -> Int[Array, "*batch"]:
    """One draw from each row of unnormalised weights, for one random number a row."""
    return invert_cdf(weights, jax.random.uniform(key, weights.shape[:-1], weights.dtype))


def categorical_from_logs(key: PRNGKeyArray, logits: Array) -> Array:
    """One draw from each row of unnormalised log weights."""
    return categorical(key, peaked(logits))


def peaked(log_weights: Array) -> Array:
    """Weights scaled so that each row's largest is 1, which keeps products from underflowing."""
    return jnp.exp(log_weights - log_weights.max(-1, keepdims=True))


def slice_sample(
    key: PRNGKeyArray, log_density: Callable[[Array], Array], start: Array, width: float = 2.0
) -> Array:
    """One move of a real number that leaves the density invariant (Neal, 2003). Exact.

    A window of fixed width is placed at random over the start and shrunk, so the width affects
    only how far the move can go. Sample positive numbers on the log scale, with the Jacobian, and
    return -inf outside the support.

    There is no loop. Until a point is accepted, the points do not depend on the density: each side
    of the window is cut at a uniform place, after a wait whose rate is its length. So all are
    drawn and tried at once, and the earliest in the slice is the move. If a side runs out of
    points first, the start stays, as it would in the reverse move.
    """
    height_key, window_key, cut_key = jax.random.split(key, 3)
    dtype = jnp.result_type(start, 0.0)
    start = jnp.asarray(start, dtype)
    sides = width * (jax.random.uniform(window_key, dtype=dtype) - jnp.array([[1], [0]], dtype))
    cuts, waits = jax.random.exponential(cut_key, (2, 2, _SHRINKS), dtype)
    shifts = sides * jnp.exp(-cuts.cumsum(1))
    times = (waits / jnp.abs(jnp.hstack([sides, shifts[:, :-1]]))).cumsum(1)
    points = start + jnp.append(0, shifts)
    densities = jax.vmap(log_density)(points)
    inside = densities[1:] >= densities[0] - jax.random.exponential(height_key, dtype=dtype)
    # The start comes after every point that is in time.
    times = jnp.append(times[:, -1].min(), jnp.where(inside, times.ravel(), jnp.inf))
    return points[::-1][times[::-1].argmin()]
