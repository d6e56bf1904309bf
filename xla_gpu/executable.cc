#include <utility>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "xla_gpu/check_addresses.h"
#include "xla_gpu/executable_file.h"
#include "xla_gpu/handle_states.h"

namespace xla_gpu {

const Executable::Info& Executable::info() const { return state_->info; }

absl::StatusOr<std::vector<Buffer>> Executable::Run(
    const std::vector<Buffer>& arguments, const RunOptions& options) const {
  return state_->Run(arguments, options, absl::OkStatus);
}

absl::StatusOr<std::vector<Buffer>> Executable::State::Run(
    const std::vector<Buffer>& arguments, const RunOptions& options,
    LoadedProgram::Gate gate) const {
  const std::string& name = info.name;
  const std::vector<Shape>& shapes = info.argument_shapes;
  if (arguments.size() != shapes.size()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s takes %d arguments, but got %d. Pass one buffer for each array, "
        "with tuples flattened.",
        name, shapes.size(), arguments.size()));
  }
  std::vector<LoadedProgram::Argument> allocations;
  Timeline::Watched watched;
  if (collective != nullptr) watched.push_back(collective);
  for (int64_t i = 0; i < arguments.size(); ++i) {
    const Buffer& buffer = arguments[i];
    const auto refuse = [&](std::string_view problem) {
      return absl::InvalidArgumentError(
          absl::StrFormat("argument %d of %s %s.", i, name, problem));
    };
    if (buffer.state_ == nullptr) return refuse("has been moved from");
    if (buffer.shape() != shapes[i]) {
      return refuse(absl::StrFormat("must be %s, but is %s",
                                    shapes[i].ToString(),
                                    buffer.shape().ToString()));
    }
    if (buffer.state_->client != client) {
      return refuse("belongs to another client. Upload it with this one");
    }
    if (buffer.is_donated()) {
      return refuse("was donated earlier. Pass the result that took its place");
    }
    allocations.push_back({.allocation = &buffer.state_->allocation,
                           .space = buffer.memory_space()});
    Timeline::Inherit(buffer.state_->ready, watched);
  }
  for (int64_t position : options.donate) {
    if (position < 0 || position >= allocations.size()) {
      return absl::InvalidArgumentError(
          absl::StrFormat("cannot donate argument %d: %s takes %d arguments.",
                          position, name, shapes.size()));
    }
    allocations[position].donated = true;
  }

  Counters counters;
  ASSIGN_OR_RETURN(
      std::vector<Allocation> results,
      loaded->Run(allocations, counters, options.thunk_times, gate));
  if (options.counters != nullptr) *options.counters = counters;
  if (collective != nullptr) {
    const std::lock_guard lock(client->mutex);
    client->unchecked_collectives.insert(collective);
  }
  ASSIGN_OR_RETURN(const Completion done, client->Mark(std::move(watched)));
  if (options.done != nullptr) *options.done = done;
  std::vector<Buffer> buffers;
  buffers.reserve(results.size());
  for (int64_t i = 0; i < results.size(); ++i) {
    buffers.push_back(Buffer(std::make_shared<Buffer::State>(
        client, info.result_shapes[i], std::move(results[i]), done,
        info.result_spaces[i])));
  }
  return buffers;
}

absl::StatusOr<Completion> Executable::RunOnAddresses(
    std::span<const uint64_t> arguments,
    std::span<const uint64_t> results) const {
  RETURN_IF_ERROR(CheckAddresses(info(), arguments, results));
  Counters counters;
  RETURN_IF_ERROR(state_->loaded->RunOnAddresses(arguments, results, counters));
  return state_->client->Mark();
}

std::string Executable::OptimizedHlo() const {
  return state_->compilation->optimized_hlo();
}

absl::StatusOr<std::string> Executable::Serialize() const {
  return WriteExecutableFile(*state_->compilation);
}

absl::StatusOr<std::string> CompileAheadOfTime(
    const Module& module, std::string_view target, const Options& options,
    std::span<const UserPass> passes) {
  ASSIGN_OR_RETURN(const Target found, FindTarget(target));
  ASSIGN_OR_RETURN(const Compilation compilation,
                   CompileFor(module, found, options, passes));
  return WriteExecutableFile(compilation);
}

}  // namespace xla_gpu
