#include "passes/libraries/uses.h"

#include <algorithm>

namespace xla_gpu {
namespace {

// No pattern has more, and a limit keeps matching linear.
constexpr size_t kMostUses = 16;

}  // namespace

std::vector<Consumer> ConsumersOf(const Instruction& x) {
  std::vector<Consumer> uses;
  std::vector<const Instruction*> aliases = {&x};
  for (size_t next = 0; next < aliases.size(); ++next) {
    const Instruction* alias = aliases[next];
    if (aliases.size() + uses.size() + alias->users().size() > kMostUses) {
      return {{nullptr, 0}};
    }
    if (alias == alias->parent()->root()) uses.push_back({nullptr, 0});
    for (Instruction* user : alias->users()) {
      if (user->opcode() == Opcode::kReshape) {
        aliases.push_back(user);
      } else {
        uses.push_back({user, std::ranges::find(user->operands(), alias) -
                                  user->operands().begin()});
      }
    }
  }
  return uses;
}

std::optional<Consumer> SoleConsumerOf(const Instruction& x) {
  const std::vector<Consumer> uses = ConsumersOf(x);
  if (uses.size() != 1 || uses[0].user == nullptr) return std::nullopt;
  return uses[0];
}

}  // namespace xla_gpu
