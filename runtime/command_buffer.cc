#include "runtime/command_buffer.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "base/status_macros.h"

namespace xla_gpu {
namespace {

using Bindings = std::span<const DeviceAddress>;

DeviceAddress Resolve(BoundAddress address, Bindings bindings) {
  return bindings[address.binding] + address.offset;
}

// An operation, and where its addresses come from.
struct BoundOperation {
  Operation operation;
  std::vector<BoundAddress> addresses;

  // Returns whether any address changed.
  bool Bind(Bindings bindings) {
    bool moved = false;
    const auto set = [&](DeviceAddress& field, int64_t index) {
      const DeviceAddress address = Resolve(addresses[index], bindings);
      moved |= std::exchange(field, address) != address;
    };
    if (auto* launch = std::get_if<LaunchOperation>(&operation)) {
      for (int64_t i = 0; i < addresses.size(); ++i) {
        set(launch->arguments[i], i);
      }
    } else if (auto* copy = std::get_if<CopyOperation>(&operation)) {
      set(copy->from, 0);
      set(copy->to, 1);
    } else {
      set(std::get<FillOperation>(operation).to, 0);
    }
    return moved;
  }
};

struct Loop {
  BoundAddress predicate;
  CommandBuffer condition;
  CommandBuffer body;
};

struct Branches {
  BoundAddress selector;
  int selector_bytes;
  std::vector<CommandBuffer> branches;
};

template <typename T>
absl::StatusOr<T> ReadBack(Stream& stream, DeviceAddress address,
                           Counters& counters) {
  T value = 0;
  ++counters.host_round_trips;
  RETURN_IF_ERROR(
      stream.CopyToHost(address, std::as_writable_bytes(std::span(&value, 1))));
  return value;
}

absl::Status DriveLoop(Loop& loop, Stream& stream, Bindings bindings,
                       Counters& counters) {
  const DeviceAddress predicate = Resolve(loop.predicate, bindings);
  while (true) {
    RETURN_IF_ERROR(loop.condition.Submit(bindings, counters));
    ASSIGN_OR_RETURN(const uint8_t again,
                     ReadBack<uint8_t>(stream, predicate, counters));
    if (again == 0) return absl::OkStatus();
    RETURN_IF_ERROR(loop.body.Submit(bindings, counters));
  }
}

absl::Status DriveBranches(Branches& choice, Stream& stream, Bindings bindings,
                           Counters& counters) {
  const DeviceAddress selector = Resolve(choice.selector, bindings);
  uint32_t index = 0;
  if (choice.selector_bytes == 1) {
    ASSIGN_OR_RETURN(const uint8_t truth,
                     ReadBack<uint8_t>(stream, selector, counters));
    index = truth != 0 ? 0 : 1;
  } else {
    // Read as unsigned, a negative index is out of range like any other.
    ASSIGN_OR_RETURN(index, ReadBack<uint32_t>(stream, selector, counters));
  }
  return choice.branches[std::min<size_t>(index, choice.branches.size() - 1)]
      .Submit(bindings, counters);
}

}  // namespace

struct CommandBuffer::Command {
  std::variant<BoundOperation, Loop, Branches> action;
  std::vector<Id> after;

