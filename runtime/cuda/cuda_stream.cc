#include "runtime/cuda/cuda_stream.h"

#include <limits>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace xla_gpu {
namespace {

// The driver reads the arguments through `pointers`, during the call that takes
// the parameters.
absl::StatusOr<CUDA_KERNEL_NODE_PARAMS> ToParameters(
    const LaunchOperation& launch, std::vector<void*>& pointers) {
  if (launch.blocks > std::numeric_limits<int32_t>::max()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a grid of ", launch.blocks,
        " blocks passes CUDA's limit of 2^31 - 1. Split the array."));
  }
  for (const uint64_t& argument : launch.arguments) {
    pointers.push_back(const_cast<uint64_t*>(&argument));
  }
  CUDA_KERNEL_NODE_PARAMS parameters{};
  parameters.func = reinterpret_cast<CUfunction>(launch.kernel);
  parameters.gridDimX = launch.blocks;
  parameters.gridDimY = parameters.gridDimZ = 1;
  parameters.blockDimX = launch.threads;
  parameters.blockDimY = parameters.blockDimZ = 1;
  parameters.kernelParams = pointers.data();
  return parameters;
}

CUDA_MEMCPY3D ToParameters(const CopyOperation& copy) {
  return {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
          .srcDevice = copy.from,
          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
          .dstDevice = copy.to,
          .WidthInBytes = static_cast<size_t>(copy.bytes),
          .Height = 1,
          .Depth = 1};
}

CUDA_MEMSET_NODE_PARAMS ToParameters(const FillOperation& fill) {
  CUDA_MEMSET_NODE_PARAMS parameters{};
  parameters.dst = fill.to;
  parameters.value = fill.pattern & (~0U >> (32 - 8 * fill.pattern_bytes));
  parameters.elementSize = fill.pattern_bytes;
  parameters.width = fill.bytes / fill.pattern_bytes;
  parameters.height = 1;
  return parameters;
}

class CudaEvent final : public Event {
 public:
  CudaEvent(const CudaContext& context, CUevent event)
      : context_(context), event_(event) {}
  ~CudaEvent() override { context_.TryCall(&CudaDriver::EventDestroy, event_); }

  CUevent handle() const { return event_; }

  absl::StatusOr<bool> IsDone() const override {
    const CUresult result = context_.TryCall(&CudaDriver::EventQuery, event_);
    if (result == CUDA_ERROR_NOT_READY) return false;
    RETURN_IF_ERROR(context_.ToStatus(result, "cuEventQuery"));
    return true;
  }

  absl::Status Wait() const override {
    return context_.Call(&CudaDriver::EventSynchronize, event_);
  }

 private:
  const CudaContext& context_;
  CUevent event_;
};

class CudaGraph final : public Graph {
 public:
  CudaGraph(const CudaContext& context, CUstream stream, CUgraph graph)
      : context_(context),
        stream_(stream),
        graph_(graph),
        unmaps_at_creation_(context.unmaps()) {}

  ~CudaGraph() override {
    if (executable_ != nullptr) {
      context_.TryCall(&CudaDriver::GraphExecDestroy, executable_);
    }
    context_.TryCall(&CudaDriver::GraphDestroy, graph_);
  }

  absl::Status AddNode(const Operation& operation,
                       std::span<const int64_t> after) override {
    std::vector<CUgraphNode> earlier;
    earlier.reserve(after.size());
    for (int64_t index : after) earlier.push_back(nodes_[index]);
    CUgraphNode node = nullptr;
    const auto add = [&](auto entry, const auto& parameters, auto... context) {
      return context_.Call(entry, &node, graph_, earlier.data(), earlier.size(),
                           &parameters, context...);
    };
    if (const auto* launch = std::get_if<LaunchOperation>(&operation)) {
      std::vector<void*> pointers;
      ASSIGN_OR_RETURN(const auto parameters, ToParameters(*launch, pointers));
      RETURN_IF_ERROR(add(&CudaDriver::GraphAddKernelNode, parameters));
    } else if (const auto* copy = std::get_if<CopyOperation>(&operation)) {
      RETURN_IF_ERROR(add(&CudaDriver::GraphAddMemcpyNode, ToParameters(*copy),
                          context_.handle()));
    } else {
      RETURN_IF_ERROR(add(&CudaDriver::GraphAddMemsetNode,
                          ToParameters(std::get<FillOperation>(operation)),
                          context_.handle()));
    }
    has_only_kernels_ &= std::holds_alternative<LaunchOperation>(operation);
    nodes_.push_back(node);
    return absl::OkStatus();
  }

  absl::Status Instantiate() override {
    CUgraphExec executable = nullptr;
    RETURN_IF_ERROR(context_.Call(&CudaDriver::GraphInstantiateWithFlags,
                                  &executable, graph_, /*flags=*/0));
    executable_ = executable;
    return absl::OkStatus();
  }

