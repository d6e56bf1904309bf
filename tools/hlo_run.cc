// Compiles a module for a device and runs it.

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <deque>
#include <memory>
#include <numeric>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "hlo/data/npy.h"
#include "hlo/data/random_literal.h"
#include "runtime/byte_size.h"
#include "runtime/host/system_memory.h"
#include "tools/command_line.h"
#include "tools/download.h"
#include "tools/reference.h"
#include "tools/time_table.h"
#include "xla_gpu/xla_gpu.h"

namespace xla_gpu {
namespace {

// As in a training loop, so that buffers move from one call to the next.
constexpr int kCallsKeptAlive = 4;
constexpr int64_t kMostElementsShown = 8;

struct Settings {
  Options options;
  std::optional<std::string> inputs;
  std::optional<std::string> output_dir;
  std::optional<std::string> memory_profile;
  int64_t repeat = 1;
  bool profile = false;
  bool verify = false;
  bool stats = false;
};

struct Call {
  std::vector<Buffer> arguments;
  std::vector<Buffer> results;
  Counters counters;
  double seconds = 0;
};

// The arguments in host memory, made when needed and kept only if asked, since
// a model's weights may not fit twice.
class Inputs {
 public:
  Inputs(const Settings& settings, std::span<const Shape> shapes)
      : shapes_(shapes),
        keep_(settings.verify || settings.profile || settings.repeat > 1),
        random_(settings.options.seed) {
    if (settings.inputs) files_ = SplitList(*settings.inputs);
  }

  absl::StatusOr<std::vector<Buffer>> Upload(const Client& client) {
    if (files_ && files_->size() != shapes_.size()) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "the module takes %d arrays, but --inputs names %d files. Give one "
          "for each array, with tuples flattened.",
          shapes_.size(), files_->size()));
    }
    std::vector<Buffer> buffers;
    for (size_t i = 0; i < shapes_.size(); ++i) {
      ASSIGN_OR_RETURN(const Literal array, Get(i));
      ASSIGN_OR_RETURN(Buffer buffer, client.Upload(array));
      buffers.push_back(std::move(buffer));
    }
    return buffers;
  }

  std::span<const Literal> kept() const { return kept_; }

 private:
  absl::StatusOr<Literal> Get(size_t i) {
    if (i < kept_.size()) return kept_[i];
    const Shape& shape = shapes_[i];
    if (const int64_t available = AvailableSystemMemory();
        shape.byte_size() > available) {
      return absl::ResourceExhaustedError(
          absl::StrFormat("out of memory on the host: argument %d, %s, takes "
                          "%s, but only %s is "
                          "available. Use smaller arrays.",
                          i, shape.ToString(), ReadableBytes(shape.byte_size()),
                          ReadableBytes(available)));
    }
    absl::StatusOr<Literal> array =
        files_ ? ReadNpy((*files_)[i], shape) : RandomArgument(shape, random_);
    if (absl::IsFailedPrecondition(array.status())) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "%s It is argument %d: check the order of --inputs, or convert the "
          "array with astype and reshape.",
          array.status().message(), i));
    }
    if (array.ok() && keep_) kept_.push_back(*array);
    return array;
  }

  std::span<const Shape> shapes_;
  bool keep_;
  std::mt19937_64 random_;
  std::optional<std::vector<std::string>> files_;
  std::vector<Literal> kept_;
};

absl::StatusOr<Call> MakeCall(const Client& client,
                              const Executable& executable, Inputs& inputs,
                              std::vector<ThunkTime>* times = nullptr) {
  Call call;
  ASSIGN_OR_RETURN(call.arguments, inputs.Upload(client));
  RunOptions options = {.donate = std::vector<int64_t>(call.arguments.size()),
                        .counters = &call.counters,
                        .thunk_times = times};
  std::iota(options.donate.begin(), options.donate.end(), 0);
  const auto start = std::chrono::steady_clock::now();
  ASSIGN_OR_RETURN(call.results, executable.Run(call.arguments, options));
  RETURN_IF_ERROR(client.Synchronize());
  call.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
          .count();
  return call;
}

// Writes the results to files, or else shows them.
absl::Status Report(const Settings& settings, std::span<const Buffer> results) {
  for (size_t i = 0; i < results.size(); ++i) {
    const Shape& shape = results[i].shape();
    if (settings.output_dir) {
      ASSIGN_OR_RETURN(const Literal array, results[i].Download());
      RETURN_IF_ERROR(
          WriteNpy(absl::StrCat(*settings.output_dir, "/", i, ".npy"), array));
    } else if (shape.element_count() > kMostElementsShown ||
               shape.element_count() == 0) {
      Print(absl::StrFormat("result %d: %s\n", i, shape.ToString()));
    } else {
      ASSIGN_OR_RETURN(const Literal array, results[i].Download());
      Print(absl::StrFormat("result %d: %s %s\n", i, shape.ToString(),
                            array.ToString()));
    }
  }
  return absl::OkStatus();
}

