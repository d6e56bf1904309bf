#include "tests/sim/cuda/capture.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "tests/sim/cuda/graph.h"
#include "tests/sim/cuda/work_run.h"

namespace xla_gpu::sim {

struct Capture {
  uint64_t id = 0;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::thread::id thread;
  std::shared_ptr<Graph> graph;
  bool owns_graph = false;
  std::vector<Stream*> streams;  // The one that began it, then those forked.
  bool is_spoilt = false;
  bool has_ended = false;
};

namespace {

absl::Status Spoil(Capture& capture, CUresult code, std::string_view rule) {
  capture.is_spoilt = true;
  return Refuse(code, rule);
}

absl::Status CheckUnspoilt(const Capture& capture) {
  return Require(!capture.is_spoilt, "an earlier error spoilt the capture.",
                 CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

// A null `target` stands for a new graph.
absl::Status Begin(Driver& driver, CUstream handle,
                   const std::shared_ptr<Graph>& target,
                   std::vector<CUgraphNode> after, CUstreamCaptureMode mode) {
  ASSIGN_OR_RETURN(Stream * stream, driver.FindStream(handle));
  RETURN_IF_ERROR(Require(stream != stream->context->legacy_stream.get(),
                          "the legacy stream cannot be captured.",
                          CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED));
  RETURN_IF_ERROR(Require(stream->point.capture == nullptr &&
                              (target == nullptr || !target->is_being_captured),
                          "the stream or graph is being captured already.",
                          CUDA_ERROR_ILLEGAL_STATE));
  const auto capture = std::make_shared<Capture>(
      Capture{.id = NewHandle(),
              .mode = mode,
              .thread = std::this_thread::get_id(),
              .graph = target == nullptr ? NewGraph(driver) : target,
              .owns_graph = target == nullptr,
              .streams = {stream}});
  capture->graph->is_being_captured = true;
  driver.captures.push_back(capture);
  stream->point = {capture, std::move(after)};
  return absl::OkStatus();
}

absl::Status CheckJoined(const Driver& driver, const Capture& capture) {
  const Graph& graph = *capture.graph;
  std::vector<bool> is_joined(graph.nodes.size());
  std::vector<int> pending;
  // The first stream marks what it follows, so the others must find it marked.
  for (const Stream* stream : capture.streams) {
    for (CUgraphNode handle : stream->point.after) {
      ASSIGN_OR_RETURN(const auto node, driver.nodes.Find(handle));
      RETURN_IF_ERROR(
          Require(stream == capture.streams[0] || is_joined[node->index],
                  "a forked stream must rejoin the one that began the capture.",
                  CUDA_ERROR_STREAM_CAPTURE_UNJOINED));
      pending.push_back(node->index);
    }
    while (!pending.empty()) {
      const Node& node = *graph.nodes[pending.back()];
      pending.pop_back();
      if (is_joined[node.index]) continue;
      is_joined[node.index] = true;
      pending.insert(pending.end(), node.after.begin(), node.after.end());
    }
  }
  return absl::OkStatus();
}

absl::Status End(Driver& driver, const Stream& origin, CUgraph* graph) {
  const std::shared_ptr<Capture> capture = origin.point.capture;
  RETURN_IF_ERROR(Require(capture != nullptr,
                          "the stream is not being captured.",
                          CUDA_ERROR_ILLEGAL_STATE));
  if (&origin != capture->streams[0]) {
    return Spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED,
                 "end a capture on the stream that began it.");
  }
  if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
      capture->thread != std::this_thread::get_id()) {
    return Spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
                 "end a capture on the thread that began it.");
  }
  absl::Status status = CheckUnspoilt(*capture);
  if (status.ok()) status = CheckJoined(driver, *capture);
  for (Stream* stream : capture->streams) stream->point = {};
  capture->has_ended = true;
  capture->graph->is_being_captured = false;
  std::erase(driver.captures, capture);
  if (capture->owns_graph && (!status.ok() || graph == nullptr)) {
    Forget(driver, *capture->graph);
  }
  if (graph != nullptr) *graph = status.ok() ? capture->graph->handle : nullptr;
  return status;
}

absl::StatusOr<std::vector<CUgraphNode>> NodesOf(
    const Driver& driver, const Graph& graph, const CUgraphNode* handles,
    const CUgraphEdgeData* edge_data, size_t count) {
  RETURN_IF_ERROR(
      Require(handles != nullptr || count == 0, "the dependencies are null."));
  for (size_t i = 0; i < count; ++i) {
    RETURN_IF_ERROR(FindNodeOf(driver, graph, handles[i]).status());
    RETURN_IF_ERROR(Require(edge_data == nullptr || IsOrdinary(edge_data[i]),
                            "edge data in captures is not simulated.",
                            CUDA_ERROR_NOT_SUPPORTED));
  }
  return std::vector<CUgraphNode>(handles, handles + count);
}

void Follow(CapturePoint& point, const std::vector<CUgraphNode>& nodes) {
  for (CUgraphNode node : nodes) {
    if (std::ranges::count(point.after, node) == 0) point.after.push_back(node);
  }
}

CUstreamCaptureStatus StatusOf(const Stream& stream) {
  if (stream.point.capture == nullptr) return CU_STREAM_CAPTURE_STATUS_NONE;
  return stream.point.capture->is_spoilt ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                         : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

}  // namespace

absl::StatusOr<Stream*> FindUsableStream(Driver& driver, CUstream handle) {
  ASSIGN_OR_RETURN(Stream * stream, driver.FindStream(handle));
  if (stream->point.capture != nullptr) {
    RETURN_IF_ERROR(CheckUnspoilt(*stream->point.capture));
  }
  if (stream != stream->context->legacy_stream.get()) return stream;
  for (const auto& capture : driver.captures) {
    for (const Stream* other : capture->streams) {
      if (!other->is_blocking || other->context != stream->context) continue;
      return Spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                   "the legacy stream would wait for a captured one. Capture "
                   "on a non-blocking stream.");
    }
  }
  return stream;
}

