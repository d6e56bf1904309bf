// Schedules the warps of a block, and its barriers.

#include "tests/sim/ptx/block.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/integer_math.h"
#include "tests/sim/ptx/special_registers.h"
#include "tests/sim/ptx/warp_scheduler.h"

namespace xla_gpu::sim {
namespace {

// Rounds without a change of memory before a block may be taken to wait.
constexpr int kPatience = 32;
// The longest circle that is noticed, in rounds.
constexpr size_t kMostIdleStates = 1024;

// Kept between launches, so that a small one allocates next to nothing.
struct Storage {
  std::vector<uint64_t> registers;
  std::vector<std::byte> local;
  std::vector<ScheduledWarp> warps;
  SharedMemory shared;
};

void FailWarp(const ScheduledWarp& warp, std::string_view complaint) {
  FailAt(warp, warp.paths.front(), complaint);
}

class Scheduler {
 public:
  using Progress = ResidentBlock::Progress;

  Scheduler(Block& block, std::span<ScheduledWarp> warps, bool has_neighbours)
      : block_(block),
        code_(block.program.code.data()),
        warps_(warps),
        has_neighbours_(has_neighbours) {}

  void StartBlock(uint64_t order) {
    order_ = order;
    instructions_before_ = block_.counters.instructions;
    block_.shared.StartBlock();
    for (ScheduledWarp& warp : warps_) Start(warp);
    NoteChangeOfMemory();
  }

  Progress RunRound() {
    const uint64_t changes = block_.memory_changes;
    unfinished_ = nullptr;
    order_ = Mix(order_);
    for (size_t turn = 0; turn < warps_.size() && block_.fault.ok(); ++turn) {
      const size_t position = (turn + (order_ >> 1)) % warps_.size();
      ScheduledWarp& warp =
          warps_[(order_ & 1) != 0 ? position : warps_.size() - 1 - position];
      if (!RunTurn(warp, has_neighbours_)) unfinished_ = &warp;
    }
    const int64_t instructions =
        block_.counters.instructions - instructions_before_;
    block_.counters.busiest_block_instructions =
        std::max(block_.counters.busiest_block_instructions, instructions);
    if (!block_.fault.ok() || (unfinished_ == nullptr && !PassBarrier())) {
      return Progress::kEnded;
    }
    if (instructions > block_.environment.max_block_instructions) {
      FailWarp(unfinished_ != nullptr ? *unfinished_ : warps_[0],
               absl::StrCat("the block has not ended after ",
                            block_.environment.max_block_instructions,
                            " instructions"));
    }
    if (changes != block_.memory_changes) {
      NoteChangeOfMemory();
      return Progress::kGoesOn;
    }
    // Looking for circles is slow, and a neighbour usually ends them soon.
    if (unfinished_ == nullptr ||
        (has_neighbours_ && ++idle_rounds_ < kPatience)) {
      return Progress::kGoesOn;
    }
    return IsGoingInCircles() ? Progress::kWaits : Progress::kGoesOn;
  }

  void NoteChangeOfMemory() {
    idle_states_.clear();
    idle_rounds_ = 0;
  }

  void ReportDeadlock() {
    FailWarp(
        *unfinished_,
        "deadlock: the thread waits in a loop for something that no running "
        "block does");
  }

 private:
  LaneMask LanesOf(const Warp& warp) const {
    return kAllLanes >> std::max<int>(0, (warp.index + 1) * kLanes -
                                             static_cast<int>(block_.threads));
  }

  void Start(ScheduledWarp& warp) {
    warp.live = LanesOf(warp);
    warp.paths.assign(1, {.lanes = warp.live});
    warp.joins.clear();
    warp.copies.clear();
    WriteSpecialRegisters(warp);
  }

  uint32_t BarrierNumber(const Warp& warp, const Path& path) const {
    return warp.Read(
        code_[path.pc].operands[kMembersOperand])[std::countr_zero(path.lanes)];
  }

  // Every thread has exited or is at a barrier. Returns whether any goes on.
  bool PassBarrier() {
    const auto leader = std::ranges::find_if(warps_, &Warp::live);
    if (leader == warps_.end()) return false;
    const Path first = leader->paths.front();
    block_.barrier_votes = 0;
    for (const ScheduledWarp& warp : warps_) {
      if (const LaneMask exited = LanesOf(warp) & ~warp.live) {
        FailWarp(*leader,
                 absl::StrCat("divergent barrier: thread ",
                              warp.index * kLanes + std::countr_zero(exited),
                              " exits without reaching it"));
        return false;
      }
      for (const Path& path : warp.paths) {
        const Instruction& in = code_[path.pc];
        const bool needs_same_place =
            in.is_aligned || code_[first.pc].is_aligned;
        if ((needs_same_place && path.pc != first.pc) ||
            BarrierNumber(warp, path) != BarrierNumber(*leader, first)) {
          FailAt(warp, path,
                 absl::StrCat("divergent barrier: other threads wait at line ",
                              code_[first.pc].line));
          return false;
        }
        block_.barrier_votes +=
            std::popcount(warp.ReadPredicate(in, kOfferedOperand) & path.lanes);
      }
    }
    block_.shared.SyncBlock();
    for (ScheduledWarp& warp : warps_) {
      for (Path& path : warp.paths) Resume(warp, path);
    }
    return true;
  }