// The evaluator never rounds to TF32, and no tolerance tells how far that may
// move a whole program's results. So if they differ, a run without it decides.
absl::Status VerifyResults(const Client& client, Options options,
                           const Module& module, Inputs& inputs,
                           std::span<const Buffer> results) {
  ASSIGN_OR_RETURN(Reference reference,
                   Reference::Create(module, inputs.kept()));
  ASSIGN_OR_RETURN(const std::vector<Literal> got, Download(results));
  const absl::StatusOr<std::string> first = reference.Judge(got);
  if (first.ok()) {
    Print(absl::StrFormat("agrees with the evaluator (%s)\n", *first));
  }
  if (first.ok() || !std::exchange(options.tf32, false)) return first.status();

  const absl::StatusOr<Executable> exact = client.Compile(module, options);
  if (!exact.ok()) {
    return absl::InternalError(
        absl::StrCat(first.status().message(),
                     " TF32 may be the cause, but with --tf32=false: ",
                     exact.status().message()));
  }
  ASSIGN_OR_RETURN(const Call call, MakeCall(client, *exact, inputs));
  ASSIGN_OR_RETURN(const std::vector<Literal> again, Download(call.results));
  ASSIGN_OR_RETURN(const std::string second, reference.Judge(again));
  Print(absl::StrFormat(
      "agrees with the evaluator in a second run with --tf32=false (%s); the "
      "results above, with TF32, have %.1e\n",
      second, reference.ErrorOf(got)));
  return absl::OkStatus();
}

std::string StatsAsJson(const Call& call) {
  const Counters& counters = call.counters;
  return absl::StrFormat(
      R"({"seconds": %.9f, "graph_launches": %d, "stream_launches": %d, )"
      R"("node_updates": %d, "instantiations": %d, "host_round_trips": %d})"
      "\n",
      call.seconds, counters.graph_launches, counters.stream_launches,
      counters.node_updates, counters.instantiations,
      counters.host_round_trips);
}

absl::Status WriteMemoryProfile(const Client& client, const std::string& path) {
  const MemoryProfile profile = client.ProfileMemory();
  if (path != "-") {
    return WriteFile(path, path.ends_with(".json") ? profile.ToTimeline()
                                                   : profile.ToText());
  }
  Print(profile.ToText());
  return absl::OkStatus();
}

// In the checking mode, a fault is how an overrun shows itself.
void ExitOnGuardPage(int) {
  constexpr std::string_view kMessage =
      "hlo-run: error: the checking mode caught an access outside every "
      "buffer. This is a bug in xla_gpu; please report it with the module.\n";
  [[maybe_unused]] const ssize_t written =
      write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(1);
}

absl::Status Run(const Settings& settings, const std::string& file) {
  ASSIGN_OR_RETURN(const Client client, OpenClient(settings.options));
  ASSIGN_OR_RETURN(const Input input, Input::Read(file));
  std::unique_ptr<Module> module;
  if (settings.verify || !input.is_executable()) {
    ASSIGN_OR_RETURN(module, input.Parse());
  }
  if (settings.verify) RETURN_IF_ERROR(CheckRoomToEvaluate(*module));
  if (settings.output_dir) RETURN_IF_ERROR(CreateFolders(*settings.output_dir));
  ASSIGN_OR_RETURN(const Executable executable,
                   input.is_executable()
                       ? client.Load(input.contents, input.name)
                       : client.Compile(*module));

  if (settings.options.check) std::signal(SIGSEGV, ExitOnGuardPage);
  Inputs inputs(settings, executable.info().argument_shapes);
  std::deque<Call> calls;
  for (int64_t n = 0; n < settings.repeat; ++n) {
    ASSIGN_OR_RETURN(Call call, MakeCall(client, executable, inputs));
    calls.push_back(std::move(call));
    if (calls.size() > kCallsKeptAlive) calls.pop_front();
  }

  const Call& last = calls.back();
  RETURN_IF_ERROR(Report(settings, last.results));
  if (settings.verify) {
    RETURN_IF_ERROR(
        VerifyResults(client, settings.options, *module, inputs, last.results));
  }
  if (settings.memory_profile) {
    RETURN_IF_ERROR(WriteMemoryProfile(client, *settings.memory_profile));
  }
  if (settings.profile) {
    std::vector<ThunkTime> times;
    RETURN_IF_ERROR(MakeCall(client, executable, inputs, &times).status());
    Print(TimesAsTable(times));
  }
  if (settings.stats) Print(StatsAsJson(last));
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  Settings settings;
  Tool tool = {
      .name = "hlo-run",
      .summary =
          "Compiles a module for a device, or loads an executable, and runs "
          "it.",
      .flags =
          {TextFlag("inputs", "a.npy,b.npy",
                    "One file for each array argument. Default random",
                    settings.inputs),
           PathFlag("output_dir", "DIR",
                    "Write the result's arrays as 0.npy, 1.npy, ...",
                    settings.output_dir),
           Switch("verify", "Compare with the reference evaluator",
                  settings.verify),
           CountFlag("repeat", "Make N calls, each with fresh buffers",
                     settings.repeat),
           Switch("profile", "Make one more call, and show each thunk's time",
                  settings.profile),
           PathFlag(
               "memory_profile", "FILE",
               "Write who holds memory: a timeline if FILE is .json; - prints",
               settings.memory_profile),
           Switch("stats", "End with the last call's counters as JSON",
                  settings.stats)},
      .run = [&](const std::string& file) { return Run(settings, file); }};
  AddOptionFlags(settings.options, tool.flags);
  return RunTool(tool, argc, argv);
}

}  // namespace
}  // namespace xla_gpu

int main(int argc, char** argv) { return xla_gpu::Main(argc, argv); }
