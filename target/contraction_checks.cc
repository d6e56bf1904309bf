#include "target/contraction_checks.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/integer_math.h"
#include "base/status_macros.h"
#include "target/contraction_tiles.h"
#include "target/mma.h"
#include "target/rejected.h"

namespace xla_gpu {
namespace {

// These bound a kernel's code: its sums on a CPU, in vectors, and the matrix
// instructions of one step.
constexpr int64_t kMostHostSums = 64;
constexpr int64_t kMostInstructions = 1024;
// What a thread needs beside its sums, at the very least.
constexpr int kSpareRegisters = 32;
constexpr int kUsualRegisters = 256;

// `unit` is the least that one subgroup can take along `axis`.
absl::Status CheckSide(std::string_view axis, int64_t tile, int subgroups,
                       int64_t unit) {
  if (tile % (subgroups * unit) == 0) return absl::OkStatus();
  return Rejected(
      "'tile_%s' is %d, but its %d subgroups each take a multiple of %d. Make "
      "it a multiple of %d, or lower 'subgroups_%s'.",
      axis, tile, subgroups, unit, subgroups * unit, axis);
}

absl::Status CheckMatrixTiles(const LoweringConfig& config,
                              const MmaIntrinsic& intrinsic) {
  const std::pair<std::string_view, int64_t> sizes[] = {
      {"tile_m", config.tile_m},
      {"tile_n", config.tile_n},
      {"reduction_tile", config.reduction_tile}};
  for (const auto& [name, size] : sizes) {
    if (!std::has_single_bit(static_cast<uint64_t>(size))) {
      return Rejected(
          "'%s' is %d, but the tiles of an intrinsic are powers of two. Write "
          "%d or %d.",
          name, size, PowerOfTwoAtMost(size), PowerOfTwoAtLeast(size));
    }
  }
  RETURN_IF_ERROR(
      CheckSide("m", config.tile_m, config.subgroups_m, intrinsic.m));
  RETURN_IF_ERROR(
      CheckSide("n", config.tile_n, config.subgroups_n, intrinsic.n));
  if (config.reduction_tile < intrinsic.k) {
    return Rejected(
        "'reduction_tile' is %d, but the intrinsic '%s' takes %d of k at once. "
        "Raise it to that.",
        config.reduction_tile, intrinsic.name, intrinsic.k);
  }
  return absl::OkStatus();
}

absl::Status CheckPlainTiles(const LoweringConfig& config,
                             const Target& target) {
  if (config.stages != 1) {
    return Rejected(
        "'stages' is %d, but a kernel with no intrinsic has one. Write "
        "stages=1, or leave it out.",
        config.stages);
  }
  const FragmentLayout::Place warp = PlainTiles::WarpShape(target);
  RETURN_IF_ERROR(CheckSide("m", config.tile_m, config.subgroups_m, warp.row));
  return CheckSide("n", config.tile_n, config.subgroups_n, warp.column);
}

absl::Status CheckHostSums(const KernelProblem& problem,
                           const LoweringConfig& config, const Target& target) {
  const PlainTiles tiles(problem, config, target);
  const int64_t vectors =
      tiles.rows.vectors * tiles.columns.vectors * problem.products;
  if (vectors <= kMostHostSums) return absl::OkStatus();
  return Rejected(
      "it needs %d vectors of sums, but %s allows %d. Shrink 'tile_m' (now %d) "
      "or 'tile_n' (now %d), which is best a multiple of %d.",
      vectors, target.name, kMostHostSums, config.tile_m, config.tile_n,
      PlainTiles::WidestLanes(problem, target));
}

absl::Status CheckRegisters(const KernelProblem& problem,
                            const LoweringConfig& config, int64_t threads,
                            const Target& target) {
  const int64_t needed = config.tile_m * config.tile_n * problem.products *
                             CeilDiv(ByteWidth(SumTypeOf(problem)), 4) /
                             threads +
                         kSpareRegisters;
  int64_t allowed = target.most_registers_per_thread > 0
                        ? target.most_registers_per_thread
                        : kUsualRegisters;
  if (target.multiprocessor.registers > 0) {
    allowed = std::min(allowed, target.multiprocessor.registers / threads);
  }
  if (needed <= allowed) return absl::OkStatus();
  return Rejected(
      "it needs at least %d registers in each of %d threads, but %s allows %d. "
      "Shrink 'tile_m' (now %d) or 'tile_n' (now %d), or change the number of "
      "subgroups (now %d x %d).",
      needed, threads, target.name, allowed, config.tile_m, config.tile_n,
      config.subgroups_m, config.subgroups_n);
}

absl::Status CheckSharedBytes(const KernelProblem& problem,
                              const LoweringConfig& config,
                              const Target& target) {
  const int64_t needed = ContractionSharedBytes(problem, config, target);
  if (needed <= target.most_shared_bytes_per_block) return absl::OkStatus();
  return Rejected(
      "it needs %d bytes of shared memory, but %s allows %d per block. %s "
      "'reduction_tile' (now %d), 'tile_m' (now %d) or 'tile_n' (now %d).",
      needed, target.name, target.most_shared_bytes_per_block,
      config.stages > 1
          ? absl::StrCat("Lower 'stages' (now ", config.stages, "), or shrink")
          : "Shrink",
      config.reduction_tile, config.tile_m, config.tile_n);
}

absl::Status CheckCodeSize(const KernelProblem& problem,
                           const LoweringConfig& config,
                           const MmaIntrinsic& intrinsic) {
  const int64_t count = (config.tile_m / config.subgroups_m / intrinsic.m) *
                        (config.tile_n / config.subgroups_n / intrinsic.n) *
                        (config.reduction_tile / intrinsic.k) *
                        problem.products * intrinsic.parts;
  if (count <= kMostInstructions) return absl::OkStatus();
  return Rejected(
      "a step takes %d matrix instructions, but at most %d are unrolled. "
      "Shrink 'reduction_tile' (now %d), or use more subgroups.",
      count, kMostInstructions, config.reduction_tile);
}

absl::Status CheckSplit(const KernelProblem& problem,
                        const LoweringConfig& config) {
  const ContractionGrid grid(problem, config);
  const double blocks = static_cast<double>(problem.batch) * grid.row_tiles *
                        grid.column_tiles * config.split;
  if (config.split == 1 || blocks <= std::numeric_limits<int32_t>::max()) {
    return absl::OkStatus();
  }
  return Rejected(
      "it needs %.0f blocks, but a grid has at most 2^31 - 1. Lower 'split' "
      "(now %d).",
      blocks, config.split);
}

}  // namespace

absl::Status CheckIntrinsic(const KernelProblem& problem,
                            const std::string& name, const Target& target) {
  const MmaIntrinsic* intrinsic = FindIntrinsic(target, name);
  if (name == kNoIntrinsic ||
      (intrinsic != nullptr && Fits(*intrinsic, problem))) {
    return absl::OkStatus();
  }
  std::vector<std::string_view> fitting;
  for (const MmaIntrinsic& other : IntrinsicsOf(target)) {
    if (Fits(other, problem)) fitting.push_back(other.name);
  }
  fitting.emplace_back(kNoIntrinsic);
  const std::string choices = absl::StrJoin(fitting, ", ");
  if (intrinsic == nullptr) {
    return Rejected(
        "%s has no intrinsic '%s'. For this product, choose from: %s.",
        target.name, name, choices);
  }
  if (intrinsic->is_tf32 && !problem.allows_tf32) {
    return Rejected(
        "the intrinsic '%s' rounds to TF32, which needs f32 factors, the "
        "default precision and the option 'tf32'. Choose from: %s.",
        name, choices);
  }
  return Rejected(
      "the intrinsic '%s' takes %s x %s and sums in %s, but the product takes "
      "%s x %s and sums in %s. Choose from: %s.",
      name, ElementTypeName(intrinsic->left_type),
      ElementTypeName(intrinsic->right_type),
      ElementTypeName(intrinsic->sum_type), ElementTypeName(problem.left),
      ElementTypeName(problem.right), ElementTypeName(SumTypeOf(problem)),
      choices);
}

absl::Status CheckContractionConfig(const KernelProblem& problem,
                                    const LoweringConfig& config,
                                    const Target& target) {
  const int64_t threads =
      int64_t{config.subgroups_m} * config.subgroups_n * target.warp_size;
  if (threads > target.most_threads_per_block) {
    return Rejected(
        "its %d x %d subgroups are %d threads, but %s allows %d per block. "
        "Lower 'subgroups_m' or 'subgroups_n'.",
        config.subgroups_m, config.subgroups_n, threads, target.name,
        target.most_threads_per_block);
  }
  const MmaIntrinsic* intrinsic = FindIntrinsic(target, config.intrinsic);
  RETURN_IF_ERROR(intrinsic != nullptr ? CheckMatrixTiles(config, *intrinsic)
                                       : CheckPlainTiles(config, target));
  RETURN_IF_ERROR(CheckSharedBytes(problem, config, target));
  RETURN_IF_ERROR(target.warp_size == 1
                      ? CheckHostSums(problem, config, target)
                      : CheckRegisters(problem, config, threads, target));
  if (intrinsic != nullptr) {
    RETURN_IF_ERROR(CheckCodeSize(problem, config, *intrinsic));
  }
  return CheckSplit(problem, config);
}

}  // namespace xla_gpu
