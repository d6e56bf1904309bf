#ifndef XLA_GPU_TESTS_SIM_CUDA_GRAPH_RUN_H_
#define XLA_GPU_TESTS_SIM_CUDA_GRAPH_RUN_H_

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tests/sim/cuda/driver.h"
#include "tests/sim/cuda/graph.h"
#include "tests/sim/cuda/work_run.h"

namespace xla_gpu::sim {

// One launch of a graph. Its nodes run one at a time, so a kernel that waits
// for other devices holds up the rest, as it may on a full GPU.
class GraphRun {
 public:
  // With `priority`, those of the nodes are ignored.
  GraphRun(Driver& driver, std::shared_ptr<const Graph> graph,
           std::optional<int> priority)
      : driver_(driver), graph_(std::move(graph)), work_(priority) {}

  absl::StatusOr<Progress> Resume(Ticket ticket);

 private:
  void SetDefaults(const Graph& graph);
  // Makes the nodes of `graph` the next to run.
  void Enter(const Graph& graph);
  absl::Status EnterConditional(const Node& node);
  absl::StatusOr<Progress> Step(Ticket ticket);

  Driver& driver_;
  std::shared_ptr<const Graph> graph_;
  bool has_started_ = false;
  std::vector<const Node*> remaining_;  // The next one last.
  WorkRun work_;
  ConditionValues conditions_;
};

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_CUDA_GRAPH_RUN_H_
