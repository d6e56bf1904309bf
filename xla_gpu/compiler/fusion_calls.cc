#include "xla_gpu/compiler/fusion_calls.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/integer_math.h"
#include "passes/loops/sliced_call.h"
#include "thunks/basic_thunks.h"
#include "thunks/library_thunk.h"
#include "xla_gpu/compiler/bundled_requests.h"
#include "xla_gpu/compiler/library_calls.h"

namespace xla_gpu {
namespace {

struct Fill {
  uint32_t pattern;
  int bytes;
};

// A fusion that only repeats a short constant needs no kernel.
std::optional<Fill> MatchFill(const Instruction& fusion, const Target& target) {
  if (!target.graphs_take_transfers) return std::nullopt;
  const Instruction& root = *fusion.callee()->root();
  if (root.opcode() != Opcode::kBroadcast ||
      root.operand(0)->opcode() != Opcode::kConstant) {
    return std::nullopt;
  }
  const uint64_t bits = root.operand(0)->literal().GetBits(0);
  const int bytes = ByteWidth(root.shape().type());
  if (bytes > 4 && bits >> 32 != static_cast<uint32_t>(bits)) {
    return std::nullopt;
  }
  return Fill{static_cast<uint32_t>(bits), std::min(bytes, 4)};
}

void AppendUses(const RoutineFrame& frame, const FusionRequest& request,
                std::vector<BufferUse>& uses) {
  const Instruction& fusion = *request.fusion;
  for (int64_t i = 0; i < fusion.operand_count(); ++i) {
    if (request.overwritten_by[i] < 0) {
      uses.push_back({frame.SliceOf(*fusion.operand(i)), /*writes=*/false});
    }
  }
  for (const BufferSlice& output : frame.SlicesOf(fusion)) {
    uses.push_back({output, /*writes=*/true});
  }
  for (const FusionRequest& other : request.bundled)
    AppendUses(frame, other, uses);
}

}  // namespace

void FusionCalls::Request(RoutineBuffers& buffers) {
  const auto add = [&](FusionRequest request) {
    request_numbers_[request.fusion] = requests_.size();
    for (const FusionRequest& other : request.bundled)
      request_numbers_[other.fusion] = requests_.size();
    requests_.push_back(std::move(request));
  };
  std::ranges::for_each(RequestBundles(buffers, program_.target), add);
  for (const Instruction* x : buffers.computation().instructions()) {
    if (x->opcode() != Opcode::kFusion || request_numbers_.contains(x) ||
        MatchFill(*x, program_.target) || MatchSlicedCall(*x))
      continue;
    if (std::optional<Program::LibraryProblem> problem = LibraryProblemOf(*x)) {
      problem_numbers_[x] = AddLibraryProblem(*std::move(problem), program_);
      program_.library_workspace_bytes =
          program_.target.library_workspace_bytes;
    } else {
      add({x, buffers.OverwrittenOperands(*x)});
    }
  }
}

void FusionCalls::Accept(CompiledFusions compiled) {
  compiled_ = std::move(compiled);
  for (CodeObject& object : compiled_.code_objects) {
    program_.code_objects.push_back(
        {std::move(object.image), std::move(object.portable_image)});
  }
  for (const CompiledFusions::Distinct& fusion : compiled_.distinct) {
    first_kernels_.push_back(program_.kernels.size());
    for (const FusionPlan::Kernel& kernel : fusion.plan.kernels) {
      program_.kernels.push_back(
          {fusion.code_object, kernel.symbol, /*follows_indirect=*/true});
    }
  }
}

int64_t FusionCalls::ScratchBytes(const Instruction& instruction) const {
  const auto request = request_numbers_.find(&instruction);
  if (request == request_numbers_.end()) return 0;
  const int64_t distinct = compiled_.distinct_of_request[request->second];
  int64_t bytes = 0;
  for (const int64_t scratch :
       compiled_.distinct[distinct].plan.scratch_bytes) {
    bytes += RoundUp(scratch, kTemporaryAlignment);
  }
  return bytes;
}

void FusionCalls::Emit(const RoutineFrame& frame, const Instruction& fusion,
                       ThunkSequence& thunks) const {
  if (request_numbers_.contains(&fusion)) {
    EmitKernels(frame, fusion, thunks);
  } else if (problem_numbers_.contains(&fusion)) {
    EmitLibraryCall(frame, fusion, thunks);
  } else if (const auto fill = MatchFill(fusion, program_.target)) {
    thunks.push_back(std::make_unique<FillThunk>(
        fusion.name(), frame.SliceOf(fusion), fill->pattern, fill->bytes));
  }
}

void FusionCalls::EmitLibraryCall(const RoutineFrame& frame,
                                  const Instruction& fusion,
                                  ThunkSequence& thunks) const {
  std::vector<BufferUse> uses;
  AppendUses(frame, {&fusion, std::vector<int>(fusion.operand_count(), -1)},
             uses);
  const int64_t workspace = program_.library_workspace_bytes;
  uses.push_back(
      {TemporarySlice(program_.temporary_bytes - workspace, workspace),
       /*writes=*/true});
  const int64_t problem = problem_numbers_.at(&fusion);
  thunks.push_back(std::make_unique<LibraryThunk>(
      fusion.name(), program_.library_problems[problem].library, problem,
      std::move(uses)));
}

// A bundle runs in the place of its first member.
void FusionCalls::EmitKernels(const RoutineFrame& frame,
                              const Instruction& fusion,
                              ThunkSequence& thunks) const {
  const int64_t number = request_numbers_.at(&fusion);
  const FusionRequest& request = requests_[number];
  if (request.fusion != &fusion) return;
  const int64_t distinct = compiled_.distinct_of_request[number];
  const FusionPlan& plan = compiled_.distinct[distinct].plan;
  const std::string name = request.bundled.empty()
                               ? fusion.name()
                               : absl::StrCat(fusion.name(), " and ",
                                              request.bundled.size(), " more");

  std::vector<BufferUse> uses;
  AppendUses(frame, request, uses);
  int64_t offset = frame.WorkspaceOf(fusion)[MemorySpace::kDevice];
  for (const int64_t bytes : plan.scratch_bytes) {
    uses.push_back({TemporarySlice(offset, bytes), /*writes=*/true});
    offset += RoundUp(bytes, kTemporaryAlignment);
  }
  for (const FusionPlan::Launch& launch : plan.launches) {
    const FusionPlan::Kernel& kernel = plan.kernels[launch.kernel];
    thunks.push_back(std::make_unique<KernelThunk>(
        name, KernelLaunch{first_kernels_[distinct] + launch.kernel,
                           kernel.blocks,
                           kernel.threads,
                           uses,
                           launch.scalars,
                           {.shared_bytes = static_cast<int>(
                                kernel.dynamic_shared_bytes)}}));
  }
}

}  // namespace xla_gpu
