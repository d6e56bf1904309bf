#include "xla_gpu/compiler/buffer_assignment.h"

#include <algorithm>
#include <iterator>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/integer_math.h"
#include "hlo/collectives.h"

namespace xla_gpu {
namespace {

bool Runs(const Instruction& instruction) {
  const Opcode opcode = Synchronous(instruction.opcode());
  return opcode == Opcode::kFusion || opcode == Opcode::kCustomCall ||
         opcode == Opcode::kCopy || opcode == Opcode::kCall ||
         IsCollective(opcode) || IsControlFlow(instruction);
}

// What follows the word "temporaries" or "temporary".
std::string_view WordsFor(MemorySpace space) {
  if (space == MemorySpace::kDevice) return "";
  return space == MemorySpace::kCollective ? " in collective memory"
                                           : " in pinned host memory";
}

}  // namespace

RoutineBuffers::RoutineBuffers(const Routine& routine,
                               int64_t concurrency_budget, SpacePlanner& spaces)
    : computation_(*routine.computation),
      flow_(computation_),
      space_of_origin_(spaces.Plan(computation_, flow_)),
      done_of_origin_(flow_.values().size()),
      concurrency_budget_(concurrency_budget),
      ancestry_(computation_.instructions().size()),
      users_of_origin_(flow_.values().size()),
      buffer_of_origin_(flow_.values().size(), -1) {
  TraceUsers();
  for (int64_t i = 0; i < flow_.outputs().size(); ++i) {
    const ValueFlow::Value& value = flow_.value(flow_.outputs()[i]);
    if (value.bytes == 0) continue;
    buffer_of_origin_[value.origin] = buffers_.size();
    if (routine.tied_input[i] >= 0) {
      buffer_of_origin_[routine.tied_input[i]] = buffers_.size();
    }
    buffers_.push_back({.kind = AssignedBuffer::Kind::kOutput,
                        .index = i,
                        .first_producer = flow_.value(value.origin).producer,
                        .bytes = value.bytes,
                        .leaf = flow_.value(value.origin).leaf});
  }
  for (int64_t number = 0; number < flow_.values().size(); ++number) {
    if (flow_.value(number).origin == number && buffer_of_origin_[number] < 0) {
      AssignOrigin(number);
    }
  }
}

void RoutineBuffers::TraceUsers() {
  Ancestry::Id time = -1;
  for (const Instruction* instruction : computation_.instructions()) {
    ++time;
    if (IsAsyncDone(instruction->opcode())) {
      for (const int64_t value : flow_.ValuesOf(*instruction->operand(0))) {
        done_of_origin_[flow_.value(value).origin] = time;
      }
    }
    if (!Runs(*instruction)) continue;
    std::vector<int64_t> used = flow_.ReadsOf(*instruction);
    std::vector<Ancestry::Id> producers;
    for (const int64_t read : used) {
      const ValueFlow::Value& value = flow_.value(read);
      if (value.bytes > 0 && Runs(*value.producer)) {
        producers.push_back(value.made_at);
      }
    }
    ancestry_.Add(time, std::move(producers));
    const std::span<const int64_t> made = flow_.ValuesOf(*instruction);
    used.insert(used.end(), made.begin(), made.end());
    for (const int64_t value : used) {
      ancestry_.AddToLatest(time, users_of_origin_[flow_.value(value).origin]);
    }
  }
}

// Overwriting `old` at `time` has to wait for all of its other readers.
bool RoutineBuffers::SpendToKeepApart(int64_t old, int64_t time) {
  const int64_t bytes = RoundUp(flow_.value(old).bytes, kTemporaryAlignment);
  if (bytes > concurrency_budget_ / kSharesOfBudget ||
      std::ranges::all_of(users_of_origin_[old], [&](Ancestry::Id user) {
        return ancestry_.Follows(time, user);
      })) {
    return false;
  }
  concurrency_budget_ -= bytes;
  return true;
}

// Whatever took a start's buffer before its done would have to wait for it.
int64_t RoutineBuffers::EndOf(int64_t origin) const {
  return std::max(flow_.ChainEnd(origin), done_of_origin_[origin]);
}

void RoutineBuffers::AssignOrigin(int64_t origin) {
  const ValueFlow::Value& value = flow_.value(origin);
  const Instruction& producer = *value.producer;
  // A kernel may write over a temporary that it is the last to read.
  if (producer.opcode() == Opcode::kFusion) {
    for (const int64_t read : flow_.ReadsOf(producer)) {
      const int64_t old = flow_.value(read).origin;
      AssignedBuffer& buffer = buffers_[buffer_of_origin_[old]];
      const auto is_in_buffer = [&](int64_t sibling) {
        return buffer_of_origin_[flow_.value(sibling).origin] ==
               buffer_of_origin_[old];
      };
      if (buffer.kind == AssignedBuffer::Kind::kTemporary &&
          buffer.space == space_of_origin_[origin] &&
          buffer.end == value.made_at &&
          std::ranges::none_of(flow_.ValuesOf(producer), is_in_buffer) &&
          flow_.CanFollow(old, origin) &&
          !SpendToKeepApart(old, value.made_at)) {
        buffer.end = EndOf(origin);
        buffer_of_origin_[origin] = buffer_of_origin_[old];
        return;
      }
    }
  }
  AssignedBuffer::Kind kind = origin < flow_.input_count()
                                  ? AssignedBuffer::Kind::kInput
                                  : AssignedBuffer::Kind::kTemporary;
  if (IsConstantOfDevice(producer)) kind = AssignedBuffer::Kind::kConstant;
  buffer_of_origin_[origin] = buffers_.size();
  buffers_.push_back(
      {kind, kind == AssignedBuffer::Kind::kInput ? origin : value.leaf,
       &producer, value.bytes, value.made_at, EndOf(origin),
       /*offset=*/0, value.leaf, space_of_origin_[origin]});
}

const AssignedBuffer& RoutineBuffers::BufferOf(const Instruction& instruction,
                                               int64_t leaf) const {
  return buffers_[buffer_of_origin_
                      [flow_.value(flow_.ValuesOf(instruction)[leaf]).origin]];
}

std::vector<int> RoutineBuffers::OverwrittenOperands(
    const Instruction& fusion) const {
  std::vector<int> overwritten_by(fusion.operand_count(), -1);
  for (int64_t i = 0; i < fusion.operand_count(); ++i) {
    for (int leaf = 0; leaf < fusion.shape().leaf_count(); ++leaf) {
      if (&BufferOf(*fusion.operand(i)) == &BufferOf(fusion, leaf)) {
        overwritten_by[i] = leaf;
      }
    }
  }
  return overwritten_by;
}

void RoutineBuffers::RunTogether(std::span<const Instruction* const> fusions) {
  const auto time_of = [&](const Instruction* fusion) {
    return flow_.value(flow_.ValuesOf(*fusion)[0]).made_at;
  };
  for (const Instruction* fusion : fusions) {
    std::vector<int64_t> used = flow_.ReadsOf(*fusion);
    std::ranges::copy(flow_.ValuesOf(*fusion), std::back_inserter(used));
    for (const int64_t value : used) {
      AssignedBuffer& buffer =
          buffers_[buffer_of_origin_[flow_.value(value).origin]];
      buffer.start = std::min(buffer.start, time_of(fusions.front()));
      buffer.end = std::max(buffer.end, time_of(fusions.back()));
    }
  }
}

void RoutineBuffers::PlaceTemporaries(
    const std::function<BytesBySpace(const Instruction&)>& workspace_bytes) {
  int64_t time = 0;
  for (const Instruction* instruction : computation_.instructions()) {
    const BytesBySpace bytes = workspace_bytes(*instruction);
    for (const MemorySpace space : kMemorySpaces) {
      if (bytes[space] == 0) continue;
      workspace_buffers_[{instruction->id(), space}] = buffers_.size();
      buffers_.push_back({.first_producer = instruction,
                          .bytes = bytes[space],
                          .start = time,
                          .end = time,
                          .space = space});
    }
    ++time;
  }
  // A buffer's last value counts, since that follows the users of the others.
  std::vector<Users> users(buffers_.size());
  for (size_t origin = 0; origin < buffer_of_origin_.size(); ++origin) {
    if (buffer_of_origin_[origin] >= 0) {
      users[buffer_of_origin_[origin]] = users_of_origin_[origin];
    }
  }
  for (const auto& [id, workspace] : workspace_buffers_) {
    users[workspace].push_back(buffers_[workspace].start);
  }
  for (const MemorySpace space : kMemorySpaces) Pack(space, users);
}

void RoutineBuffers::Pack(MemorySpace space, std::span<const Users> users) {
  const auto belongs = [&](const AssignedBuffer& buffer) {
    return buffer.kind == AssignedBuffer::Kind::kTemporary &&
           buffer.space == space;
  };
  if (std::ranges::none_of(buffers_, belongs)) return;
  std::vector<Lifetime> lifetimes;
  lifetimes.reserve(buffers_.size());
  for (const AssignedBuffer& buffer : buffers_) {
    lifetimes.push_back(
        {buffer.start, buffer.end,
         belongs(buffer) ? RoundUp(buffer.bytes, kTemporaryAlignment) : 0});
  }
  // In the other spaces, starts and dones say what should run together.
  const Packing packing = PackForConcurrency(
      lifetimes, users, ancestry_,
      space == MemorySpace::kDevice ? concurrency_budget_ : 0);
  for (size_t i = 0; i < buffers_.size(); ++i) {
    if (belongs(buffers_[i])) buffers_[i].offset = packing.offsets[i];
  }
  temporary_bytes_[space] = packing.total_bytes;
}

int64_t RoutineBuffers::WorkspaceOffset(const Instruction& instruction,
                                        MemorySpace space) const {
  const auto workspace = workspace_buffers_.find({instruction.id(), space});
  return workspace == workspace_buffers_.end()
             ? 0
             : buffers_[workspace->second].offset;
}

std::string RoutineBuffers::ToString() const {
  std::vector<std::vector<std::string>> holds(buffers_.size());
  for (const ValueFlow::Value& value : flow_.values()) {
    holds[buffer_of_origin_[value.origin]].push_back(absl::StrCat(
        "%", value.producer->name(),
        value.producer->shape().is_tuple() ? absl::StrCat("{", value.leaf, "}")
                                           : ""));
  }
  std::string text = absl::StrCat("%", computation_.name(), ": ",
                                  temporary_bytes_[MemorySpace::kDevice],
                                  " bytes of temporaries");
  for (const MemorySpace space : std::span(kMemorySpaces).subspan(1)) {
    if (temporary_bytes_[space] == 0) continue;
    absl::StrAppend(&text, ", ", temporary_bytes_[space], WordsFor(space));
  }
  text += '\n';
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const AssignedBuffer& buffer = buffers_[i];
    if (buffer.bytes == 0) continue;
    std::string place = "constant";
    if (buffer.kind == AssignedBuffer::Kind::kInput) {
      place = absl::StrCat("input ", buffer.index);
    }
    if (buffer.kind == AssignedBuffer::Kind::kOutput) {
      place = absl::StrCat("output ", buffer.index);
    }
    if (buffer.kind == AssignedBuffer::Kind::kTemporary) {
      place = absl::StrCat("temporary", WordsFor(buffer.space), " at ",
                           buffer.offset, ", steps ", buffer.start, " to ",
                           buffer.end);
    }
    absl::StrAppend(&text, "  ", place, ", ", buffer.bytes, " bytes: ",
                    holds[i].empty()
                        ? "workspace of %" + buffer.first_producer->name()
                        : absl::StrJoin(holds[i], ", then "),
                    "\n");
  }
  return text;
}

}  // namespace xla_gpu
