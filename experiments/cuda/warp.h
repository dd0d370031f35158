// What a kernel needs of CUDA, on a CPU. A warp is 32 fibres, each of which runs until it must hear
// from the others. Warps run one after another, last first, so that a kernel cannot lean on order.
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include <utility>

#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(...)
#define __clz __builtin_clz
#define __fdividef(a, b) ((a) / (b))
#define rsqrtf(x) (1 / sqrtf(x))
#define cospif(x) float(cos(M_PI * (x)))

static struct { unsigned x; } threadIdx, blockIdx, blockDim;
static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a < b ? b : a; }
static void atomicAdd(int* place, int change) { *place += change; }
template <class To, class From> To bits_as(From value) {
  To result;
  memcpy(&result, &value, 4);
  return result;
}
#define __int_as_float bits_as<float>
#define __float_as_int bits_as<int>

namespace warp {
static jmp_buf fibres[32], caller;
static unsigned lane, meetings[32], posted[2][32];
static void (*kernel)();
static void** arguments;

[[noreturn]] static void resume(unsigned next) {
  threadIdx.x = threadIdx.x / 32 * 32 + (lane = next);
  _longjmp(fibres[lane], 1);
}

// On a GPU this would hang, or read rubbish.
static void require_together(unsigned other, unsigned expected) {
  if (meetings[other] != expected) fputs("A warp's threads missed a shuffle.\n", stderr), abort();
}

// Post a value, and come back when all 32 have.
static const unsigned* meet(unsigned value) {
  posted[++meetings[lane] % 2][lane] = value;
  if (lane) require_together(lane - 1, meetings[lane]);
  if (!_setjmp(fibres[lane])) resume((lane + 1) % 32);
  return posted[meetings[lane] % 2];
}

static void fibre() {
  if (!_setjmp(fibres[lane])) _longjmp(caller, 1);
  for (;;) {
    kernel();
    require_together(0, meetings[lane]);
    if (_setjmp(fibres[lane])) continue;
    if (lane == 31) _longjmp(caller, 1);
    resume(lane + 1);
  }
}

static void run(void (*function)(), int grid, int block, void** pointers) {
  static char stacks[32][1 << 16];
  static ucontext_t contexts[32];
  static long number;
  kernel = function, arguments = pointers, blockDim.x = block;
  for (lane = 0; lane < 32; ++lane) {
    if (_setjmp(caller)) continue;
    getcontext(contexts + lane);
    contexts[lane].uc_stack.ss_sp = stacks[lane];
    contexts[lane].uc_stack.ss_size = sizeof stacks[lane];
    makecontext(contexts + lane, fibre, 0);
    setcontext(contexts + lane);
  }
  for (number = long(grid) * block / 32 - 1; number >= 0; --number) {
    if (_setjmp(caller)) continue;
    blockIdx.x = number * 32 / blockDim.x, threadIdx.x = number * 32 % blockDim.x;
    resume(0);
  }
}

template <class... A, size_t... I> void call(void (*function)(A...), std::index_sequence<I...>) {
  function((A)arguments[I]...);
}
template <class... A> void call(void (*function)(A...)) {
  call(function, std::index_sequence_for<A...>{});
}
template <class... A> int arity(void (*)(A...)) { return sizeof...(A); }
}  // namespace warp

template <class T> T __shfl_sync(unsigned, T value, int from, int width) {
  const unsigned* all = warp::meet(bits_as<unsigned>(value));
  return bits_as<T>(all[warp::lane / width * width + from % width]);
}
template <class T> T __shfl_up_sync(unsigned mask, T value, int gap, int width) {
  const int own = warp::lane % width;
  return __shfl_sync(mask, value, own >= gap ? own - gap : own, width);
}
static unsigned __ballot_sync(unsigned, bool vote) {
  const unsigned* all = warp::meet(unsigned(vote) << warp::lane);
  unsigned votes = 0;
  for (int lane = 0; lane < 32; ++lane) votes |= all[lane];
  return votes;
}
#define __any_sync __ballot_sync

// False if XLA passed another number of buffers than the kernel takes.
#define LAUNCHER(name) \
  extern "C" bool launch_##name(int grid, int block, void** pointers, int count) { \
    if (count == warp::arity(name)) warp::run([] { warp::call(name); }, grid, block, pointers); \
    return count == warp::arity(name); \
  }
