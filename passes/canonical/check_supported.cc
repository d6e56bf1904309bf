#include "passes/canonical/check_supported.h"

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/collectives.h"
#include "hlo/evaluator/support.h"
#include "hlo/patterns/control_flow.h"

namespace xla_gpu {
namespace {

// A kernel can neither wait for other devices nor tell which it runs on.
absl::Status CheckCombinersAreLocal(const Module& module) {
  // For each computation that has one, in its callees too: such an instruction.
  std::unordered_map<const Computation*, const Instruction*> among_devices;
  for (const Computation* computation : module.Computations()) {
    for (const Instruction* x : computation->instructions()) {
      if (IsCollective(x->opcode()) || IsDeviceId(x->opcode())) {
        among_devices[computation] = x;
      }
      for (const Computation* callee : x->callees()) {
        const auto found = among_devices.find(callee);
        if (found == among_devices.end()) continue;
        const Instruction& inner = *found->second;
        if (!IsControlFlow(*x) && x->opcode() != Opcode::kCall &&
            x->opcode() != Opcode::kFusion && !IsAsyncStart(x->opcode())) {
          return ErrorAt(
              inner,
              absl::StrCat("cannot run ", OpcodeName(inner.opcode()), " %",
                           inner.name(), " for each element of %", x->name(),
                           ". Compute it before, and pass it as an operand."),
              absl::StatusCode::kUnimplemented);
        }
        among_devices[computation] = &inner;
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  if (module.device_count() > 1) {
    RETURN_IF_ERROR(CheckCombinersAreLocal(module));
  }
  std::vector<const Computation*> reached = {module.entry()};
  std::unordered_set<const Computation*> seen;
  for (size_t i = 0; i < reached.size(); ++i) {
    for (const Instruction* instruction : reached[i]->instructions()) {
      RETURN_IF_ERROR(CheckSupported(*instruction));
      for (const Computation* callee : instruction->callees()) {
        if (seen.insert(callee).second) reached.push_back(callee);
      }
    }
  }
  return false;
}

}  // namespace

const Pass kCheckSupportedPass = {
    "check-supported", "Report the first operation or type that cannot run",
    Run};

}  // namespace xla_gpu
