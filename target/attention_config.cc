#include "target/attention_config.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_join.h"
#include "base/integer_math.h"
#include "base/status_macros.h"
#include "target/attention_tiling.h"
#include "target/contraction_tiles.h"
#include "target/mma.h"
#include "target/rejected.h"

namespace xla_gpu {
namespace {

// Beyond this many registers of matrices, a thread is sure to spill.
constexpr int64_t kMostMatrixRegisters = 208;
// The compiler's own choices leave room for whatever the scores go through.
constexpr int64_t kSafeMatrixRegisters = 160;

bool Suits(const MmaIntrinsic& intrinsic, const KernelProblem& problem) {
  return intrinsic.left_type == problem.left &&
         intrinsic.right_type == problem.left &&
         intrinsic.sum_type == ElementType::kF32 &&
         (problem.allows_tf32 || !intrinsic.is_tf32) &&
         ChainsProducts(intrinsic);
}

// The best first.
std::vector<std::string> IntrinsicNames(const KernelProblem& problem,
                                        const Target& target) {
  std::vector<std::string> names;
  for (const MmaIntrinsic& intrinsic : IntrinsicsOf(target)) {
    if (Suits(intrinsic, problem)) names.push_back(intrinsic.name);
  }
  names.emplace_back(kNoIntrinsic);
  return names;
}

// What the sides of a tile are multiples of. With an intrinsic, that for
// queries is for each warp.
struct Granules {
  Granules(const MmaIntrinsic* intrinsic, const Target& target)
      : queries(AttentionTiling::kPatchVectors * target.vector_bytes / 4),
        keys(AttentionTiling::kPatchColumns) {
    if (intrinsic == nullptr) return;
    const bool queries_are_left = Feeds(intrinsic->sums, intrinsic->left);
    queries = queries_are_left ? intrinsic->m : intrinsic->n;
    keys =
        std::max(intrinsic->k, queries_are_left ? intrinsic->n : intrinsic->m);
  }

