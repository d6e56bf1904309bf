#include "thunks/control_thunks.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "thunks/encoding.h"
#include "thunks/recording.h"

namespace xla_gpu {
namespace {

std::vector<Thunk::Nested> LoopParts(ThunkSequence condition,
                                     ThunkSequence body) {
  std::vector<Thunk::Nested> parts;
  parts.push_back({"condition", std::move(condition)});
  parts.push_back({"body", std::move(body)});
  return parts;
}

std::vector<Thunk::Nested> BranchParts(std::vector<ThunkSequence> branches) {
  std::vector<Thunk::Nested> parts;
  parts.reserve(branches.size());
  for (ThunkSequence& branch : branches) {
    parts.push_back({absl::StrCat("branch ", parts.size()), std::move(branch)});
  }
  return parts;
}

absl::StatusOr<std::vector<CommandBuffer>> RecordNested(
    const Thunk& thunk, const RecordContext& context,
    const CommandBuffer& parent) {
  std::vector<CommandBuffer> buffers;
  for (const Thunk::Nested& part : thunk.nested()) {
    buffers.push_back(parent.CreateNested());
    RETURN_IF_ERROR(RecordThunks(part.thunks, context, buffers.back()));
  }
  return buffers;
}

}  // namespace

WhileThunk::WhileThunk(std::string name, BufferSlice predicate,
                       ThunkSequence condition, ThunkSequence body,
                       std::optional<int64_t> trip_count)
    : Thunk(std::move(name), {{predicate}},
            LoopParts(std::move(condition), std::move(body))),
      predicate_(predicate),
      trip_count_(trip_count) {}

std::string WhileThunk::Describe() const {
  return absl::StrCat(
      "while ", SliceToString(predicate_),
      trip_count_ ? absl::StrCat(", ", *trip_count_, " trips") : "");
}

void WhileThunk::Encode(ByteWriter& out) const {
  out.Write("while", predicate_, trip_count_);
}

Thunk::Recorded WhileThunk::Record(const RecordContext& context, After after,
                                   CommandBuffer& commands) const {
  if (predicate_.size != 1) {
    return absl::InternalError("the predicate must be one byte");
  }
  ASSIGN_OR_RETURN(const BoundAddress predicate, context.Bind({predicate_}));
  ASSIGN_OR_RETURN(std::vector<CommandBuffer> parts,
                   RecordNested(*this, context, commands));
  return commands.While(predicate, std::move(parts[0]), std::move(parts[1]),
                        after, trip_count_);
}

ConditionalThunk::ConditionalThunk(std::string name, BufferSlice selector,
                                   std::vector<ThunkSequence> branches)
    : Thunk(std::move(name), {{selector}}, BranchParts(std::move(branches))),
      selector_(selector) {}

std::string ConditionalThunk::Describe() const {
  return absl::StrCat(selector_.size == 1 ? "if " : "switch ",
                      SliceToString(selector_));
}

void ConditionalThunk::Encode(ByteWriter& out) const {
  out.Write("conditional", selector_);
}

Thunk::Recorded ConditionalThunk::Record(const RecordContext& context,
                                         After after,
                                         CommandBuffer& commands) const {
  const bool is_if = selector_.size == 1 && nested().size() == 2;
  const bool is_switch = selector_.size == 4 && !nested().empty();
  if (!is_if && !is_switch) {
    return absl::InternalError(
        "it needs a pred and two branches, or an s32 and at least one");
  }
  ASSIGN_OR_RETURN(const BoundAddress selector, context.Bind({selector_}));
  ASSIGN_OR_RETURN(std::vector<CommandBuffer> branches,
                   RecordNested(*this, context, commands));
  return commands.Conditional(selector, selector_.size, std::move(branches),
                              after);
}

}  // namespace xla_gpu
