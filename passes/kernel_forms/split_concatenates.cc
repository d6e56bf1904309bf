#include "passes/kernel_forms/split_concatenates.h"

#include <algorithm>
#include <vector>

#include "hlo/builder.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

constexpr int64_t kMostOperands = 64;

Instruction* SplitConcatenate(Instruction& concatenate) {
  const int64_t count = concatenate.operand_count();
  if (concatenate.opcode() != Opcode::kConcatenate || count <= kMostOperands) {
    return nullptr;
  }
  HloBuilder b(concatenate);
  const int64_t dimension = concatenate.dimensions()[0];
  std::vector<Instruction*> groups;
  for (int64_t first = 0; first < count; first += kMostOperands) {
    const auto parts = concatenate.operands().subspan(
        first, std::min(kMostOperands, count - first));
    groups.push_back(b.Concatenate({parts.begin(), parts.end()}, dimension));
  }
  return b.Concatenate(groups, dimension);
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  return RewriteInstructions(module, SplitConcatenate);
}

}  // namespace

const Pass kSplitConcatenatesPass = {
    "split-concatenates", "Bound the operands of each concatenate", Run};

}  // namespace xla_gpu
