#include "passes/memory/schedule.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "hlo/collectives.h"
#include "hlo/patterns/control_flow.h"
#include "passes/memory/live_bytes.h"
#include "passes/memory/tied_inputs.h"
#include "passes/memory/value_flow.h"
#include "passes/side_effects.h"

namespace xla_gpu {
namespace {

// A list scheduler: of the instructions whose operands have run, it takes the
// most urgent, and of those the earliest.
class Scheduler {
 public:
  Scheduler(const Routine& routine, const SideEffects& side_effects)
      : computation_(*routine.computation),
        flow_(computation_),
        nodes_(computation_.id_limit()),
        arrays_(flow_.values().size()) {
    const std::vector<Instruction*>& order = computation_.instructions();
    std::vector<Dims> replaced = ReplacedInputs(routine, flow_);
    for (int64_t time = std::ssize(order) - 1; time >= 0; --time) {
      NodeOf(*order[time]).overwrites = std::move(replaced[order[time]->id()]);
      Describe(*order[time], time);
    }
    for (const int64_t output : flow_.outputs()) {
      arrays_[output].can_be_freed = false;
    }
    for (int64_t input = 0; input < flow_.input_count(); ++input) {
      arrays_[input].can_be_freed = false;
    }
    const Instruction* last_effect = nullptr;
    const Instruction* last_collective = nullptr;
    for (Instruction* x : order) {
      CountReaders(*x);
      if (side_effects.In(*x)) Follow(std::exchange(last_effect, x), *x);
      if (IsCollective(x->opcode())) {
        Follow(std::exchange(last_collective, x), *x);
      }
    }
  }

  std::vector<Instruction*> Run() {
    for (Array& array : arrays_) NoteProgress(array);
    for (Instruction* instruction : computation_.instructions()) {
      Requeue(*instruction);
    }
    std::vector<Instruction*> order;
    while (!ready_.empty()) {
      Instruction& next = *std::get<Instruction*>(*ready_.begin());
      ready_.erase(ready_.begin());
      order.push_back(&next);
      Retire(next);
    }
    return order;
  }

 private:
  enum class Urgency : uint8_t { kFreesMemory, kNormal, kWouldForceCopy };

  struct Node {
    std::pair<int64_t, int64_t> rank;
    int64_t operands_left = 0;
    // Side effects keep their order, as if each were an operand of the next.
    // So do collectives, which queue behind each other.
    std::vector<Instruction*> followers;
    std::vector<int64_t> reads;  // Distinct.
    std::vector<int64_t> overwrites;
    int64_t waits_for = 0;  // Overwritten arrays that others have yet to read.
    int64_t growth = 0;     // Bytes that it takes, less those that it frees.
    bool has_run = false;
    Urgency urgency = Urgency::kNormal;
  };

  struct Array {
    std::vector<Instruction*> readers;
    std::vector<Instruction*> overwriters;
    int64_t readers_left = 0;
    int64_t plain_readers_left = 0;  // Those that do not overwrite it.
    bool can_be_freed = true;
  };

  Node& NodeOf(const Instruction& instruction) {
    return nodes_[instruction.id()];
  }

  void Follow(const Instruction* earlier, Instruction& later) {
    if (earlier == nullptr) return;
    NodeOf(*earlier).followers.push_back(&later);
    ++NodeOf(later).operands_left;
  }

  // Users come first.
  void Describe(const Instruction& instruction, int64_t time) {
    Node& node = NodeOf(instruction);
    node.operands_left = instruction.operand_count();
    node.reads = flow_.ReadsOf(instruction);
    std::ranges::sort(node.reads);
    node.reads.erase(std::ranges::unique(node.reads).begin(), node.reads.end());
    for (const ValueFlow::Update& update : flow_.UpdatesOf(instruction)) {
      node.overwrites.push_back(update.old_value);
    }
    for (const int64_t value : flow_.ValuesOf(instruction)) {
      if (flow_.value(value).producer == &instruction) {
        node.growth += flow_.value(value).bytes;
      }
    }
    node.rank = {time, time};
    if (instruction.operand_count() == 0 && !instruction.users().empty()) {
      node.rank.first = NodeOf(*std::ranges::min(instruction.users(), {},
                                                 [&](const Instruction* user) {
                                                   return NodeOf(*user).rank;
                                                 }))
                            .rank.first;
    }
    if (instruction.opcode() == Opcode::kParameter ||
        IsConstantOfDevice(instruction)) {
      node.growth = 0;
    }
  }

