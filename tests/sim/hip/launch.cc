#include "tests/sim/hip/launch.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "tests/sim/common/library_run.h"

namespace xla_gpu::sim::hip {
namespace {

absl::Status CheckGrid(dim3 grid, dim3 block, const KernelMetadata& kernel) {
  for (const auto side : {&dim3::x, &dim3::y, &dim3::z}) {
    const uint64_t threads = uint64_t{grid.*side} * (block.*side);
    if (threads == 0 || threads > UINT32_MAX) {
      return absl::OutOfRangeError(
          "grid times block must be from 1 to 2^32 - 1 in each dimension.");
    }
  }
  if (uint64_t{block.x} * block.y * block.z > kernel.most_threads) {
    return absl::OutOfRangeError(
        "the block is larger than the kernel was compiled for.");
  }
  return absl::OkStatus();
}

// Checks that what a launch refers to is still there, and adds it to `needs`.
absl::Status Gather(Library& hip, const Launch& launch,
                    std::vector<Uses*>& needs) {
  ASSIGN_OR_RETURN(const auto function, hip.functions.Find(launch.function));
  ASSIGN_OR_RETURN(const auto module, hip.modules.Find(function->module));
  RETURN_IF_ERROR(Require(module->device == CurrentDevice(),
                          "the module was loaded on another device."));
  needs.push_back(&module->uses);
  for (uint64_t buffer : launch.run.buffers) {
    if (buffer == 0) continue;
    RETURN_IF_ERROR(
        hip.Access(std::bit_cast<void*>(buffer), 1, module->device, needs)
            .status());
  }
  return absl::OkStatus();
}

// Appends the kernels of `launch`, in a random order that its edges allow.
absl::Status ListKernels(Library& hip, const Launch& launch,
                         std::vector<Launch>& kernels,
                         std::vector<Uses*>& needs) {
  if (launch.function != nullptr) RETURN_IF_ERROR(Gather(hip, launch, needs));
  if (TypeOf(launch) == hipGraphNodeTypeKernel) kernels.push_back(launch);
  if (launch.child == nullptr) return absl::OkStatus();
  for (int position : hip.queue.RandomOrder(launch.child->after)) {
    RETURN_IF_ERROR(
        ListKernels(hip, launch.child->nodes[position], kernels, needs));
  }
  return absl::OkStatus();
}

// Kernels that run one after another, with the priority of their stream.
class KernelsRun {
 public:
  KernelsRun(Library& hip, const Stream& stream, std::vector<Launch> kernels)
      : hip_(hip),
        place_{.memory = &hip.memory,
               .device = stream.device,
               .is_most_urgent = stream.priority == kMostUrgentPriority,
               .tracks_writes = false},
        kernels_(std::move(kernels)) {}

  Progress operator()(Ticket ticket) {
    place_.ticket = ticket;
    Progress so_far = Progress::kNone;
    for (; next_ < kernels_.size(); ++next_) {
      const Progress progress = Resume(kernels_[next_]);
      if (progress != Progress::kDone) return std::max(so_far, progress);
      hip_.kernel_runs.push_back(kernels_[next_].run);
      library_.reset();
      so_far = Progress::kSome;
    }
    return Progress::kDone;
  }

 private:
  Progress Resume(const Launch& kernel) {
    if (kernel.library == nullptr) return Progress::kDone;
    if (!library_) library_.emplace(kernel.library, place_);
    const absl::StatusOr<Progress> progress = library_->Resume();
    if (!progress.ok()) hip_.Report("fault", progress.status().message());
    return progress.value_or(Progress::kDone);
  }

  Library& hip_;
  LibraryRun::Place place_;
  std::vector<Launch> kernels_;
  size_t next_ = 0;
  std::optional<LibraryRun> library_;
};

}  // namespace

absl::StatusOr<Launch> ReadLaunch(Library& hip,
                                  const hipKernelNodeParams& parameters) {
  const auto handle = static_cast<hipFunction_t>(parameters.func);
  ASSIGN_OR_RETURN(const auto function, hip.functions.Find(handle));
  ASSIGN_OR_RETURN(const auto module, hip.modules.Find(function->module));
  const KernelMetadata& kernel = module->kernels.at(function->name);
  RETURN_IF_ERROR(CheckGrid(parameters.gridDim, parameters.blockDim, kernel));
  RETURN_IF_ERROR(Require(
      parameters.extra == nullptr &&
          (parameters.kernelParams != nullptr || kernel.is_buffer.empty()),
      "pass the arguments in kernelParams. HIP reads `extra` differently from "
      "CUDA."));
  Launch launch = {handle, {function->name}};
  for (size_t i = 0; i < kernel.is_buffer.size(); ++i) {
    uint64_t& word = launch.run.words.emplace_back();
    std::memcpy(&word, parameters.kernelParams[i],
                std::min(kernel.argument_bytes[i], sizeof(word)));
    if (kernel.is_buffer[i]) launch.run.buffers.push_back(word);
  }
  std::vector<Uses*> needs;
  RETURN_IF_ERROR(Gather(hip, launch, needs));
  return launch;
}

hipGraphNodeType TypeOf(const Launch& launch) {
  if (launch.child != nullptr) return hipGraphNodeTypeGraph;
  return launch.function != nullptr || launch.library != nullptr
             ? hipGraphNodeTypeKernel
             : hipGraphNodeTypeEmpty;
}

hipGraphNode_t Append(Library& hip, Graph& graph, Launch launch,
                      std::vector<int> after) {
  const auto node = std::bit_cast<hipGraphNode_t>(NewHandle());
  hip.node_types[node] = TypeOf(launch);
  graph.positions[node] = graph.nodes.size();
  graph.nodes.push_back(std::move(launch));
  graph.after.push_back(std::move(after));
  return node;
}

absl::Status Submit(Library& hip, Stream& stream, const Launch& launch,
                    std::vector<Uses*> needs) {
  if (stream.capture != nullptr) {
    const int count = stream.capture->nodes.size();
    Append(hip, *stream.capture, launch,
           count == 0 ? std::vector<int>() : std::vector{count - 1});
    return absl::OkStatus();
  }
  std::vector<Launch> kernels;
  RETURN_IF_ERROR(ListKernels(hip, launch, kernels, needs));
  const bool may_wait = std::ranges::any_of(kernels, [](const Launch& kernel) {
    return kernel.library != nullptr && kernel.library->waits_for_peers();
  });
  KernelsRun run(hip, stream, std::move(kernels));
  stream.last =
      may_wait ? hip.queue.AddWaiting(&stream, {stream.last}, std::move(run))
               : hip.queue.Add(&stream, {stream.last}, std::move(run));
  for (Uses* uses : needs) (*uses)[&stream] = stream.last;
  return absl::OkStatus();
}

}  // namespace xla_gpu::sim::hip
