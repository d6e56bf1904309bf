#ifndef XLA_GPU_PASSES_FUSION_GROWING_GROUP_H_
#define XLA_GPU_PASSES_FUSION_GROWING_GROUP_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "hlo/instruction.h"
#include "hlo/patterns/heroes.h"
#include "passes/fusion/demand.h"
#include "target/target.h"

namespace xla_gpu {

// The instructions of one future kernel.
struct FusionGroup {
  // Operands before users. An instruction may be in several groups.
  std::vector<Instruction*> members;
  // The members that are written to memory. The first is the last to run, and
  // the kernel can run in its place.
  std::vector<Instruction*> outputs;
};

// A future kernel that grows from its first output towards its inputs. It knows
// what one kernel can compute, but not whether that pays. Wherever it is given
// `demands`, they are all of its own for that instruction.
class GrowingGroup {
 public:
  // Runs at `position` of the instruction order. `first_output` has yet to be
  // added.
  GrowingGroup(const Instruction& first_output, int64_t position);

  int64_t position() const { return position_; }
  // What computing a factor would cost its products; 0 once they do.
  double prologue_cost() const { return prologue_cost_; }

  bool CanCompute(const Instruction& instruction,
                  std::span<const Demand> demands) const;
  // Whether it could also write what it can compute.
  bool CanWrite(const Instruction& instruction,
                std::span<const Demand> demands) const;

  // Users come before their operands.
  void AddMember(Instruction& instruction, std::span<const Demand> demands,
                 const Target& target);
  void AddOutput(Instruction& member) { group_.outputs.push_back(&member); }

  FusionGroup Finish() &&;

 private:
  bool CanTakeHero(const Instruction& instruction, Hero hero) const;

  FusionGroup group_;
  int64_t position_;
  int64_t count_;  // Of the first output's elements.
  bool takes_outputs_;
  Hero hero_ = Hero::kNone;
  std::optional<ReductionShape> reduction_;
  int64_t evaluations_ = 0;
  int64_t inputs_ = 1;
  int reductions_ = 0;
  std::vector<const Instruction*> products_;
  double prologue_cost_ = 0;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_FUSION_GROWING_GROUP_H_
