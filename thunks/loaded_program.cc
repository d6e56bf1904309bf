#include "thunks/loaded_program.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "thunks/recording.h"

namespace xla_gpu {
namespace {

absl::Status Malformed(const Program& program, std::string_view cause) {
  return absl::InternalError(absl::StrFormat(
      "the program compiled from %s is malformed: %s. This is a bug in "
      "xla_gpu; please report it with the module.",
      program.name, cause));
}

absl::Status CheckAliases(const Program& program) {
  std::vector<bool> aliased(program.argument_bytes.size());
  for (const Program::Result& result : program.results) {
    if (!result.aliased_argument) continue;
    const int64_t argument = *result.aliased_argument;
    if (argument < 0 || argument >= aliased.size() || aliased[argument] ||
        program.argument_bytes[argument] != result.bytes) {
      return Malformed(
          program, absl::StrFormat("a result cannot alias arg%d", argument));
    }
    aliased[argument] = true;
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<LoadedProgram>> LoadedProgram::Load(
    const Program& program, Device& device, Allocator& allocator,
    Stream& stream, CommandBuffer::Mode mode) {
  if (program.target.instruction_set != device.target().instruction_set ||
      program.target.architecture != device.target().architecture) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s was compiled for %s and cannot run on %s. Compile it for that "
        "device.",
        program.name, program.target.name, device.Describe()));
  }
  RETURN_IF_ERROR(CheckAliases(program));
  std::unique_ptr<LoadedProgram> loaded(
      new LoadedProgram(program, allocator, stream, mode));
  ASSIGN_OR_RETURN(const std::vector<KernelHandle> kernels,
                   loaded->LoadKernels(device));
  if (const absl::Status recorded = RecordThunks(
          program.thunks, RecordContext(program, kernels), loaded->commands_);
      !recorded.ok()) {
    return Malformed(program, recorded.message());
  }
  ASSIGN_OR_RETURN(loaded->constants_,
                   allocator.Allocate(program.constants.size(), stream));
  RETURN_IF_ERROR(
      stream.CopyToDevice(std::as_bytes(std::span(program.constants)),
                          loaded->constants_.address()));
  return loaded;
}

LoadedProgram::~LoadedProgram() { stream_.Synchronize().IgnoreError(); }

absl::StatusOr<std::vector<KernelHandle>> LoadedProgram::LoadKernels(
    Device& device) {
  for (const DeviceCode& object : program_.code_objects) {
    ASSIGN_OR_RETURN(std::unique_ptr<LoadedCode> code, device.Load(object));
    code_.push_back(std::move(code));
  }
  std::vector<KernelHandle> handles;
  for (const Program::Kernel& kernel : program_.kernels) {
    if (kernel.code_object < 0 || kernel.code_object >= code_.size()) {
      return Malformed(program_, kernel.symbol + " has no code object");
    }
    ASSIGN_OR_RETURN(const KernelHandle handle,
                     code_[kernel.code_object]->FindKernel(kernel.symbol));
    handles.push_back(handle);
  }
  return handles;
}

absl::Status LoadedProgram::CheckArguments(
    std::span<const Argument> arguments) const {
  if (arguments.size() != program_.argument_bytes.size()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s takes %d arguments, but got %d.", program_.name,
                        program_.argument_bytes.size(), arguments.size()));
  }
  std::vector<std::pair<const Allocation*, int64_t>> sorted;
  for (int64_t i = 0; i < arguments.size(); ++i) {
    const Allocation* allocation = arguments[i].allocation;
    if (allocation->bytes() != program_.argument_bytes[i]) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "argument %d of %s takes %d bytes, but its buffer has %d.", i,
          program_.name, program_.argument_bytes[i], allocation->bytes()));
    }
    sorted.emplace_back(allocation, i);
  }
  std::ranges::sort(sorted);
  for (int64_t n = 1; n < sorted.size(); ++n) {
    if (sorted[n - 1].first != sorted[n].first) continue;
    const int64_t i = sorted[n - 1].second;
    const int64_t j = sorted[n].second;
    if (arguments[i].donated || arguments[j].donated) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "arguments %d and %d of %s are the same buffer, and it is donated. "
          "Donate only a buffer that is passed once.",
          i, j, program_.name));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Allocation>> LoadedProgram::Run(
    std::span<const Argument> arguments, Counters& counters) {
  RETURN_IF_ERROR(CheckArguments(arguments));
  const std::lock_guard lock(mutex_);

  // All memory comes first, so that nothing is donated to a call that lacks it.
  ASSIGN_OR_RETURN(const Allocation temporaries,
                   allocator_.BorrowArena(program_.temporary_bytes, stream_));
  std::vector<Allocation> results(program_.results.size());
  for (int64_t i = 0; i < results.size(); ++i) {
    const auto [bytes, alias] = program_.results[i];
    if (alias && arguments[*alias].donated) continue;
    ASSIGN_OR_RETURN(results[i], allocator_.Allocate(bytes, stream_));
    if (alias && bytes > 0) {
      RETURN_IF_ERROR(
          stream_.Enqueue(CopyOperation{arguments[*alias].allocation->address(),
                                        results[i].address(), bytes}));
      ++counters.stream_launches;
    }
  }

  std::vector<DeviceAddress> bindings(RecordContext::kFirstArgumentBinding);
  bindings[RecordContext::kConstantsBinding] = constants_.address();
  bindings[RecordContext::kTemporariesBinding] = temporaries.address();
  for (const Argument& argument : arguments) {
    bindings.push_back(argument.allocation->address());
  }
  for (int64_t i = 0; i < results.size(); ++i) {
    const std::optional<int64_t> alias = program_.results[i].aliased_argument;
    if (alias && arguments[*alias].donated) {
      results[i] = std::move(*arguments[*alias].allocation);
    }
    bindings.push_back(results[i].address());
  }
  RETURN_IF_ERROR(commands_.Submit(bindings, counters));
  return results;
}

}  // namespace xla_gpu
