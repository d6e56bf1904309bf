#include "thunks/recorded_program.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace xla_gpu {

absl::StatusOr<std::unique_ptr<RecordedProgram>> RecordedProgram::Record(
    const Program& program, const ProgramHandles& handles,
    const RunContext& context, const std::set<int64_t>& staged) {
  std::unique_ptr<RecordedProgram> recorded(
      new RecordedProgram(program, context));
  const bool has_table = context.mode == CommandBuffer::Mode::kGraphs &&
                         context.update_mode != UpdateMode::kUpdate;
  const RecordContext record(program, handles,
                             has_table ? &recorded->uses_ : nullptr);
  CommandBuffer& commands = recorded->commands_;

  struct CopyBack {
    BoundAddress stage;
    BoundAddress own;
    int64_t bytes;
  };
  std::vector<CopyBack> copies_back;
  const int64_t first_result =
      RecordContext::kFirstArgumentBinding + program.argument_bytes.size();
  for (const int64_t binding : staged) {
    const Program::Result* result =
        binding < first_result ? nullptr
                               : &program.results[binding - first_result];
    const int64_t bytes =
        program.OperandBytes(binding - RecordContext::kFirstArgumentBinding);
    const BoundAddress own =
        record.Route({first_result + std::ssize(program.results) +
                      std::ssize(recorded->stages_)},
                     Reach::kIndirect);
    ASSIGN_OR_RETURN(Allocation memory,
                     context.allocator.Allocate(
                         bytes, context.stream,
                         MakeLabel("a staged operand of " + program.name)));
    recorded->stages_.push_back({binding, std::move(memory)});
    if (result == nullptr || result->aliased_argument) {
      commands.Copy(own, {binding}, bytes, {});
    }
    if (result != nullptr) copies_back.push_back({{binding}, own, bytes});
  }
  commands.Fence();
  RETURN_IF_ERROR(RecordThunks(program.thunks, record, commands));
  commands.Fence();
  for (const CopyBack& copy : copies_back) {
    commands.Copy(copy.stage, copy.own, copy.bytes, {});
  }
  return recorded;
}

bool RecordedProgram::MustUnmapFor(const Remappings& remappings) const {
  return windows_ != nullptr && windows_->MustUnmapFor(remappings);
}

absl::Status RecordedProgram::Run(std::vector<DeviceAddress> bindings,
                                  const Remappings& remappings,
                                  Counters& counters,
                                  absl::FunctionRef<absl::Status()> start) {
  for (const Stage& stage : stages_) {
    const DeviceAddress own =
        std::exchange(bindings[stage.binding], stage.memory.address());
    bindings.push_back(own);
  }
  const auto submit = [&](std::span<const PageWindows::View> views) {
    for (const auto& [binding, address, was_remapped] : views) {
      bindings[binding] = address;
      if (was_remapped && context_.log) {
        context_.log(absl::StrCat(
            "remapped buffer ", binding - RecordContext::kFirstArgumentBinding,
            ": the call brings other pages"));
      }
    }
    RETURN_IF_ERROR(WriteTable(bindings, counters));
    RETURN_IF_ERROR(context_.allocator.WithRoomFor([&] {
      return commands_.Prepare(bindings, counters, table_.address());
    }));
    RETURN_IF_ERROR(start());
    return commands_.Submit(bindings, counters, table_.address());
  };
  if (remappings.empty()) return submit({});
  if (windows_ == nullptr) {
    windows_ = context_.allocator.CreateWindows(context_.stream);
  }
  return windows_->Use(remappings, submit);
}

absl::Status RecordedProgram::WriteTable(
    std::span<const DeviceAddress> bindings, Counters& counters) {
  std::vector<uint64_t> words(uses_.slots.size());
  for (const auto& [place, slot] : uses_.slots) {
    words[slot] = bindings[place.first] + place.second;
  }
  if (words == table_contents_) return absl::OkStatus();
  if (table_.bytes() == 0) {
    ASSIGN_OR_RETURN(table_,
                     context_.allocator.Allocate(
                         words.size() * sizeof(uint64_t), context_.stream,
                         MakeLabel("the pointer table of " + program_.name)));
  }
  table_contents_.clear();
  RETURN_IF_ERROR(context_.stream.QueueWrite(words, table_.address()));
  table_contents_ = std::move(words);
  ++counters.stream_launches;
  return absl::OkStatus();
}

}  // namespace xla_gpu
