#include "passes/loops/sliced_call.h"

#include <algorithm>
#include <utility>

#include "hlo/patterns/heroes.h"
#include "hlo/patterns/reshapes.h"
#include "passes/loops/slice_offset.h"

namespace xla_gpu {

std::optional<SlicedCall> MatchSlicedCall(const Instruction& fusion) {
  if (fusion.opcode() != Opcode::kFusion) return std::nullopt;
  const std::vector<Instruction*>& body = fusion.callee()->instructions();
  const auto call =
      std::ranges::find(body, Opcode::kCustomCall, &Instruction::opcode);
  if (call == body.end()) return std::nullopt;
  SlicedCall sliced{*call};
  for (Instruction* operand : sliced.call->operands()) {
    SlicedCall::Part& part = sliced.operands.emplace_back();
    const Instruction* source = BeforeReshapes(operand);
    if (source->opcode() != Opcode::kParameter) {
      part.slice = {source, 0, {&fusion}};
      source = BeforeReshapes(source->operand(0));
    }
    part.buffer = source->attrs<ParameterAttrs>().number;
  }
  for (const FusionOutput& output : OutputsOf(fusion)) {
    SlicedCall::Part part{std::ssize(sliced.results)};
    if (output.update != nullptr) part.slice = {output.update, 0, {&fusion}};
    sliced.results.push_back(std::move(part));
  }
  return sliced;
}

bool MustRecordEachTrip(const Instruction& loop) {
  const auto moves = [](const SlicedCall::Part& part) {
    return part.slice && !SliceOffset(*part.slice);
  };
  return std::ranges::any_of(
      loop.callee(1)->instructions(), [&](const Instruction* x) {
        const std::optional<SlicedCall> sliced = MatchSlicedCall(*x);
        return sliced && (std::ranges::any_of(sliced->operands, moves) ||
                          std::ranges::any_of(sliced->results, moves));
      });
}

}  // namespace xla_gpu
