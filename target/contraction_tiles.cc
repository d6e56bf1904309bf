#include "target/contraction_tiles.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/float_codec.h"
#include "base/integer_math.h"

namespace xla_gpu {
namespace {

using enum ElementType;

// A GPU does fewer multiply-adds than this in the time of a launch.
constexpr double kLeastRoundedWork = 1 << 25;
// What the sums may take of shared memory, if the factors take less.
constexpr int64_t kResultBytes = 32 << 10;
// The builder gives each shared array a multiple of this.
constexpr int64_t kSharedAlignment = 32;
constexpr int kWarpColumns = 16;
constexpr int kWordBytes = 4;

bool FloatHoldsFloat(ElementType wide, ElementType narrow) {
  const FloatFormat& to = FormatOf(wide);
  const FloatFormat& from = FormatOf(narrow);
  return to.specials == FloatFormat::Specials::kIeee &&
         to.mantissa_bits >= from.mantissa_bits &&
         to.bias + to.mantissa_bits >= from.bias + from.mantissa_bits &&
         LargestFinite(wide) >= LargestFinite(narrow);
}

// Whether each thread's share of a factor is one widest vector along k.
bool TakesWholeVectors(const MmaIntrinsic& intrinsic, const Target& target) {
  const int elements = intrinsic.left.elements();
  return elements * ByteWidth(intrinsic.left_type) == target.vector_bytes &&
         intrinsic.left.PlaceOf(0, elements - 1) ==
             FragmentLayout::Place{0, elements - 1};
}

PlainTiles::Side PlainSide(int64_t size, int64_t threads, int widest,
                           int64_t depth, bool depth_is_minor, bool is_alone) {
  PlainTiles::Side side{.threads = threads};
  side.lanes = std::gcd(widest, size / threads);
  side.vectors = size / threads / side.lanes;
  if (is_alone && depth_is_minor && side.lanes == 1) {
    // Elements that are read one at a time may as well stay in memory's order.
    side.outer_stride = depth;
  } else {
    // Padding spreads transposing stores over the banks.
    side.depth_stride = size + (depth_is_minor && !is_alone ? side.lanes : 0);
  }
  side.count = std::max(side.outer_stride * size, side.depth_stride * depth);
  return side;
}

}  // namespace

double MultiplyAdds(const KernelProblem& problem) {
  return static_cast<double>(problem.batch) * problem.m * problem.n * problem.k;
}

ElementType SumTypeOf(const KernelProblem& problem) {
  if (problem.result == kPred) return kU32;
  return IsFloat(problem.result) &&
                 (problem.left == kF64 || problem.right == kF64)
             ? kF64
             : AccumulatorType(problem.result);
}

bool HoldsExactly(ElementType wide, ElementType narrow) {
  if (wide == narrow) return true;
  if (!IsComputable(wide) || !IsComputable(narrow) || wide == kPred) {
    return false;
  }
  if (narrow == kPred) return true;
  if (IsFloat(narrow)) return IsFloat(wide) && FloatHoldsFloat(wide, narrow);
  if (IsFloat(wide))
    return BitWidth(narrow) <= FormatOf(wide).mantissa_bits + 1;
  return BitWidth(wide) > BitWidth(narrow) &&
         (IsSignedInteger(wide) || IsUnsignedInteger(narrow));
}

bool Fits(const MmaIntrinsic& intrinsic, const KernelProblem& problem) {
  const ElementType sum = SumTypeOf(problem);
  // Integers wrap, so the low bits of a wider sum are right.
  const bool adds_alike =
      IsFloat(sum)
          ? intrinsic.sum_type == sum
          : IsInteger(intrinsic.sum_type) && IsInteger(problem.result) &&
                BitWidth(intrinsic.sum_type) >= BitWidth(sum);
  return adds_alike && (problem.allows_tf32 || !intrinsic.is_tf32) &&
         HoldsExactly(intrinsic.left_type, problem.left) &&
         HoldsExactly(intrinsic.right_type, problem.right);
}

bool GainsFromRounding(const KernelProblem& problem) {
  return MultiplyAdds(problem) >= kLeastRoundedWork;
}

const MmaIntrinsic* PreferredIntrinsic(const KernelProblem& problem,
                                       const Target& target) {
  // The least is the best. Among equals the table's order decides.
  const auto rank = [&](const MmaIntrinsic& intrinsic) {
    const bool suits_loads = !target.loads_matrices &&
                             intrinsic.k <= problem.k &&
                             TakesWholeVectors(intrinsic, target);
    return std::tuple(ByteWidth(intrinsic.left_type), !intrinsic.is_tf32,
                      intrinsic.left_type != problem.left,
                      intrinsic.right_type != problem.right, !suits_loads);
  };
  const MmaIntrinsic* best = nullptr;
  for (const MmaIntrinsic& intrinsic : IntrinsicsOf(target)) {
    if (Fits(intrinsic, problem) &&
        (!intrinsic.is_tf32 || GainsFromRounding(problem)) &&
        (best == nullptr || rank(intrinsic) < rank(*best))) {
      best = &intrinsic;
    }
  }
  return best;
}

ContractionGrid::ContractionGrid(const KernelProblem& problem,
                                 const LoweringConfig& config)
    : row_tiles(CeilDiv(problem.m, config.tile_m)),
      column_tiles(CeilDiv(problem.n, config.tile_n)),
      steps(CeilDiv(CeilDiv(problem.k, config.reduction_tile), config.split)) {}

MatrixTiles::MatrixTiles(const KernelProblem& problem,
                         const LoweringConfig& config,
                         const MmaIntrinsic& intrinsic, const Target& target) {
  const int64_t depth = config.stages * config.reduction_tile;
  left_bytes = depth * config.tile_m * ByteWidth(intrinsic.left_type);
  right_bytes = depth * config.tile_n * ByteWidth(intrinsic.right_type);
  const int64_t factor_bytes = left_bytes + problem.products * right_bytes;

  // Rounding on the way in is unrolled, so it has to be one instruction.
  const bool rounds_early =
      config.split == 1 && intrinsic.sum_type == kF32 &&
      (problem.result == kF16 ||
       (problem.result == kBF16 && target.converts_to_bf16));
  result_type = rounds_early ? problem.result : intrinsic.sum_type;
  const int64_t result_bytes =
      problem.products * config.tile_m * config.tile_n * ByteWidth(result_type);
  while (result_turns < config.subgroups_m &&
         result_bytes / result_turns > std::max(factor_bytes, kResultBytes)) {
    result_turns *= 2;
  }
  shared_bytes = std::max(factor_bytes, result_bytes / result_turns);
}

PlainTiles::PlainTiles(const KernelProblem& problem,
                       const LoweringConfig& config, const Target& target) {
  const FragmentLayout::Place warp = WarpShape(target);
  const int widest = WidestLanes(problem, target);
  // A CPU repeats an element of the left factor as it loads it.
  const bool is_alone = target.warp_size == 1;
  rows = PlainSide(config.tile_m, int64_t{config.subgroups_m} * warp.row,
                   is_alone ? 1 : widest, config.reduction_tile,
                   problem.left_k_is_minor, is_alone);
  columns = PlainSide(config.tile_n, int64_t{config.subgroups_n} * warp.column,
                      widest, config.reduction_tile, problem.right_k_is_minor,
                      is_alone);
  const auto bytes = [&](const Side& side) {
    return RoundUp(side.count * ByteWidth(SumTypeOf(problem)),
                   kSharedAlignment);
  };
  shared_bytes = bytes(rows) + problem.products * bytes(columns);
}

FragmentLayout::Place PlainTiles::WarpShape(const Target& target) {
  const int columns = std::min(target.warp_size, kWarpColumns);
  return {target.warp_size / columns, columns};
}

int PlainTiles::WidestLanes(const KernelProblem& problem,
                            const Target& target) {
  return target.vector_bytes /
         std::max(ByteWidth(SumTypeOf(problem)), kWordBytes);
}

int64_t ContractionSharedBytes(const KernelProblem& problem,
                               const LoweringConfig& config,
                               const Target& target) {
  const MmaIntrinsic* intrinsic = FindIntrinsic(target, config.intrinsic);
  return intrinsic != nullptr
             ? MatrixTiles(problem, config, *intrinsic, target).shared_bytes
             : PlainTiles(problem, config, target).shared_bytes;
}

}  // namespace xla_gpu
