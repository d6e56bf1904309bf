// When the sweep reaches an instruction, all of its users have been placed, so
// it knows which kernels need it, at which positions, and how often.
//
// A kernel runs where its first output stood. It takes on another output only
// if it runs before every other reader of that, so no cycle can form.

#include "passes/fusion/fusion_planner.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include "hlo/patterns/contraction.h"
#include "hlo/patterns/heroes.h"
#include "passes/fusion/cost_model.h"
#include "passes/fusion/demand.h"
#include "passes/fusion/fusible.h"

namespace xla_gpu {
namespace {

constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

// The most kernels that compute one instruction.
constexpr size_t kMostCopies = 4;
// What compiling one more copy of an instruction is worth, in launches.
constexpr double kCodeCost = 1.0 / 64;
// How far to look for a kernel that reads the same data.
constexpr size_t kSiblingSearch = 32;

// Sorts `demands`, the latest kernel's first, and drops repeated ones. Returns
// those of each kernel.
std::vector<std::span<const Demand>> SortByGroup(std::vector<Demand>& demands) {
  std::ranges::stable_sort(demands, {}, [](const Demand& demand) {
    return std::pair(demand.key(), -demand.shared_by);
  });
  demands.erase(std::ranges::unique(demands, {}, &Demand::key).begin(),
                demands.end());
  std::vector<std::span<const Demand>> by_group;
  for (auto first = demands.begin(); first != demands.end();) {
    const auto end = std::find_if(
        first, demands.end(),
        [&](const Demand& other) { return other.group != first->group; });
    by_group.emplace_back(first, end);
    first = end;
  }
  return by_group;
}

class Planner {
 public:
  Planner(const Computation& computation, const Target& target)
      : target_(target),
        launch_cost_(LaunchCost(target)),
        needs_(computation.id_limit()) {
    needs_[computation.root()->id()].in_memory_by =
        computation.instructions().size();
    for (position_ = std::ssize(computation.instructions()) - 1; position_ >= 0;
         --position_) {
      Place(*computation.instructions()[position_]);
    }
  }

  std::vector<FusionGroup> TakeGroups() {
    std::vector<FusionGroup> finished;
    finished.reserve(groups_.size());
    for (GrowingGroup& group : groups_) {
      finished.push_back(std::move(group).Finish());
    }
    return finished;
  }

 private:
  struct Needs {
    std::vector<Demand> demands;
    int64_t in_memory_by = kNever;    // The first reader that is no kernel.
    int64_t overwritten_at = kNever;  // The first in-place update.
  };

  Needs& NeedsOf(const Instruction& instruction) {
    return needs_[instruction.id()];
  }

  void NeedInMemory(const Instruction& instruction, int64_t by) {
    NeedsOf(instruction).in_memory_by =
        std::min(NeedsOf(instruction).in_memory_by, by);
  }

  void Place(Instruction& instruction) {
    if (!IsFusible(instruction)) {
      for (const Instruction* operand : instruction.operands()) {
        NeedInMemory(*operand, position_);
      }
      return;
    }
    Needs& needs = NeedsOf(instruction);
    const std::vector<std::span<const Demand>> by_group =
        SortByGroup(needs.demands);
    if (IsFreeToRecompute(instruction)) {
      PlaceFree(instruction, by_group);
    } else if (!by_group.empty() || needs.in_memory_by != kNever) {
      PlaceByCost(instruction, by_group);
    }
  }

  void PlaceFree(Instruction& instruction,
                 std::span<const std::span<const Demand>> by_group) {
    for (const std::span<const Demand> demands : by_group) {
      Join(instruction, demands);
    }
    const int64_t in_memory_by = NeedsOf(instruction).in_memory_by;
    if (in_memory_by == kNever || instruction.opcode() == Opcode::kConstant) {
      return;
    }
    if (instruction.opcode() == Opcode::kReshape) {
      return NeedInMemory(*instruction.operand(0), in_memory_by);
    }
    StartGroup(instruction);
  }

  void PlaceByCost(Instruction& instruction,
                   std::span<const std::span<const Demand>> by_group) {
    const Needs& needs = NeedsOf(instruction);
    if (instruction.shape().is_tuple()) return StartGroup(instruction);
    const double write_cost = AccessCost(instruction, 1);
    const double own_kernel_cost = launch_cost_ + ComputeCost(instruction, 1) +
                                   write_cost +
                                   ReadCost(instruction, needs.demands);

    const size_t most_copies =
        HeroOf(instruction) <= Hero::kTranspose ? kMostCopies : 1;
    double copies_cost = std::numeric_limits<double>::infinity();
    if (needs.in_memory_by == kNever && by_group.size() <= most_copies &&
        std::ranges::all_of(by_group, [&](std::span<const Demand> demands) {
          return CanJoin(instruction, demands);
        })) {
      copies_cost = FusedCost(instruction, needs.demands);
    }

    double output_cost = std::numeric_limits<double>::infinity();
    const std::span<const Demand> first =
        by_group.empty() ? std::span<const Demand>() : by_group.back();
    if (!first.empty() && GroupOf(first).position() < needs.in_memory_by &&
        CanOutput(instruction, first)) {
      output_cost = FusedCost(instruction, first) + write_cost +
                    ReadCost(instruction,
                             std::span(needs.demands)
                                 .first(needs.demands.size() - first.size()));
    }

    const int64_t first_read = std::min(
        needs.in_memory_by, first.empty() ? kNever : GroupOf(first).position());
    if (copies_cost <= std::min(output_cost, own_kernel_cost)) {
      for (const std::span<const Demand> demands : by_group) {
        Join(instruction, demands);
      }
    } else if (output_cost <= own_kernel_cost) {
      JoinAsOutput(instruction, first);
    } else if (const std::optional<Demand> sibling =
                   FindSibling(instruction, first_read)) {
      JoinAsOutput(instruction, {&*sibling, 1});
    } else {
      StartGroup(instruction);
    }
  }

