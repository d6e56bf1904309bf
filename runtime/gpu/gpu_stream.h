#ifndef XLA_GPU_RUNTIME_GPU_GPU_STREAM_H_
#define XLA_GPU_RUNTIME_GPU_GPU_STREAM_H_

#include <cstdint>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "runtime/device.h"
#include "runtime/gpu/gpu_context.h"

namespace xla_gpu {

// Checks a launch, and points to its arguments. The driver reads them during
// the call that takes these pointers.
inline absl::StatusOr<std::vector<void*>> PrepareLaunch(
    const LaunchOperation& launch, const DriverRules& rules) {
  if (launch.blocks > rules.most_blocks ||
      launch.blocks * launch.threads > rules.most_threads) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "a grid of %d blocks of %d threads is more than this GPU can launch. "
        "Split the array.",
        launch.blocks, launch.threads));
  }
  std::vector<void*> pointers;
  pointers.reserve(launch.arguments.size());
  for (const uint64_t& argument : launch.arguments) {
    pointers.push_back(const_cast<uint64_t*>(&argument));
  }
  return pointers;
}

template <typename Api>
class GpuEvent final : public Event {
 public:
  GpuEvent(const GpuContext<Api>& context, Api::EventHandle event)
      : context_(context), event_(event) {}
  ~GpuEvent() override { context_.Release(&Api::EventDestroy, event_); }

  Api::EventHandle handle() const { return event_; }

  absl::StatusOr<bool> IsDone() const override {
    const auto result = context_.TryCall(&Api::EventQuery, event_);
    if (result == Api::kNotReady) return false;
    RETURN_IF_ERROR(context_.Check(&Api::EventQuery, result));
    return true;
  }

  absl::Status Wait() const override {
    return context_.Finish(&Api::EventSynchronize, event_);
  }

 private:
  const GpuContext<Api>& context_;
  Api::EventHandle event_;
};

template <typename Api>
class GpuGraph final : public Graph {
 public:
  GpuGraph(const GpuContext<Api>& context, Api::StreamHandle stream,
           Api::GraphHandle graph)
      : context_(context),
        stream_(stream),
        graph_(graph),
        unmaps_at_creation_(context.unmaps()) {}

  ~GpuGraph() override {
    if (executable_ != nullptr) {
      if (!Api::kRules.can_destroy_running_graphs) {
        context_.Release(&Api::StreamSynchronize, stream_);
      }
      context_.Release(&Api::GraphExecDestroy, executable_);
    }
    context_.Release(&Api::GraphDestroy, graph_);
  }

  absl::Status AddNode(const Operation& operation,
                       std::span<const int64_t> after) override {
    std::vector<Node> earlier;
    if (!Api::kRules.chains_nodes) {
      for (int64_t index : after) earlier.push_back(nodes_[index]);
    } else if (!nodes_.empty()) {
      earlier.push_back(nodes_.back());
    }
    Node node = nullptr;
    RETURN_IF_ERROR(WithParameters(
        operation, [&](auto add, auto update, auto... parameters) {
          return context_.Call(add, &node, graph_, earlier.data(),
                               earlier.size(), parameters...);
        }));
    has_only_kernels_ &= std::holds_alternative<LaunchOperation>(operation);
    nodes_.push_back(node);
    return absl::OkStatus();
  }

  absl::Status Instantiate() override {
    typename Api::ExecutableHandle executable = nullptr;
    RETURN_IF_ERROR(context_.Call(&Api::GraphInstantiateWithFlags, &executable,
                                  graph_, /*flags=*/0));
    executable_ = executable;
    return absl::OkStatus();
  }

  absl::Status UpdateNode(int64_t node, const Operation& operation) override {
    if (++updates_ > Api::kRules.most_updates) {
      return absl::ResourceExhaustedError(
          "the graph has had all the updates that it can take. Build it anew.");
    }
    return WithParameters(operation, [&](auto add, auto update,
                                         auto... parameters) {
      return context_.Call(update, executable_, nodes_[node], parameters...);
    });
  }

  absl::Status Launch() override {
    return context_.Call(&Api::GraphLaunch, executable_, stream_);
  }

  // Kernel nodes hold plain addresses, and survive new pages behind them.
  // Nothing promises that of copy and fill nodes.
  bool IsStale() const override {
    return !has_only_kernels_ && context_.unmaps() != unmaps_at_creation_;
  }

 private:
  using Node = Api::NodeHandle;

