#include "tests/sim/cuda/driver.h"

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <initializer_list>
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
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "tests/sim/common/rules.h"

namespace xla_gpu::sim {
namespace {

constexpr std::string_view kCodeKey = "CUresult";
constexpr uint64_t kGranularity = 2 << 20;

CUresult CodeOf(const absl::Status& status) {
  if (status.ok()) return CUDA_SUCCESS;
  if (const auto code = status.GetPayload(kCodeKey)) {
    return static_cast<CUresult>(std::stoi(std::string(*code)));
  }
  return absl::IsResourceExhausted(status) ? CUDA_ERROR_OUT_OF_MEMORY
                                           : CUDA_ERROR_INVALID_VALUE;
}

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Holds the driver, and what lasts through resets.
class Process final : public Hooks {
 public:
  enum class CallKind { kOrdinary, kEarly, kReleasing };

  // Never destroyed, since the destructors of others may still call in.
  static Process& Get() {
    static auto* const process = new Process;
    return *process;
  }

  CUresult Run(std::string_view symbol, CallKind kind,
               std::initializer_list<Required> required, CallBody body) {
    const std::string_view name = symbol.substr(0, symbol.find("_v"));
    thread_local bool is_inside = false;
    if (is_inside) {
      driver_->Report(name, "a host function must not call the driver.");
      return CUDA_ERROR_NOT_PERMITTED;
    }
    const std::lock_guard lock(mutex_);
    const bool must_fail = driver_->faults.ShouldFail(name);
    absl::Status status;
    if (!must_fail || kind == CallKind::kReleasing) {
      is_inside = true;
      status = CheckCall(kind, required);
      if (status.ok()) status = body(*driver_);
      is_inside = false;
    }
    if (!status.message().empty() && !absl::IsResourceExhausted(status)) {
      driver_->Report(name, status.message());
    }
    if (!must_fail) return CodeOf(status);
    const bool allocates = name == "cuMemCreate" || name == "cuMemAlloc";
    return allocates ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN;
  }

  void Inspect(absl::FunctionRef<void(Driver&)> body) {
    const std::lock_guard lock(mutex_);
    body(*driver_);
  }

  void StartWatching() {
    const std::lock_guard lock(mutex_);
    is_watched_ = true;
  }

  // For use under the lock.
  bool is_watched() const { return is_watched_; }
  int64_t resets() const { return resets_; }
  FILE* counters_file() const { return counters_file_; }

  void Reset(const Settings& settings) override {
    const std::lock_guard lock(mutex_);
    driver_ = std::make_unique<Driver>(settings, mutex_);
    ++resets_;
  }

  void FailCall(int64_t number, std::string_view name) override {
    const std::lock_guard lock(mutex_);
    driver_->faults.FailCall(number, name);
  }

  std::string FailedCall() override {
    const std::lock_guard lock(mutex_);
    return driver_->faults.failed_call();
  }

  int64_t CallCount() override {
    const std::lock_guard lock(mutex_);
    return driver_->faults.calls();
  }

  std::map<std::string, int64_t> LiveResources() override {
    const std::lock_guard lock(mutex_);
    std::map<std::string, int64_t> counts = {
        {"allocations", driver_->abandoned_allocations},
        {"contexts", driver_->contexts.size()},
        {"events", driver_->events.size()},
        {"executable graphs", driver_->executables.size()},
        {"graphs", driver_->graphs.size()},
        {"modules", driver_->modules.size()},
        {"streams", driver_->streams.size()}};
    driver_->memory.CountResources(counts);
    std::erase_if(counts, [](const auto& count) { return count.second == 0; });
    return counts;
  }

  std::vector<KernelRun> TakeKernelRuns() override {
    const std::lock_guard lock(mutex_);
    return std::exchange(driver_->kernel_runs, {});
  }

  std::vector<std::string> TakeReports() override {
    const std::lock_guard lock(mutex_);
    return std::exchange(driver_->reports, {});
  }

 private:
  Process() {
    Settings settings;
    ReadNumber("XLA_GPU_SIM_SEED", ~uint64_t{0}, settings.seed);
    ReadNumber("XLA_GPU_SIM_DEVICES", AddressSpace::kMostDevices,
               settings.devices);
    ReadNumber("XLA_GPU_SIM_MEMORY", uint64_t{1} << 44, settings.memory_bytes);
    ReadNumber("XLA_GPU_SIM_RESIDENT_BLOCKS", 1024, settings.resident_blocks);
    driver_ = std::make_unique<Driver>(settings, mutex_);
    ReadFaultPlan();
    const std::string path(Variable("XLA_GPU_SIM_COUNTERS"));
    if (path.empty()) return;
    // Appended to, since one command may start several processes.
    counters_file_ = std::fopen(path.c_str(), "ae");
    environment_.Update(
        Require(counters_file_ != nullptr,
                absl::StrCat("XLA_GPU_SIM_COUNTERS: cannot write to ", path)));
  }

