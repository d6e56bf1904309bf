#include "thunks/recording_pool.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "thunks/recording.h"

namespace xla_gpu {
namespace {

// With two, one is remapped while the device runs the other.
constexpr size_t kMostRecordings = 2;
// A buffer that moved on this many calls in a row is taken to keep moving.
constexpr int kMovesToReroute = 2;
// A remapping costs the host about as long as the device takes to copy this.
constexpr int64_t kMostStagedBytes = 16 << 20;

}  // namespace

RecordingPool::RecordingPool(const Program& program,
                             const ProgramHandles& handles,
                             const RunContext& context)
    : program_(program),
      handles_(handles),
      context_(context),
      histories_(program.argument_bytes.size() + program.results.size()) {}

absl::Status RecordingPool::RecordFirst() {
  ASSIGN_OR_RETURN(std::unique_ptr<RecordedProgram> recording, Record());
  direct_bindings_ = recording->direct_bindings();
  idle_.push_back(std::move(recording));
  return absl::OkStatus();
}

absl::StatusOr<RecordingPool::Loan> RecordingPool::Borrow(
    std::span<const CallOperand> operands) {
  Loan loan = {.remappings = ChooseRoutes(operands)};
  ASSIGN_OR_RETURN(loan.recording, Take(loan.remappings));
  loan.staged_count = staged_.size();
  return loan;
}

void RecordingPool::Return(Loan loan) {
  if (loan.staged_count == staged_.size() && idle_.size() < kMostRecordings) {
    idle_.push_back(std::move(loan.recording));
  }
}

bool RecordingPool::History::Observe(DeviceAddress now) {
  const bool moved = std::exchange(address, now) != now;
  moves_in_a_row = moved ? std::min(moves_in_a_row + 1, kMovesToReroute) : 0;
  return moves_in_a_row == kMovesToReroute;
}

Remappings RecordingPool::ChooseRoutes(std::span<const CallOperand> operands) {
  Remappings remappings;
  const bool remaps_all = context_.update_mode == UpdateMode::kRemap &&
                          context_.mode == CommandBuffer::Mode::kGraphs;
  if (direct_bindings_.empty() && !remaps_all) return remappings;
  for (int64_t i = 0; i < operands.size(); ++i) {
    const int64_t binding = RecordContext::kFirstArgumentBinding + i;
    if (staged_.contains(binding)) continue;
    History& history = histories_[i];
    const bool keeps_moving = history.Observe(operands[i].address) &&
                              direct_bindings_.contains(binding);
    const bool is_small = program_.OperandBytes(i) <= kMostStagedBytes;
    history.is_remapped |= remaps_all || (keeps_moving && !is_small);
    Backing backing = history.is_remapped ? BackingOf(operands[i]) : Backing();
    if (!backing.pages.empty()) {
      remappings[binding] = std::move(backing);
    } else if (keeps_moving && is_small) {
      Stage(i);
    }
  }
  return remappings;
}

Backing RecordingPool::BackingOf(const CallOperand& operand) const {
  if (operand.allocation == nullptr || !context_.device.memory().can_remap()) {
    return {};
  }
  return context_.allocator.BackingOf(*operand.allocation);
}

void RecordingPool::Stage(int64_t operand) {
  if (!may_stage_ || !context_.device.target().graphs_take_transfers) return;
  if (context_.log) {
    context_.log(
        absl::StrFormat("staging buffer %d: it keeps moving", operand));
  }
  staged_.insert(RecordContext::kFirstArgumentBinding + operand);
  idle_.clear();
}

absl::StatusOr<std::unique_ptr<RecordedProgram>> RecordingPool::Take(
    const Remappings& remappings) {
  auto chosen = std::ranges::find_if(idle_, [&](const auto& recording) {
    return !recording->MustUnmapFor(remappings);
  });
  if (chosen == idle_.end()) {
    if (idle_.size() < kMostRecordings) return Record();
    chosen = idle_.begin();
  }
  std::unique_ptr<RecordedProgram> recording = std::move(*chosen);
  idle_.erase(chosen);
  return recording;
}

absl::StatusOr<std::unique_ptr<RecordedProgram>> RecordingPool::Record() {
  auto recording =
      RecordedProgram::Record(program_, handles_, context_, staged_);
  if (!absl::IsResourceExhausted(recording.status())) return recording;
  // Updating nodes takes no memory.
  may_stage_ = false;
  staged_.clear();
  idle_.clear();
  return RecordedProgram::Record(program_, handles_, context_, staged_);
}

}  // namespace xla_gpu