  // Gives `use` the entry points that add and update such a node, and the
  // arguments with which both end.
  template <typename Use>
  absl::Status WithParameters(const Operation& operation, const Use& use) {
    if (const auto* launch = std::get_if<LaunchOperation>(&operation)) {
      ASSIGN_OR_RETURN(auto arguments, PrepareLaunch(*launch, Api::kRules));
      const auto kernel = Api::KernelNode(*launch, arguments.data());
      return use(&Api::GraphAddKernelNode, &Api::GraphExecKernelNodeSetParams,
                 &kernel);
    }
    if constexpr (Api::kRules.graphs_take_transfers) {
      const auto owner = context_.api().context.get();
      if (const auto* copy = std::get_if<CopyOperation>(&operation)) {
        const auto parameters = Api::CopyNode(*copy);
        return use(&Api::GraphAddMemcpyNode, &Api::GraphExecMemcpyNodeSetParams,
                   &parameters, owner);
      }
      const auto parameters = Api::FillNode(std::get<FillOperation>(operation));
      return use(&Api::GraphAddMemsetNode, &Api::GraphExecMemsetNodeSetParams,
                 &parameters, owner);
    }
    return absl::InvalidArgumentError(
        "this GPU's graphs take kernels only. Queue copies and fills on the "
        "stream.");
  }

  const GpuContext<Api>& context_;
  Api::StreamHandle stream_;
  // Kept after instantiation, because updates name nodes by its handles.
  Api::GraphHandle graph_;
  Api::ExecutableHandle executable_ = nullptr;
  std::vector<Node> nodes_;
  int64_t updates_ = 0;
  const int64_t unmaps_at_creation_;
  bool has_only_kernels_ = true;
};

template <typename Api>
class GpuStream final : public Stream {
 public:
  GpuStream(const GpuContext<Api>& context, Api::StreamHandle stream)
      : context_(context), stream_(stream) {}

  ~GpuStream() override {
    context_.Release(&Api::StreamSynchronize, stream_);
    context_.Release(&Api::StreamDestroy, stream_);
  }

  absl::Status Enqueue(const Operation& operation) override {
    return std::visit([this](const auto& kind) { return this->Issue(kind); },
                      operation);
  }

  absl::StatusOr<std::unique_ptr<Graph>> CreateGraph() override {
    typename Api::GraphHandle graph = nullptr;
    RETURN_IF_ERROR(context_.Call(&Api::GraphCreate, &graph, /*flags=*/0));
    return std::make_unique<GpuGraph<Api>>(context_, stream_, graph);
  }

  bool graphs_take_transfers() const override {
    return Api::kRules.graphs_take_transfers;
  }

  absl::Status CopyToDevice(std::span<const std::byte> from,
                            DeviceAddress to) override {
    if (!from.empty()) {
      RETURN_IF_ERROR(context_.Call(&Api::MemcpyHtoDAsync, context_.Pointer(to),
                                    from.data(), from.size(), stream_));
    }
    return Synchronize();
  }

  absl::Status CopyToHost(DeviceAddress from,
                          std::span<std::byte> to) override {
    if (!to.empty()) {
      RETURN_IF_ERROR(context_.Call(&Api::MemcpyDtoHAsync, to.data(),
                                    context_.Pointer(from), to.size(),
                                    stream_));
    }
    return Synchronize();
  }

  absl::StatusOr<std::unique_ptr<Event>> RecordEvent() override {
    typename Api::EventHandle handle = nullptr;
    RETURN_IF_ERROR(
        context_.Call(&Api::EventCreate, &handle, Api::kEventWithoutTiming));
    auto event = std::make_unique<GpuEvent<Api>>(context_, handle);
    RETURN_IF_ERROR(context_.Call(&Api::EventRecord, handle, stream_));
    return event;
  }

  absl::Status WaitFor(const Event& event) override {
    return context_.Call(&Api::StreamWaitEvent, stream_,
                         static_cast<const GpuEvent<Api>&>(event).handle(),
                         /*flags=*/0);
  }

  absl::Status Synchronize() override {
    return context_.Finish(&Api::StreamSynchronize, stream_);
  }

 private:
  absl::Status Issue(const LaunchOperation& launch) {
    ASSIGN_OR_RETURN(auto arguments, PrepareLaunch(launch, Api::kRules));
    return context_.Call(&Api::LaunchKernel,
                         reinterpret_cast<Api::FunctionHandle>(launch.kernel),
                         launch.blocks, 1, 1, launch.threads, 1, 1,
                         /*shared_bytes=*/0, stream_, arguments.data(),
                         /*extra=*/nullptr);
  }

  absl::Status Issue(const CopyOperation& copy) {
    return context_.Call(&Api::MemcpyDtoDAsync, context_.Pointer(copy.to),
                         context_.Pointer(copy.from), copy.bytes, stream_);
  }

  absl::Status Issue(const FillOperation& fill) {
    const auto set = [&](auto entry) {
      return context_.Call(entry, context_.Pointer(fill.to), fill.pattern,
                           fill.bytes / fill.pattern_bytes, stream_);
    };
    if (fill.pattern_bytes == 4) return set(&Api::MemsetD32Async);
    if (fill.pattern_bytes == 2) return set(&Api::MemsetD16Async);
    return set(&Api::MemsetD8Async);
  }

  const GpuContext<Api>& context_;
  Api::StreamHandle stream_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_GPU_GPU_STREAM_H_
