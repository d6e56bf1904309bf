#include "target/contraction_config.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "base/integer_math.h"
#include "base/status_macros.h"
#include "target/contraction_checks.h"
#include "target/contraction_heuristics.h"
#include "target/contraction_tiles.h"
#include "target/mma.h"

namespace xla_gpu {
namespace {

// How many of the model's best tiles are worth timing.
constexpr size_t kTilesToTime = 6;

// The compiler's choice, and then the other shapes for the same types.
std::vector<std::string> LikelyIntrinsics(const KernelProblem& problem,
                                          const Target& target) {
  const MmaIntrinsic* best = PreferredIntrinsic(problem, target);
  if (best == nullptr) return {kNoIntrinsic};
  std::vector<std::string> names = {best->name};
  for (const MmaIntrinsic& other : IntrinsicsOf(target)) {
    if (&other != best && other.left_type == best->left_type &&
        other.right_type == best->right_type &&
        other.is_tf32 == best->is_tf32) {
      names.push_back(other.name);
    }
  }
  return names;
}

// `config` with one setting changed, in each way that may be faster.
std::vector<LoweringConfig> Neighbours(const KernelProblem& problem,
                                       const LoweringConfig& config) {
  std::vector<LoweringConfig> others;
  const auto vary = [&](auto member, int64_t value, int64_t most) {
    if (value >= 1 && value <= most) {
      others.emplace_back(config).*member = value;
    }
  };
  const int64_t steps = CeilDiv(problem.k, config.reduction_tile);
  vary(&LoweringConfig::reduction_tile, config.reduction_tile / 2, problem.k);
  vary(&LoweringConfig::reduction_tile, config.reduction_tile * 2, problem.k);
  vary(&LoweringConfig::stages, config.stages - 1, steps);
  vary(&LoweringConfig::stages, config.stages + 1, steps);
  vary(&LoweringConfig::split, config.split / 2, steps);
  vary(&LoweringConfig::split, int64_t{config.split} * 2, steps / 4);
  vary(&LoweringConfig::subgroups_m, int64_t{config.subgroups_m} * 2,
       problem.m);
  vary(&LoweringConfig::subgroups_n, int64_t{config.subgroups_n} * 2,
       problem.n);
  return others;
}

// The tiles to start from, best first. A CPU's are too many for the model.
std::vector<LoweringConfig> TilesToTime(const KernelProblem& problem,
                                        const LoweringConfig& best,
                                        const Target& target) {
  if (target.warp_size > 1) {
    std::vector<LoweringConfig> tiles = ProposeContractionConfigs(
        problem, {.intrinsic = best.intrinsic}, target);
    tiles.resize(std::min(tiles.size(), kTilesToTime));
    return tiles;
  }
  std::vector<LoweringConfig> tiles = {best};
  const int64_t lanes = PlainTiles::WidestLanes(problem, target);
  for (const auto [rows, vectors] :
       {std::pair(4, 2), {4, 3}, {8, 2}, {6, 4}, {12, 2}, {12, 1}}) {
    LoweringConfig& tile = tiles.emplace_back(best);
    tile.tile_m = std::min<int64_t>(rows, std::max<int64_t>(problem.m, 1));
    tile.tile_n = std::min(vectors * lanes, PowerOfTwoAtLeast(problem.n));
  }
  return tiles;
}

}  // namespace

absl::StatusOr<LoweringConfig> CompleteContractionConfig(
    const KernelProblem& problem, LoweringConfig config, const Target& target) {
  const std::vector<std::string> names = config.intrinsic.empty()
                                             ? LikelyIntrinsics(problem, target)
                                             : std::vector{config.intrinsic};
  absl::Status first_error;
  for (const std::string& name : names) {
    RETURN_IF_ERROR(CheckIntrinsic(problem, name, target));
    config.intrinsic = name;
    for (LoweringConfig& proposal :
         ProposeContractionConfigs(problem, config, target)) {
      const absl::Status status =
          CheckContractionConfig(problem, proposal, target);
      if (status.ok()) return std::move(proposal);
      first_error.Update(status);
    }
  }
  return first_error;
}

std::vector<LoweringConfig> ContractionCandidates(const KernelProblem& problem,
                                                  const Target& target) {
  std::vector<LoweringConfig> candidates;
  const auto offer = [&](const LoweringConfig& config) {
    absl::StatusOr<LoweringConfig> complete =
        CompleteContractionConfig(problem, config, target);
    if (complete.ok() && std::ranges::count(candidates, *complete) == 0) {
      candidates.push_back(*std::move(complete));
    }
  };
  offer({});
  if (candidates.empty()) return candidates;
  const LoweringConfig best = candidates[0];
  for (const LoweringConfig& tile : TilesToTime(problem, best, target)) {
    offer(tile);
    for (const LoweringConfig& other : Neighbours(problem, tile)) offer(other);
  }
  if (best.subgroups_m > 1 && best.subgroups_n > 1) {
    LoweringConfig turned = best;
    turned.basis = LoweringConfig::Basis::kColumnMajor;
    offer(turned);
  }
  for (const std::string& name : LikelyIntrinsics(problem, target)) {
    offer({.intrinsic = name});
  }
  // Every candidate rounds as the compiler's choice does.
  const MmaIntrinsic* chosen = FindIntrinsic(target, best.intrinsic);
  if (chosen != nullptr && !chosen->is_tf32) offer({.intrinsic = kNoIntrinsic});
  return candidates;
}

}  // namespace xla_gpu