  bool CanBeNodeOn(const Stream& stream) const {
    const auto* bound = std::get_if<BoundOperation>(&action);
    return bound != nullptr &&
           (stream.graphs_take_transfers() ||
            std::holds_alternative<LaunchOperation>(bound->operation));
  }
  BoundOperation& bound() { return std::get<BoundOperation>(action); }
};

// The commands [begin, end): a run of nodes, or one command that is none.
struct CommandBuffer::Segment {
  Id begin = 0;
  Id end = 0;
  bool has_nodes = false;
  std::unique_ptr<Graph> graph;
};

CommandBuffer::CommandBuffer(Stream& stream, Mode mode)
    : stream_(stream), mode_(mode) {}
CommandBuffer::CommandBuffer(CommandBuffer&&) noexcept = default;
CommandBuffer::~CommandBuffer() = default;

CommandBuffer::Id CommandBuffer::Launch(KernelHandle kernel, int64_t blocks,
                                        int threads,
                                        std::vector<BoundAddress> buffers,
                                        std::span<const int64_t> scalars,
                                        After after) {
  std::vector<uint64_t> arguments(buffers.size());
  arguments.insert(arguments.end(), scalars.begin(), scalars.end());
  return Append({BoundOperation{LaunchOperation{kernel, blocks, threads,
                                                std::move(arguments)},
                                std::move(buffers)}},
                after);
}

CommandBuffer::Id CommandBuffer::Copy(BoundAddress from, BoundAddress to,
                                      int64_t bytes, After after) {
  return Append({BoundOperation{CopyOperation{.bytes = bytes}, {from, to}}},
                after);
}

CommandBuffer::Id CommandBuffer::Fill(BoundAddress to, int64_t bytes,
                                      uint32_t pattern, int pattern_bytes,
                                      After after) {
  return Append(
      {BoundOperation{FillOperation{0, bytes, pattern, pattern_bytes}, {to}}},
      after);
}

CommandBuffer::Id CommandBuffer::While(BoundAddress predicate,
                                       CommandBuffer condition,
                                       CommandBuffer body, After after) {
  return Append({Loop{predicate, std::move(condition), std::move(body)}},
                after);
}

CommandBuffer::Id CommandBuffer::Conditional(
    BoundAddress selector, int selector_bytes,
    std::vector<CommandBuffer> branches, After after) {
  return Append({Branches{selector, selector_bytes, std::move(branches)}},
                after);
}

CommandBuffer::Id CommandBuffer::Append(Command command, After after) {
  const Id id = commands_.size();
  const bool is_node = command.CanBeNodeOn(stream_);
  if (id == 0 || !is_node || !segments_.back().has_nodes) {
    segments_.push_back({.begin = id, .has_nodes = is_node});
  }
  segments_.back().end = id + 1;
  command.after.assign(after.begin(), after.end());
  commands_.push_back(std::move(command));
  return id;
}

absl::Status CommandBuffer::Submit(Bindings bindings, Counters& counters) {
  for (Segment& segment : segments_) {
    auto& action = commands_[segment.begin].action;
    if (auto* loop = std::get_if<Loop>(&action)) {
      RETURN_IF_ERROR(DriveLoop(*loop, stream_, bindings, counters));
    } else if (auto* branches = std::get_if<Branches>(&action)) {
      RETURN_IF_ERROR(DriveBranches(*branches, stream_, bindings, counters));
    } else if (mode_ == Mode::kDirect || !segment.has_nodes) {
      RETURN_IF_ERROR(Issue(segment, bindings, counters));
    } else {
      RETURN_IF_ERROR(Replay(segment, bindings, counters));
    }
  }
  return absl::OkStatus();
}

absl::Status CommandBuffer::Issue(const Segment& segment, Bindings bindings,
                                  Counters& counters) {
  for (Id id = segment.begin; id < segment.end; ++id) {
    BoundOperation& bound = commands_[id].bound();
    bound.Bind(bindings);
    RETURN_IF_ERROR(stream_.Enqueue(bound.operation));
    ++counters.stream_launches;
  }
  return absl::OkStatus();
}

absl::Status CommandBuffer::Replay(Segment& segment, Bindings bindings,
                                   Counters& counters) {
  if (segment.graph != nullptr && segment.graph->IsStale()) {
    segment.graph.reset();
  }
  for (Id id = segment.begin; id < segment.end; ++id) {
    BoundOperation& bound = commands_[id].bound();
    if (!bound.Bind(bindings) || segment.graph == nullptr) continue;
    ++counters.node_updates;
    // A driver may refuse an update that it would accept as a new node.
    if (!segment.graph->UpdateNode(id - segment.begin, bound.operation).ok()) {
      segment.graph.reset();
    }
  }
  if (segment.graph == nullptr) {
    ASSIGN_OR_RETURN(segment.graph, BuildGraph(segment));
    ++counters.instantiations;
  }
  ++counters.graph_launches;
  return segment.graph->Launch();
}

absl::StatusOr<std::unique_ptr<Graph>> CommandBuffer::BuildGraph(
    const Segment& segment) {
  ASSIGN_OR_RETURN(std::unique_ptr<Graph> graph, stream_.CreateGraph());
  std::vector<int64_t> nodes;
  for (Id id = segment.begin; id < segment.end; ++id) {
    nodes.clear();
    // The stream orders this segment after the earlier ones.
    for (Id earlier : commands_[id].after) {
      if (earlier >= segment.begin) nodes.push_back(earlier - segment.begin);
    }
    RETURN_IF_ERROR(graph->AddNode(commands_[id].bound().operation, nodes));
  }
  RETURN_IF_ERROR(graph->Instantiate());
  return graph;
}

}  // namespace xla_gpu
