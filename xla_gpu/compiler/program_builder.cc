#include "xla_gpu/compiler/program_builder.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <optional>
#include <utility>

#include "base/status_macros.h"
#include "hlo/collectives.h"
#include "hlo/patterns/transfers.h"
#include "hlo/patterns/trip_count.h"
#include "thunks/basic_thunks.h"
#include "thunks/control_thunks.h"
#include "xla_gpu/compiler/collective_calls.h"

namespace xla_gpu {

ProgramBuilder::ProgramBuilder(const Module& module, const Target& target,
                               int64_t concurrency_budget)
    : module_(module), side_effects_(module), routines_(RoutinesOf(module)) {
  program_.name = module.name();
  program_.target = target;
  program_.replicas = module.replica_count();
  program_.partitions = module.partition_count();
  SpacePlanner spaces;
  for (const Routine& routine : routines_) {
    const auto added = buffers_.try_emplace(routine.computation, routine,
                                            concurrency_budget, spaces);
    fusions_.Request(added.first->second);
  }
}

absl::StatusOr<Program> ProgramBuilder::Build(CompiledFusions compiled) {
  fusions_.Accept(std::move(compiled));
  for (const Computation* computation : module_.Computations()) {
    for (const Instruction* instruction : computation->instructions()) {
      RETURN_IF_ERROR(custom_calls_.Prepare(*instruction));
    }
  }
  for (const Routine& routine : routines_) {
    buffers_.at(routine.computation)
        .PlaceTemporaries([&](const Instruction& instruction) {
          return WorkspaceBytes(instruction);
        });
  }
  const RoutineFrame entry = EntryFrame();
  const BytesBySpace& bytes = entry.buffers.temporary_bytes();
  program_.temporary_bytes =
      bytes[MemorySpace::kDevice] + program_.library_workspace_bytes;
  program_.collective_bytes = bytes[MemorySpace::kCollective];
  program_.pinned_host_bytes = bytes[MemorySpace::kPinnedHost];
  program_.thunks = EmitRoutine(entry);
  return std::move(program_);
}

std::string ProgramBuilder::BuffersToString() const {
  std::string text;
  for (const Routine& routine : routines_) {
    text += buffers_.at(routine.computation).ToString();
  }
  return text;
}

// A fusion's scratch arrays, or the temporaries of the routines that control
// flow calls, which take turns. A loop's predicate comes before those.
BytesBySpace ProgramBuilder::WorkspaceBytes(
    const Instruction& instruction) const {
  BytesBySpace all;
  int64_t& bytes = all[MemorySpace::kDevice];
  if (IsControlFlow(instruction)) {
    for (const Computation* callee : instruction.callees()) {
      for (const MemorySpace space : kMemorySpaces) {
        all[space] =
            std::max(all[space], buffers_.at(callee).temporary_bytes()[space]);
      }
    }
    if (instruction.opcode() == Opcode::kWhile) bytes += kTemporaryAlignment;
  } else {
    bytes = fusions_.ScratchBytes(instruction);
  }
  return all;
}

RoutineFrame ProgramBuilder::EntryFrame() {
  const Computation& entry = *module_.entry();
  RoutineFrame frame{buffers_.at(&entry), constants_};
  for (const Instruction* parameter : entry.parameters()) {
    for (const Shape& leaf : parameter->shape().Leaves()) {
      frame.inputs.push_back({BufferSlice::Kind::kArgument,
                              std::ssize(program_.argument_bytes), 0,
                              leaf.byte_size()});
      if (leaf.is_array()) program_.argument_bytes.push_back(leaf.byte_size());
    }
  }
  if (std::vector<MemorySpace> spaces = ArgumentSpaces(module_);
      std::ranges::count(spaces, MemorySpace::kDevice) < std::ssize(spaces)) {
    program_.argument_spaces = std::move(spaces);
  }
  const std::vector<MemorySpace> result_spaces = ResultSpaces(module_);
  for (const Shape& leaf : entry.root()->shape().Leaves()) {
    const int64_t tied_input =
        routines_.back().tied_input[frame.outputs.size()];
    frame.outputs.push_back({BufferSlice::Kind::kResult,
                             std::ssize(program_.results), 0,
                             leaf.byte_size()});
    if (!leaf.is_array()) continue;
    program_.results.push_back(
        {.bytes = leaf.byte_size(),
         .space = result_spaces[program_.results.size()]});
    if (tied_input >= 0) {
      program_.results.back().aliased_argument = frame.inputs[tied_input].index;
    }
  }
  return frame;
}

RoutineFrame ProgramBuilder::FrameOf(const Computation* routine,
                                     std::vector<BufferSlice> inputs,
                                     std::vector<BufferSlice> outputs,
                                     const BytesBySpace& temporaries) {
  return {buffers_.at(routine), constants_, std::move(inputs),
          std::move(outputs), temporaries};
}

ThunkSequence ProgramBuilder::EmitRoutine(const RoutineFrame& frame) {
  ThunkSequence thunks;
  for (const Instruction* instruction :
       frame.buffers.computation().instructions()) {
    if (instruction->opcode() == Opcode::kFusion) {
      if (const auto sliced = MatchSlicedCall(*instruction)) {
        EmitSlicedCall(frame, *instruction, *sliced, thunks);
      } else {
        fusions_.Emit(frame, *instruction, thunks);
      }
    }
    if (instruction->opcode() == Opcode::kCustomCall) {
      EmitCustomCall(frame, *instruction, thunks);
    }
    if (instruction->opcode() == Opcode::kWhile) {
      EmitWhile(frame, *instruction, thunks);
    }
    if (instruction->opcode() == Opcode::kConditional) {
      EmitConditional(frame, *instruction, thunks);
    }
    if (Synchronous(instruction->opcode()) == Opcode::kCopy ||
        CollectiveOf(*instruction) != nullptr) {
      EmitTransfer(frame, *instruction, thunks);
    }
  }
  return thunks;
}

void ProgramBuilder::EmitCustomCall(const RoutineFrame& frame,
                                    const Instruction& call,
                                    ThunkSequence& thunks) {
  std::vector<BufferSlice> operands;
  for (const Instruction* operand : call.operands()) {
    std::ranges::copy(frame.SlicesOf(*operand), std::back_inserter(operands));
  }
  if (auto thunk = custom_calls_.Emit(call, operands, frame.SlicesOf(call))) {
    thunks.push_back(std::move(thunk));
  }
}

// dynamic-slice-fusion has made sure that every offset is known.
void ProgramBuilder::EmitSlicedCall(const RoutineFrame& frame,
                                    const Instruction& fusion,
                                    const SlicedCall& sliced,
                                    ThunkSequence& thunks) {
  const auto narrowed = [&](BufferSlice whole, const SlicedCall::Part& part) {
    if (part.slice) {
      whole.offset += SliceOffset(*part.slice, frame.trip).value();
      whole.size = WindowShape(*part.slice->instruction).byte_size();
    }
    return whole;
  };
  std::vector<BufferSlice> operands;
  operands.reserve(sliced.operands.size());
  for (const SlicedCall::Part& part : sliced.operands) {
    operands.push_back(
        narrowed(frame.SliceOf(*fusion.operand(part.buffer)), part));
  }
  std::vector<BufferSlice> results = frame.SlicesOf(fusion);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = narrowed(results[i], sliced.results[i]);
  }
  thunks.push_back(custom_calls_.Emit(*sliced.call, operands, results));
}

