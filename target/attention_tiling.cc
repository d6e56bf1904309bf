#include "target/attention_tiling.h"

#include <algorithm>
#include <string>

#include "base/integer_math.h"

namespace xla_gpu {
namespace {

constexpr int64_t kArrayAlignment = 32;
constexpr int64_t kMostStepWords = 256;
// What addresses, statistics and the fragments in flight need.
constexpr int64_t kOtherRegisters = 72;
constexpr int64_t kRegisterBudget = 256;

// An odd number of 16-byte pieces puts those of eight rows in different banks.
// Unlike a swizzle it suits any width, and keeps offsets constant.
int64_t PaddedPitch(int64_t width, ElementType type) {
  const int64_t piece = 16 / ByteWidth(type);
  return (CeilDiv(width, piece) | 1) * piece;
}

// Any order of k suits the first product. Whole matrices load in the real one,
// and else the widest loads are best.
const MmaIntrinsic* FirstIntrinsic(const MmaIntrinsic& second, int64_t width,
                                   const Target& target) {
  const std::string& real = second.part.empty() ? second.name : second.part;
  const MmaIntrinsic* best = FindIntrinsic(target, real);
  if (target.loads_matrices) return best;
  for (const MmaIntrinsic& other : IntrinsicsOf(target)) {
    if (other.part == real && other.k > best->k && width % other.k == 0) {
      best = &other;
    }
  }
  return best;
}

void LayOutPatches(const KernelProblem& problem, AttentionTiling& tiling) {
  tiling.key_width = problem.k;
  tiling.value_width =
      RoundUp(problem.value_width, AttentionTiling::kPatchColumns);
  const int64_t widest = std::max(tiling.key_width, tiling.value_width);
  tiling.query_tile = {tiling.key_width, tiling.queries};
  tiling.key_tile = {tiling.keys, PaddedPitch(widest, tiling.tile_type)};
  tiling.score_tile = {tiling.keys, tiling.queries};
  tiling.sum_tile = {tiling.value_width, tiling.queries};
  // The peaks, the factor that rescales the sums, and the totals.
  tiling.row_tile = {2 + kMostAttentionTotals, tiling.queries};
}

void LayOutFragments(const KernelProblem& problem, const Target& target,
                     AttentionTiling& tiling) {
  const MmaIntrinsic& second = *tiling.second;
  const ElementType type = problem.left;
  tiling.first = FirstIntrinsic(second, problem.k, target);
  tiling.queries_are_left = Feeds(second.sums, second.left);
  tiling.transposes_values = !target.loads_matrices && ByteWidth(type) < 4;
  tiling.key_width = RoundUp(problem.k, tiling.first->k);
  tiling.value_width = RoundUp(problem.value_width,
                               tiling.queries_are_left ? second.n : second.m);
  tiling.tile_type = type;
  tiling.key_tile = {tiling.keys, PaddedPitch(tiling.key_width, type)};
  tiling.value_tile = {tiling.keys, PaddedPitch(tiling.value_width, type)};
  if (tiling.transposes_values) {
    tiling.value_tile = {tiling.value_width, PaddedPitch(tiling.keys, type)};
  }

  const int64_t per_word = 4 / ByteWidth(type);
  int64_t words = tiling.queries * (tiling.value_width + tiling.keys);
  if (!target.copies_asynchronously) {
    words += tiling.stages * tiling.keys *
             std::max(tiling.key_width, tiling.value_width) / per_word;
  }
  const int64_t query_words = tiling.queries * tiling.key_width / per_word;
  if ((words + query_words) / tiling.threads + kOtherRegisters <=
      kRegisterBudget) {
    words += query_words;
  } else {
    tiling.query_tile = {tiling.queries, tiling.key_tile.pitch};
  }
  tiling.matrix_registers = words / tiling.threads;
  // Allowed more, a compiler may put the sums in registers that only matrix
  // instructions reach, and copy them out and back to rescale them.
  if (tiling.matrix_registers + kOtherRegisters <= kRegisterBudget &&
      2 * kRegisterBudget * tiling.threads <= target.multiprocessor.registers) {
    tiling.resident_blocks = 2;
  }
}

}  // namespace

AttentionTiling::AttentionTiling(const KernelProblem& problem,
                                 const LoweringConfig& config,
                                 const Target& target)
    : queries(config.tile_m),
      keys(config.reduction_tile),
      warps(config.subgroups_m),
      threads(warps * target.warp_size),
      stages(config.stages),
      second(FindIntrinsic(target, config.intrinsic)),
      step_words(CeilDiv(CeilDiv(problem.n, keys), 32)) {
  if (step_words > kMostStepWords) step_words = 0;
  if (second == nullptr) {
    LayOutPatches(problem, *this);
  } else {
    LayOutFragments(problem, target, *this);
  }
}

int64_t AttentionTiling::SharedBytes() const {
  int64_t bytes = RoundUp(4 * (kStepSets * step_words + 1), kArrayAlignment);
  for (const int64_t count :
       {query_tile.size(), stages * key_tile.size(), stages * value_tile.size(),
        score_tile.size(), sum_tile.size(), row_tile.size()}) {
    bytes += RoundUp(count * ByteWidth(tile_type), kArrayAlignment);
  }
  return bytes;
}

}  // namespace xla_gpu