  void ReadNumber(const char* name, uint64_t most, uint64_t& number) {
    const std::string_view text = Variable(name);
    uint64_t value = 0;
    if (absl::SimpleAtoi(text, &value) && value <= most) {
      number = value;
    } else if (!text.empty()) {
      environment_.Update(absl::InvalidArgumentError(absl::StrFormat(
          "%s must be a number from 0 to %d, not '%s'.", name, most, text)));
    }
  }

  void ReadFaultPlan() {
    const std::string_view text = Variable("XLA_GPU_SIM_FAIL");
    const size_t colon = text.find(':');
    const bool has_name = colon != std::string_view::npos;
    int64_t number = 0;
    if (absl::SimpleAtoi(text.substr(has_name ? colon + 1 : 0), &number)) {
      driver_->faults.FailCall(number, text.substr(0, has_name ? colon : 0));
    } else if (!text.empty()) {
      environment_.Update(absl::InvalidArgumentError(absl::StrFormat(
          "XLA_GPU_SIM_FAIL must be like '7' or 'cuMemMap:2', not '%s'.",
          text)));
    }
  }

  absl::Status CheckCall(CallKind kind,
                         std::initializer_list<Required> required) const {
    RETURN_IF_ERROR(environment_);
    RETURN_IF_ERROR(Require(kind == CallKind::kEarly || driver_->is_initialised,
                            "call cuInit first.", CUDA_ERROR_NOT_INITIALIZED));
    for (Required pointer : required) {
      RETURN_IF_ERROR(Require(pointer.is_given, "a required pointer is null."));
    }
    return absl::OkStatus();
  }

  std::mutex mutex_;
  std::unique_ptr<Driver> driver_;
  absl::Status environment_;
  FILE* counters_file_ = nullptr;
  bool is_watched_ = false;
  int64_t resets_ = 0;
};

}  // namespace

absl::Status Refuse(CUresult code, std::string_view rule) {
  const std::string number = std::to_string(code);
  absl::Status status = absl::FailedPreconditionError(rule);
  status.SetPayload(kCodeKey, absl::Cord(std::string_view(number)));
  return status;
}

absl::Status Require(bool holds, std::string_view rule, CUresult code) {
  return holds ? absl::OkStatus() : Refuse(code, rule);
}

absl::Status Context::Check() const {
  RETURN_IF_ERROR(Require(!is_destroyed, "its context has been destroyed.",
                          CUDA_ERROR_CONTEXT_IS_DESTROYED));
  return Require(fault == CUDA_SUCCESS, {}, fault);
}

Driver::Driver(const Settings& settings, std::mutex& lock)
    : settings(settings),
      memory(settings.devices, settings.memory_bytes, kGranularity),
      queue(settings.seed, lock),
      primary_contexts(settings.devices),
      contexts(Refuse(CUDA_ERROR_INVALID_CONTEXT, WasDestroyed("context"))),
      modules(Refuse(CUDA_ERROR_INVALID_HANDLE, WasDestroyed("module"))),
      functions(
          Refuse(CUDA_ERROR_INVALID_HANDLE, WasDestroyed("function's module"))),
      streams(Refuse(CUDA_ERROR_INVALID_HANDLE, WasDestroyed("stream"))),
      events(Refuse(CUDA_ERROR_INVALID_HANDLE, WasDestroyed("event"))),
      graphs(Refuse(CUDA_ERROR_INVALID_VALUE, WasDestroyed("graph"))),
      nodes(Refuse(CUDA_ERROR_INVALID_VALUE, WasDestroyed("node's graph"))),
      conditions(
          Refuse(CUDA_ERROR_INVALID_VALUE, WasDestroyed("conditional handle"))),
      executables(
          Refuse(CUDA_ERROR_INVALID_VALUE, WasDestroyed("executable graph"))) {}

absl::Status Driver::CheckDevice(int device) const {
  return Require(device >= 0 && device < settings.devices,
                 "there is no such device.", CUDA_ERROR_INVALID_DEVICE);
}

absl::StatusOr<Context*> Driver::FindContext(CUcontext handle) const {
  ASSIGN_OR_RETURN(const auto context, contexts.Find(handle));
  RETURN_IF_ERROR(context->Check());
  return context.get();
}

absl::StatusOr<Context*> Driver::CurrentContext() const {
  RETURN_IF_ERROR(Require(!ContextStack().empty(),
                          "no context is current on this thread.",
                          CUDA_ERROR_INVALID_CONTEXT));
  return FindContext(ContextStack().back());
}

absl::StatusOr<Stream*> Driver::FindStream(CUstream handle) const {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) {
    ASSIGN_OR_RETURN(const Context* context, CurrentContext());
    return context->legacy_stream.get();
  }
  RETURN_IF_ERROR(Require(handle != CU_STREAM_PER_THREAD,
                          "per-thread default streams are not simulated.",
                          CUDA_ERROR_NOT_SUPPORTED));
  ASSIGN_OR_RETURN(const auto stream, streams.Find(handle));
  RETURN_IF_ERROR(stream->context->Check());
  return stream.get();
}

