// The entry points for streams, events and launches.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "tests/sim/cuda/capture.h"

namespace xla_gpu::sim {
namespace {

CUresult CreateStream(const char* symbol, CUstream* created, unsigned flags,
                      int priority) {
  return Call(symbol, {created}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(Context * context, driver.CurrentContext());
    RETURN_IF_ERROR(
        Require(flags <= CU_STREAM_NON_BLOCKING, "a flag is unknown."));
    *created = driver.streams.Add(std::make_shared<Stream>(
        Stream{context, flags != CU_STREAM_NON_BLOCKING,
               std::clamp(priority, kMostUrgentPriority, 0)}));
    return absl::OkStatus();
  });
}

absl::Status Await(Driver& driver, const Context& context, Ticket ticket) {
  driver.queue.Finish({ticket});
  return context.Check();
}

absl::Status Query(Driver& driver, const Context& context, Ticket ticket) {
  if (!driver.queue.Poll(ticket)) return Refuse(CUDA_ERROR_NOT_READY);
  return context.Check();
}

// The legacy stream counts as busy while any blocking stream is.
Ticket EndOf(Driver& driver, Stream& stream) {
  const Context& context = *stream.context;
  if (&stream == context.legacy_stream.get() &&
      std::ranges::any_of(context.blocking_work, [&](const auto& work) {
        return work.first != &stream && !driver.queue.IsDone(work.second);
      })) {
    driver.Enqueue(stream, {}, nullptr);
  }
  return stream.last;
}

absl::Status LaunchKernel(Driver& driver, CUstream handle,
                          const CUDA_KERNEL_NODE_PARAMS& parameters) {
  RETURN_IF_ERROR(driver.CurrentContext().status());
  ASSIGN_OR_RETURN(Stream * stream, FindUsableStream(driver, handle));
  ASSIGN_OR_RETURN(Work work, DescribeKernel(driver, parameters));
  RETURN_IF_ERROR(Require(work.context == stream->context,
                          "the kernel and the stream differ in context.",
                          CUDA_ERROR_INVALID_HANDLE));
  std::get<KernelWork>(work.details).priority = stream->priority;
  return Submit(driver, *stream, std::move(work));
}

absl::StatusOr<int64_t> TimeOf(Driver& driver, CUevent handle) {
  ASSIGN_OR_RETURN(const Event* event, FindUncapturedEvent(driver, handle));
  RETURN_IF_ERROR(Require(event->has_timing && event->recorded != 0,
                          "the event has no timing, or was never recorded.",
                          CUDA_ERROR_INVALID_HANDLE));
  RETURN_IF_ERROR(Query(driver, *event->context, event->recorded));
  return *event->nanoseconds;
}

}  // namespace

extern "C" {

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return CreateStream(__func__, stream, flags, /*priority=*/0);
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags,
                                    int priority) {
  return CreateStream(__func__, stream, flags, priority);
}

CUresult cuStreamDestroy(CUstream handle) {
  return ReleasingCall(__func__, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto stream, driver.streams.Find(handle));
    RETURN_IF_ERROR(Require(stream->point.capture == nullptr,
                            "end the stream's capture first.",
                            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED));
    // Its work goes on, under a key that no later stream can take.
    auto& blocking_work = stream->context->blocking_work;
    if (blocking_work.erase(stream.get()) != 0) {
      blocking_work[nullptr] = driver.queue.Add(
          stream->context, {blocking_work[nullptr], stream->last},
          [](Ticket) {});
    }
    return driver.streams.Remove(handle);
  });
}

CUresult cuStreamGetPriority(CUstream handle, int* priority) {
  return Call(__func__, {priority}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const Stream* stream, driver.FindStream(handle));
    *priority = stream->priority;
    return absl::OkStatus();
  });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return Call(__func__, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(Stream * stream, FindUncapturedStream(driver, handle));
    RETURN_IF_ERROR(CheckNoCapture(driver));
    return Await(driver, *stream->context, EndOf(driver, *stream));
  });
}

CUresult cuStreamQuery(CUstream handle) {
  return Call(__func__, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(Stream * stream, FindUncapturedStream(driver, handle));
    RETURN_IF_ERROR(CheckNoCapture(driver));
    return Query(driver, *stream->context, EndOf(driver, *stream));
  });
}

CUresult cuStreamWaitEvent(CUstream on, CUevent handle, unsigned flags) {
  return Call(__func__, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(Stream * stream, FindUsableStream(driver, on));
    ASSIGN_OR_RETURN(const auto event, driver.events.Find(handle));
    if (flags == CU_EVENT_WAIT_DEFAULT) return WaitFor(driver, *stream, *event);
    RETURN_IF_ERROR(Require(
        flags == CU_EVENT_WAIT_EXTERNAL && stream->point.capture != nullptr,
        "the only flag is CU_EVENT_WAIT_EXTERNAL, and only in a capture."));
    return Submit(driver, *stream,
                  {CU_GRAPH_NODE_TYPE_WAIT_EVENT, nullptr, EventWork{handle}});
  });
}

CUresult cuEventCreate(CUevent* created, unsigned flags) {
  return Call(__func__, {created}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(Context * context, driver.CurrentContext());
    RETURN_IF_ERROR(
        Require(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING),
                "a flag is unknown, or not simulated."));
    *created = driver.events.Add(std::make_shared<Event>(
        Event{context, (flags & CU_EVENT_DISABLE_TIMING) == 0}));
    return absl::OkStatus();
  });
}

CUresult cuEventDestroy(CUevent event) {
  return ReleasingCall(
      __func__, [&](Driver& driver) { return driver.events.Remove(event); });
}

CUresult cuEventRecord(CUevent handle, CUstream on) {
  return Call(__func__, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(Stream * stream, FindUsableStream(driver, on));
    ASSIGN_OR_RETURN(const auto event, driver.events.Find(handle));
    RETURN_IF_ERROR(Require(event->context == stream->context,
                            "the event and the stream differ in context.",
                            CUDA_ERROR_INVALID_HANDLE));
    driver.Record(*event, *stream);
    return absl::OkStatus();
  });
}

CUresult cuEventSynchronize(CUevent handle) {
  return Call(__func__, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const Event* event, FindUncapturedEvent(driver, handle));
    RETURN_IF_ERROR(CheckNoCapture(driver));
    return Await(driver, *event->context, event->recorded);
  });
}

CUresult cuEventQuery(CUevent handle) {
  return Call(__func__, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const Event* event, FindUncapturedEvent(driver, handle));
    RETURN_IF_ERROR(CheckNoCapture(driver));
    return Query(driver, *event->context, event->recorded);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return Call(__func__, {milliseconds}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const int64_t from, TimeOf(driver, start));
    ASSIGN_OR_RETURN(const int64_t to, TimeOf(driver, end));
    *milliseconds = (to - from) * 1e-6;
    return absl::OkStatus();
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                        unsigned grid_z, unsigned block_x, unsigned block_y,
                        unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  return Call(__func__, {}, [&](Driver& driver) {
    return LaunchKernel(driver, stream,
                        {function, grid_x, grid_y, grid_z, block_x, block_y,
                         block_z, shared_bytes, arguments, extra});
  });
}

CUresult cuLaunchHostFunc(CUstream on, CUhostFn function, void* argument) {
  return Call(__func__, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(Stream * stream, FindUsableStream(driver, on));
    ASSIGN_OR_RETURN(Work work, DescribeHostCall(function, argument));
    return Submit(driver, *stream, std::move(work));
  });
}

}  // extern "C"
}  // namespace xla_gpu::sim
