#include "passes/fusion/growing_group.h"

#include <algorithm>
#include <utility>

#include "base/integer_math.h"
#include "hlo/patterns/contraction.h"
#include "passes/fusion/cost_model.h"

namespace xla_gpu {
namespace {

// These bound a kernel's code, registers and arguments.
constexpr int64_t kMostEvaluations = 256;
constexpr int64_t kMostInputs = 384;
constexpr size_t kMostOutputs = 16;
constexpr int kMostReductions = 8;
// Bounds how much code one instruction turns into.
constexpr size_t kMostDemands = 12;
// The most trips for each of its elements that a recomputed loop may cost.
constexpr double kMostRepeatedTrips = 64;

// A concatenate has code for each operand.
int64_t EvaluationsOf(const Instruction& instruction,
                      std::span<const Demand> demands) {
  if (IsFreeToRecompute(instruction)) return 0;
  return std::ssize(demands) *
         std::max<int64_t>(1, instruction.operand_count() - 1);
}

bool RepeatsALongLoop(const Instruction& instruction,
                      std::span<const Demand> demands) {
  return Loops(instruction) &&
         std::ranges::any_of(demands, [&](const Demand& demand) {
           const double repeats = demand.times * demand.shared_by;
           return repeats > 1 && repeats * ReadsPerElement(instruction, 0) >
                                     kMostRepeatedTrips;
         });
}

bool AreAll(Access access, std::span<const Demand> demands) {
  return std::ranges::all_of(
      demands, [&](const Demand& demand) { return demand.access == access; });
}

}  // namespace

GrowingGroup::GrowingGroup(const Instruction& first_output, int64_t position)
    : position_(position),
      count_(CountOf(first_output)),
      takes_outputs_(first_output.shape().is_array() &&
                     HeroOf(first_output) < Hero::kUpdateSlice) {}

bool GrowingGroup::CanCompute(const Instruction& instruction,
                              std::span<const Demand> demands) const {
  if (demands.size() > kMostDemands ||
      evaluations_ + EvaluationsOf(instruction, demands) > kMostEvaluations ||
      inputs_ + instruction.operand_count() > kMostInputs ||
      RepeatsALongLoop(instruction, demands)) {
    return false;
  }
  const Hero hero = HeroOf(instruction);
  if (hero == Hero::kNone ||
      (hero == Hero::kTranspose && AreAll(Access::kFactor, demands))) {
    return true;
  }
  return AreAll(Access::kAligned, demands) && CanTakeHero(instruction, hero);
}

bool GrowingGroup::CanTakeHero(const Instruction& instruction,
                               Hero hero) const {
  if (hero >= Hero::kUpdateSlice || !takes_outputs_) return false;
  if (hero == Hero::kProduct && !products_.empty()) {
    return products_.size() < kMostProducts &&
           instruction.operand(0) == products_[0]->operand(0) &&
           AreAlikeDots(instruction, *products_[0]);
  }
  if (hero != Hero::kReduce) {
    return hero_ == Hero::kNone && count_ == CountOf(instruction);
  }
  const ReductionShape shape(instruction);
  if (hero_ != Hero::kNone) {
    return reduction_ == shape && reductions_ < kMostReductions;
  }
  return count_ == shape.kept_count ||
         (shape.whole_rows() &&
          count_ == shape.kept_count * shape.reduced_count);
}

bool GrowingGroup::CanWrite(const Instruction& instruction,
                            std::span<const Demand> demands) const {
  if (!takes_outputs_ || group_.outputs.size() >= kMostOutputs) return false;
  const int64_t count = CountOf(instruction);
  const bool is_row_or_element =
      reduction_ && reduction_->whole_rows() &&
      (count == reduction_->kept_count || count == Product(reduction_->sizes));
  const bool fits = count == count_ || is_row_or_element ||
                    HeroOf(instruction) == Hero::kReduce;
  return std::ranges::any_of(demands, [&](const Demand& demand) {
    return demand.access == Access::kReducedInput ||
           (demand.access == Access::kAligned && fits);
  });
}

void GrowingGroup::AddMember(Instruction& instruction,
                             std::span<const Demand> demands,
                             const Target& target) {
  group_.members.push_back(&instruction);
  evaluations_ += EvaluationsOf(instruction, demands);
  inputs_ += instruction.operand_count() - 1;
  const Hero hero = HeroOf(instruction);
  if (hero == Hero::kReduce) ++reductions_;
  if (hero == Hero::kProduct) {
    products_.push_back(&instruction);
    prologue_cost_ += PrologueCost(instruction, target);
  } else if (!MovesElements(instruction) &&
             std::ranges::count(demands, Access::kFactor, &Demand::access) !=
                 0) {
    prologue_cost_ = 0;
  }
  if (hero > hero_) {
    hero_ = hero;
    if (hero == Hero::kReduce) reduction_.emplace(instruction);
  }
}

FusionGroup GrowingGroup::Finish() && {
  std::ranges::reverse(group_.members);
  return std::move(group_);
}

}  // namespace xla_gpu
