// The library's state and hooks, and the names of its errors.

#include "tests/sim/hip/library.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "tests/sim/common/rules.h"

namespace xla_gpu::sim::hip {
namespace {

constexpr uint64_t kGranularity = 4 << 10;

struct Outcome {
  absl::StatusCode code;
  hipError_t error;
  const char* name;
  // If not, a correct program may get this answer.
  bool is_breach = false;
};

#define XLA_GPU_NAMED(error) error, #error
constexpr Outcome kOutcomes[] = {
    {absl::StatusCode::kOk, XLA_GPU_NAMED(hipSuccess)},
    {absl::StatusCode::kNotFound, XLA_GPU_NAMED(hipErrorNotFound)},
    {absl::StatusCode::kUnavailable, XLA_GPU_NAMED(hipErrorNotReady)},
    {absl::StatusCode::kResourceExhausted, XLA_GPU_NAMED(hipErrorOutOfMemory)},
    {absl::StatusCode::kDataLoss, XLA_GPU_NAMED(hipErrorInvalidImage)},
    {absl::StatusCode::kUnimplemented, XLA_GPU_NAMED(hipErrorNoDevice)},
    {absl::StatusCode::kInvalidArgument, XLA_GPU_NAMED(hipErrorInvalidValue),
     true},
    {absl::StatusCode::kOutOfRange, XLA_GPU_NAMED(hipErrorInvalidConfiguration),
     true},
    {absl::StatusCode::kFailedPrecondition,
     XLA_GPU_NAMED(hipErrorNoBinaryForGpu), true},
    {absl::StatusCode::kUnknown, XLA_GPU_NAMED(hipErrorUnknown), true},
};
#undef XLA_GPU_NAMED

// The last outcome, if none has `value` in that field.
template <typename T>
const Outcome& FindOutcome(T Outcome::* field, T value) {
  return *std::ranges::find(kOutcomes, std::end(kOutcomes) - 1, value, field);
}

class Process final : public Hooks {
 public:
  // Never destroyed, since the destructors of others may still call in.
  static Process& Get() {
    static auto* const process = new Process;
    return *process;
  }

  hipError_t Run(const char* symbol, bool runs_regardless, CallBody body) {
    const std::lock_guard lock(mutex_);
    const bool must_fail = library_->faults.ShouldFail(symbol);
    if (must_fail && !runs_regardless) return hipErrorUnknown;
    const absl::Status status = body(*library_);
    const Outcome& outcome = FindOutcome(&Outcome::code, status.code());
    if (outcome.is_breach) library_->Report(symbol, status.message());
    return must_fail ? hipErrorUnknown : outcome.error;
  }

  void Inspect(absl::FunctionRef<void(Library&)> body) {
    const std::lock_guard lock(mutex_);
    body(*library_);
  }

  void Reset(const Settings& settings) override {
    const std::lock_guard lock(mutex_);
    library_ = std::make_unique<Library>(settings, mutex_);
    CurrentDevice() = 0;
  }

  void FailCall(int64_t number) override {
    const std::lock_guard lock(mutex_);
    library_->faults.FailCall(number);
  }

  std::string FailedCall() override {
    const std::lock_guard lock(mutex_);
    return library_->faults.failed_call();
  }

  std::map<std::string, int64_t> LiveResources() override {
    const std::lock_guard lock(mutex_);
    std::map<std::string, int64_t> counts = {
        {"streams", library_->streams.size()},
        {"events", library_->events.size()},
        {"modules", library_->modules.size()},
        {"graphs", library_->graphs.size()},
        {"executable graphs", library_->executables.size()}};
    library_->memory.CountResources(counts);
    std::erase_if(counts, [](const auto& kind) { return kind.second == 0; });
    return counts;
  }

  std::vector<KernelRun> TakeKernelRuns() override {
    const std::lock_guard lock(mutex_);
    return std::exchange(library_->kernel_runs, {});
  }

  std::vector<std::string> TakeReports() override {
    const std::lock_guard lock(mutex_);
    return std::exchange(library_->reports, {});
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<Library> library_ =
      std::make_unique<Library>(Settings(), mutex_);
};

}  // namespace

Library::Library(const Settings& settings, std::mutex& lock)
    : settings(settings),
      memory(settings.devices, settings.memory_bytes, kGranularity),
      queue(/*seed=*/0, lock),
      streams(absl::InvalidArgumentError(
          "the stream is null, destroyed or never created. ROCm 7 crashes on "
          "an invalid one.")),
      events(absl::InvalidArgumentError(WasDestroyed("event"))),
      modules(absl::InvalidArgumentError(WasDestroyed("module"))),
      functions(absl::InvalidArgumentError(WasDestroyed("function"))),
      graphs(absl::InvalidArgumentError(WasDestroyed("graph"))),
      executables(
          absl::InvalidArgumentError(WasDestroyed("executable graph"))) {}

absl::Status Library::CheckDevice(int device) const {
  return Require(device >= 0 && device < settings.devices,
                 "there is no such device.");
}

absl::StatusOr<Stream*> Library::FindAnyStream(hipStream_t handle) const {
  ASSIGN_OR_RETURN(const auto stream, streams.Find(handle));
  RETURN_IF_ERROR(Require(stream->device == CurrentDevice(),
                          "select the stream's device first."));
  return stream.get();
}

absl::StatusOr<Stream*> Library::FindStream(hipStream_t handle) const {
  ASSIGN_OR_RETURN(Stream * stream, FindAnyStream(handle));
  RETURN_IF_ERROR(
      Require(stream->capture == nullptr, "only kernels may be captured."));
  return stream;
}

void Library::Report(std::string_view where, std::string_view what) {
  reports.push_back(absl::StrCat(where, ": ", what));
  std::fprintf(stderr, "stand-in HIP: %s\n", reports.back().c_str());
}

void Library::Enqueue(Stream& stream, const std::vector<Uses*>& needs,
                      std::function<void()> run) {
  stream.last = queue.Add(&stream, {stream.last},
                          [run = std::move(run)](Ticket) { run(); });
  for (Uses* uses : needs) (*uses)[&stream] = stream.last;
}

bool Library::IsBusy(const Uses& uses) const {
  return std::ranges::any_of(
      uses, [&](const auto& use) { return !queue.IsDone(use.second); });
}

int& CurrentDevice() {
  thread_local int device = 0;
  return device;
}

hipError_t Call(const char* symbol, CallBody body) {
  return Process::Get().Run(symbol, /*runs_regardless=*/false, body);
}

hipError_t FinishingCall(const char* symbol, CallBody body) {
  return Process::Get().Run(symbol, /*runs_regardless=*/true, body);
}

void Inspect(absl::FunctionRef<void(Library&)> body) {
  Process::Get().Inspect(body);
}

hipError_t ForbiddenCall(const char* symbol, std::string_view rule) {
  return Call(symbol, [&](Library&) { return Require(false, rule); });
}

extern "C" {

Hooks* XlaGpuHipHooks() { return &Process::Get(); }

const char* hipGetErrorName(hipError_t error) {
  return FindOutcome(&Outcome::error, error).name;
}

const char* hipGetErrorString(hipError_t) { return "an error of the stand-in"; }

}  // extern "C"

}  // namespace xla_gpu::sim::hip
