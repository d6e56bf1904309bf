#include "passes/attention/fuse_attention.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/integer_math.h"
#include "base/options.h"
#include "base/status_macros.h"
#include "hlo/builder.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/heroes.h"
#include "hlo/patterns/problems.h"
#include "hlo/patterns/small_loop_storage.h"
#include "passes/attention/online_form.h"
#include "passes/attention/trace.h"
#include "passes/cleanup/cse.h"
#include "passes/cleanup/dce.h"
#include "target/attention_tiling.h"

namespace xla_gpu {
namespace {

// About what a block takes.
constexpr int64_t kQueriesPerBlock = 64;
// A block takes so many keys in about the time that separate kernels add.
constexpr double kKeysPerLaunches = 1024;
// With more scores than this, their memory matters more than time.
constexpr int64_t kMostStoredScores = int64_t{1} << 26;

// The dots of which a maximum is taken, after element-wise steps and moves.
std::vector<Instruction*> Candidates(const Computation& routine) {
  std::vector<Instruction*> dots;
  std::vector<bool> leads_to_maximum(routine.id_limit());
  for (auto next = routine.instructions().rbegin();
       next != routine.instructions().rend(); ++next) {
    Instruction* x = *next;
    const bool leads = leads_to_maximum[x->id()];
    if (leads && x->opcode() == Opcode::kDot &&
        x->operand(0)->shape().element_count() > 0 &&
        x->shape().element_count() > 0) {
      dots.push_back(x);
    }
    if (x->opcode() == Opcode::kReduce
            ? PlainCombiner(*x->callee()) == Opcode::kMaximum
            : leads && (IsElementwise(x->opcode()) || OnlyMoves(*x))) {
      for (const Instruction* operand : x->operands()) {
        leads_to_maximum[operand->id()] = true;
      }
    }
  }
  std::ranges::reverse(dots);
  return dots;
}

std::string ObstacleInTypes(const AttentionTrace& trace) {
  std::vector<const Instruction*> arrays = {
      trace.queries.array, trace.keys.array,     trace.values.array,
      trace.members[0],    trace.second_product, trace.scores};
  for (const Instruction* x : trace.members) {
    const Role role = trace.Find(x)->role;
    if (role == Role::kShifted || role == Role::kWeight) arrays.push_back(x);
  }
  for (const Instruction* x : arrays) {
    const ElementType type = x->shape().type();
    if (type != ElementType::kF16 && type != ElementType::kBF16 &&
        type != ElementType::kF32) {
      return absl::StrCat("%", x->name(), " is ", ElementTypeName(type),
                          ", but its kernel takes f16, bf16 and f32");
    }
  }
  return "";
}

// A block takes all the keys of its queries, and a CPU's lanes one query each.
// Separate kernels do twice the work, but can share out the keys.
bool HasTooFewQueries(const AttentionTrace& trace, const Target& target) {
  const int64_t fewest =
      target.threads_per_block == 1 ? target.vector_bytes / 4 : 2;
  if (trace.query_count < fewest) return true;
  if (trace.query_count * 4 > trace.key_count ||
      trace.members[0]->shape().element_count() > kMostStoredScores) {
    return false;
  }
  const double blocks =
      trace.batch * CeilDiv(trace.query_count, kQueriesPerBlock);
  const double idle = 1 - 2 * blocks / (target.blocks_to_fill / 4.0);
  return trace.key_count * idle > kKeysPerLaunches;
}

std::string ObstacleInSizes(const AttentionTrace& trace, const Target& target) {
  const int64_t width = std::max(trace.key_width, trace.value_width);
  if (width > kWidestAttentionHead) {
    return absl::StrCat("its heads have ", width,
                        " features, but its kernel takes at most ",
                        kWidestAttentionHead);
  }
  if (trace.key_count == 1 || HasTooFewQueries(trace, target)) {
    return absl::StrCat("separate kernels are faster for ", trace.batch, " x ",
                        trace.query_count, " queries of ", trace.key_count,
                        " keys");
  }
  return "";
}

bool SuitsOneBlock(const Instruction& control_flow) {
  return std::ranges::all_of(
      control_flow.callees(), [](const Computation* routine) {
        return ChooseLoopStorage(*routine).ok() &&
               std::ranges::all_of(
                   routine->instructions(), [](const Instruction* x) {
                     return ConfigTextOf(*x).empty() &&
                            (!IsControlFlow(*x) || SuitsOneBlock(*x));
                   });
      });
}

// The routines of each loop whose trips one block can take, with those of the
// loops and branches within it.
std::unordered_set<const Computation*> SmallLoopRoutines(
    std::span<const Routine> routines) {
  std::unordered_set<const Computation*> small;
  for (const Routine& routine : routines | std::views::reverse) {
    const bool is_within = small.contains(routine.computation);
    for (const Instruction* x : routine.computation->instructions()) {
      if (is_within ? IsControlFlow(*x)
                    : x->opcode() == Opcode::kWhile && SuitsOneBlock(*x)) {
        small.insert(x->callees().begin(), x->callees().end());
      }
    }
  }
  return small;
}

class RoutineFuser {
 public:
  RoutineFuser(Computation& routine, PassContext& context)
      : routine_(routine), context_(context), positions_(routine.id_limit()) {
    int64_t next = 0;
    for (const Instruction* x : routine.instructions()) {
      positions_[x->id()] = next++;
    }
  }

