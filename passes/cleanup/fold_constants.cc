#include "passes/cleanup/fold_constants.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/options.h"
#include "hlo/collectives.h"
#include "hlo/evaluator/evaluator.h"
#include "passes/building.h"
#include "passes/inlining.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

// A result of this many elements is never too large to keep.
constexpr int64_t kSmallResult = 16;
// The most elements that are read to fold one instruction.
constexpr int64_t kMaxOperandElements = 1 << 16;

bool IsFoldable(const Instruction& x) {
  switch (x.opcode()) {
    case Opcode::kAfterAll:
    case Opcode::kBroadcast:
    case Opcode::kCopy:
    case Opcode::kOptBarrier:
    case Opcode::kTuple:
    // These are slow to evaluate, and their kernels group sums in their own
    // way.
    case Opcode::kConvolution:
    case Opcode::kDot:
    case Opcode::kReduceWindow:
    case Opcode::kSelectAndScatter:
      return false;
    default:
      return x.operand_count() > 0 && !x.HasSideEffect() &&
             !IsCollective(x.opcode()) && !IsAsyncStart(x.opcode());
  }
}

// Whether its callees, if any, are sure to finish and do little.
bool CallsOnlyCombiners(const Instruction& x) {
  if (x.opcode() == Opcode::kWhile) return false;
  return std::ranges::all_of(x.callees(), [](const Computation* callee) {
    return IsScalarFunction(*callee);
  });
}

// The constant or iota that `x` is, or is a broadcast of; else null.
const Instruction* KnownSource(const Instruction& x) {
  const Instruction& source =
      x.opcode() == Opcode::kBroadcast ? *x.operand(0) : x;
  const bool is_known =
      source.opcode() == Opcode::kConstant || source.opcode() == Opcode::kIota;
  return is_known && x.shape().is_array() ? &source : nullptr;
}

absl::StatusOr<Literal> KnownValue(const Instruction& x) {
  if (x.opcode() != Opcode::kBroadcast) return Evaluate(x, {});
  absl::StatusOr<Literal> source = Evaluate(*x.operand(0), {});
  return source.ok() ? Evaluate(x, {&*source, 1}) : source;
}

bool IsWorthFolding(const Instruction& x) {
  int64_t read = 0;
  int64_t stored = 0;
  for (const Instruction* operand : x.operands()) {
    const Instruction* source = KnownSource(*operand);
    if (source == nullptr) return false;
    read += operand->shape().element_count();
    if (read > kMaxOperandElements) return false;
    if (source->opcode() == Opcode::kConstant) {
      stored += source->shape().element_count();
    }
  }
  int64_t written = 0;
  for (const Shape& leaf : x.shape().Leaves()) {
    if (!leaf.is_array()) return false;
    written += leaf.element_count();
    if (written > std::max(stored, kSmallResult)) return false;
  }
  return true;
}

Instruction* Fold(Instruction& x) {
  if (!IsFoldable(x) || !IsWorthFolding(x) || !CallsOnlyCombiners(x)) {
    return nullptr;
  }
  // What cannot be evaluated stays, for check-supported to report.
  std::vector<Literal> operands;
  for (const Instruction* operand : x.operands()) {
    absl::StatusOr<Literal> value = KnownValue(*operand);
    if (!value.ok()) return nullptr;
    operands.push_back(*std::move(value));
  }
  const absl::StatusOr<Literal> value = Evaluate(x, operands);
  if (!value.ok()) return nullptr;
  HloBuilder builder(x);
  return ConstantsOf(builder, *value);
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  return context.options.fold_constants && RewriteInstructions(module, Fold);
}

}  // namespace

const Pass kFoldConstantsPass = {
    "fold-constants", "Evaluate small instructions whose operands are known",
    Run};

}  // namespace xla_gpu
