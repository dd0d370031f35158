// Redraw every token's topic, given drawn mixtures and block masses, and move its counts. Exact.
//
//   p(z = k)  ~  theta_dk * m_bk * (n_wk + beta_wk) / (n_bk + beta_bk)     (without this token)
//
// Blocks are independent, so GROUP threads take one segment: a block, or a piece of a block that
// has one word. Topics are given to the threads four at a time. Each thread keeps its own topics'
// counts and factors (all after theta) in shared memory that no other thread reads, so there is no
// barrier, and a token changes only two factors. Sums between segments are integer atomics, so the
// result does not depend on their order.
//
// Macros: WIDTH, the columns of every table; GROUP, a power of two up to 32; WORD_PRIOR, 1 for a
// prior for each word and topic, and 0 for one number.
constexpr unsigned WARP = 0xffffffffu;
constexpr int ROW = WIDTH / 4, QUADS = (ROW + GROUP - 1) / GROUP;

template <class T> struct alignas(16) Quad { T x[4]; };
struct Sizes { long long chains, segments, tokens, rows, words, blocks; };
struct Segment { int start, stop, first_run, one_word; };
struct Run { int word, stop; };

// For each of this thread's quads, q, and where that is in a row of a table.
#define OWN_QUADS \
  _Pragma("unroll") for (int q = 0, at = member; q < QUADS; ++q, at += GROUP) \
    if (q < ROW / GROUP || at < ROW)
#define FOUR _Pragma("unroll") for (int j = 0; j < 4; ++j)

