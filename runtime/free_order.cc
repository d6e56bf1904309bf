#include "runtime/free_order.h"

#include "base/status_macros.h"

namespace xla_gpu {

FreeOrder::Point FreeOrder::NoteFree(Stream& stream) {
  return {&stream, ++streams_[&stream].frees};
}

bool FreeOrder::IsOver(Point point, const Stream& stream) const {
  return point.stream == &stream || point.stream == nullptr ||
         point.number <= streams_.at(point.stream).finished;
}

absl::Status FreeOrder::Progress::CheckEvent() {
  if (event == nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool is_done, event->IsDone());
  if (is_done) {
    finished = awaited;
    event.reset();
  }
  return absl::OkStatus();
}

absl::Status FreeOrder::Poll(const Stream& asker) {
  for (auto& [stream, progress] : streams_) {
    if (stream == &asker) continue;
    RETURN_IF_ERROR(progress.CheckEvent());
    if (progress.event != nullptr || progress.finished == progress.frees) {
      continue;
    }
    ASSIGN_OR_RETURN(progress.event, stream->RecordEvent());
    progress.awaited = progress.frees;
    RETURN_IF_ERROR(progress.CheckEvent());
  }
  return absl::OkStatus();
}

absl::Status FreeOrder::Follow(Point point, Stream& stream) const {
  return IsOver(point, stream) ? absl::OkStatus()
                               : stream.Follow(*point.stream);
}

absl::Status FreeOrder::Drain() {
  absl::Status drained;
  for (auto& [stream, progress] : streams_) {
    if (progress.finished == progress.frees) continue;
    drained.Update(stream->Synchronize());
    if (!drained.ok()) continue;
    progress.finished = progress.frees;
    progress.event.reset();
  }
  return drained;
}

}  // namespace xla_gpu
