#include "passes/cleanup/cse.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "hlo/collectives.h"
#include "hlo/key_encoding.h"
#include "hlo/patterns/contraction.h"
#include "passes/side_effects.h"

namespace xla_gpu {
namespace {

bool MayMerge(const Instruction& x) {
  switch (x.opcode()) {
    case Opcode::kConditional:
    case Opcode::kCopy:
    case Opcode::kCustomCall:
    case Opcode::kOptBarrier:
    case Opcode::kParameter:
    case Opcode::kWhile:
      return false;
    default:
      // A start has one done, and what the others mean is partly in
      // annotations.
      return !IsAsyncStart(x.opcode()) && IsExecutable(x.opcode()) &&
             !IsTextOnlyCollective(x);
  }
}

// Gives instructions keys that are equal exactly when their values are.
class KeyMaker {
 public:
  std::string KeyOf(const Instruction& x) {
    std::string key(1, static_cast<char>(x.opcode()));
    AppendKey(x.operand_count(), key);
    if (IsCommutative(x.opcode())) {
      AppendKey(std::min(x.operand(0)->id(), x.operand(1)->id()), key);
      AppendKey(std::max(x.operand(0)->id(), x.operand(1)->id()), key);
    } else {
      for (const Instruction* operand : x.operands()) {
        AppendKey(operand->id(), key);
      }
    }
    AppendKey(x.shape(), key);
    for (const Computation* callee : x.callees()) {
      AppendKey(ClassOf(*callee), key);
    }
    AppendAttributeKey(x.attributes(), key);
    // This annotation says how a dot may round.
    if (x.opcode() == Opcode::kDot) key += x.annotation(kAlgorithmAnnotation);
    return key;
  }

 private:
  int64_t ClassOf(const Computation& computation) {
    const auto [it, is_new] = class_of_computation_.try_emplace(&computation);
    if (is_new) {
      it->second = class_of_fingerprint_
                       .try_emplace(Fingerprint(computation),
                                    class_of_fingerprint_.size())
                       .first->second;
    }
    return it->second;
  }

  std::unordered_map<const Computation*, int64_t> class_of_computation_;
  std::unordered_map<std::string, int64_t> class_of_fingerprint_;
};

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  const SideEffects side_effects(module);
  KeyMaker keys;
  bool changed = false;
  for (Computation* computation : module.Computations()) {
    std::unordered_map<std::string, Instruction*> first_with_key;
    first_with_key.reserve(computation->instructions().size());
    std::vector<bool> merged(computation->id_limit());
    for (Instruction* x : computation->instructions()) {
      if (!MayMerge(*x) || side_effects.In(*x)) continue;
      const auto [it, is_first] = first_with_key.try_emplace(keys.KeyOf(*x), x);
      if (is_first) continue;
      computation->ReplaceUses(x, it->second);
      merged[x->id()] = true;
    }
    changed |= computation->RemoveIf(
        [&](const Instruction& x) { return merged[x.id()]; });
  }
  return changed;
}

}  // namespace

const Pass kCsePass = {"cse", "Merge instructions that compute the same value",
                       Run};

}  // namespace xla_gpu
