#include "passes/libraries/use_libraries.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/options.h"
#include "base/status_macros.h"
#include "hlo/builder.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/heroes.h"
#include "hlo/patterns/problems.h"
#include "passes/cleanup/dce.h"
#include "passes/fusion/fusion.h"
#include "passes/inlining.h"
#include "passes/libraries/estimates.h"
#include "passes/libraries/match.h"
#include "passes/libraries/outline.h"
#include "passes/libraries/outline_fp8.h"
#include "target/libraries/speed.h"
#include "target/libraries/support.h"

namespace xla_gpu {
namespace {

// In seconds. Less would not pay for holding a call's operands in place.
constexpr double kSmallestGain = 2e-6;
// Far above a launch's own few microseconds: the estimates are rough, and each
// piece also needs a temporary and a kernel to be compiled.
constexpr double kPriceOfLaunch = 50e-6;
// What a product must stand to gain for its staying generated to get a remark.
constexpr double kNotableGain = 20e-6;

bool IsProductFusion(const Instruction& x) {
  if (x.opcode() != Opcode::kFusion) return false;
  const Instruction* hero = FindHero(x);
  return hero != nullptr && HeroOf(*hero) == Hero::kProduct;
}

bool Holds(const Instruction& fusion, Opcode opcode) {
  return std::ranges::count(fusion.callee()->instructions(), opcode,
                            &Instruction::opcode) != 0;
}

// A call knows only its fusion, so the option goes into the product.
void ForbidTf32(const Instruction& fusion) {
  Computation& body = *fusion.callee();
  Instruction* product = ProductsIn(body)[0];
  if (product->operand(0)->shape().type() != ElementType::kF32) return;
  Attributes attributes = product->attributes();
  (product->opcode() == Opcode::kDot
       ? std::get<DotAttrs>(attributes).operand_precision
       : std::get<ConvolutionAttrs>(attributes).operand_precision)
      .assign(2, Precision::kHighest);
  body.ReplaceUses(product, HloBuilder(*product).Add(
                                product->opcode(), product->shape(),
                                {product->operand(0), product->operand(1)},
                                std::move(attributes)));
  body.RemoveIf([&](const Instruction& x) { return &x == product; });
  body.SortTopologically();
}

class Chooser {
 public:
  explicit Chooser(PassContext& context)
      : context_(context), target_(context.target), options_(context.options) {}

  void Visit(Instruction& fusion) {
    const bool is_asked = AsksForLibrary(fusion);
    if (!is_asked && !ConfigTextOf(fusion).empty()) return;
    const std::string& option = Holds(fusion, Opcode::kConvolution)
                                    ? options_.convolution_library
                                    : options_.matmul_library;
    if (target_.library_workspace_bytes == 0 || option == "never") {
      if (is_asked) TakeBack(fusion);
      return;
    }
    const Instruction& product = *ProductsIn(*fusion.callee())[0];
    const bool insists = is_asked || option == "always" ||
                         OnlyLibraryMultiplies(product, target_);
    const ProductTimes times = EstimateTimes(fusion, target_, options_.tf32);
    const double best_gain = times.generated - times.library;
    if (!insists && best_gain < kSmallestGain) return;

    const absl::Status given = Give(fusion, insists, times);
    if (given.ok()) return;
    if (is_asked) TakeBack(fusion);
    if (insists || best_gain >= kNotableGain) {
      context_.remarks.push_back(
          {product.location(),
           absl::StrCat("this product runs as a generated kernel, not in the "
                        "vendor's library: ",
                        given.message())});
    }
  }

  bool changed() const { return changed_; }
  bool left_loose_instructions() const { return left_loose_instructions_; }

