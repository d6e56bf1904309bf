#include "xla_gpu/compiler/note_host_work.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "absl/strings/str_cat.h"
#include "codegen/embedded/embedded_kernel.h"
#include "hlo/evaluator/support.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/transfers.h"
#include "runtime/command.h"

namespace xla_gpu {
namespace {

// For each computation, the most loops in it that each lie in the last one's
// condition.
using Nests = std::unordered_map<const Computation*, int>;

int NestOfConditions(const Instruction& x, Nests& nests) {
  if (!IsControlFlow(x)) return 0;
  int nest = 0;
  for (const Computation* callee : x.callees()) {
    const bool is_condition =
        x.opcode() == Opcode::kWhile && callee == x.callee(0);
    nest = std::max(nest, nests[callee] + is_condition);
  }
  return nest;
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  const CollectiveHolders collectives(module);
  std::unordered_set<const Computation*> calls_host;
  Nests nests;
  for (const Computation* computation : module.Computations()) {
    for (const Instruction* x : computation->instructions()) {
      const auto remark = [&](const auto&... reason) {
        context.remarks.push_back(
            {x->location(), absl::StrCat("the host runs %", x->name(),
                                         " between graphs: ", reason...)});
      };
      const bool holds_call =
          std::ranges::any_of(x->callees(), [&](const Computation* callee) {
            return calls_host.contains(callee);
          });
      const bool is_call = IsExternalCustomCall(*x) && !IsEmbeddedKernel(*x) &&
                           !IsSinkCustomCall(*x);
      if (holds_call || is_call) calls_host.insert(computation);
      if (is_call) remark("it is a function on the host");
      const int nest = NestOfConditions(*x, nests);
      nests[computation] = std::max(nests[computation], nest);
      if (!IsControlFlow(*x) || IsLaidOutByTrip(*x)) continue;
      if (holds_call) {
        remark("it holds a function on the host");
      } else if (collectives.Has(*x)) {
        remark("it holds a collective");
      } else if (nest > kDeepestNestOfConditions) {
        remark("more than ", kDeepestNestOfConditions,
               " loops lie each in the condition of another");
      } else if (!context.target.graphs_take_control) {
        remark("the driver of ", context.target.name,
               " has no conditional nodes");
      }
    }
  }
  return false;
}

}  // namespace

const Pass kNoteHostWorkPass = {
    "note-host-work", "Remark on what the host must run between graphs", Run};

}  // namespace xla_gpu