  static double ReadCost(const Instruction& instruction,
                         std::span<const Demand> demands) {
    double cost = 0;
    for (const Demand& demand : demands) {
      cost += AccessCost(instruction, demand.times);
    }
    return cost;
  }

  double FusedCost(const Instruction& instruction,
                   std::span<const Demand> demands) const {
    double cost =
        kCodeCost * launch_cost_ * static_cast<double>(demands.size() - 1);
    for (const Demand& demand : demands) {
      if (demand.access != Access::kFactor) {
        cost += ComputeCost(instruction, demand.times);
      } else if (MovesElements(instruction)) {
        // A product finds elements that were moved as cheaply as any others.
        cost += ComputeCost(instruction, 1) - AccessCost(instruction, 1) +
                AccessCost(instruction, demand.times);
      } else {
        cost += ComputeCost(instruction, demand.times) +
                groups_[demand.group].prologue_cost();
      }
    }
    return cost;
  }

  GrowingGroup& GroupOf(std::span<const Demand> demands) {
    return groups_[demands[0].group];
  }

  // `demands` are those of one group.
  bool CanJoin(const Instruction& instruction,
               std::span<const Demand> demands) {
    const GrowingGroup& group = GroupOf(demands);
    // Reading an array after its update would force a copy of all of it.
    return group.CanCompute(instruction, demands) &&
           std::ranges::none_of(
               instruction.operands(), [&](const Instruction* operand) {
                 return NeedsOf(*operand).overwritten_at <= group.position();
               });
  }

  bool CanOutput(const Instruction& instruction,
                 std::span<const Demand> demands) {
    return GroupOf(demands).CanWrite(instruction, demands) &&
           CanJoin(instruction, demands);
  }

  // A later kernel, before `deadline`, that reads what `instruction` reads and
  // can write it too. Two reductions of one array then make one pass over it.
  std::optional<Demand> FindSibling(const Instruction& instruction,
                                    int64_t deadline) {
    const Hero hero = HeroOf(instruction);
    if (instruction.operand_count() == 0 ||
        (hero != Hero::kReduce && !KeepsPositions(instruction))) {
      return std::nullopt;
    }
    const Access wanted = PassOn({}, instruction, 0).access;
    std::vector<const Instruction*> nearby = {&instruction};
    const auto look_at = [&](std::span<Instruction* const> others) {
      for (const Instruction* other :
           others.first(std::min(others.size(), kSiblingSearch))) {
        if (nearby.size() < kSiblingSearch && other->shape().is_array() &&
            !IsGenerated(*other) &&
            CountOf(*other) == CountOf(*instruction.operand(0)) &&
            std::ranges::count(nearby, other) == 0) {
          nearby.push_back(other);
        }
      }
    };
    look_at(instruction.operands());
    for (size_t i = 1; i < nearby.size(); ++i) {
      const std::span<const Demand> demands = NeedsOf(*nearby[i]).demands;
      for (const Demand& demand :
           demands.last(std::min(demands.size(), kSiblingSearch))) {
        const Demand output{.group = demand.group};
        if (demand.access == wanted &&
            groups_[demand.group].position() < deadline &&
            CanOutput(instruction, {&output, 1})) {
          return output;
        }
      }
      if (KeepsPositions(*nearby[i])) look_at(nearby[i]->operands());
      look_at(nearby[i]->users());
    }
    return std::nullopt;
  }

  void Join(Instruction& instruction, std::span<const Demand> demands) {
    GroupOf(demands).AddMember(instruction, demands, target_);
    const int64_t buffers = UpdatedBufferCount(instruction, target_);
    for (int64_t i = 0; i < instruction.operand_count(); ++i) {
      const Instruction& operand = *instruction.operand(i);
      if (i < buffers) {
        NeedInMemory(operand, position_);
        NeedsOf(operand).overwritten_at = position_;
        continue;
      }
      // dynamic-slice-fusion lets whichever kernel computes it write it there.
      if (instruction.opcode() == Opcode::kDynamicUpdateSlice && i == 1 &&
          !IsGenerated(operand) && CountOf(operand) > 1) {
        NeedInMemory(operand, position_);
        continue;
      }
      for (const Demand& demand : demands) {
        NeedsOf(operand).demands.push_back(PassOn(demand, instruction, i));
      }
    }
  }

  void JoinAsOutput(Instruction& instruction, std::span<const Demand> demands) {
    GroupOf(demands).AddOutput(instruction);
    Join(instruction, demands);
  }

  void StartGroup(Instruction& instruction) {
    const Demand own{.group = static_cast<int>(groups_.size())};
    groups_.emplace_back(instruction, position_);
    JoinAsOutput(instruction, {&own, 1});
  }

  const Target& target_;
  double launch_cost_;
  std::vector<Needs> needs_;  // By instruction id.
  std::vector<GrowingGroup> groups_;
  int64_t position_ = 0;
};

}  // namespace

std::vector<FusionGroup> PlanFusions(const Computation& computation,
                                     const Target& target) {
  return Planner(computation, target).TakeGroups();
}

}  // namespace xla_gpu
