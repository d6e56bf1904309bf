#include "passes/collectives/expand_async.h"

#include <optional>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "hlo/collectives.h"
#include "passes/cleanup/dce.h"
#include "passes/cleanup/inline_calls.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

// The tuple is spelt out, since it may reach its done through a loop.
Instruction* ExpandStart(Instruction& start) {
  HloBuilder builder(start);
  const bool is_call = start.opcode() == Opcode::kAsyncStart;
  Instruction* result =
      builder.Add(Synchronous(start.opcode()), SynchronousShape(start),
                  {start.operands().begin(), start.operands().end()},
                  is_call ? Attributes() : start.attributes(),
                  {start.callees().begin(), start.callees().end()});
  result->set_annotations(
      {start.annotations().begin(), start.annotations().end()});
  const std::optional<int64_t> index = AsyncResultIndex(start.opcode());
  if (!index) return result;

  std::vector<Instruction*> operands;
  for (Instruction* operand : start.operands()) {
    for (Instruction* leaf : builder.Leaves(operand)) operands.push_back(leaf);
  }
  const std::span<const Shape> shapes = start.shape().elements();
  std::vector<Instruction*> elements(2, result);
  elements[1 - *index] = builder.FromLeaves(shapes[1 - *index], operands);
  for (const Shape& context : shapes.subspan(2)) {
    elements.push_back(builder.Zeros(context));
  }
  return builder.Tuple(std::move(elements));
}

Instruction* Expand(Instruction& x) {
  if (IsTextOnlyCollective(x)) return nullptr;
  if (IsAsyncStart(x.opcode())) return ExpandStart(x);
  if (x.opcode() == Opcode::kAsyncUpdate) return x.operand(0);
  if (!IsAsyncDone(x.opcode())) return nullptr;
  const std::optional<int64_t> index = AsyncResultIndex(x.opcode());
  return index ? HloBuilder(x).GetTupleElement(x.operand(0), *index)
               : x.operand(0);
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  if (!RewriteInstructions(module, Expand)) return false;
  RETURN_IF_ERROR(kInlineCallsPass.run(module, context).status());
  RETURN_IF_ERROR(kDcePass.run(module, context).status());
  return true;
}

}  // namespace

const Pass kExpandAsyncPass = {
    "expand-async", "Join each start and its done into one operation", Run};

}  // namespace xla_gpu
