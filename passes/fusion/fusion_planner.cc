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
#include <tuple>
#include <utility>

#include "base/integer_math.h"
#include "hlo/patterns/heroes.h"
#include "passes/fusion/cost_model.h"

namespace xla_gpu {
namespace {

constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

// These bound a kernel's code, registers and arguments.
constexpr int64_t kMostEvaluations = 256;
constexpr int64_t kMostInputs = 384;
constexpr size_t kMostOutputs = 16;
constexpr int kMostReductions = 8;
// These bound how much code one instruction turns into.
constexpr size_t kMostDemands = 12;
constexpr size_t kMostCopies = 4;
// The most trips for each of its elements that a recomputed loop may cost.
constexpr double kMostRepeatedTrips = 64;
// What compiling one more copy of an instruction is worth, in launches.
constexpr double kCodeCost = 1.0 / 64;
// Roughly how often a tiled product reads each element of a factor.
constexpr double kTileReuse = 16;
// How far to look for a kernel that reads the same data.
constexpr size_t kSiblingSearch = 32;

// How the position at which a kernel needs an instruction follows from its own.
enum class Access : uint8_t {
  kAligned,  // The same fraction of the way through: same element, or same row.
  kReducedInput,  // The element that the kernel's column reductions read.
  kFactor,        // Any, while a product stages its tiles.
  kOther,
};

struct Demand {
  int group = 0;
  Access access = Access::kAligned;
  uint64_t path = 0;  // Equal for equal positions.
  double times = 1;   // Evaluations per element.
  // How many elements further on share each. A thread computes it once for all
  // of its own, which makes little of this unless the instruction is a loop.
  double shared_by = 1;
  uint64_t scope = 0;  // The branch or loop that it is computed in, if any.

  auto key() const { return std::tie(group, access, path); }
};

struct Group : FusionGroup {
  int64_t position = 0;
  int64_t count = 0;  // Of the first output's elements.
  Hero hero = Hero::kNone;
  std::optional<ReductionShape> reduction;
  bool takes_outputs = true;
  int64_t evaluations = 0;
  int64_t inputs = 1;
  int reductions = 0;
};

int64_t CountOf(const Instruction& instruction) {
  return (instruction.shape().is_tuple() ? instruction.shape().elements()[0]
                                         : instruction.shape())
      .element_count();
}

bool KeepsPositions(const Instruction& instruction) {
  return IsElementwise(instruction.opcode()) ||
         instruction.opcode() == Opcode::kReshape ||
         instruction.opcode() == Opcode::kBitcastConvert;
}

// Whether one thread computes each element by a loop.
bool Loops(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode();
  return HeroOf(instruction) == Hero::kNone &&
         (opcode == Opcode::kConvolution || opcode == Opcode::kReduce ||
          opcode == Opcode::kReduceWindow ||
          opcode == Opcode::kSelectAndScatter);
}

// Whether computing it again is no dearer than reading it.
bool IsFree(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode();
  return opcode == Opcode::kBroadcast || opcode == Opcode::kConstant ||
         opcode == Opcode::kIota || opcode == Opcode::kReshape;
}

// Whether each element of the operand becomes one contiguous run.
bool RepeatsElements(const Instruction& broadcast) {
  const Dims& sizes = broadcast.operand(0)->shape().dims();
  const Dims from = RowMajorStrides(sizes);
  const Dims to = RowMajorStrides(broadcast.shape().dims());
  const int64_t run = CountOf(broadcast) / CountOf(*broadcast.operand(0));
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] != 1 && to[broadcast.dimensions()[d]] != from[d] * run)
      return false;
  }
  return true;
}

