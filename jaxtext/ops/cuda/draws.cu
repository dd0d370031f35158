// Draws whose loops have no fixed length. In XLA the host would drive those loops; here each
// thread runs its own, for one cell of one chain.
struct Sizes { long long chains, cells, columns; };

struct Cell {
  long long chain, place, flat;

  __device__ Cell(const Sizes& sizes) : flat((long long)blockIdx.x * blockDim.x + threadIdx.x) {
    chain = flat / sizes.cells, place = flat - chain * sizes.cells;
  }
  __device__ Bits random(const Seed* seeds, unsigned turn) const {
    return philox(seeds[chain], {unsigned(place), unsigned(place >> 32), turn, 0});
  }
};

// Replace each shape by the log of a Gamma(shape, 1) draw (Marsaglia and Tsang, 2000). Exact.
extern "C" __global__ void log_gamma(
    const Sizes* sizes, const Seed* seeds, const void*, float* values) {
  const Cell cell(*sizes);
  if (cell.chain >= sizes->chains) return;
  const float shape = values[cell.flat], d = (shape < 1 ? shape + 1 : shape) - 1.f / 3;
  for (unsigned turn = 0;; ++turn) {
    const Bits bits = cell.random(seeds, turn);
    const float normal = sqrtf(2 * exponential(bits.a)) * cospif(2 * uniform(bits.b));
    const float t = normal * rsqrtf(9 * d), log_cube = 3 * log1pf(t);
    // The bound is 3d (log1p(t) - t + t^2/2 - t^3/3), which cancels badly for small t.
    const float series =
        t * t * t * t * (-1.f / 4 + t * (1.f / 5 + t * (-1.f / 6 + t * (1.f / 7 - t / 8))));
    const float bound = d * (fabsf(t) < 0.1f ? 3 * series : log_cube - t * (3 - t * (1.5f - t)));
    // Written so that a NaN shape is accepted: it must not keep the loop going.
    if (t <= -1 || -exponential(bits.c) > bound) continue;
    // Gamma(a) = Gamma(a + 1) U^(1/a).
    values[cell.flat] = logf(d) + log_cube - (shape < 1 ? exponential(bits.d) / shape : 0);
    return;
  }
}

// Replace each count by the tables that so many customers open in a Chinese restaurant. Exact.
// Customer j, from 0, opens one with chance prior / (prior + j). The chances fall, so a geometric
// jump at the present one finds the next candidate, and the work is logarithmic in the count.
extern "C" __global__ void tables(
    const Sizes* sizes, const Seed* seeds, const float* priors, const void*, int* counts) {
  const Cell cell(*sizes);
  if (cell.chain >= sizes->chains) return;
  const int count = counts[cell.flat];
  if (count < 2) return;
  const float prior = priors[cell.chain * sizes->columns + cell.place % sizes->columns];
  int opened = 1;
  for (int next = 1; next < count; ++next) {
    const Bits bits = cell.random(seeds, next);
    const float jump = exponential(bits.a) / log1pf(prior / next), before = prior + next;
    if (!(jump < count - next)) break;
    next += int(jump);
    opened += uniform(bits.b) * (prior + next) < before;
  }
  counts[cell.flat] = opened;
}
