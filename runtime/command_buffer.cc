#include "runtime/command_buffer.h"

#include <algorithm>
#include <variant>

#include "base/status_macros.h"

namespace xla_gpu {
namespace {

bool CanBeNode(const Command& command, const Target& target) {
  if (const auto* operation = std::get_if<Operation>(&command.action)) {
    return target.graphs_take_transfers ||
           std::holds_alternative<LaunchOperation>(*operation) ||
           std::holds_alternative<CallOperation>(*operation);
  }
  return std::holds_alternative<Control>(command.action) &&
         target.graphs_take_control && command.collective == nullptr &&
         command.nest_of_conditions <= kDeepestNestOfConditions &&
         std::ranges::all_of(command.bodies, [](const Command::Sequence& body) {
           return std::ranges::all_of(body, &Command::can_be_node);
         });
}

}  // namespace

CommandBuffer::Id CommandBuffer::Launch(KernelHandle kernel, int64_t blocks,
                                        int threads,
                                        std::vector<BoundAddress> buffers,
                                        std::span<const int64_t> scalars,
                                        After after, LaunchExtras extras) {
  const int buffer_count = buffers.size();
  std::vector<uint64_t> arguments(buffer_count);
  arguments.insert(arguments.end(), scalars.begin(), scalars.end());
  return Append({LaunchOperation{kernel, blocks, threads, std::move(arguments),
                                 extras, buffer_count},
                 std::move(buffers)},
                after);
}

CommandBuffer::Id CommandBuffer::Copy(BoundAddress from, BoundAddress to,
                                      int64_t bytes, After after,
                                      bool reaches_host) {
  return Append(
      {CopyOperation{.bytes = bytes, .reaches_host = reaches_host}, {from, to}},
      after);
}

CommandBuffer::Id CommandBuffer::Fill(BoundAddress to, int64_t bytes,
                                      uint32_t pattern, int pattern_bytes,
                                      After after) {
  return Append({FillOperation{0, bytes, pattern, pattern_bytes}, {to}}, after);
}

CommandBuffer::Id CommandBuffer::CallLibrary(const LibraryCall& call,
                                             std::vector<BoundAddress> buffers,
                                             After after) {
  return Append({.action = CallOperation{&call},
                 .buffers = std::move(buffers),
                 .collective = call.is_collective() ? &call : nullptr},
                after);
}

CommandBuffer::Id CommandBuffer::Call(HostFunction function,
                                      std::vector<BoundAddress> buffers) {
  return Append({std::move(function), std::move(buffers)}, {});
}

CommandBuffer::Id CommandBuffer::While(BoundAddress predicate,
                                       CommandBuffer condition,
                                       CommandBuffer body, After after,
                                       std::optional<int64_t> trip_count) {
  Command loop = {.action = Control{Control::Kind::kWhile},
                  .buffers = {predicate},
                  .trip_count = trip_count};
  for (const Command& inner : condition.commands_) {
    loop.nest_of_conditions =
        std::max(loop.nest_of_conditions, inner.nest_of_conditions + 1);
  }
  loop.bodies.push_back(std::move(condition.commands_));
  loop.bodies.push_back(std::move(body.commands_));
  return Append(std::move(loop), after);
}

CommandBuffer::Id CommandBuffer::Conditional(
    BoundAddress selector, int selector_bytes,
    std::vector<CommandBuffer> branches, After after) {
  Command choice = {
      Control{.kind = selector_bytes == 1 ? Control::Kind::kIf
                                          : Control::Kind::kSwitch,
              .bodies = static_cast<int>(branches.size())},
      {selector}};
  for (CommandBuffer& branch : branches) {
    choice.bodies.push_back(std::move(branch.commands_));
  }
  return Append(std::move(choice), after);
}

void CommandBuffer::Fence() {
  if (fenced_from_ == commands_.size()) return;
  std::vector<bool> is_followed(commands_.size());
  for (Id id = fenced_from_; id < commands_.size(); ++id) {
    for (Id earlier : commands_[id].after) is_followed[earlier] = true;
  }
  fence_.clear();
  for (; fenced_from_ < commands_.size(); ++fenced_from_) {
    if (!is_followed[fenced_from_]) fence_.push_back(fenced_from_);
  }
}

void CommandBuffer::NameLatest(const std::string& name) {
  for (auto it = commands_.rbegin();
       it != commands_.rend() && it->name == nullptr; ++it) {
    it->name = &name;
  }
}

CommandBuffer::Id CommandBuffer::Append(Command command, After after) {
  for (const Command::Sequence& body : command.bodies) {
    for (const Command& inner : body) {
      if (inner.collective != nullptr) command.collective = inner.collective;
      command.nest_of_conditions =
          std::max(command.nest_of_conditions, inner.nest_of_conditions);
    }
  }
  has_collective_ |= command.collective != nullptr;
  command.can_be_node =
      mode_ == Mode::kGraphs && CanBeNode(command, stream_.target());
  for (Id earlier : after) {
    if (earlier >= fenced_from_) command.after.push_back(earlier);
  }
  if (command.after.empty()) command.after = fence_;
  commands_.push_back(std::move(command));
  return commands_.size() - 1;
}

absl::Status CommandBuffer::Submit(std::span<const DeviceAddress> bindings,
                                   Counters& counters, DeviceAddress table) {
  return Run(commands_, {bindings, table}, counters);
}

absl::Status CommandBuffer::Prepare(std::span<const DeviceAddress> bindings,
                                    Counters& counters, DeviceAddress table) {
  return PrepareGraphs(commands_, {bindings, table}, counters);
}

absl::Status CommandBuffer::PrepareGraphs(const Command::Sequence& commands,
                                          const Bindings& bindings,
                                          Counters& counters) {
  for (int64_t next = 0; next < commands.size(); ++next) {
    if (commands[next].can_be_node) {
      CommandGraph& graph = GraphFrom(commands, next);
      RETURN_IF_ERROR(graph.Prepare(stream_, bindings, counters));
      next = graph.end() - 1;
    } else if (has_collective_) {
      for (const Command::Sequence& body : commands[next].bodies) {
        RETURN_IF_ERROR(PrepareGraphs(body, bindings, counters));
      }
    }
  }
  return absl::OkStatus();
}

CommandGraph& CommandBuffer::GraphFrom(const Command::Sequence& commands,
                                       int64_t first) {
  std::unique_ptr<CommandGraph>& graph = graphs_[&commands[first]];
  if (graph == nullptr) {
    const auto end = std::ranges::find(commands.begin() + first, commands.end(),
                                       false, &Command::can_be_node);
    graph = std::make_unique<CommandGraph>(commands, first,
                                           end - commands.begin(), log_);
  }
  return *graph;
}

absl::Status CommandBuffer::Run(const Command::Sequence& commands,
                                const Bindings& bindings, Counters& counters) {
  for (int64_t next = 0; next < commands.size();) {
    if (!commands[next].can_be_node) {
      RETURN_IF_ERROR(RunOnHost(commands[next++], bindings, counters));
      continue;
    }
    CommandGraph& graph = GraphFrom(commands, next);
    RETURN_IF_ERROR(graph.Launch(stream_, bindings, counters));
    next = graph.end();
  }
  return absl::OkStatus();
}

absl::Status CommandBuffer::RunOnHost(const Command& command,
                                      const Bindings& bindings,
                                      Counters& counters) {
  const MarkedRange range(stream_.markers(), command.Name());
  const auto issue = [&] { return Issue(command, bindings, counters); };
  return timer_ != nullptr ? timer_->Time(command, issue) : issue();
}

absl::Status CommandBuffer::Issue(const Command& command,
                                  const Bindings& bindings,
                                  Counters& counters) {
  if (std::holds_alternative<Control>(command.action)) {
    return Drive(command, bindings, counters);
  }
  std::vector<DeviceAddress> addresses;
  addresses.reserve(command.buffers.size());
  for (const BoundAddress& buffer : command.buffers) {
    addresses.push_back(bindings.Direct(buffer));
  }
  if (const auto* function = std::get_if<HostFunction>(&command.action)) {
    return (*function)(stream_, addresses, counters);
  }
  ++counters.stream_launches;
  return stream_.Enqueue(
      Command::WithAddresses(std::get<Operation>(command.action), addresses));
}

absl::Status CommandBuffer::Drive(const Command& command,
                                  const Bindings& bindings,
                                  Counters& counters) {
  const auto run = [&](int body) {
    return Run(command.bodies[body], bindings, counters);
  };
  if (command.trip_count) {
    for (int64_t trip = 0; trip < *command.trip_count; ++trip) {
      if (command.collective != nullptr) {
        RETURN_IF_ERROR(command.collective->CheckHealth());
      }
      RETURN_IF_ERROR(run(1));
    }
    return absl::OkStatus();
  }
  const Control& control = std::get<Control>(command.action);
  const auto choose = [&]() -> absl::StatusOr<int> {
    uint32_t selector = 0;
    ++counters.host_round_trips;
    RETURN_IF_ERROR(
        stream_.CopyToHost(bindings.Direct(command.buffers[0]),
                           std::as_writable_bytes(std::span(&selector, 1))
                               .first(control.selector_bytes())));
    // After a failed collective the selector means nothing.
    if (command.collective != nullptr) {
      RETURN_IF_ERROR(command.collective->CheckHealth());
    }
    return control.Choose(selector);
  };
  if (control.kind != Control::Kind::kWhile) {
    ASSIGN_OR_RETURN(const int branch, choose());
    return run(branch);
  }
  while (true) {
    RETURN_IF_ERROR(run(0));
    ASSIGN_OR_RETURN(const int body, choose());
    if (body == control.bodies) return absl::OkStatus();
    RETURN_IF_ERROR(run(1));
  }
}

}  // namespace xla_gpu