// What `demand` on `user` asks of its operand `i`.
Demand PassOn(Demand demand, const Instruction& user, int64_t i) {
  const int64_t count = CountOf(*user.operand(i));
  const uint64_t own_path =
      (demand.path ^ (user.id() * 64 + i + 1)) * 0x9e3779b97f4a7c15;
  const Hero hero = HeroOf(user);
  const double reuse = ReadsPerElement(user, i) * CountOf(user) / count;
  if (user.opcode() == Opcode::kConcatenate || Loops(user))
    demand.scope = own_path;
  if (count == 1) {
    return {demand.group,
            demand.scope == 0 ? Access::kAligned : Access::kOther,
            demand.scope,
            1,
            demand.times * demand.shared_by * reuse,
            demand.scope};
  }
  if (KeepsPositions(user)) return demand;
  if (hero == Hero::kReduce)
    return {demand.group, ReductionShape(user).whole_rows()
                              ? Access::kAligned
                              : Access::kReducedInput};
  if (hero == Hero::kProduct)
    return {demand.group, Access::kFactor, own_path, kTileReuse};
  if (hero != Hero::kNone && demand.access != Access::kFactor)
    return {demand.group, Access::kOther, own_path};
  if (demand.access == Access::kAligned &&
      user.opcode() == Opcode::kBroadcast && RepeatsElements(user)) {
    demand.shared_by *= reuse;
    return demand;
  }
  if (demand.access != Access::kFactor) demand.access = Access::kOther;
  demand.path = own_path;
  demand.times *= reuse;
  return demand;
}

class Planner {
 public:
  Planner(const Computation& computation, const Target& target)
      : launch_cost_(LaunchCost(target)), needs_(computation.id_limit()) {
    needs_[computation.root()->id()].in_memory_by =
        computation.instructions().size();
    for (position_ = std::ssize(computation.instructions()) - 1; position_ >= 0;
         --position_)
      Place(*computation.instructions()[position_]);
  }