  absl::Status UpdateNode(int64_t node, const Operation& operation) override {
    const auto set = [&](auto entry, const auto& parameters, auto... context) {
      return context_.Call(entry, executable_, nodes_[node], &parameters,
                           context...);
    };
    if (const auto* launch = std::get_if<LaunchOperation>(&operation)) {
      std::vector<void*> pointers;
      ASSIGN_OR_RETURN(const auto parameters, ToParameters(*launch, pointers));
      return set(&CudaDriver::GraphExecKernelNodeSetParams, parameters);
    }
    if (const auto* copy = std::get_if<CopyOperation>(&operation)) {
      return set(&CudaDriver::GraphExecMemcpyNodeSetParams, ToParameters(*copy),
                 context_.handle());
    }
    return set(&CudaDriver::GraphExecMemsetNodeSetParams,
               ToParameters(std::get<FillOperation>(operation)),
               context_.handle());
  }

  absl::Status Launch() override {
    return context_.Call(&CudaDriver::GraphLaunch, executable_, stream_);
  }

  // Kernel nodes hold plain addresses, and survive new pages behind them.
  // Nothing promises that of copy and fill nodes.
  bool IsStale() const override {
    return !has_only_kernels_ && context_.unmaps() != unmaps_at_creation_;
  }

 private:
  const CudaContext& context_;
  CUstream stream_;
  // Kept after instantiation, because updates name nodes by its handles.
  CUgraph graph_;
  CUgraphExec executable_ = nullptr;
  std::vector<CUgraphNode> nodes_;
  const int64_t unmaps_at_creation_;
  bool has_only_kernels_ = true;
};

class CudaStream final : public Stream {
 public:
  CudaStream(const CudaContext& context, CUstream stream)
      : context_(context), stream_(stream) {}

  ~CudaStream() override {
    context_.TryCall(&CudaDriver::StreamSynchronize, stream_);
    context_.TryCall(&CudaDriver::StreamDestroy, stream_);
  }

  absl::Status Enqueue(const Operation& operation) override {
    return std::visit([this](const auto& kind) { return Issue(kind); },
                      operation);
  }

  absl::StatusOr<std::unique_ptr<Graph>> CreateGraph() override {
    CUgraph graph = nullptr;
    RETURN_IF_ERROR(
        context_.Call(&CudaDriver::GraphCreate, &graph, /*flags=*/0));
    return std::make_unique<CudaGraph>(context_, stream_, graph);
  }

  absl::Status CopyToDevice(std::span<const std::byte> from,
                            DeviceAddress to) override {
    if (!from.empty()) {
      RETURN_IF_ERROR(context_.Call(&CudaDriver::MemcpyHtoDAsync, to,
                                    from.data(), from.size(), stream_));
    }
    return Synchronize();
  }

  absl::Status CopyToHost(DeviceAddress from,
                          std::span<std::byte> to) override {
    if (!to.empty()) {
      RETURN_IF_ERROR(context_.Call(&CudaDriver::MemcpyDtoHAsync, to.data(),
                                    from, to.size(), stream_));
    }
    return Synchronize();
  }

  absl::StatusOr<std::unique_ptr<Event>> RecordEvent() override {
    CUevent handle = nullptr;
    RETURN_IF_ERROR(context_.Call(&CudaDriver::EventCreate, &handle,
                                  CU_EVENT_DISABLE_TIMING));
    auto event = std::make_unique<CudaEvent>(context_, handle);
    RETURN_IF_ERROR(context_.Call(&CudaDriver::EventRecord, handle, stream_));
    return event;
  }

  absl::Status WaitFor(const Event& event) override {
    return context_.Call(&CudaDriver::StreamWaitEvent, stream_,
                         static_cast<const CudaEvent&>(event).handle(),
                         CU_EVENT_WAIT_DEFAULT);
  }

  absl::Status Synchronize() override {
    return context_.Call(&CudaDriver::StreamSynchronize, stream_);
  }

 private:
  absl::Status Issue(const LaunchOperation& launch) {
    std::vector<void*> pointers;
    ASSIGN_OR_RETURN(const auto kernel, ToParameters(launch, pointers));
    return context_.Call(&CudaDriver::LaunchKernel, kernel.func,
                         kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ,
                         kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ,
                         kernel.sharedMemBytes, stream_, kernel.kernelParams,
                         kernel.extra);
  }

  absl::Status Issue(const CopyOperation& copy) {
    return context_.Call(&CudaDriver::MemcpyDtoDAsync, copy.to, copy.from,
                         copy.bytes, stream_);
  }

  absl::Status Issue(const FillOperation& fill) {
    const CUDA_MEMSET_NODE_PARAMS parameters = ToParameters(fill);
    const auto set = [&](auto entry) {
      return context_.Call(entry, parameters.dst, parameters.value,
                           parameters.width, stream_);
    };
    if (fill.pattern_bytes == 4) return set(&CudaDriver::MemsetD32Async);
    if (fill.pattern_bytes == 2) return set(&CudaDriver::MemsetD16Async);
    return set(&CudaDriver::MemsetD8Async);
  }

  const CudaContext& context_;
  CUstream stream_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Stream>> CreateCudaStream(
    const CudaContext& context) {
  CUstream stream = nullptr;
  RETURN_IF_ERROR(
      context.Call(&CudaDriver::StreamCreate, &stream, CU_STREAM_NON_BLOCKING));
  return std::make_unique<CudaStream>(context, stream);
}

}  // namespace xla_gpu
