#include "tests/sim/cuda/graph_run.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"

namespace xla_gpu::sim {

absl::StatusOr<Progress> GraphRun::Resume(Ticket ticket) {
  if (!std::exchange(has_started_, true)) {
    SetDefaults(*graph_);
    Enter(*graph_);
  }
  Progress so_far = Progress::kNone;
  while (!remaining_.empty()) {
    ASSIGN_OR_RETURN(const Progress progress, Step(ticket));
    if (progress != Progress::kDone) return std::max(so_far, progress);
    so_far = Progress::kSome;
  }
  return Progress::kDone;
}

// Defaults apply once for each launch, not each time a body is entered.
void GraphRun::SetDefaults(const Graph& graph) {
  conditions_.insert(graph.conditions.begin(), graph.conditions.end());
  for (const auto& node : graph.nodes) {
    for (const auto& body : node->bodies) SetDefaults(*body);
  }
}

void GraphRun::Enter(const Graph& graph) {
  const std::vector<int> order = RandomOrder(driver_, graph);
  for (auto index = order.rbegin(); index != order.rend(); ++index) {
    remaining_.push_back(graph.nodes[*index].get());
  }
}

absl::Status GraphRun::EnterConditional(const Node& node) {
  const auto& [handle, type] = std::get<ConditionalWork>(node.work.details);
  const std::optional<uint32_t>& value = conditions_.at(handle);
  if (!value) {
    return Refuse(CUDA_ERROR_LAUNCH_FAILED,
                  "a conditional handle has no value. Set it from a kernel "
                  "before the node, or give it a default.");
  }
  const uint32_t body =
      type == CU_GRAPH_COND_TYPE_SWITCH ? *value : *value == 0;
  if (body >= node.bodies.size()) return absl::OkStatus();
  if (type == CU_GRAPH_COND_TYPE_WHILE) remaining_.push_back(&node);
  Enter(*node.bodies[body]);
  return absl::OkStatus();
}

absl::StatusOr<Progress> GraphRun::Step(Ticket ticket) {
  const Node& node = *remaining_.back();
  remaining_.pop_back();
  switch (node.work.type) {
    // The launch as a whole waits for events and records them.
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_EMPTY:
      return Progress::kDone;
    case CU_GRAPH_NODE_TYPE_GRAPH:
      Enter(*node.bodies[0]);
      return Progress::kDone;
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      RETURN_IF_ERROR(EnterConditional(node));
      return Progress::kDone;
    default:
      break;
  }
  ASSIGN_OR_RETURN(const Progress progress,
                   work_.Resume(driver_, node.work, ticket, conditions_));
  if (progress != Progress::kDone) remaining_.push_back(&node);
  return progress;
}

}  // namespace xla_gpu::sim