extern "C" __global__ void __launch_bounds__(32) sweep(
    const Sizes* __restrict__ sizes, const Segment* __restrict__ segments,
    const Run* __restrict__ runs, const int* __restrict__ rows, const int* __restrict__ word_blocks,
    const Seed* __restrict__ seeds, const Quad<float>* __restrict__ theta,
    const Quad<float>* __restrict__ masses, const float* __restrict__ word_priors,
    const float* __restrict__ block_priors, const void*, const void*, const void*, const void*,
    unsigned short* topics, int* row_counts, Quad<int>* word_counts, Quad<int>* block_counts) {
  __shared__ Quad<int> n_w[QUADS][32], n_b[QUADS][32];
  __shared__ Quad<float> mass[QUADS][32], factor[QUADS][32];

  const int lane = threadIdx.x, member = lane % GROUP;
  const long long job = (long long)blockIdx.x * (32 / GROUP) + lane / GROUP;
  // A spare group writes nothing, but must stay for the warp's shuffles.
  const bool spare = job >= sizes->chains * sizes->segments;
  const long long chain = spare ? 0 : job / sizes->segments;
  const unsigned number = job % sizes->segments;
  const Segment segment = segments[number];
  const int length = spare ? 0 : segment.stop - segment.start, last = max(length - 1, 0);
  const Seed seed = seeds[chain];
  const long long first_word = chain * sizes->words;
  const long long block = chain * sizes->blocks + word_blocks[runs[segment.first_run].word];
  rows += segment.start;
  topics += chain * sizes->tokens + segment.start;
  theta += chain * sizes->rows * ROW;
  row_counts += chain * sizes->rows * WIDTH;

#if WORD_PRIOR
  __shared__ Quad<float> beta_w[QUADS][32], beta_b[QUADS][32];
  OWN_QUADS beta_b[q][lane] = ((const Quad<float>*)block_priors)[block * ROW + at];
#else
  const float beta_w = word_priors[chain], beta_b = block_priors[block];
#endif

  // The ratio of a block's only word is 1. Other groups may be at work on its other pieces, so its
  // counts are never read: they start at 0, and the changes are added at the end.
  auto set_factor = [&](int q, int j) {
#if WORD_PRIOR
    const float word_prior = beta_w[q][lane].x[j], block_prior = beta_b[q][lane].x[j];
#else
    const float word_prior = beta_w, block_prior = beta_b;
#endif
    const float ratio =
        __fdividef(n_w[q][lane].x[j] + word_prior, n_b[q][lane].x[j] + block_prior);
    factor[q][lane].x[j] = mass[q][lane].x[j] * (segment.one_word ? 1 : ratio);
  };
  auto load = [&](Quad<int> (*own)[32], const Quad<int>* table) {
    OWN_QUADS own[q][lane] = segment.one_word ? Quad<int>{} : table[at];
  };
  auto store = [&](Quad<int> (*own)[32], Quad<int>* table) {
    OWN_QUADS {
      const Quad<int> counts = own[q][lane];
      if (!segment.one_word) table[at] = counts;
      else FOUR if (counts.x[j]) atomicAdd(table[at].x + j, counts.x[j]);
    }
  };
  auto move = [&](unsigned topic, int change) {
    if (topic / 4 % GROUP != member) return;
    const int q = topic / 4 / GROUP, j = topic % 4;
    n_w[q][lane].x[j] += change, n_b[q][lane].x[j] += change;
    set_factor(q, j);
  };

  if (length) load(n_b, block_counts + block * ROW);
  OWN_QUADS mass[q][lane] = masses[block * ROW + at], factor[q][lane] = {};

  // Each token's row is fetched two steps ahead, and its mixture and topic one.
  int row = rows[0], next_row = rows[min(1, last)], old = topics[0];
  Quad<float> mixture[QUADS] = {};
  OWN_QUADS mixture[q] = theta[(long long)row * ROW + at];
  const Run* next_run = runs + segment.first_run;
  Run run = {0, segment.start};
  Bits bits = {};

#pragma unroll 1
  for (int step = 0; __any_sync(WARP, step < length); ++step) {
    const bool active = step < length;
    const int later_row = rows[min(step + 2, last)], next_old = topics[min(step + 1, last)];
    if (active && segment.start + step == run.stop) {
      run = *next_run++;
      const long long word = (first_word + run.word) * ROW;
      load(n_w, word_counts + word);
#if WORD_PRIOR
      OWN_QUADS beta_w[q][lane] = ((const Quad<float>*)word_priors)[word + at];
#endif
      OWN_QUADS FOUR set_factor(q, j);
    }
    if (active) move(old, -1);

    float running[4 * QUADS], sum = 0;
#pragma unroll
    for (int q = 0; q < QUADS; ++q) {
      const bool own = q < ROW / GROUP || q * GROUP + member < ROW;
      const Quad<float> factors = own ? factor[q][lane] : Quad<float>{};
      FOUR running[4 * q + j] = sum += mixture[q].x[j] * factors.x[j];
    }
    OWN_QUADS mixture[q] = theta[(long long)next_row * ROW + at];
    float through = sum;
#pragma unroll
    for (int gap = 1; gap < GROUP; gap *= 2) {
      const float below = __shfl_up_sync(WARP, through, gap, GROUP);
      if (member >= gap) through += below;
    }

    if (step % 4 == 0) bits = philox(seed, {unsigned(step / 4), number, 0, 0});
    const float total = __shfl_sync(WARP, through, GROUP - 1, GROUP);
    const float target = uniform(bits.a) * total - (through - sum);
    bits = {bits.b, bits.c, bits.d, 0};
    // The last thread with any weight that starts at or before the target has the topic. Keeping
    // the target below its sum means that no rounding can pick a topic of weight 0.
    const unsigned found =
        __ballot_sync(WARP, sum > 0 && target >= 0) >> (lane - member) & WARP >> (32 - GROUP);
    const float within = fminf(target, __int_as_float(__float_as_int(sum) - 1));
    unsigned passed = 0;
#pragma unroll
    for (int i = 0; i < 4 * QUADS - 1; ++i) passed += running[i] <= within;
    const int mine = (passed / 4 * GROUP + member) * 4 + passed % 4;
    const int chosen = __shfl_sync(WARP, mine, 31 - __clz(found | 1), GROUP);
    const int topic = found ? chosen : old;

    if (active) {
      move(topic, 1);
      if (member == 0 && topic != old) {
        topics[step] = topic;
        atomicAdd(row_counts + (long long)row * WIDTH + old, -1);
        atomicAdd(row_counts + (long long)row * WIDTH + topic, 1);
      }
      if (segment.start + step + 1 == run.stop)
        store(n_w, word_counts + (first_word + run.word) * ROW);
    }
    row = next_row, next_row = later_row, old = next_old;
  }
  if (length) store(n_b, block_counts + block * ROW);
}
