// From a module or a file to an executable on a client's device.

#include <algorithm>
#include <cstdio>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "hlo/sharding/marks.h"
#include "xla_gpu/custom_call_registry.h"
#include "xla_gpu/executable_file.h"
#include "xla_gpu/handle_states.h"

namespace xla_gpu {
namespace {

void LogToStandardError(std::string_view event) {
  absl::FPrintF(stderr, "xla_gpu: %s\n", event);
}

// Shardings change no result, so one device can run the whole of a module that
// has nothing more.
absl::StatusOr<std::unique_ptr<Module>> ForOneDevice(const Module& module) {
  for (const Computation* computation : module.Computations()) {
    for (const Instruction* instruction : computation->instructions()) {
      const bool is_collective =
          std::holds_alternative<CollectiveAttrs>(instruction->attributes());
      if (!is_collective && !IsCallOf(kFullToShardTarget, *instruction) &&
          !IsCallOf(kShardToFullTarget, *instruction)) {
        continue;
      }
      return ErrorAt(
          *instruction,
          absl::StrFormat("this %s %d devices, but a client is one. Run the "
                          "module in a Group.",
                          is_collective ? "collective is between"
                                        : "manually sharded region is for",
                          module.device_count()));
    }
  }
  std::unique_ptr<Module> copy = module.Clone();
  std::vector<Annotation> header = copy->annotations();
  std::erase_if(header, [](const Annotation& x) {
    return x.name == "replica_count" || x.name == "num_partitions";
  });
  copy->set_annotations(std::move(header));
  return copy;
}

absl::StatusOr<std::unique_ptr<Module>> SourceOf(
    const Compilation& compilation) {
  return ParseModule(compilation.source_hlo(), compilation.info.name);
}

struct Refusal {
  Library library;
  std::string remark;
};

std::optional<Refusal> FindRefusal(const Program& program,
                                   LibraryPlans& plans) {
  for (const LibraryThunk* thunk : FirstThunkOfEachProblem(program)) {
    if (thunk == nullptr || thunk->holds_collective()) continue;
    const absl::Status planned = plans.Find(program, *thunk).status();
    // Which kernels run, and so the bits, must not depend on free memory.
    if (planned.ok() || absl::IsResourceExhausted(planned)) continue;
    const Library library = program.library_problems[thunk->problem()].library;
    return Refusal{
        library, absl::StrFormat(
                     "%s: remark: all %s use generated kernels, since the "
                     "library cannot run %%%s: %s",
                     program.name,
                     library == Library::kMatmul ? "products" : "convolutions",
                     thunk->name(), planned.message())};
  }
  return std::nullopt;
}

absl::StatusOr<std::shared_ptr<const LibraryCall>> PlanCollective(
    const Program& program, const LibraryThunk& thunk,
    const RankServices* rank) {
  if (rank == nullptr) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s has collectives. Load it in a Group.", program.name));
  }
  return rank->plan(program.library_problems[thunk.problem()].bytes);
}

// Runs `call`, the collective of `thunk`, once on zeros. All ranks must.
absl::Status WarmUpCollective(const LibraryCall& call,
                              const LibraryThunk& thunk,
                              DeviceAddress collective_memory, Stream& stream) {
  CallOperation operation = {&call};
  for (const auto& [slice, writes] : thunk.buffers()) {
    operation.buffers.push_back(collective_memory + slice.offset);
    // An empty one would be bound elsewhere, and so captured again.
    if (slice.size == 0 || slice.kind != BufferSlice::Kind::kCollective) {
      return absl::InternalError(thunk.name() +
                                 " has a buffer that is empty or outside "
                                 "collective memory. This is a bug in xla_gpu; "
                                 "please report it with the module.");
    }
    RETURN_IF_ERROR(
        stream.Enqueue(FillOperation{operation.buffers.back(), slice.size}));
  }
  absl::Status ran = stream.WarmUp(operation);
  RETURN_IF_ERROR(call.CheckHealth());
  return ran;
}

absl::Status WarmUpCollectives(const Program& program,
                               const LoadedProgram::Services& services,
                               Stream& stream) {
  for (const LibraryThunk* thunk : LibraryThunksOf(program)) {
    if (!thunk->holds_collective()) continue;
    RETURN_IF_ERROR(WarmUpCollective(*services.library_calls[thunk->problem()],
                                     *thunk, services.collective_memory,
                                     stream));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Compilation> Client::State::Compile(
    const Module& module, Options chosen,
    std::span<const UserPass> passes) const {
  library_plans->DropMissing(chosen);
  return CompileFor(module, device->target(), chosen, passes);
}

absl::StatusOr<Compilation> Client::State::CompileAlone(
    const Module& module, const Options& chosen,
    std::span<const UserPass> passes) const {
  if (module.device_count() <= 1) return Compile(module, chosen, passes);
  ASSIGN_OR_RETURN(const std::unique_ptr<Module> whole, ForOneDevice(module));
  return Compile(*whole, chosen, passes);
}

Options Client::State::WithOwnCache(Options stored) const {
  stored.kernel_cache = options.kernel_cache;
  return stored;
}

absl::StatusOr<Compilation> Client::State::Adapt(
    Compilation compilation) const {
  std::vector<std::string> remarks;
  while (const std::optional<Refusal> refusal =
             FindRefusal(compilation.program, *library_plans)) {
    constexpr size_t kLibraries = 2;
    if (remarks.size() == kLibraries)
      return absl::InternalError(refusal->remark);
    remarks.push_back(refusal->remark);
    Options without = compilation.options;
    TurnOff(refusal->library, without);
    ASSIGN_OR_RETURN(const std::unique_ptr<Module> module,
                     SourceOf(compilation));
    const double seconds = compilation.info.compile_seconds;
    ASSIGN_OR_RETURN(compilation,
                     CompileFor(*module, device->target(), without));
    compilation.info.compile_seconds += seconds;
  }
  std::ranges::move(remarks, std::back_inserter(compilation.info.remarks));
  return compilation;
}

absl::StatusOr<Executable> Client::State::Load(
    const std::shared_ptr<const Compilation>& compilation,
    const RankServices* rank) {
  auto executable = std::make_shared<Executable::State>(
      shared_from_this(), compilation, compilation->info);
  const Program& program = compilation->program;
  LoadedProgram::Services services;
  if (rank != nullptr) {
    services.rank = rank->rank;
    services.collective_memory = rank->collective_memory;
  }
  for (const Program::HostCall& call : program.host_calls) {
    ASSIGN_OR_RETURN(services.functions.emplace_back(), ResolveHostCall(call));
  }
  for (const LibraryThunk* thunk : FirstThunkOfEachProblem(program)) {
    std::shared_ptr<const LibraryCall>& call =
        services.library_calls.emplace_back();
    if (thunk == nullptr) continue;
    if (thunk->holds_collective()) {
      ASSIGN_OR_RETURN(call, PlanCollective(program, *thunk, rank));
      executable->collective = call;
    } else {
      ASSIGN_OR_RETURN(call, library_plans->Find(program, *thunk));
    }
  }
  RETURN_IF_ERROR(WarmUpCollectives(program, services, *stream));
  const RunContext context = {
      *device,
      *allocator,
      *stream,
      options.graphs ? CommandBuffer::Mode::kGraphs
                     : CommandBuffer::Mode::kDirect,
      update_mode,
      options.log_graphs ? LogToStandardError : GraphLog(),
      pinned_allocator.get()};
  ASSIGN_OR_RETURN(executable->loaded,
                   LoadedProgram::Load(program, context, std::move(services)));
  executable->info.temporary_bytes =
      executable->loaded->temporary_bytes() + program.collective_bytes;
  return Executable(std::move(executable));
}

absl::StatusOr<Executable> Client::State::LoadAlone(Compilation compilation) {
  ASSIGN_OR_RETURN(Compilation adapted, Adapt(std::move(compilation)));
  return Load(std::make_shared<const Compilation>(std::move(adapted)), nullptr);
}

absl::StatusOr<Executable> Client::Compile(const Module& module) const {
  return Compile(module, state_->options);
}

absl::StatusOr<Executable> Client::Compile(
    const Module& module, const Options& options,
    std::span<const UserPass> passes) const {
  ASSIGN_OR_RETURN(Compilation compilation,
                   state_->CompileAlone(module, options, passes));
  return state_->LoadAlone(std::move(compilation));
}

absl::StatusOr<Executable> Client::Load(std::string_view contents,
                                        std::string_view file_name) const {
  const auto recompile = [&](const Module& module, const Options& stored) {
    return state_->CompileAlone(module, state_->WithOwnCache(stored));
  };
  ASSIGN_OR_RETURN(
      Compilation compilation,
      ReadExecutableFile(contents, file_name, target(), recompile));
  compilation.options = state_->WithOwnCache(compilation.options);
  // Code for one of several devices is of no use alone.
  if (compilation.info.replicas * compilation.info.partitions > 1) {
    ASSIGN_OR_RETURN(const std::unique_ptr<Module> module,
                     SourceOf(compilation));
    ASSIGN_OR_RETURN(compilation, recompile(*module, compilation.options));
  }
  return state_->LoadAlone(std::move(compilation));
}

absl::StatusOr<Executable> Client::LoadFile(const std::string& path) const {
  ASSIGN_OR_RETURN(const std::string contents, ReadFile(path));
  return Load(contents, FileName(path));
}

}  // namespace xla_gpu
