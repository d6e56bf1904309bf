// The entry points that instantiate and launch graphs.

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "base/status_macros.h"
#include "tests/sim/cuda/capture.h"
#include "tests/sim/cuda/graph.h"
#include "tests/sim/cuda/graph_run.h"

namespace xla_gpu::sim {
namespace {

absl::Status Instantiate(Driver& driver, CUgraphExec* created, CUgraph handle,
                         uint64_t flags,
                         CUgraphInstantiateResult* reason = nullptr) {
  constexpr uint64_t kKnownFlags =
      CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH |
      CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD |
      CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
  RETURN_IF_ERROR(driver.CurrentContext().status());
  RETURN_IF_ERROR(Require((flags & ~kKnownFlags) == 0,
                          "a flag is unknown, or not simulated."));
  ASSIGN_OR_RETURN(const auto graph, FindFreeGraph(driver, handle));
  RETURN_IF_ERROR(CheckExecutable(driver, *graph, reason));
  RETURN_IF_ERROR(
      Require(graph->instance.expired() || !HasConditional(*graph),
              "a graph with a conditional can have only one live executable.",
              CUDA_ERROR_NOT_SUPPORTED));
  const auto executable = std::make_shared<Executable>();
  executable->plan = CopyOf(*graph);
  executable->uses_priorities =
      (flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY) != 0;
  graph->instance = executable;
  *created = driver.executables.Add(executable);
  return absl::OkStatus();
}

absl::Status LaunchGraph(Driver& driver, Executable& executable,
                         Stream& stream) {
  // Launches of one executable never overlap, whatever their streams.
  std::vector<Ticket> after = {executable.last_launch};
  std::vector<Event*> recorded;
  bool may_wait = false;
  RETURN_IF_ERROR(
      ForEachNode(*executable.plan, [&](const Node& node) -> absl::Status {
        may_wait |= WaitsForPeers(node.work);
        const auto* work = std::get_if<EventWork>(&node.work.details);
        if (work == nullptr) return absl::OkStatus();
        ASSIGN_OR_RETURN(const auto event, driver.events.Find(work->event));
        if (node.work.type == CU_GRAPH_NODE_TYPE_WAIT_EVENT) {
          after.push_back(event->recorded);
        } else {
          recorded.push_back(event.get());
        }
        return absl::OkStatus();
      }));
  GraphRun run(driver, executable.plan,
               executable.uses_priorities ? std::nullopt
                                          : std::optional(stream.priority));
  executable.last_launch = driver.Enqueue(
      stream, std::move(after), may_wait,
      [run](Ticket ticket) mutable { return run.Resume(ticket); });
  for (Event* event : recorded) driver.Record(*event, stream);
  return absl::OkStatus();
}

}  // namespace

extern "C" {

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long flags) {
  return Call(__func__, {executable}, [&](Driver& driver) {
    return Instantiate(driver, executable, graph, flags);
  });
}

CUresult cuGraphInstantiateWithParams(
    CUgraphExec* executable, CUgraph graph,
    CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  return Call(__func__, {executable, parameters}, [&](Driver& driver) {
    parameters->hErrNode_out = nullptr;
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
    RETURN_IF_ERROR(Instantiate(driver, executable, graph, parameters->flags,
                                &parameters->result_out));
    parameters->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return absl::OkStatus();
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return ReleasingCall(__func__, [&](Driver& driver) {
    return driver.executables.Remove(executable);
  });
}

CUresult cuGraphUpload(CUgraphExec executable, CUstream stream) {
  return Call(__func__, {}, [&](Driver& driver) {
    RETURN_IF_ERROR(driver.executables.Find(executable).status());
    return FindUncapturedStream(driver, stream).status();
  });
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream on) {
  return Call(__func__, {}, [&](Driver& driver) -> absl::Status {
    RETURN_IF_ERROR(driver.CurrentContext().status());
    ASSIGN_OR_RETURN(const auto executable, driver.executables.Find(handle));
    ASSIGN_OR_RETURN(Stream * stream, FindUncapturedStream(driver, on));
    return LaunchGraph(driver, *executable, *stream);
  });
}

}  // extern "C"
}  // namespace xla_gpu::sim
