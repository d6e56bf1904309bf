#include "target/contraction_heuristics.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "base/integer_math.h"
#include "target/contraction_tiles.h"
#include "target/mma.h"

namespace xla_gpu {
namespace {

// Twelve vectors of sums fill a CPU's registers; deep tiles stay in its cache.
constexpr int64_t kHostSumVectors = 12;
constexpr int64_t kHostDepth = 256;

constexpr int64_t kLargestMatrixTile = 256;
constexpr int64_t kLargestPlainTile = 128;
// Smaller tiles are only for smaller problems.
constexpr int64_t kSmallestTile = 32;
// A step takes a whole line of the cache from each row, or else half of one.
constexpr int64_t kLineBytes = 128;
constexpr int kFewestWarps = 4;
// Of sums in one thread: with nothing else to hold but fragments, and
// otherwise.
constexpr int64_t kManySumRegisters = 128;
constexpr int64_t kFewSumRegisters = 64;
constexpr int64_t kMostSplit = 256;
constexpr double kMostPartialBytes = 16 << 20;

// The model, in cycles of one multiprocessor. It only has to rank.
struct Rates {
  double sums_per_cycle;  // Times the bytes of an element.
  double sums_per_load;   // What staging one element is worth.
};
constexpr Rates kMatrixRates = {4096, 80};
constexpr Rates kPlainRates = {384, 32};
constexpr double kBytesPerCycle = 24;
constexpr double kMemoryLatency = 700;
constexpr double kBlockLatency = 5000;
constexpr double kLaunchLatency = 6000;
constexpr double kLatencyPerPart = 100;
// What a block with few warps, or with other work, is slowed by if no second
// one fills the gaps.
constexpr double kLoneBlockFactor = 1.6;
// A split also costs memory and a kernel to compile, so it must gain clearly.
constexpr double kSplitFactor = 1.5;
// What a tile that is likely to spill is slowed by.
constexpr double kSpillFactor = 8;

template <typename T>
void FillIn(T& setting, int64_t value) {
  if (setting == 0) setting = static_cast<T>(value);
}

std::vector<LoweringConfig> ProposeForHost(const KernelProblem& problem,
                                           LoweringConfig config,
                                           const Target& target) {
  const int64_t widest = PlainTiles::WidestLanes(problem, target);
  FillIn(config.tile_n, std::min(PowerOfTwoAtLeast(problem.n),
                                 widest * (problem.products == 1 ? 2 : 1)));
  const int64_t vectors =
      std::max<int64_t>(2, CeilDiv(config.tile_n, widest) * problem.products);
  const int64_t most_rows = std::max<int64_t>(1, kHostSumVectors / vectors);
  FillIn(config.tile_m, CeilDiv(problem.m, CeilDiv(problem.m, most_rows)));
  FillIn(config.reduction_tile,
         problem.k <= kHostDepth
             ? problem.k
             : RoundUp(CeilDiv(problem.k, CeilDiv(problem.k, kHostDepth)), 16));
  FillIn(config.subgroups_m, 1);
  FillIn(config.subgroups_n, 1);
  FillIn(config.stages, 1);
  FillIn(config.split, 1);
  return {config};
}

class GpuProposer {
 public:
  GpuProposer(const KernelProblem& problem, const LoweringConfig& given,
              const Target& target)
      : problem_(problem),
        given_(given),
        target_(target),
        intrinsic_(FindIntrinsic(target, given.intrinsic)),
        unit_(intrinsic_ != nullptr
                  ? FragmentLayout::Place{intrinsic_->m, intrinsic_->n}
                  : PlainTiles::WarpShape(target)),
        bytes_(ByteWidth(intrinsic_ != nullptr ? intrinsic_->left_type
                                               : SumTypeOf(problem))),
        is_plain_(intrinsic_ != nullptr && problem.has_plain_factors &&
                  intrinsic_->left_type == problem.left &&
                  intrinsic_->right_type == problem.right) {}

  std::vector<LoweringConfig> Propose() const {
    std::vector<std::pair<double, LoweringConfig>> timed;
    for (const int64_t tile_m :
         TileSizes(given_.tile_m, given_.subgroups_m, unit_.row, problem_.m)) {
      for (const int64_t tile_n : TileSizes(given_.tile_n, given_.subgroups_n,
                                            unit_.column, problem_.n)) {
        LoweringConfig config = given_;
        config.tile_m = tile_m;
        config.tile_n = tile_n;
        ChooseSubgroups(config);
        ChoosePipeline(config);
        ChooseSplit(config);
        timed.emplace_back(Cycles(config), std::move(config));
      }
    }
    std::ranges::stable_sort(timed, {},
                             &std::pair<double, LoweringConfig>::first);
    std::vector<LoweringConfig> configs;
    configs.reserve(timed.size());
    for (auto& [cycles, config] : timed) configs.push_back(std::move(config));
    return configs;
  }

