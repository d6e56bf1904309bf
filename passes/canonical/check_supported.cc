#include "passes/canonical/check_supported.h"

#include <unordered_set>
#include <vector>

#include "base/status_macros.h"
#include "hlo/evaluator/support.h"

namespace xla_gpu {
namespace {

absl::StatusOr<bool> Run(Module& module, PassContext&) {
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
