// The entry points for streams, their captures and events.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "base/status_macros.h"
#include "tests/sim/common/rules.h"
#include "tests/sim/hip/library.h"

namespace xla_gpu::sim::hip {
namespace {

hipError_t CreateStream(const char* symbol, hipStream_t* stream, unsigned flags,
                        int priority) {
  return Call(symbol, [&](Library& hip) -> absl::Status {
    RETURN_IF_ERROR(Require(flags == hipStreamNonBlocking,
                            "the stand-in has no null stream to block on."));
    *stream = hip.streams.Add(std::make_shared<Stream>(
        CurrentDevice(), std::max(priority, kMostUrgentPriority)));
    return absl::OkStatus();
  });
}

}  // namespace

extern "C" {

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return CreateStream(__func__, stream, flags, /*priority=*/0);
}

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags,
                                       int priority) {
  return CreateStream(__func__, stream, flags, priority);
}

hipError_t hipStreamDestroy(hipStream_t handle) {
  return FinishingCall(
      __func__, [&](Library& hip) { return hip.streams.Remove(handle); });
}

hipError_t hipStreamSynchronize(hipStream_t handle) {
  return FinishingCall(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(const auto stream, hip.streams.Find(handle));
    RETURN_IF_ERROR(
        Require(stream->capture == nullptr, "end the stream's capture first."));
    hip.queue.Finish({stream->last});
    return absl::OkStatus();
  });
}

hipError_t hipStreamWaitEvent(hipStream_t handle, hipEvent_t event_handle,
                              unsigned flags) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    RETURN_IF_ERROR(CheckNoFlags(flags));
    ASSIGN_OR_RETURN(Stream * stream, hip.FindStream(handle));
    ASSIGN_OR_RETURN(const auto event, hip.events.Find(event_handle));
    stream->last =
        hip.queue.Add(stream, {stream->last, event->recorded}, [](Ticket) {});
    return absl::OkStatus();
  });
}

hipError_t hipStreamBeginCapture(hipStream_t handle,
                                 hipStreamCaptureMode mode) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    RETURN_IF_ERROR(Require(mode != hipStreamCaptureModeGlobal,
                            "a global capture fails other threads' calls."));
    ASSIGN_OR_RETURN(Stream * stream, hip.FindStream(handle));
    stream->capture = std::make_shared<Graph>();
    return absl::OkStatus();
  });
}

hipError_t hipStreamEndCapture(hipStream_t handle, hipGraph_t* graph) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(Stream * stream, hip.FindAnyStream(handle));
    RETURN_IF_ERROR(Require(stream->capture != nullptr,
                            "the stream is not being captured."));
    *graph = hip.graphs.Add(std::exchange(stream->capture, nullptr));
    return absl::OkStatus();
  });
}

hipError_t hipStreamIsCapturing(hipStream_t handle,
                                hipStreamCaptureStatus* status) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(const Stream* stream, hip.FindAnyStream(handle));
    *status = stream->capture == nullptr ? hipStreamCaptureStatusNone
                                         : hipStreamCaptureStatusActive;
    return absl::OkStatus();
  });
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    RETURN_IF_ERROR(
        Require(flags == hipEventDisableTiming || flags == hipEventDefault,
                "the stand-in does not know these flags."));
    *event = hip.events.Add(
        std::make_shared<Event>(Event{.has_timing = flags == hipEventDefault}));
    return absl::OkStatus();
  });
}

hipError_t hipEventDestroy(hipEvent_t handle) {
  return FinishingCall(__func__,
                       [&](Library& hip) { return hip.events.Remove(handle); });
}

hipError_t hipEventRecord(hipEvent_t handle, hipStream_t stream_handle) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(const auto event, hip.events.Find(handle));
    ASSIGN_OR_RETURN(const Stream* stream, hip.FindStream(stream_handle));
    event->recorded = stream->last;
    return absl::OkStatus();
  });
}

hipError_t hipEventQuery(hipEvent_t handle) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(const auto event, hip.events.Find(handle));
    return hip.queue.Poll(event->recorded) ? absl::OkStatus()
                                           : absl::UnavailableError("not yet");
  });
}

// Each piece of work that was queued between the two counts for a microsecond.
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start,
                               hipEvent_t end) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(const auto first, hip.events.Find(start));
    ASSIGN_OR_RETURN(const auto last, hip.events.Find(end));
    RETURN_IF_ERROR(Require(first->has_timing && last->has_timing,
                            "an event has no timing."));
    if (!hip.queue.IsDone(first->recorded) ||
        !hip.queue.IsDone(last->recorded)) {
      return absl::UnavailableError("not yet");
    }
    *milliseconds =
        static_cast<int64_t>(last->recorded - first->recorded) * 1e-3;
    return absl::OkStatus();
  });
}

hipError_t hipEventSynchronize(hipEvent_t handle) {
  return FinishingCall(__func__, [&](Library& hip) -> absl::Status {
    ASSIGN_OR_RETURN(const auto event, hip.events.Find(handle));
    hip.queue.Finish({event->recorded});
    return absl::OkStatus();
  });
}

}  // extern "C"
}  // namespace xla_gpu::sim::hip
