#include "thunks/loaded_program.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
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

absl::Status CheckDeviceIds(const Program& program) {
  const std::optional<int64_t> offset = program.device_ids_offset;
  if (offset &&
      (program.partitions < 1 || *offset < 0 ||
       *offset > std::ssize(program.constants) - 2 * Program::kDeviceIdBytes)) {
    return Malformed(program, "its device's ids have no place");
  }
  return absl::OkStatus();
}

int64_t LargestWorkspace(const ProgramHandles& handles) {
  int64_t bytes = 0;
  for (const auto& call : handles.library_calls) {
    if (call != nullptr) bytes = std::max(bytes, call->workspace_bytes());
  }
  return bytes;
}

}  // namespace

LoadedProgram::LoadedProgram(const Program& program, RunContext context,
                             Services services)
    : program_(program),
      context_(std::move(context)),
      handles_{.functions = std::move(services.functions),
               .library_calls = std::move(services.library_calls)},
      memory_(program, context_, LargestWorkspace(handles_),
              services.collective_memory),
      recordings_(program, handles_, context_) {}

absl::StatusOr<std::unique_ptr<LoadedProgram>> LoadedProgram::Load(
    const Program& program, RunContext context, Services services) {
  const Target& target = context.device.target();
  if (program.target.instruction_set != target.instruction_set ||
      program.target.architecture != target.architecture) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s was compiled for %s and cannot run on %s. Compile it for that "
        "device.",
        program.name, program.target.name, context.device.Describe()));
  }
  RETURN_IF_ERROR(CheckAliases(program));
  RETURN_IF_ERROR(CheckDeviceIds(program));
  if (context.log) {
    context.log = [log = context.log, &program](std::string_view event) {
      log(absl::StrFormat("%s: %s", program.name, event));
    };
  }
  const int64_t rank = services.rank;
  std::unique_ptr<LoadedProgram> loaded(
      new LoadedProgram(program, context, std::move(services)));
  RETURN_IF_ERROR(loaded->memory_.Load(rank));
  RETURN_IF_ERROR(
      context.allocator.WithRoomFor([&] { return loaded->LoadKernels(); }));
  const absl::Status recorded = loaded->recordings_.RecordFirst();
  if (!recorded.ok()) return Malformed(program, recorded.message());
  return loaded;
}

LoadedProgram::~LoadedProgram() { context_.stream.Synchronize().IgnoreError(); }

