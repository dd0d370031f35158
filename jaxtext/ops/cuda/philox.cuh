// Philox4x32-10 (Salmon and others, 2011). A draw follows from the seed and a counter alone, so no
// result depends on the order in which threads run.
struct Seed { unsigned low, high; };
struct Bits { unsigned a, b, c, d; };

__device__ inline Bits philox(Seed seed, Bits x) {
#pragma unroll
  for (int round = 0; round < 10; ++round) {
    const unsigned long long first = 0xD2511F53ull * x.a, second = 0xCD9E8D57ull * x.c;
    x = {unsigned(second >> 32) ^ x.b ^ seed.low, unsigned(second),
         unsigned(first >> 32) ^ x.d ^ seed.high, unsigned(first)};
    seed = {seed.low + 0x9E3779B9u, seed.high + 0xBB67AE85u};
  }
  return x;
}

// In [0, 1).
__device__ inline float uniform(unsigned bits) { return (bits >> 8) * 0x1p-24f; }

// A standard exponential, from all 32 bits where they matter: near 0 and in the tail.
__device__ inline float exponential(unsigned bits) {
  const bool small = bits >> 31;
  const float u = ((bits & 0x7fffffffu) + 0.5f) * 0x1p-32f;
  return small ? -log1pf(-u) : -logf(u);
}
