#include "benchmarks/allocator/trace.h"

#include <algorithm>
#include <chrono>
#include <memory>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "runtime/allocator.h"

namespace xla_gpu {
namespace {

using Kind = Trace::Request::Kind;

class Replayer {
 public:
  Replayer(Allocator& allocator, Stream& stream)
      : allocator_(allocator), stream_(stream) {}

  int64_t allowed_bytes() const { return most_allowed_; }
  int64_t allowed_bytes_with_arena() const { return most_allowed_with_arena_; }

  absl::Status Run(Trace::Request request) {
    if (request.kind == Kind::kFree) {
      if (request.number >= buffers_.size()) {
        return absl::InvalidArgumentError(
            "the trace frees what it never allocated.");
      }
      Allocation& buffer = buffers_.rbegin()[request.number];
      allowed_ -= Allowance(buffer.bytes());
      if (buffer.address() == arena_address_) {
        idle_arena_ = Allowance(buffer.bytes());
      }
      buffer = {};
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(buffers_.emplace_back(),
                     request.kind == Kind::kBorrow
                         ? allocator_.BorrowArena(request.number, stream_)
                         : allocator_.Allocate(request.number, stream_));
    allowed_ += Allowance(request.number);
    if (request.kind == Kind::kBorrow) {
      arena_address_ = buffers_.back().address();
      idle_arena_ = 0;
    }
    most_allowed_ = std::max(most_allowed_, allowed_);
    most_allowed_with_arena_ =
        std::max(most_allowed_with_arena_, allowed_ + idle_arena_);
    return absl::OkStatus();
  }

 private:
  static int64_t Allowance(int64_t bytes) {
    return bytes + bytes / 20 +
           (bytes >= MemoryPool::kPageBytes ? MemoryPool::kPageBytes : 0);
  }

  Allocator& allocator_;
  Stream& stream_;
  std::vector<Allocation> buffers_;
  int64_t allowed_ = 0;
  int64_t most_allowed_ = 0;
  DeviceAddress arena_address_ = 0;
  int64_t idle_arena_ = 0;
  int64_t most_allowed_with_arena_ = 0;
};

}  // namespace

std::string Trace::ToText() const {
  std::string text = name + "\n";
  for (const Step& step : steps) {
    text += ' ';
    for (const auto [kind, number] : step) {
      absl::StrAppend(&text, " ", std::string(1, static_cast<char>(kind)),
                      number);
    }
    text += '\n';
  }
  return text;
}

absl::StatusOr<std::vector<Trace>> ParseTraces(std::string_view text) {
  std::vector<Trace> traces;
  for (const std::string_view line :
       absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    if (!line.starts_with(' ') || traces.empty()) {
      traces.push_back({std::string(line)});
      continue;
    }
    Trace::Step& step = traces.back().steps.emplace_back();
    for (const std::string_view word :
         absl::StrSplit(line, ' ', absl::SkipEmpty())) {
      Trace::Request& request = step.emplace_back(static_cast<Kind>(word[0]));
      if (word.find_first_of("+*-") != 0 ||
          !absl::SimpleAtoi(word.substr(1), &request.number) ||
          request.number < 0) {
        return absl::InvalidArgumentError(
            absl::StrCat("'", word, "' in the trace ", traces.back().name,
                         " is no request."));
      }
    }
  }
  return traces;
}

Trace Prolong(Trace trace, int steps) {
  if (trace.steps.size() < 2) return trace;
  trace.steps.pop_back();
  trace.steps.resize(steps, Trace::Step(trace.steps.back()));
  return trace;
}

Trace TakeTurns(const std::vector<Trace>& traces, int rounds) {
  Trace::Step round;
  for (const Trace& trace : traces) {
    for (const Trace::Step& step : trace.steps) {
      round.insert(round.end(), step.begin(), step.end());
    }
  }
  return {"all, in turns", std::vector(rounds, round)};
}

absl::StatusOr<Replay> ReplayTrace(const Trace& trace, Device& device,
                                   bool is_plain) {
  using Clock = std::chrono::steady_clock;
  ASSIGN_OR_RETURN(const std::unique_ptr<Stream> stream, device.CreateStream());
  Allocator allocator(device, {.is_plain = is_plain});
  Replayer replayer(allocator, *stream);
  Replay replay;
  std::chrono::duration<double, std::nano> warm_time{};
  int64_t warm_requests = 0;
  for (int64_t i = 0; i < trace.steps.size(); ++i) {
    const int64_t calls = allocator.stats().map_calls;
    const Clock::time_point start = Clock::now();
    for (const Trace::Request request : trace.steps[i]) {
      RETURN_IF_ERROR(replayer.Run(request));
    }
    if (allocator.stats().map_calls != calls) {
      replay.cold_steps = i + 1;
    } else {
      warm_time += Clock::now() - start;
      warm_requests += std::ssize(trace.steps[i]);
    }
  }
  replay.peak_live_bytes = allocator.stats().peak_live_bytes;
  replay.peak_mapped_bytes = allocator.stats().peak_mapped_bytes;
  replay.allowed_bytes = replayer.allowed_bytes();
  replay.allowed_bytes_with_arena = replayer.allowed_bytes_with_arena();
  replay.nanoseconds_per_warm_request =
      warm_time.count() / std::max<int64_t>(warm_requests, 1);
  return replay;
}

}  // namespace xla_gpu