absl::Status LoadedProgram::LoadKernels() {
  code_.clear();
  handles_.kernels.clear();
  for (const DeviceCode& object : program_.code_objects) {
    ASSIGN_OR_RETURN(code_.emplace_back(), context_.device.Load(object));
  }
  for (const Program::Kernel& kernel : program_.kernels) {
    if (kernel.code_object < 0 || kernel.code_object >= code_.size()) {
      return Malformed(program_, kernel.symbol + " has no code object");
    }
    ASSIGN_OR_RETURN(handles_.kernels.emplace_back(),
                     code_[kernel.code_object]->FindKernel(kernel.symbol));
  }
  return absl::OkStatus();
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
    std::span<const Argument> arguments, Counters& counters,
    std::vector<ThunkTime>* times, Gate gate) {
  RETURN_IF_ERROR(CheckArguments(arguments));
  std::vector<CallOperand> operands;
  operands.reserve(arguments.size() + program_.results.size());
  const auto operand_of = [](const Allocation& allocation, MemorySpace space) {
    return CallOperand{allocation.address(), space == MemorySpace::kPinnedHost
                                                 ? nullptr
                                                 : &allocation};
  };
  for (const Argument& argument : arguments) {
    operands.push_back(operand_of(*argument.allocation, argument.space));
  }
  std::vector<Allocation> results(program_.results.size());
  const auto donor_of = [&](int64_t result) -> Allocation* {
    const std::optional<int64_t> alias =
        program_.results[result].aliased_argument;
    return alias && arguments[*alias].donated &&
                   arguments[*alias].space == program_.results[result].space
               ? arguments[*alias].allocation
               : nullptr;
  };
  for (int64_t i = 0; i < results.size(); ++i) {
    const MemorySpace space = program_.results[i].space;
    const Allocation* allocation = donor_of(i);
    if (allocation == nullptr) {
      ASSIGN_OR_RETURN(results[i], memory_.AllocateResult(i));
      allocation = &results[i];
    }
    operands.push_back(operand_of(*allocation, space));
  }
  const auto commit = [&] {
    RETURN_IF_ERROR(gate());
    for (int64_t i = 0; i < results.size(); ++i) {
      Allocation* donor = donor_of(i);
      if (donor == nullptr) continue;
      results[i] = std::move(*donor);
      memory_.RelabelAsResult(results[i], i);
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(times != nullptr
                      ? TimeCall(operands, counters, commit, *times)
                      : Call(operands, counters, commit));
  return results;
}

absl::Status LoadedProgram::RunOnAddresses(
    std::span<const DeviceAddress> arguments,
    std::span<const DeviceAddress> results, Counters& counters) {
  std::vector<CallOperand> operands;
  operands.reserve(arguments.size() + results.size());
  for (const DeviceAddress address : arguments) operands.push_back({address});
  for (const DeviceAddress address : results) operands.push_back({address});
  return Call(operands, counters, absl::OkStatus);
}

absl::Status LoadedProgram::Call(std::span<const CallOperand> operands,
                                 Counters& counters, Gate commit) {
  std::unique_lock lock(mutex_);
  ASSIGN_OR_RETURN(const auto temporaries, memory_.TakeTemporaries());
  ASSIGN_OR_RETURN(RecordingPool::Loan loan, recordings_.Borrow(operands));
  const absl::Cleanup put_back = [&] {
    if (!lock.owns_lock()) lock.lock();
    recordings_.Return(std::move(loan));
  };
  // A host call may run this program again, or wait for a thread that does.
  if (!program_.host_calls.empty()) lock.unlock();
  return Launch(*loan.recording, temporaries, operands, loan.remappings,
                counters, commit);
}

absl::Status LoadedProgram::TimeCall(std::span<const CallOperand> operands,
                                     Counters& counters, Gate commit,
                                     std::vector<ThunkTime>& times) {
  RunContext direct = context_;
  direct.mode = CommandBuffer::Mode::kDirect;
  CommandTimer timer(context_.stream);
  ASSIGN_OR_RETURN(const std::unique_ptr<RecordedProgram> recording,
                   RecordedProgram::Record(program_, handles_, direct, {}));
  recording->set_timer(&timer);
  ASSIGN_OR_RETURN(const auto temporaries, memory_.TakeTemporaries());
  RETURN_IF_ERROR(
      Launch(*recording, temporaries, operands, {}, counters, commit));
  ASSIGN_OR_RETURN(times, timer.Finish());
  return absl::OkStatus();
}

absl::Status LoadedProgram::Launch(
    RecordedProgram& recording, const ProgramMemory::Temporaries& temporaries,
    std::span<const CallOperand> operands, const Remappings& remappings,
    Counters& counters, Gate commit) {
  const MarkedRange range(context_.stream.markers(), program_.name);
  std::vector<DeviceAddress> bindings = memory_.Bindings(temporaries);
  for (const CallOperand& operand : operands)
    bindings.push_back(operand.address);
  return recording.Run(std::move(bindings), remappings, counters, [&] {
    RETURN_IF_ERROR(CopyAliasedArguments(operands, counters));
    return commit();
  });
}

// A result that aliases an argument starts as a copy, unless that was donated.
absl::Status LoadedProgram::CopyAliasedArguments(
    std::span<const CallOperand> operands, Counters& counters) {
  const auto results = operands.last(program_.results.size());
  for (int64_t i = 0; i < results.size(); ++i) {
    const auto [bytes, alias, space] = program_.results[i];
    if (!alias || bytes == 0 ||
        operands[*alias].address == results[i].address) {
      continue;
    }
    RETURN_IF_ERROR(context_.stream.Enqueue(
        CopyOperation{operands[*alias].address, results[i].address, bytes}));
    ++counters.stream_launches;
  }
  return absl::OkStatus();
}

}  // namespace xla_gpu
