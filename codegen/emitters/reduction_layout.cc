#include "codegen/emitters/reduction_layout.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/integer_math.h"
#include "hlo/patterns/reshapes.h"

namespace xla_gpu {
namespace {

// Vectors that a thread takes before more threads share the work.
constexpr int64_t kVectorsPerThread = 4;
// What neighbouring threads of a column reduction read together.
constexpr int64_t kCoalescedBytes = 128;
// On shorter rows, aligning the reads costs more in extra rounds than it saves.
constexpr int64_t kShortestAlignedRow = 2048;

// The vectors of accumulators that a processor keeps in its registers, given
// enough elements to pay for the longer code.
constexpr int64_t kRowVectors = 4;
constexpr int64_t kColumnVectors = 8;
constexpr int64_t kWorthWidening = 1 << 16;

// What a thread may hold in accumulators, and so put in shared memory, in a
// block of the usual size.
constexpr int64_t kMostAccumulatorBytes = 128;

// The most lanes for which the accumulators of each stage fit in `limit` bytes.
int64_t LanesForAccumulators(const Computation& body, int64_t limit) {
  const std::vector<int> stages = ReductionStages(body);
  Dims bytes(std::ranges::max(stages) + 1);
  for (const Instruction* reduce : body.instructions()) {
    if (HeroOf(*reduce) != Hero::kReduce) continue;
    for (const Shape& leaf : reduce->shape().Leaves()) {
      bytes[stages[reduce->id()]] += ByteWidth(AccumulatorType(leaf.type()));
    }
  }
  return PowerOfTwoAtMost(limit / std::ranges::max(bytes));
}

bool NeedsNoFixedGrouping(const Instruction* instruction) {
  return HeroOf(*instruction) != Hero::kReduce ||
         PicksOneSide(*instruction->callee());
}

}  // namespace

bool MayNotCommute(const Instruction* instruction) {
  return HeroOf(*instruction) == Hero::kReduce &&
         !PlainCombiner(*instruction->callee());
}

RowsInMemory::RowsInMemory(const Instruction& reduce,
                           const ReductionShape& shape)
    : piece(shape.sizes.back()), length(piece) {
  const Instruction* input = BeforeReshapes(reduce.operand(0));
  if (input->opcode() != Opcode::kPad) return;
  length = input->operand(0)->shape().dims().back();
  pieces = CeilDiv(input->shape().dims().back(), piece);
}

ReductionLayout::ReductionLayout(const FusionEmitter& fusion,
                                 const Instruction& reduce,
                                 const ReductionShape& shape,
                                 const LoweringConfig& config)
    : rows(reduce, shape) {
  const Target& target = fusion.target();
  const int64_t block = std::max<int64_t>(
      target.threads_per_block, std::max<int64_t>(config.tile_m, 1) *
                                    std::max<int64_t>(config.tile_n, 1));
  (shape.along_rows() ? reduced_lanes : kept_lanes) =
      LanesFor(fusion, shape, config, block);
  kept_vectors = shape.kept_count / kept_lanes;
  reduced_vectors = shape.reduced_count / reduced_lanes;
  ChooseThreads(fusion, shape, config, block);
  stride = shape.along_rows() ? 1 : kept_threads;
  adjacent_threads = reducing_threads;
  if (std::ranges::any_of(fusion.body().instructions(), MayNotCommute)) {
    adjacent_threads = shape.along_rows() ? std::min<int64_t>(reducing_threads,
                                                              target.warp_size)
                                          : 1;
  }
  const int64_t sector =
      kSectorBytes / ByteWidth(reduce.operand(0)->shape().type());
  if (shape.whole_rows() && adjacent_threads > 1 &&
      shape.reduced_count >= kShortestAlignedRow && rows.length % sector != 0 &&
      std::ranges::all_of(fusion.body().instructions(), NeedsNoFixedGrouping)) {
    alignment = sector;
  }
}

int ReductionLayout::LanesFor(const FusionEmitter& fusion,
                              const ReductionShape& shape,
                              const LoweringConfig& config,
                              int64_t block) const {
  const Target& target = fusion.target();
  const int64_t extent = std::gcd(rows.piece, rows.length);
  const int64_t most_lanes = LanesForAccumulators(
      fusion.body(), kMostAccumulatorBytes * target.threads_per_block / block);
  const int lanes = fusion.LanesFor(
      std::gcd(extent, std::gcd(most_lanes, config.reduction_tile)));
  if (block > 1 || config.reduction_tile != 0 ||
      shape.kept_count * shape.reduced_count < kWorthWidening ||
      std::ranges::any_of(fusion.body().instructions(), MayNotCommute)) {
    return lanes;
  }
  // A thread that is alone takes several vectors at once: along a row their
  // sums overlap, and down the columns they make up whole lines of the cache.
  const int64_t bytes =
      target.vector_bytes * (shape.along_rows() ? kRowVectors : kColumnVectors);
  return std::max<int64_t>(
      lanes, std::gcd(extent, LanesForAccumulators(fusion.body(), bytes)));
}

// How many of a block's threads should work on each result.
int64_t ReductionLayout::ThreadsToShare(const FusionEmitter& fusion,
                                        const ReductionShape& shape,
                                        int64_t block) const {
  const Target& target = fusion.target();
  const int64_t to_share_work =
      PowerOfTwoAtLeast(CeilDiv(reduced_vectors, kVectorsPerThread));
  if (shape.along_rows()) {
    const int64_t to_coalesce =
        std::min<int64_t>(PowerOfTwoAtLeast(reduced_vectors), target.warp_size);
    return std::min(block, std::max(to_coalesce, to_share_work));
  }
  const int64_t to_coalesce = CeilDiv(
      kCoalescedBytes / target.vector_bytes * fusion.LanesFor(0), kept_lanes);
  return std::min(
      to_share_work,
      CeilDiv(block, std::min(to_coalesce, PowerOfTwoAtLeast(kept_vectors))));
}

void ReductionLayout::ChooseThreads(const FusionEmitter& fusion,
                                    const ReductionShape& shape,
                                    const LoweringConfig& config,
                                    int64_t block) {
  const int warp_size = fusion.target().warp_size;
  reducing_threads =
      config.tile_n != 0 ? config.tile_n : ThreadsToShare(fusion, shape, block);
  if (config.tile_m == 0) {
    // Whole warps, but no more of them than have results.
    const int64_t needed = std::max<int64_t>(
        reducing_threads * PowerOfTwoAtLeast(kept_vectors), warp_size);
    kept_threads = std::min(block, needed) / reducing_threads;
    return;
  }
  kept_threads = config.tile_m;
  if (config.tile_n == 0) {
    reducing_threads =
        std::clamp(reducing_threads, CeilDiv(warp_size, kept_threads),
                   block / kept_threads);
  }
}

}  // namespace xla_gpu