 private:
  absl::Status Give(Instruction& fusion, bool insists,
                    const ProductTimes& times) {
    if (const std::optional<LibraryWork> work = MatchWholeFusion(fusion)) {
      RETURN_IF_ERROR(CheckWork(*work, insists));
      GiveToLibrary(fusion);
      if (!options_.tf32) ForbidTf32(fusion);
      changed_ = true;
      return absl::OkStatus();
    }
    if (!insists && (Holds(fusion, Opcode::kDynamicSlice) ||
                     Holds(fusion, Opcode::kDynamicUpdateSlice))) {
      return absl::UnimplementedError(
          "a dynamic slice moves its arrays, and they would have to be copied");
    }
    Computation& split =
        *fusion.parent()->parent()->CloneComputation(*fusion.callee());
    RETURN_IF_ERROR(
        OutlineLibraryCalls(split, [](const Instruction&) { return true; }));
    for (const Instruction* call : split.instructions()) {
      if (call->opcode() != Opcode::kFusion) continue;
      const std::optional<LibraryWork> work = MatchWholeFusion(*call);
      if (!work) return absl::UnimplementedError("its arrays overlap");
      RETURN_IF_ERROR(CheckWork(*work, insists));
      if (!options_.tf32) ForbidTf32(*call);
    }
    if (!insists) RETURN_IF_ERROR(CheckPays(split, times));
    Dissolve(fusion, split);
    return absl::OkStatus();
  }

  absl::Status CheckWork(const LibraryWork& work, bool insists) const {
    const auto* matmul = std::get_if<MatmulProblem>(&work);
    if (matmul != nullptr && IsLibraryFp8(matmul->left.type) &&
        !target_.library_takes_fp8) {
      return absl::UnimplementedError(
          absl::StrCat("it has no FP8 products on ", target_.name));
    }
    return insists ? absl::OkStatus() : CheckFast(work, target_);
  }

  absl::Status CheckPays(const Computation& split,
                         const ProductTimes& times) const {
    const SplitCost cost = EstimateSplit(split, target_, options_.tf32);
    const int added = cost.launches - 1;
    if (times.generated - cost.seconds > added * kPriceOfLaunch) {
      return absl::OkStatus();
    }
    return absl::UnimplementedError(
        absl::StrCat("the work fused with it would take ", added,
                     added == 1 ? " more launch" : " more launches",
                     ", and too little would be gained"));
  }

  // A library takes some fusions that no one kernel can run.
  void TakeBack(Instruction& fusion) {
    SetConfigText(fusion, "");
    changed_ = true;
    if (Holds(fusion, Opcode::kReduce)) Dissolve(fusion, *fusion.callee());
  }

  void Dissolve(Instruction& fusion, const Computation& body) {
    Computation& routine = *fusion.parent();
    Instruction* root = InlineComputation(body, fusion.operands(), routine);
    const std::vector users(fusion.users().begin(), fusion.users().end());
    for (Instruction* user : users) {
      if (user->opcode() != Opcode::kGetTupleElement) continue;
      routine.ReplaceUses(user,
                          HloBuilder(*user).GetTupleElement(
                              root, user->attrs<TupleIndexAttrs>().index));
    }
    routine.ReplaceUses(&fusion, root);
    changed_ = left_loose_instructions_ = true;
  }

  PassContext& context_;
  const Target& target_;
  const Options& options_;
  bool changed_ = false;
  bool left_loose_instructions_ = false;
};

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  Chooser chooser(context);
  for (const Routine& routine : RoutinesOf(module)) {
    const std::vector<Instruction*> instructions =
        routine.computation->instructions();
    for (Instruction* x : instructions) {
      if (IsProductFusion(*x)) chooser.Visit(*x);
    }
    if (chooser.left_loose_instructions()) {
      routine.computation->SortTopologically();
    }
  }
  // The splits that were tried and not taken.
  const bool removed = module.RemoveUnreachableComputations();
  if (chooser.left_loose_instructions()) {
    RETURN_IF_ERROR(kDcePass.run(module, context).status());
    RETURN_IF_ERROR(kFusionPass.run(module, context).status());
  }
  return chooser.changed() || removed;
}

}  // namespace

const Pass kUseLibrariesPass = {
    "use-libraries", "Give products and convolutions to the vendor's libraries",
    Run};

}  // namespace xla_gpu