  bool Run() && {
    for (Instruction* product : Candidates(routine_)) {
      if (replaced_.contains(product)) continue;
      const std::optional<AttentionTrace> trace =
          TraceAttention(*product, positions_);
      if (!trace) continue;
      std::string obstacle = trace->obstacle;
      if (obstacle.empty()) obstacle = ObstacleInTypes(*trace);
      if (obstacle.empty()) obstacle = ObstacleInSizes(*trace, context_.target);
      if (obstacle.empty()) {
        Replace(*trace);
      } else if (declined_.insert(trace->scores).second) {
        context_.remarks.push_back(
            {product->location(),
             absl::StrCat("the attention at %", product->name(),
                          " is not one kernel: ", obstacle)});
      }
    }
    if (replaced_.empty()) return false;
    routine_.RemoveIf(
        [&](const Instruction& x) { return replaced_.contains(&x); });
    routine_.SortTopologically();
    return true;
  }

 private:
  // That of the first product speaks for the kernel.
  void PassOnConfig(const AttentionTrace& trace, Instruction& fusion) {
    const Instruction& first = *trace.members[0];
    SetConfigText(fusion, ConfigTextOf(first));
    for (const Instruction* x : trace.members) {
      const std::string_view config = ConfigTextOf(*x);
      if (config.empty() || config == ConfigTextOf(first)) continue;
      context_.remarks.push_back(
          {x->location(),
           absl::StrCat(
               "the config of %", x->name(),
               " is ignored: attention takes that of its first product, %",
               first.name(), ".")});
    }
  }

  void Replace(const AttentionTrace& trace) {
    const size_t first_new = routine_.instructions().size();
    Instruction* fusion = AddAttentionFusion(trace);
    PassOnConfig(trace, *fusion);
    const std::vector<Instruction*> results =
        HloBuilder(*fusion).Leaves(fusion);
    for (size_t i = 0; i < results.size(); ++i) {
      routine_.ReplaceUses(trace.results[i], results[i]);
    }
    // Later traces must not find these among the users of anything.
    for (Instruction* x : trace.members | std::views::reverse) {
      if (!x->users().empty() || x == routine_.root()) continue;
      x->SetOperands({});
      replaced_.insert(x);
    }
    // What was added can run as soon as its operands have.
    positions_.resize(routine_.id_limit());
    for (const Instruction* x :
         std::span(routine_.instructions()).subspan(first_new)) {
      for (const Instruction* operand : x->operands()) {
        positions_[x->id()] =
            std::max(positions_[x->id()], positions_[operand->id()]);
      }
    }
  }

  Computation& routine_;
  PassContext& context_;
  Dims positions_;  // In a topological order, by id.
  std::unordered_set<const Instruction*> replaced_;
  std::unordered_set<const Instruction*> declined_;  // Their scores.
};

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  if (!context.options.fuse_attention ||
      std::ranges::all_of(RoutinesOf(module), [](const Routine& routine) {
        return Candidates(*routine.computation).empty();
      })) {
    return false;
  }
  // The trace knows equal arrays by their identity, and counts every user.
  ASSIGN_OR_RETURN(const bool merged, kCsePass.run(module, context));
  ASSIGN_OR_RETURN(const bool removed, kDcePass.run(module, context));
  const std::vector<Routine> routines = RoutinesOf(module);
  // One kernel for a whole loop saves more than one for each trip's attention.
  std::unordered_set<const Computation*> spared;
  if (context.options.fuse_small_loops) spared = SmallLoopRoutines(routines);
  bool fused = false;
  for (const Routine& routine : routines) {
    if (spared.contains(routine.computation)) continue;
    fused |= RoutineFuser(*routine.computation, context).Run();
  }
  if (fused) RETURN_IF_ERROR(kDcePass.run(module, context).status());
  return merged || removed || fused;
}

}  // namespace

const Pass kFuseAttentionPass = {
    "fuse-attention", "Make one kernel of two products with a softmax between",
    Run};

}  // namespace xla_gpu
