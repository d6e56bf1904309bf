#include "passes/sort/expand_top_k.h"

#include <utility>
#include <vector>

#include "hlo/builder.h"
#include "passes/building.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

Computation* Comparator(const Instruction& top_k,
                        const std::vector<Instruction*>& operands) {
  Computation* comparator = AddComparator(top_k, "top_k_order", operands);
  HloBuilder b(*comparator, top_k.location());
  comparator->set_root(b.Compare(
      top_k.attrs<TopKAttrs>().largest ? Comparison::kGt : Comparison::kLt,
      comparator->parameter(0), comparator->parameter(1),
      IsFloat(top_k.operand(0)->shape().type())));
  return comparator;
}

Instruction* ExpandTopK(Instruction& top_k) {
  if (top_k.opcode() != Opcode::kTopK) return nullptr;
  HloBuilder b(top_k);
  Instruction* values = top_k.operand(0);
  const int64_t last = values->shape().rank() - 1;
  Instruction* places = b.Iota(
      values->shape().WithType(top_k.shape().elements()[1].type()), last);
  const std::vector<Instruction*> operands = {values, places};
  std::vector<Instruction*> results =
      StableSort(b, operands, last, Comparator(top_k, operands));
  for (Instruction*& result : results) {
    result = b.SliceInDim(result, last, 0, top_k.attrs<TopKAttrs>().k);
  }
  return b.Tuple(std::move(results));
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  return RewriteInstructions(module, ExpandTopK);
}

}  // namespace

const Pass kExpandTopKPass = {"expand-top-k",
                              "Turn topk into a stable sort and a slice", Run};

}  // namespace xla_gpu