  int64_t queries;
  int64_t keys;
};

// What can be said before the tiles are known.
absl::Status CheckSettings(const KernelProblem& problem,
                           const LoweringConfig& config, const Target& target) {
  const std::vector<std::string> names = IntrinsicNames(problem, target);
  if (std::ranges::count(names, config.intrinsic) == 0) {
    return Rejected(
        "on %s, this attention of %s cannot use the intrinsic '%s'. Choose "
        "from: %s.",
        target.name, ElementTypeName(problem.left), config.intrinsic,
        absl::StrJoin(names, ", "));
  }
  if (std::max(problem.k, problem.value_width) > kWidestAttentionHead) {
    return Rejected(
        "its heads have %d features, but the attention kernel takes at most "
        "%d. Use separate kernels.",
        std::max(problem.k, problem.value_width), kWidestAttentionHead);
  }
  if (config.library || config.tile_n != 0 || config.subgroups_n > 1 ||
      config.split > 1) {
    return Rejected(
        "a block of attention takes all the keys and features of its queries. "
        "Delete 'library', 'tile_n', 'subgroups_n' and 'split'.");
  }
  const int most_stages = config.intrinsic == kNoIntrinsic ? 1 : 2;
  if (config.stages > most_stages) {
    return Rejected("'stages' is %d. Lower it to %d, the most for '%s'.",
                    config.stages, most_stages, config.intrinsic);
  }
  const int most_threads =
      std::max(target.threads_per_block, target.most_threads_per_block);
  if (config.subgroups_m > most_threads / target.warp_size) {
    return Rejected(
        "%d warps are %d threads, but %s allows %d per block. Lower "
        "'subgroups_m'.",
        config.subgroups_m, config.subgroups_m * target.warp_size, target.name,
        most_threads);
  }
  return absl::OkStatus();
}

absl::Status CheckTiles(const KernelProblem& problem,
                        const LoweringConfig& config, const Target& target) {
  const MmaIntrinsic* intrinsic = FindIntrinsic(target, config.intrinsic);
  Granules granules(intrinsic, target);
  if (intrinsic != nullptr) granules.queries *= config.subgroups_m;
  if (config.tile_m % granules.queries != 0 ||
      config.reduction_tile % granules.keys != 0) {
    return Rejected(
        "with '%s' and %d warps, 'tile_m' (now %d) must be a multiple of %d, "
        "and 'reduction_tile' (now %d) of %d.",
        config.intrinsic, config.subgroups_m, config.tile_m, granules.queries,
        config.reduction_tile, granules.keys);
  }
  const AttentionTiling tiling(problem, config, target);
  if (tiling.SharedBytes() > target.most_shared_bytes_per_block) {
    return Rejected(
        "it needs %d bytes of shared memory, but %s allows %d per block. Lower "
        "'reduction_tile' (now %d), 'tile_m' (now %d) or 'stages' (now %d).",
        tiling.SharedBytes(), target.name, target.most_shared_bytes_per_block,
        config.reduction_tile, config.tile_m, config.stages);
  }
  int64_t most = kMostMatrixRegisters;
  if (const int registers = target.multiprocessor.registers; registers > 0) {
    most = std::min<int64_t>(most, registers / tiling.threads * 13 / 16);
  }
  if (tiling.matrix_registers > most) {
    return Rejected(
        "each thread would hold %d registers of matrices, but %d fit. Lower "
        "'tile_m' (now %d) or 'reduction_tile' (now %d), or change "
        "'subgroups_m' (now %d).",
        tiling.matrix_registers, most, config.tile_m, config.reduction_tile,
        config.subgroups_m);
  }
  return absl::OkStatus();
}

// `most` and its halves down to `least`, but none twice as large as `needed`.
std::vector<int64_t> Sizes(int64_t most, int64_t least, int64_t needed) {
  std::vector<int64_t> sizes;
  for (int64_t size = most; size >= least; size /= 2) {
    if (size == least || size / 2 < needed) sizes.push_back(size);
  }
  return sizes;
}

// The ways to fill in the tiles of `config`, the best first.
std::vector<LoweringConfig> Fillings(const KernelProblem& problem,
                                     const LoweringConfig& config,
                                     const Target& target) {
  const MmaIntrinsic* intrinsic = FindIntrinsic(target, config.intrinsic);
  const Granules granules(intrinsic, target);
  // A larger tile reuses more of what it loads, as long as the device is full.
  const int64_t large_tiles = std::max<int64_t>(CeilDiv(problem.m, 128), 1);
  const bool is_large =
      intrinsic != nullptr &&
      problem.batch >= CeilDiv(target.blocks_to_fill / 2, large_tiles);
  const int most_stages =
      intrinsic != nullptr && target.copies_asynchronously ? 2 : 1;
  const int warps = target.threads_per_block == 1 ? 1 : 4;
  std::vector<LoweringConfig> fillings;
  for (const int64_t queries :
       Sizes(is_large ? 128 : 64, granules.queries, problem.m)) {
    for (const int64_t keys : Sizes(64, granules.keys, problem.n)) {
      for (int stages = most_stages; stages > 0; --stages) {
        LoweringConfig& filled = fillings.emplace_back(config);
        if (filled.tile_m == 0) {
          filled.tile_m = RoundUp(
              queries, granules.queries * std::max(config.subgroups_m, 1));
        }
        if (filled.reduction_tile == 0) filled.reduction_tile = keys;
        if (filled.subgroups_m == 0) {
          filled.subgroups_m =
              intrinsic == nullptr
                  ? warps
                  : std::gcd(warps, filled.tile_m / granules.queries);
        }
        if (filled.stages == 0) filled.stages = stages;
        filled.subgroups_n = 1;
      }
    }
  }
  return fillings;
}

// Whether it is worth looking no further: no spills, steps that are not short,
// and room for a second block, which computes while the first waits.
bool IsComfortable(const KernelProblem& problem, const LoweringConfig& config,
                   const Target& target) {
  const AttentionTiling tiling(problem, config, target);
  const int64_t shared = target.multiprocessor.shared_bytes;
  return tiling.matrix_registers <= kSafeMatrixRegisters &&
         tiling.keys >= std::min<int64_t>(32, problem.n) &&
         (shared == 0 || tiling.SharedBytes() + 1024 <= shared / 2);
}

}  // namespace

absl::StatusOr<LoweringConfig> CompleteAttentionConfig(
    const KernelProblem& problem, LoweringConfig config, const Target& target) {
  if (config.intrinsic.empty()) {
    KernelProblem unasked = problem;
    unasked.allows_tf32 &= GainsFromRounding(problem);
    config.intrinsic = IntrinsicNames(unasked, target)[0];
  }
  RETURN_IF_ERROR(CheckSettings(problem, config, target));
  absl::StatusOr<LoweringConfig> best;
  for (LoweringConfig& filled : Fillings(problem, config, target)) {
    const absl::Status status = CheckTiles(problem, filled, target);
    if (status.ok() && IsComfortable(problem, filled, target)) return filled;
    if (best.ok()) continue;
    best = status.ok() ? absl::StatusOr<LoweringConfig>(std::move(filled))
                       : status;
  }
  return best;
}

int64_t AttentionSharedBytes(const KernelProblem& problem,
                             const LoweringConfig& config,
                             const Target& target) {
  return AttentionTiling(problem, config, target).SharedBytes();
}

std::vector<LoweringConfig> AttentionCandidates(const KernelProblem& problem,
                                                const Target& target) {
  std::vector<LoweringConfig> candidates;
  const auto consider = [&](const LoweringConfig& config) {
    const absl::StatusOr<LoweringConfig> complete =
        CompleteAttentionConfig(problem, config, target);
    if (complete.ok() && std::ranges::count(candidates, *complete) == 0) {
      candidates.push_back(*complete);
    }
  };
  consider({});
  std::vector<std::string> names = IntrinsicNames(problem, target);
  if (names.size() > 1) names.pop_back();  // Multiply-adds would not win.
  for (const std::string& name : names) {
    for (const int64_t queries : {32, 64, 128, 256}) {
      for (const int64_t keys : {32, 64, 128}) {
        if (queries / 2 >= problem.m || keys / 2 >= problem.n) continue;
        for (const int warps : {0, 8}) {
          for (const int stages : {1, 2}) {
            consider({.intrinsic = name,
                      .tile_m = queries,
                      .reduction_tile = keys,
                      .subgroups_m = warps,
                      .stages = stages});
          }
        }
      }
    }
  }
  return candidates;
}

}  // namespace xla_gpu
