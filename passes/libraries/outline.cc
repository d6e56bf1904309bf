#include "passes/libraries/outline.h"

#include <algorithm>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "hlo/builder.h"
#include "hlo/module.h"
#include "hlo/patterns/problems.h"
#include "passes/libraries/arrange.h"
#include "passes/libraries/match.h"
#include "passes/libraries/quantization.h"
#include "passes/rewrite.h"
#include "target/libraries/support.h"
#include "target/lowering_config.h"

namespace xla_gpu {
namespace {

// Copies what a match covers into a fusion, and leaves the originals dead.
class Outliner {
 public:
  Outliner(Instruction& product, const LibraryMatch& match)
      : product_(product),
        match_(match),
        body_(*product.parent()->parent()->AddComputation("library_" +
                                                          product.name())) {}

  void Run() {
    // The input of one factor may lie on the way to the other's.
    std::vector<Instruction*> factors;
    for (const int64_t i : {0, 1}) {
      factors.push_back(Copy(product_.operand(i), {&match_.inputs[i], 1}));
      copies_.clear();
    }
    copies_[&product_] = body_.AddClone(product_, std::move(factors));
    std::vector<Instruction*> outputs;
    outputs.reserve(match_.outputs.size());
    for (Instruction* output : match_.outputs) {
      outputs.push_back(Copy(output, std::span(match_.inputs).subspan(2)));
    }
    const bool has_one = outputs.size() == 1;
    body_.set_root(has_one
                       ? outputs[0]
                       : HloBuilder(body_, product_.location()).Tuple(outputs));
    Computation& outer = *product_.parent();
    Instruction* fusion =
        outer.Add({.opcode = Opcode::kFusion,
                   .shape = body_.root()->shape(),
                   .operands = operands_,
                   .attributes = FusionAttrs{FusionKind::kInput},
                   .callees = {&body_},
                   .name = product_.name() + ".library",
                   .location = product_.location()});
    GiveToLibrary(*fusion);
    for (size_t i = 0; i < outputs.size(); ++i) {
      outer.ReplaceUses(
          match_.outputs[i],
          has_one ? fusion : HloBuilder(*fusion).GetTupleElement(fusion, i));
    }
  }

 private:
  Instruction* Parameter(Instruction* input) {
    const auto found = std::ranges::find(operands_, input);
    if (found != operands_.end()) {
      return body_.parameter(found - operands_.begin());
    }
    operands_.push_back(input);
    return body_.AddParameter(input->shape(), input->name(), input->location());
  }

  // The matchers look only so far, which bounds the depth.
  Instruction* Copy(Instruction* x, std::span<Instruction* const> inputs) {
    if (copies_.contains(x)) return copies_[x];
    if (std::ranges::count(inputs, x) != 0) return Parameter(x);
    std::vector<Instruction*> operands;
    for (Instruction* operand : x->operands()) {
      operands.push_back(Copy(operand, inputs));
    }
    return copies_[x] = body_.AddClone(*x, std::move(operands));
  }

  Instruction& product_;
  const LibraryMatch& match_;
  Computation& body_;
  std::vector<Instruction*> operands_;
  std::unordered_map<const Instruction*, Instruction*> copies_;
};

// A quantization that divides, or whose scalars are not f32, ends a match.
void PrepareQuantization(const LibraryMatch& match) {
  const auto* problem = std::get_if<MatmulProblem>(&match.work);
  if (problem == nullptr || !IsLibraryFp8(problem->left.type) ||
      IsLibraryFp8(problem->result.type)) {
    return;
  }
  Instruction& last = *match.outputs[0];
  const std::optional<Quantization> quantization = MatchQuantization(last);
  if (quantization && !quantization->HasPlainScalars()) {
    MakeScalarsPlain(last, *quantization);
  }
}

void RemoveDead(Computation& computation) {
  computation.SortTopologically();
  RemoveUnneeded(computation, [](const Instruction& x) {
    // What has callees may have a side effect in them.
    return x.HasSideEffect() ||
           (!x.callees().empty() && x.opcode() != Opcode::kReduce);
  });
}

}  // namespace

absl::Status OutlineLibraryCalls(
    Computation& computation,
    absl::FunctionRef<bool(const Instruction& product)> wanted) {
  // Dead users would hide that a value has only one, so each stage is swept.
  const auto stage = [&](absl::FunctionRef<void(Instruction&)> step) {
    RemoveDead(computation);
    for (Instruction* product : ProductsIn(computation)) {
      if (wanted(*product)) step(*product);
    }
  };
  stage([](Instruction& product) {
    if (!MatchProduct(product).ok()) ArrangeForLibrary(product);
  });
  stage([](Instruction& product) {
    const absl::StatusOr<LibraryMatch> match = MatchProduct(product);
    if (match.ok()) PrepareQuantization(*match);
  });
  absl::Status status;
  stage([&](Instruction& product) {
    const absl::StatusOr<LibraryMatch> match = MatchProduct(product);
    if (match.ok()) Outliner(product, *match).Run();
    status.Update(match.status());
  });
  RemoveDead(computation);
  return status;
}

void GiveToLibrary(Instruction& fusion) {
  if (AsksForLibrary(fusion)) return;
  SetConfigText(fusion, ConfigToString({.library = true}));
}

}  // namespace xla_gpu