absl::StatusOr<Stream*> FindUncapturedStream(Driver& driver, CUstream handle) {
  ASSIGN_OR_RETURN(Stream * stream, FindUsableStream(driver, handle));
  if (stream->point.capture == nullptr) return stream;
  return Spoil(*stream->point.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
               "this call cannot be made on a stream that is being captured.");
}

absl::StatusOr<Event*> FindUncapturedEvent(Driver& driver, CUevent handle) {
  ASSIGN_OR_RETURN(const auto event, driver.events.Find(handle));
  RETURN_IF_ERROR(event->context->Check());
  if (event->point.capture == nullptr) return event.get();
  return Spoil(*event->point.capture, CUDA_ERROR_CAPTURED_EVENT,
               "the event was last recorded in a capture.");
}

absl::Status CheckNoCapture(Driver& driver) {
  for (const auto& capture : driver.captures) {
    if (capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL ||
        (capture->mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL &&
         capture->thread == std::this_thread::get_id())) {
      return Spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                   "allocate, free and synchronise outside captures.");
    }
  }
  return absl::OkStatus();
}

absl::Status Submit(Driver& driver, Stream& stream, Work work) {
  auto& [capture, after] = stream.point;
  if (capture != nullptr) {
    ASSIGN_OR_RETURN(const Node* node,
                     AddNode(driver, *capture->graph, std::move(work), after,
                             /*edge_data=*/nullptr));
    after = {node->handle};
    return absl::OkStatus();
  }
  const bool may_wait = WaitsForPeers(work);
  driver.Enqueue(stream, {}, may_wait,
                 [&driver, work = std::move(work),
                  run = WorkRun()](Ticket ticket) mutable {
                   ConditionValues none;
                   return run.Resume(driver, work, ticket, none);
                 });
  return absl::OkStatus();
}

absl::Status WaitFor(Driver& driver, Stream& stream, const Event& event) {
  const std::shared_ptr<Capture>& theirs = event.point.capture;
  std::shared_ptr<Capture>& ours = stream.point.capture;
  if (theirs == nullptr) {
    if (ours == nullptr) {
      driver.Enqueue(stream, {event.recorded}, nullptr);
    } else if (event.recorded != 0) {
      return Spoil(*ours, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                   "a capture cannot wait for work outside it.");
    }
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(Require(!theirs->has_ended,
                          "the event was last recorded in a capture.",
                          CUDA_ERROR_CAPTURED_EVENT));
  if (&stream == stream.context->legacy_stream.get()) {
    return Spoil(*theirs, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                 "the legacy stream cannot be captured.");
  }
  if (ours == nullptr) {
    ours = theirs;
    ours->streams.push_back(&stream);
  } else if (ours != theirs) {
    return Spoil(*ours, CUDA_ERROR_STREAM_CAPTURE_MERGE,
                 "two captures cannot be merged.");
  }
  Follow(stream.point, event.point.after);
  return absl::OkStatus();
}

extern "C" {

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return Call(__func__, {}, [&](Driver& driver) {
    return Begin(driver, stream, nullptr, {}, mode);
  });
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph handle,
                                     const CUgraphNode* after,
                                     const CUgraphEdgeData* edge_data,
                                     size_t count, CUstreamCaptureMode mode) {
  return Call(__func__, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto graph, driver.graphs.Find(handle));
    ASSIGN_OR_RETURN(auto nodes,
                     NodesOf(driver, *graph, after, edge_data, count));
    return Begin(driver, stream, graph, std::move(nodes), mode);
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return Call(__func__, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const Stream* stream, driver.FindStream(handle));
    return End(driver, *stream, graph);
  });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return Call(__func__, {status}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const Stream* stream, driver.FindStream(handle));
    *status = StatusOf(*stream);
    return absl::OkStatus();
  });
}

CUresult cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus* status,
                                cuuint64_t* id, CUgraph* graph,
                                const CUgraphNode** after,
                                const CUgraphEdgeData** edge_data,
                                size_t* count) {
  return Call(__func__, {status}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const Stream* stream, driver.FindStream(handle));
    *status = StatusOf(*stream);
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return absl::OkStatus();
    if (id != nullptr) *id = stream->point.capture->id;
    if (graph != nullptr) *graph = stream->point.capture->graph->handle;
    if (after != nullptr) *after = stream->point.after.data();
    if (edge_data != nullptr) *edge_data = nullptr;
    if (count != nullptr) *count = stream->point.after.size();
    return absl::OkStatus();
  });
}

CUresult cuStreamUpdateCaptureDependencies(CUstream handle, CUgraphNode* after,
                                           const CUgraphEdgeData* edge_data,
                                           size_t count, unsigned flags) {
  return Call(__func__, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(Stream * stream, FindUsableStream(driver, handle));
    CapturePoint& point = stream->point;
    RETURN_IF_ERROR(Require(point.capture != nullptr,
                            "the stream is not being captured.",
                            CUDA_ERROR_ILLEGAL_STATE));
    ASSIGN_OR_RETURN(const auto nodes, NodesOf(driver, *point.capture->graph,
                                               after, edge_data, count));
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) point.after.clear();
    Follow(point, nodes);
    return absl::OkStatus();
  });
}

}  // extern "C"
}  // namespace xla_gpu::sim
