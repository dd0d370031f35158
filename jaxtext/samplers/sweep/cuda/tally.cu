// Count each slot's topic by row and by word. Slots keep no word, and XLA would need twenty bytes
// a token to find it.
struct Sizes { long long chains, tokens, runs, rows, words, width; };
struct Run { int word, stop; };

extern "C" __global__ void tally(
    const Sizes* sizes, const Run* runs, const int* rows, const unsigned short* topics,
    const void*, const void*, int* row_counts, int* word_counts) {
  const long long flat = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  const long long chain = flat / sizes->tokens, slot = flat - chain * sizes->tokens;
  // Slots beyond the last run pad a share of the corpus.
  if (chain >= sizes->chains || slot >= runs[sizes->runs - 1].stop) return;
  int low = 0, high = sizes->runs - 1;
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (runs[middle].stop <= slot) low = middle + 1;
    else high = middle;
  }
  atomicAdd(row_counts + (chain * sizes->rows + rows[slot]) * sizes->width + topics[flat], 1);
  atomicAdd(word_counts + (chain * sizes->words + runs[low].word) * sizes->width + topics[flat], 1);
}