// A start is the whole of its work, and the edges to its readers are its done.
void ProgramBuilder::EmitTransfer(const RoutineFrame& frame,
                                  const Instruction& transfer,
                                  ThunkSequence& thunks) {
  const ValueFlow& flow = frame.buffers.flow();
  std::vector<BufferSlice> operands;
  std::vector<BufferSlice> results;
  for (const int64_t result : flow.ResultsOf(transfer)) {
    operands.push_back(frame.SliceOf(*transfer.operand(results.size())));
    results.push_back(frame.SliceOf(transfer, flow.value(result).leaf));
  }
  const Instruction* collective = CollectiveOf(transfer);
  thunks.push_back(
      collective != nullptr
          ? EmitCollective(*collective, operands, results, program_)
          : std::make_unique<CopyThunk>(transfer.name(), operands[0],
                                        results[0]));
}

void ProgramBuilder::EmitWhile(const RoutineFrame& frame,
                               const Instruction& loop, ThunkSequence& thunks) {
  const std::vector<BufferSlice> state = frame.SlicesOf(loop);
  BytesBySpace temporaries = frame.WorkspaceOf(loop);
  const BufferSlice predicate =
      TemporarySlice(temporaries[MemorySpace::kDevice], 1);
  temporaries[MemorySpace::kDevice] += kTemporaryAlignment;
  if (MustRecordEachTrip(loop) || IsLaidOutByTrip(loop)) {
    const int64_t trips = TripCount(loop).value();
    RoutineFrame body = FrameOf(loop.callee(1), state, state, temporaries);
    for (body.trip = {&loop}; body.trip.number < trips; ++body.trip.number) {
      std::ranges::move(EmitRoutine(body), std::back_inserter(thunks));
    }
    return;
  }
  ThunkSequence condition =
      EmitRoutine(FrameOf(loop.callee(0), state, {predicate}, temporaries));
  ThunkSequence body =
      EmitRoutine(FrameOf(loop.callee(1), state, state, temporaries));
  const bool must_run_condition = std::ranges::any_of(
      loop.callee(0)->instructions(),
      [&](const Instruction* x) { return side_effects_.In(*x); });
  thunks.push_back(std::make_unique<WhileThunk>(
      loop.name(), predicate, std::move(condition), std::move(body),
      must_run_condition ? std::nullopt : TripCount(loop)));
}

void ProgramBuilder::EmitConditional(const RoutineFrame& frame,
                                     const Instruction& conditional,
                                     ThunkSequence& thunks) {
  const std::vector<BufferSlice> results = frame.SlicesOf(conditional);
  std::vector<ThunkSequence> branches(conditional.callees().size());
  for (size_t i = 0; i < branches.size(); ++i) {
    branches[i] = EmitRoutine(FrameOf(
        conditional.callee(i), frame.SlicesOf(*conditional.operand(i + 1)),
        results, frame.WorkspaceOf(conditional)));
  }
  thunks.push_back(std::make_unique<ConditionalThunk>(
      conditional.name(), frame.SliceOf(*conditional.operand(0)),
      std::move(branches)));
}

}  // namespace xla_gpu
