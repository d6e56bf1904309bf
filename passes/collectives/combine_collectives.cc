#include "passes/collectives/combine_collectives.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/options.h"
#include "hlo/builder.h"
#include "hlo/collectives.h"
#include "hlo/key_encoding.h"
#include "hlo/patterns/contraction.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/heroes.h"
#include "passes/side_effects.h"

namespace xla_gpu {
namespace {

// Bounds the calls that one group of a communicator holds.
constexpr size_t kMostArrays = 256;

struct Batch {
  std::vector<Instruction*> members;
  int64_t bytes = 0;
};

// Whether a collective gains from running beside it.
bool TakesTime(const Instruction& x) {
  return !x.callees().empty() || IsProduct(x) || x.opcode() == Opcode::kTopK ||
         x.opcode() == Opcode::kCustomCall || IsCollective(x.opcode());
}

// Equal for those that may combine; nothing for one that may not.
std::optional<std::string> KeyOf(const Instruction& x, int64_t depth) {
  if (!IsCollective(x.opcode()) || IsTextOnlyCollective(x) ||
      !x.shape().is_array() ||
      (x.opcode() == Opcode::kAllToAll &&
       x.attrs<CollectiveAttrs>().dimensions.empty())) {
    return std::nullopt;
  }
  std::string key;
  AppendKey(depth, key);
  AppendKey(static_cast<int>(x.opcode()), key);
  AppendAttributeKey(x.attributes(), key);
  if (x.callees().empty()) return key;
  const std::optional<Opcode> combiner = PlainCombiner(*x.callee());
  if (!combiner) return std::nullopt;
  AppendKey(static_cast<int>(*combiner), key);
  AppendKey(x.callee()->root()->shape(), key);
  return key;
}

std::vector<Batch> FindBatches(const Computation& routine,
                               const SideEffects& side_effects,
                               int64_t most_bytes) {
  std::vector<Batch> batches;
  std::unordered_map<std::string, size_t> open;
  std::vector<int64_t> depths(routine.id_limit());
  int64_t depth_of_effects = 0;
  for (Instruction* x : routine.instructions()) {
    int64_t& depth = depths[x->id()];
    for (const Instruction* operand : x->operands()) {
      depth = std::max(depth, depths[operand->id()]);
    }
    // Side effects keep their order, as if each were an operand of the next.
    if (side_effects.In(*x)) {
      depth = depth_of_effects = std::max(depth, depth_of_effects);
    }
    std::optional<std::string> key = KeyOf(*x, depth);
    if (TakesTime(*x)) ++depth;
    if (!key) continue;
    const int64_t bytes =
        std::max(x->shape().byte_size(), x->operand(0)->shape().byte_size());
    if (bytes >= most_bytes) continue;
    auto [entry, is_new] = open.try_emplace(*std::move(key));
    if (is_new || batches[entry->second].bytes + bytes > most_bytes ||
        batches[entry->second].members.size() == kMostArrays) {
      entry->second = batches.size();
      batches.emplace_back();
    }
    batches[entry->second].members.push_back(x);
    batches[entry->second].bytes += bytes;
  }
  std::erase_if(batches, [](const Batch& x) { return x.members.size() == 1; });
  return batches;
}

// Returns what takes the place of the first member.
std::vector<Instruction*> Combine(const Batch& batch) {
  Instruction& first = *batch.members[0];
  std::vector<Instruction*> operands;
  std::vector<Shape> shapes;
  for (const Instruction* member : batch.members) {
    operands.push_back(member->operand(0));
    shapes.push_back(member->shape());
  }
  Instruction* all = first.parent()->AddClone(first, std::move(operands));
  all->set_shape(Shape::Tuple(std::move(shapes)));
  std::vector<Instruction*> made = {all};
  for (Instruction* member : batch.members) {
    made.push_back(HloBuilder(*member).GetTupleElement(all, made.size() - 1));
    first.parent()->ReplaceUses(member, made.back());
  }
  return made;
}

// What needs a combined collective waits for its last member, and all else
// keeps its place. Pulling the operands of that member forward instead would
// reorder side effects, and lengthen lifetimes.
void RestoreOrder(Computation& routine, const SideEffects& side_effects) {
  const std::vector<Instruction*> old = routine.instructions();
  struct Node {
    int64_t place = 0;
    int64_t waits_for = 0;
    const Instruction* next_effect = nullptr;
  };
  std::vector<Node> nodes(routine.id_limit());
  std::set<int64_t> ready;  // Places in `old`.
  const auto release = [&](const Instruction* x) {
    if (--nodes[x->id()].waits_for == 0) ready.insert(nodes[x->id()].place);
  };
  const Instruction* last_effect = nullptr;
  for (int64_t place = 0; place < std::ssize(old); ++place) {
    const Instruction* x = old[place];
    nodes[x->id()] = {place, x->operand_count() + 1};
    if (side_effects.In(*x)) {
      if (last_effect != nullptr) {
        nodes[last_effect->id()].next_effect = x;
        ++nodes[x->id()].waits_for;
      }
      last_effect = x;
    }
    release(x);
  }
  std::vector<Instruction*> order;
  while (!ready.empty()) {
    order.push_back(old[ready.extract(ready.begin()).value()]);
    for (const Instruction* user : order.back()->users()) release(user);
    if (const Instruction* next = nodes[order.back()->id()].next_effect) {
      release(next);
    }
  }
  routine.SetOrder(std::move(order));
}

void CombineAll(Computation& routine, const std::vector<Batch>& batches,
                const SideEffects& side_effects) {
  const std::vector<Instruction*> originals = routine.instructions();
  std::vector<std::vector<Instruction*>> made(routine.id_limit());
  for (const Batch& batch : batches) {
    made[batch.members[0]->id()] = Combine(batch);
  }
  std::vector<Instruction*> order;
  for (Instruction* x : originals) {
    order.push_back(x);
    order.insert(order.end(), made[x->id()].begin(), made[x->id()].end());
  }
  routine.SetOrder(std::move(order));
  std::vector<bool> is_member(routine.id_limit());
  for (const Batch& batch : batches) {
    for (const Instruction* x : batch.members) is_member[x->id()] = true;
  }
  routine.RemoveIf([&](const Instruction& x) { return is_member[x.id()]; });
  RestoreOrder(routine, side_effects);
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  const SideEffects side_effects(module);
  bool changed = false;
  for (const Routine& routine : RoutinesOf(module)) {
    Computation& computation = *routine.computation;
    const std::vector<Batch> batches = FindBatches(
        computation, side_effects, context.options.collective_combine_bytes);
    if (batches.empty()) continue;
    CombineAll(computation, batches, side_effects);
    changed = true;
  }
  return changed;
}

}  // namespace

const Pass kCombineCollectivesPass = {
    "combine-collectives", "Make one collective of small ones that do the same",
    Run};

}  // namespace xla_gpu