Ticket Driver::Enqueue(Stream& stream, std::vector<Ticket> after,
                       std::function<absl::Status(Ticket)> run) {
  return Enqueue(
      stream, std::move(after), /*may_wait=*/false,
      [run = std::move(run)](Ticket ticket) -> absl::StatusOr<Progress> {
        if (run != nullptr) RETURN_IF_ERROR(run(ticket));
        return Progress::kDone;
      });
}

Ticket Driver::Enqueue(Stream& stream, std::vector<Ticket> after, bool may_wait,
                       std::function<absl::StatusOr<Progress>(Ticket)> resume) {
  Context* context = stream.context;
  after.push_back(stream.last);
  if (&stream == context->legacy_stream.get()) {
    for (const auto& [other, last] : context->blocking_work) {
      after.push_back(last);
    }
    context->blocking_work.clear();
  } else if (stream.is_blocking) {
    after.push_back(context->legacy_stream->last);
  }
  auto step = [this, context, resume = std::move(resume)](Ticket ticket) {
    if (context->fault != CUDA_SUCCESS) return Progress::kDone;
    const absl::StatusOr<Progress> progress = resume(ticket);
    if (progress.ok()) return *progress;
    context->fault = CodeOf(progress.status());
    Report(absl::StrCat("fault ", context->fault), progress.status().message());
    return Progress::kDone;
  };
  stream.last =
      may_wait ? queue.AddWaiting(context, std::move(after), std::move(step))
               : queue.Add(context, std::move(after), std::move(step));
  if (stream.is_blocking) context->blocking_work[&stream] = stream.last;
  return stream.last;
}

void Driver::Record(Event& event, Stream& stream) {
  event.point = stream.point;
  if (stream.point.capture != nullptr) return;
  event.nanoseconds = std::make_shared<int64_t>();
  event.recorded =
      Enqueue(stream, {}, [this, time = event.nanoseconds](Ticket) {
        *time = nanoseconds;
        return absl::OkStatus();
      });
}

void Driver::Report(std::string_view where, std::string_view what) {
  std::string line = absl::StrCat(where, ": ", what);
  absl::FPrintF(stderr, "simulated H100: %s\n", line);
  if (Process::Get().is_watched()) reports.push_back(std::move(line));
}

void Driver::Count(const std::string& kernel, const KernelCounters& counters) {
  const Process& process = Process::Get();
  if (process.is_watched()) kernel_runs.push_back({kernel, counters});
  if (process.counters_file() == nullptr) return;
  absl::FPrintF(process.counters_file(),
                R"({"kernel": "%s", "blocks": %d, "bytes_requested": %d, )"
                R"("bytes_moved": %d, "bank_conflicts": %d, )"
                R"("instructions": %d, "busiest_block_instructions": %d})"
                "\n",
                kernel, counters.blocks, counters.bytes_requested,
                counters.bytes_moved, counters.bank_conflicts,
                counters.instructions, counters.busiest_block_instructions);
  std::fflush(process.counters_file());
}

std::vector<CUcontext>& ContextStack() {
  // Not `thread_local`, which would be gone before static destructors call in.
  static auto* const stacks = new std::map<uint64_t, std::vector<CUcontext>>;
  thread_local const uint64_t thread = NewHandle();
  static int64_t resets = 0;
  if (resets != Process::Get().resets()) stacks->clear();
  resets = Process::Get().resets();
  return (*stacks)[thread];
}

CUresult Call(const char* symbol, std::initializer_list<Required> required,
              CallBody body) {
  return Process::Get().Run(symbol, Process::CallKind::kOrdinary, required,
                            body);
}

CUresult EarlyCall(const char* symbol, std::initializer_list<Required> required,
                   CallBody body) {
  return Process::Get().Run(symbol, Process::CallKind::kEarly, required, body);
}

void Inspect(absl::FunctionRef<void(Driver&)> body) {
  Process::Get().Inspect(body);
}

CUresult ReleasingCall(const char* symbol, CallBody body) {
  return Process::Get().Run(symbol, Process::CallKind::kReleasing, {}, body);
}

extern "C" Hooks* XlaGpuSimHooks() {
  Process::Get().StartWatching();
  return &Process::Get();
}

}  // namespace xla_gpu::sim