 private:
  std::vector<int64_t> TileSizes(int64_t given, int subgroups, int64_t unit,
                                 int64_t extent) const {
    if (given != 0) return {given};
    const int64_t largest = std::min(
        PowerOfTwoAtLeast(extent),
        intrinsic_ != nullptr ? kLargestMatrixTile : kLargestPlainTile);
    int64_t size = unit * std::max(subgroups, 1);
    while (size < std::min(largest, kSmallestTile)) size *= 2;
    std::vector<int64_t> sizes = {size};
    while (sizes.back() < largest) sizes.push_back(2 * sizes.back());
    return sizes;
  }

  double Threads(const LoweringConfig& config) const {
    return static_cast<double>(config.subgroups_m) * config.subgroups_n *
           target_.warp_size;
  }

  double SumRegisters(const LoweringConfig& config) const {
    return static_cast<double>(config.tile_m) * config.tile_n *
           problem_.products * CeilDiv(ByteWidth(SumTypeOf(problem_)), 4) /
           Threads(config);
  }

  // Whether a warp has little to do and to hold beside its multiplications: no
  // factors in registers, and no coordinates of a convolution.
  bool OnlyMultiplies() const {
    return is_plain_ && !problem_.is_convolution &&
           target_.copies_asynchronously && !intrinsic_->is_widened;
  }

  double MostSumRegisters() const {
    return OnlyMultiplies() ? kManySumRegisters : kFewSumRegisters;
  }

  // Halves the longer side of a warp's tile, since a square one loads least.
  void ChooseSubgroups(LoweringConfig& config) const {
    FillIn(config.subgroups_m, 1);
    FillIn(config.subgroups_n, 1);
    while (2 * Threads(config) <= target_.threads_per_block &&
           (intrinsic_ == nullptr ||
            config.subgroups_m * config.subgroups_n < kFewestWarps ||
            SumRegisters(config) > MostSumRegisters())) {
      const int64_t rows = config.tile_m / config.subgroups_m;
      const int64_t columns = config.tile_n / config.subgroups_n;
      const bool may_cut_rows =
          given_.subgroups_m == 0 && rows % (2 * int64_t{unit_.row}) == 0;
      const bool may_cut_columns =
          given_.subgroups_n == 0 && columns % (2 * int64_t{unit_.column}) == 0;
      // Without an intrinsic it is each thread's patch that should be square.
      const bool is_tall =
          intrinsic_ != nullptr
              ? rows > columns * problem_.products
              : rows / unit_.row >= columns * problem_.products / unit_.column;
      if (may_cut_rows && (is_tall || !may_cut_columns)) {
        config.subgroups_m *= 2;
      } else if (may_cut_columns) {
        config.subgroups_n *= 2;
      } else {
        return;
      }
    }
  }

  void ChoosePipeline(LoweringConfig& config) const {
    FillIn(config.split, 1);
    const int64_t least = intrinsic_ != nullptr ? intrinsic_->k : 1;
    const bool is_small =
        config.tile_m * config.tile_n * problem_.products <= 64 * 64;
    const int64_t depth =
        intrinsic_ == nullptr
            ? (config.tile_m + config.tile_n <= 64 ? 32 : 16)
            : kLineBytes / (is_plain_ && !intrinsic_->is_widened ? 1 : 2) /
                  bytes_;
    FillIn(config.reduction_tile,
           std::max(least, std::min(depth, PowerOfTwoAtLeast(problem_.k))));
    const int64_t stages = intrinsic_ == nullptr            ? 1
                           : !target_.copies_asynchronously ? 2
                           : is_small                       ? 4
                                                            : 3;
    FillIn(config.stages,
           std::min(stages, CeilDiv(problem_.k, config.reduction_tile)));
    // Without background copies, a second block hides more than a second stage.
    if (given_.stages == 0 && !target_.copies_asynchronously &&
        2 * SharedBytes(config) > target_.most_shared_bytes_per_block) {
      config.stages = 1;
    }
    while (SharedBytes(config) > target_.most_shared_bytes_per_block) {
      const bool may_halve =
          given_.reduction_tile == 0 && config.reduction_tile > least;
      const bool may_drop = given_.stages == 0 && config.stages > 1;
      if (may_halve &&
          (config.reduction_tile * bytes_ >= kLineBytes || !may_drop)) {
        config.reduction_tile /= 2;
      } else if (may_drop) {
        --config.stages;
      } else {
        return;
      }
    }
  }