  std::vector<FusionGroup> TakeGroups() {
    for (Group& group : groups_) std::ranges::reverse(group.members);
    return {std::make_move_iterator(groups_.begin()),
            std::make_move_iterator(groups_.end())};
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
      for (const Instruction* operand : instruction.operands())
        NeedInMemory(*operand, position_);
      return;
    }
    Needs& needs = NeedsOf(instruction);
    // The latest kernels come first.
    std::ranges::stable_sort(needs.demands, {}, [](const Demand& demand) {
      return std::pair(demand.key(), -demand.shared_by);
    });
    needs.demands.erase(
        std::ranges::unique(needs.demands, {}, &Demand::key).begin(),
        needs.demands.end());
    std::vector<std::span<const Demand>> by_group;
    for (auto first = needs.demands.begin(); first != needs.demands.end();) {
      const auto end = std::find_if(
          first, needs.demands.end(),
          [&](const Demand& other) { return other.group != first->group; });
      by_group.emplace_back(first, end);
      first = end;
    }
    if (IsFree(instruction)) {
      PlaceFree(instruction, by_group);
    } else if (!by_group.empty() || needs.in_memory_by != kNever) {
      PlaceByCost(instruction, by_group);
    }
  }

  void PlaceFree(Instruction& instruction,
                 std::span<const std::span<const Demand>> by_group) {
    for (const std::span<const Demand> demands : by_group)
      Join(instruction, demands);
    const int64_t in_memory_by = NeedsOf(instruction).in_memory_by;
    if (in_memory_by == kNever || instruction.opcode() == Opcode::kConstant)
      return;
    if (instruction.opcode() == Opcode::kReshape)
      return NeedInMemory(*instruction.operand(0), in_memory_by);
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

    double copies_cost = std::numeric_limits<double>::infinity();
    if (needs.in_memory_by == kNever && by_group.size() <= kMostCopies &&
        (by_group.size() == 1 || HeroOf(instruction) == Hero::kNone ||
         HeroOf(instruction) == Hero::kTranspose) &&
        std::ranges::all_of(by_group, [&](std::span<const Demand> demands) {
          return CanJoin(instruction, demands);
        })) {
      copies_cost = FusedCost(instruction, needs.demands);
    }

    double output_cost = std::numeric_limits<double>::infinity();
    const std::span<const Demand> first =
        by_group.empty() ? std::span<const Demand>() : by_group.back();
    if (!first.empty() && GroupOf(first).position < needs.in_memory_by &&
        CanOutput(instruction, first)) {
      output_cost = FusedCost(instruction, first) + write_cost +
                    ReadCost(instruction,
                             std::span(needs.demands)
                                 .first(needs.demands.size() - first.size()));
    }

    if (copies_cost <= std::min(output_cost, own_kernel_cost)) {
      for (const std::span<const Demand> demands : by_group)
        Join(instruction, demands);
    } else if (output_cost <= own_kernel_cost) {
      JoinAsOutput(instruction, first);
    } else if (const std::optional<Demand> sibling = FindSibling(
                   instruction, first.empty()
                                    ? needs.in_memory_by
                                    : std::min(needs.in_memory_by,
                                               GroupOf(first).position))) {
      JoinAsOutput(instruction, {&*sibling, 1});
    } else {
      StartGroup(instruction);
    }
  }

  static double ReadCost(const Instruction& instruction,
                         std::span<const Demand> demands) {
    double cost = 0;
    for (const Demand& demand : demands)
      cost += AccessCost(instruction, demand.times);
    return cost;
  }

  double FusedCost(const Instruction& instruction,
                   std::span<const Demand> demands) const {
    double cost =
        kCodeCost * launch_cost_ * static_cast<double>(demands.size() - 1);
    for (const Demand& demand : demands)
      cost += ComputeCost(instruction, demand.times);
    return cost;
  }

  Group& GroupOf(std::span<const Demand> demands) {
    return groups_[demands[0].group];
  }

  // `demands` are those of one group.
  bool CanJoin(const Instruction& instruction,
               std::span<const Demand> demands) {
    const Group& group = GroupOf(demands);
    if (demands.size() > kMostDemands ||
        group.evaluations + EvaluationsOf(instruction, demands) >
            kMostEvaluations ||
        group.inputs + instruction.operand_count() > kMostInputs) {
      return false;
    }
    // Reading an array after its update would force a copy of all of it.
    for (const Instruction* operand : instruction.operands()) {
      if (NeedsOf(*operand).overwritten_at <= group.position) return false;
    }
    if (Loops(instruction) &&
        std::ranges::any_of(demands, [&](const Demand& demand) {
          const double repeats = demand.times * demand.shared_by;
          return repeats > 1 &&
                 repeats * ReadsPerElement(instruction, 0) > kMostRepeatedTrips;
        })) {
      return false;
    }
    const auto all_are = [&](Access access) {
      return std::ranges::all_of(demands, [&](const Demand& demand) {
        return demand.access == access;
      });
    };
    const Hero hero = HeroOf(instruction);
    if (hero == Hero::kNone ||
        (hero == Hero::kTranspose && all_are(Access::kFactor)))
      return true;
    if (hero >= Hero::kUpdateSlice || !all_are(Access::kAligned) ||
        !group.takes_outputs)
      return false;
    if (hero != Hero::kReduce)
      return group.hero == Hero::kNone && group.count == CountOf(instruction);

    const ReductionShape shape(instruction);
    if (group.hero != Hero::kNone)
      return group.reduction == shape && group.reductions < kMostReductions;
    return group.count == shape.kept_count ||
           (shape.whole_rows() &&
            group.count == shape.kept_count * shape.reduced_count);
  }

  bool CanOutput(const Instruction& instruction,
                 std::span<const Demand> demands) {
    const Group& group = GroupOf(demands);
    if (!group.takes_outputs || group.outputs.size() >= kMostOutputs ||
        !CanJoin(instruction, demands))
      return false;
    const int64_t count = CountOf(instruction);
    const bool is_row_or_element = group.reduction &&
                                   group.reduction->whole_rows() &&
                                   (count == group.reduction->kept_count ||
                                    count == Product(group.reduction->sizes));
    const Hero hero = HeroOf(instruction);
    return std::ranges::any_of(demands, [&](const Demand& demand) {
      return demand.access == Access::kReducedInput ||
             (demand.access == Access::kAligned &&
              (count == group.count || is_row_or_element ||
               hero == Hero::kReduce));
    });
  }

  // A later kernel, before `deadline`, that reads what `instruction` reads and
  // can write it too. Two reductions of one array then make one pass over it.
  std::optional<Demand> FindSibling(const Instruction& instruction,
                                    int64_t deadline) {
    const Hero hero = HeroOf(instruction);
    if (instruction.operand_count() == 0 ||
        (hero != Hero::kReduce && !KeepsPositions(instruction)))
      return std::nullopt;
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
            groups_[demand.group].position < deadline &&
            CanOutput(instruction, {&output, 1}))
          return output;
      }
      if (KeepsPositions(*nearby[i])) look_at(nearby[i]->operands());
      look_at(nearby[i]->users());
    }
    return std::nullopt;
  }

  // A concatenate has code for each operand.
  static int64_t EvaluationsOf(const Instruction& instruction,
                               std::span<const Demand> demands) {
    return IsFree(instruction)
               ? 0
               : std::ssize(demands) *
                     std::max<int64_t>(1, instruction.operand_count() - 1);
  }

  void Join(Instruction& instruction, std::span<const Demand> demands) {
    Group& group = GroupOf(demands);
    group.members.push_back(&instruction);
    group.evaluations += EvaluationsOf(instruction, demands);
    group.inputs += instruction.operand_count() - 1;
    if (HeroOf(instruction) == Hero::kReduce) ++group.reductions;
    if (const Hero hero = HeroOf(instruction); hero > group.hero) {
      group.hero = hero;
      if (hero == Hero::kReduce) group.reduction.emplace(instruction);
    }
    for (int64_t i = 0; i < instruction.operand_count(); ++i) {
      const Instruction& operand = *instruction.operand(i);
      if (i < InPlaceOperandCount(instruction)) {
        NeedInMemory(operand, position_);
        NeedsOf(operand).overwritten_at = position_;
        continue;
      }
      for (const Demand& demand : demands)
        NeedsOf(operand).demands.push_back(PassOn(demand, instruction, i));
    }
  }

  void JoinAsOutput(Instruction& instruction, std::span<const Demand> demands) {
    GroupOf(demands).outputs.push_back(&instruction);
    Join(instruction, demands);
  }

  void StartGroup(Instruction& instruction) {
    const Demand own{.group = static_cast<int>(groups_.size())};
    Group& group = groups_.emplace_back();
    group.position = position_;
    group.count = CountOf(instruction);
    group.takes_outputs = instruction.shape().is_array() &&
                          HeroOf(instruction) < Hero::kUpdateSlice;
    JoinAsOutput(instruction, {&own, 1});
  }

  double launch_cost_;
  std::vector<Needs> needs_;  // By instruction id.
  std::vector<Group> groups_;
  int64_t position_ = 0;
};

}  // namespace

bool IsFusible(const Instruction& instruction) {
  using enum Opcode;
  const auto is_empty = [](const Instruction* x) {
    return x->shape().byte_size() == 0;
  };
  if (is_empty(&instruction) ||
      std::ranges::any_of(instruction.operands(), is_empty))
    return false;
  switch (instruction.opcode()) {
    case kConstant:
      return instruction.shape().is_array() &&
             instruction.shape().element_count() == 1;
    case kBitcastConvert:
    case kBroadcast:
    case kConcatenate:
    case kConvolution:
    case kDot:
    case kDynamicSlice:
    case kDynamicUpdateSlice:
    case kGather:
    case kIota:
    case kPad:
    case kReduce:
    case kReduceWindow:
    case kReshape:
    case kReverse:
    case kScatter:
    case kSelectAndScatter:
    case kSlice:
    case kSort:
    case kTranspose:
      return true;
    default:
      return IsElementwise(instruction.opcode());
  }
}

std::vector<FusionGroup> PlanFusions(const Computation& computation,
                                     const Target& target) {
  return Planner(computation, target).TakeGroups();
}

}  // namespace xla_gpu
