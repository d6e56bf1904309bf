// From a module or a file to an executable on each device of a group.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "thunks/library_thunk.h"
#include "xla_gpu/executable_file.h"
#include "xla_gpu/group_states.h"

namespace xla_gpu {
namespace {

bool HasCollectives(const Program& program) {
  return std::ranges::count(program.library_problems, Library::kCollectives,
                            &Program::LibraryProblem::library) != 0;
}

}  // namespace

// Two collectives of one problem differ only in their names.
std::string IdentifyProgram(const Program& program) {
  std::string collectives;
  for (const LibraryThunk* thunk : LibraryThunksOf(program)) {
    if (!thunk->holds_collective()) continue;
    absl::StrAppend(&collectives, thunk->name(), " ",
                    program.library_problems[thunk->problem()].bytes);
  }
  return absl::StrFormat("%s (%08x)", program.name,
                         std::hash<std::string>()(collectives) & UINT32_MAX);
}

absl::Status Group::State::CheckDeviceCount(std::string_view name,
                                            int64_t count) const {
  if (count == size()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s is for %d devices, but the group has %d. The module's "
      "'replica_count' times its 'num_partitions' must be the group's size.",
      name, count, size()));
}

absl::StatusOr<Compilation> Group::State::Compile(
    const Module& module, const Options& options) const {
  RETURN_IF_ERROR(CheckDeviceCount(module.name(), module.device_count()));
  return client(0).Compile(module, options);
}

absl::StatusOr<Compilation> Group::State::Read(
    std::string_view contents, std::string_view file_name) const {
  const auto recompile = [&](const Module& module, const Options& stored) {
    return Compile(module, client(0).WithOwnCache(stored));
  };
  ASSIGN_OR_RETURN(
      Compilation compilation,
      ReadExecutableFile(contents, file_name, clients[0].target(), recompile));
  const Program& program = compilation.program;
  RETURN_IF_ERROR(
      CheckDeviceCount(file_name, program.replicas * program.partitions));
  compilation.options = client(0).WithOwnCache(compilation.options);
  return compilation;
}

absl::StatusOr<GroupExecutable> Group::State::Install(
    const std::shared_ptr<State>& group, absl::StatusOr<Compilation> compiled) {
  if (compiled.ok()) compiled = group->client(0).Adapt(*std::move(compiled));
  ASSIGN_OR_RETURN(const Turn turn, group->TakeTurn());
  if (!compiled.ok()) {
    group->peers
        .Exchange("compiling",
                  FailureOfRank(group->members[0].rank, compiled.status()))
        .IgnoreError();
    return compiled.status();
  }
  const std::string step =
      absl::StrCat("loading ", IdentifyProgram(compiled->program), " on ",
                   group->clients[0].platform());
  RETURN_IF_ERROR(group->peers.Exchange(step, "").status());
  const auto compilation =
      std::make_shared<const Compilation>(*std::move(compiled));
  ASSIGN_OR_RETURN(std::unique_ptr<GroupProgram> loaded,
                   group->Load(compilation));
  Executable::Info info = loaded->executables[0]->info();
  return GroupExecutable(std::make_shared<GroupExecutable::State>(
      group, compilation, std::move(info), std::move(loaded)));
}

// Other processes cannot be told to connect again, but a single one can.
absl::Status Group::State::Connect() {
  if (session != nullptr) {
    const absl::Status health = session->CheckHealth();
    if (!health.ok() && peers.exist()) session->Fail(health);
    if (health.ok() || peers.exist()) return health;
    session.reset();
  }
  ASSIGN_OR_RETURN(session, GroupSession::Connect(members, peers, *threads));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<GroupProgram>> Group::State::Load(
    const std::shared_ptr<const Compilation>& compilation) {
  auto loaded = std::make_unique<GroupProgram>();
  loaded->memories.resize(members.size());
  loaded->executables.resize(members.size());
  const auto load = [&](int64_t index) {
    return LoadOn(index, compilation, *loaded);
  };
  if (!HasCollectives(compilation->program)) {
    RETURN_IF_ERROR(FirstFailureOf(members, threads->Run(load)));
    return loaded;
  }
  RETURN_IF_ERROR(Connect());
  loaded->session = session;
  // A failure in this step still leaves no rank waiting.
  const auto allocate = [&](int64_t index) -> absl::Status {
    // Loading may block a device, which earlier collectives must not be on.
    RETURN_IF_ERROR(members[index].stream->Synchronize());
    ASSIGN_OR_RETURN(loaded->memories[index],
                     session->communicator(index).Allocate(
                         compilation->program.collective_bytes));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(session->Agree(
      "allocating", FirstFailureOf(members, threads->Run(allocate))));
  RETURN_IF_ERROR(session->RunStep("warming up", *threads, load));
  return loaded;
}

absl::Status Group::State::LoadOn(
    int64_t index, const std::shared_ptr<const Compilation>& compilation,
    GroupProgram& loaded) const {
  RankServices services = {.rank = members[index].rank};
  if (CollectiveMemory* memory = loaded.memories[index].get()) {
    services.collective_memory = memory->address();
    services.plan = [&, memory](std::string_view problem)
        -> absl::StatusOr<std::unique_ptr<LibraryCall>> {
      ASSIGN_OR_RETURN(const Collective collective,
                       DecodeCollective(problem, size()));
      return loaded.session->communicator(index).Plan(collective, *memory);
    };
  }
  ASSIGN_OR_RETURN(loaded.executables[index],
                   client(index).Load(compilation, &services));
  return absl::OkStatus();
}

absl::StatusOr<GroupExecutable> Group::Compile(const Module& module,
                                               const Options& options) const {
  return State::Install(state_, state_->Compile(module, options));
}

absl::StatusOr<GroupExecutable> Group::Load(std::string_view contents,
                                            std::string_view file_name) const {
  return State::Install(state_, state_->Read(contents, file_name));
}

}  // namespace xla_gpu