  bool Overwrites(const Instruction& instruction, int64_t value) {
    return std::ranges::binary_search(NodeOf(instruction).overwrites, value);
  }

  void CountReaders(Instruction& instruction) {
    Node& node = NodeOf(instruction);
    std::ranges::sort(node.overwrites);
    for (const int64_t value : node.overwrites) {
      arrays_[value].overwriters.push_back(&instruction);
    }
    node.waits_for = node.overwrites.size();
    for (const int64_t value : node.reads) {
      arrays_[value].readers.push_back(&instruction);
      ++arrays_[value].readers_left;
      if (!Overwrites(instruction, value)) ++arrays_[value].plain_readers_left;
    }
  }

  // Tells the instructions that care about `array` when its readers run out.
  void NoteProgress(Array& array) {
    if (array.plain_readers_left == 0) {
      for (Instruction* overwriter : std::exchange(array.overwriters, {})) {
        --NodeOf(*overwriter).waits_for;
        Requeue(*overwriter);
      }
    }
    if (array.readers_left == 1 && array.can_be_freed) {
      Instruction& last = **std::ranges::find_if(
          array.readers,
          [&](const Instruction* reader) { return !NodeOf(*reader).has_run; });
      NodeOf(last).growth -= flow_.value(&array - arrays_.data()).bytes;
      Requeue(last);
    }
  }

  void Requeue(Instruction& instruction) {
    Node& node = NodeOf(instruction);
    if (node.has_run || node.operands_left > 0) return;
    ready_.erase({node.urgency, node.rank, &instruction});
    node.urgency = node.growth <= 0 ? Urgency::kFreesMemory : Urgency::kNormal;
    if (node.waits_for > 0) node.urgency = Urgency::kWouldForceCopy;
    ready_.insert({node.urgency, node.rank, &instruction});
  }

  void Retire(const Instruction& instruction) {
    NodeOf(instruction).has_run = true;
    for (const int64_t value : NodeOf(instruction).reads) {
      --arrays_[value].readers_left;
      if (!Overwrites(instruction, value)) --arrays_[value].plain_readers_left;
      NoteProgress(arrays_[value]);
    }
    for (Instruction* user : instruction.users()) {
      --NodeOf(*user).operands_left;
      Requeue(*user);
    }
    for (Instruction* next : NodeOf(instruction).followers) {
      --NodeOf(*next).operands_left;
      Requeue(*next);
    }
  }

  Computation& computation_;
  ValueFlow flow_;
  std::vector<Node> nodes_;    // By instruction id.
  std::vector<Array> arrays_;  // By value.
  // Ranks are distinct, so addresses never decide.
  std::set<std::tuple<Urgency, std::pair<int64_t, int64_t>, Instruction*>>
      ready_;
};

// Each instruction just before its first user. Side effects and collectives
// keep their order.
void OrderOnDemand(Computation& computation, const SideEffects& side_effects) {
  std::vector<Instruction*> order = computation.instructions();
  const auto rest =
      std::ranges::stable_partition(order, [&](const Instruction* x) {
        return side_effects.In(*x) || IsCollective(x->opcode());
      });
  std::ranges::reverse(rest);
  computation.SetOrder(std::move(order));
  computation.SortTopologically();
}

int64_t PeakOf(const Computation& computation) {
  return std::ranges::max(LiveBytes(computation, ValueFlow(computation)));
}

void Schedule(const Routine& routine, const SideEffects& side_effects) {
  Computation& computation = *routine.computation;
  computation.SetOrder(Scheduler(routine, side_effects).Run());
  const int64_t peak = PeakOf(computation);
  if (peak < kNegligibleTemporaries) return;
  std::vector<Instruction*> first = computation.instructions();
  OrderOnDemand(computation, side_effects);
  computation.SetOrder(Scheduler(routine, side_effects).Run());
  // The program's own order tends to leave more to run side by side.
  constexpr int64_t kShareWorthIt = 16;
  if (PeakOf(computation) > peak - peak / kShareWorthIt) {
    computation.SetOrder(std::move(first));
  }
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  const SideEffects side_effects(module);
  bool changed = false;
  for (const Routine& routine : RoutinesOf(module)) {
    const std::vector<Instruction*> before =
        routine.computation->instructions();
    Schedule(routine, side_effects);
    changed |= before != routine.computation->instructions();
  }
  return changed;
}

}  // namespace

const Pass kSchedulePass = {
    "schedule", "Order instructions to save memory and copies", Run};

}  // namespace xla_gpu