  void ChooseSplit(LoweringConfig& config) const {
    if (given_.split != 0) return;
    const int64_t steps = CeilDiv(problem_.k, config.reduction_tile);
    double least = Cycles(config);
    LoweringConfig trial = config;
    for (int64_t parts = 2; parts <= std::min(kMostSplit, steps / 2);
         parts += CeilDiv(parts, 8)) {
      // As few parts as have that many steps each, so that none is empty.
      trial.split = CeilDiv(steps, CeilDiv(steps, parts));
      if (PartialBytes(trial) > kMostPartialBytes) return;
      if (const double cycles = Cycles(trial); cycles < least) {
        least = cycles;
        config.split = trial.split;
      }
    }
  }

  int64_t SharedBytes(const LoweringConfig& config) const {
    return ContractionSharedBytes(problem_, config, target_);
  }

  double PartialBytes(const LoweringConfig& config) const {
    return static_cast<double>(config.split) * problem_.products *
           problem_.batch * problem_.m * problem_.n *
           ByteWidth(SumTypeOf(problem_));
  }

  double ResidentBlocks(const LoweringConfig& config) const {
    const Target::Multiprocessor& limits = target_.multiprocessor;
    if (limits.threads == 0) return 2;
    const double registers = 1.5 * SumRegisters(config) + 48;
    return std::max(1.0, std::floor(std::min(
                             limits.registers / (registers * Threads(config)),
                             static_cast<double>(limits.shared_bytes) /
                                 std::max<int64_t>(SharedBytes(config), 1))));
  }

  // The busiest multiprocessor does its blocks' arithmetic and loads one after
  // another. Only blocks that are resident together hide each other's waits.
  double Cycles(const LoweringConfig& config) const {
    const ContractionGrid grid(problem_, config);
    const double processors =
        std::max<int64_t>(target_.multiprocessors, target_.blocks_to_fill / 4);
    const double blocks =
        std::ceil(static_cast<double>(problem_.batch) * grid.row_tiles *
                  grid.column_tiles * config.split / processors);
    const double rows = config.tile_m;
    const double columns =
        static_cast<double>(config.tile_n) * problem_.products;
    const Rates rates = intrinsic_ != nullptr ? kMatrixRates : kPlainRates;
    const double step =
        (rows * columns + rates.sums_per_load * (rows + columns)) *
        config.reduction_tile *
        std::max(bytes_, intrinsic_ != nullptr ? 1 : 4) / rates.sums_per_cycle;
    const double write =
        rows * columns * ByteWidth(problem_.result) / kBytesPerCycle;
    const bool runs_alone =
        OnlyMultiplies() && Threads(config) >= target_.threads_per_block;
    const double waiting_step =
        intrinsic_ == nullptr
            ? step + kMemoryLatency
            : std::max(runs_alone ? step : kLoneBlockFactor * step,
                       kMemoryLatency / std::max(config.stages - 1, 1));
    double cycles =
        std::max(blocks * (grid.steps * step + write),
                 std::ceil(blocks / ResidentBlocks(config)) *
                     (grid.steps * waiting_step + write + kBlockLatency));
    if (config.split > 1) {
      cycles += kLaunchLatency + kLatencyPerPart * config.split +
                2 * PartialBytes(config) / (processors * kBytesPerCycle);
      cycles *= kSplitFactor;
    }
    return SumRegisters(config) > MostSumRegisters() ? cycles * kSpillFactor
                                                     : cycles;
  }

  const KernelProblem& problem_;
  const LoweringConfig& given_;
  const Target& target_;
  const MmaIntrinsic* intrinsic_;
  FragmentLayout::Place unit_;  // The least that a warp can compute.
  int bytes_;                   // Of an element in shared memory.
  bool is_plain_;
};

}  // namespace

std::vector<LoweringConfig> ProposeContractionConfigs(
    const KernelProblem& problem, const LoweringConfig& given,
    const Target& target) {
  // An empty product never runs, but may be asked about.
  KernelProblem sized = problem;
  for (int64_t* size : {&sized.m, &sized.n, &sized.k}) {
    *size = std::max<int64_t>(*size, 1);
  }
  return target.warp_size == 1 ? ProposeForHost(sized, given, target)
                               : GpuProposer(sized, given, target).Propose();
}

}  // namespace xla_gpu