  // Memory has not changed for a round. If the warps are back in a state that
  // they have been in since it last did, they will go round for ever.
  bool IsGoingInCircles() {
    uint64_t state = 0;
    for (const ScheduledWarp& warp : warps_) {
      for (const Path& path : warp.paths) {
        state = Mix(state + (uint64_t{path.pc} << 32 | path.lanes));
      }
      for (size_t i = 0; i < size_t{block_.program.registers} * kLanes; ++i) {
        state = Mix(state + warp.registers[i]);
      }
    }
    if (std::ranges::find(idle_states_, state) == idle_states_.end()) {
      if (idle_states_.size() == kMostIdleStates) idle_states_.clear();
      idle_states_.push_back(state);
      return false;
    }
    idle_states_.clear();
    return std::ranges::none_of(warps_, AbandonJoin);
  }

  Block& block_;
  const Instruction* code_;
  std::span<ScheduledWarp> warps_;
  bool has_neighbours_;
  uint64_t order_ = 0;
  int64_t instructions_before_ = 0;
  const ScheduledWarp* unfinished_ = nullptr;  // After the last round.
  int idle_rounds_ = 0;
  std::vector<uint64_t> idle_states_;
};

template <typename T>
void GrowTo(std::vector<T>& vector, size_t size) {
  if (vector.size() < size) vector.resize(size);
}

}  // namespace

void Block::Fail(const Instruction& in, const Warp& warp, int lane,
                 std::string_view complaint, absl::StatusCode code) {
  if (!fault.ok()) return;
  fault = absl::Status(
      code,
      absl::StrCat("kernel ", program.name, ", PTX line ", in.line, ", block (",
                   index[0], ", ", index[1], ", ", index[2], "), thread ",
                   warp.index * kLanes + lane, ": ", complaint));
}

struct ResidentBlock::State {
  State(Block empty, std::span<ScheduledWarp> warps, bool has_neighbours)
      : block(std::move(empty)), scheduler(block, warps, has_neighbours) {}

  Block block;
  Scheduler scheduler;
};

ResidentBlock::ResidentBlock(const Program& program,
                             std::span<ModuleVariable> module_variables,
                             const Launch& launch,
                             const Environment& environment, size_t slot,
                             bool has_neighbours) {
  thread_local std::deque<Storage> storages;
  if (storages.size() <= slot) storages.resize(slot + 1);
  Storage& storage = storages[slot];
  const uint32_t threads = launch.block.x * launch.block.y * launch.block.z;
  const size_t warp_count = CeilDiv(threads, kLanes),
               warp_words = size_t{program.registers} * kLanes;
  GrowTo(storage.registers, warp_count * warp_words);
  GrowTo(storage.local, size_t{threads} * program.local.bytes);
  GrowTo(storage.warps, warp_count);
  storage.shared.StartKernel(program.shared.bytes + launch.dynamic_shared_bytes,
                             program.shared_granule, warp_count);
  state_ = std::make_unique<State>(
      Block{program, module_variables, launch, environment, storage.shared,
            storage.local.data(), threads},
      std::span(storage.warps).first(warp_count), has_neighbours);
  for (size_t i = 0; i < warp_count; ++i) {
    Warp& warp = storage.warps[i];
    warp.block = &state_->block;
    warp.index = i;
    warp.registers = storage.registers.data() + i * warp_words;
    warp.constants = program.constants.data();
  }
}

ResidentBlock::~ResidentBlock() = default;

const Block& ResidentBlock::block() const { return state_->block; }

void ResidentBlock::Start(uint64_t number) {
  Block& block = state_->block;
  block.index = Coordinates(number, block.launch.grid);
  state_->scheduler.StartBlock(block.environment.seed + number);
}

ResidentBlock::Progress ResidentBlock::RunRound() {
  return state_->scheduler.RunRound();
}
void ResidentBlock::NoteChangeOfMemory() {
  state_->scheduler.NoteChangeOfMemory();
}
void ResidentBlock::ReportDeadlock() { state_->scheduler.ReportDeadlock(); }

}  // namespace xla_gpu::sim
