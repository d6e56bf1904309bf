#include "passes/loops/kernel_merger.h"

#include <algorithm>
#include <utility>

#include "hlo/module.h"
#include "hlo/patterns/heroes.h"
#include "passes/inlining.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

bool IsFusion(const Instruction& x) { return x.opcode() == Opcode::kFusion; }

FusionKind KindOf(const Computation& body) {
  FusionKind kind = FusionKind::kLoop;
  for (const Instruction* x : body.instructions()) {
    if (x->opcode() == Opcode::kCustomCall) return FusionKind::kCustom;
    if (HeroOf(*x) != Hero::kNone) kind = FusionKind::kInput;
  }
  return kind;
}

}  // namespace

ArraySource::ArraySource(Instruction* x) : producer(x) {
  while (producer->opcode() == Opcode::kReshape ||
         producer->opcode() == Opcode::kGetTupleElement) {
    if (const auto* element =
            std::get_if<TupleIndexAttrs>(&producer->attributes())) {
      leaf += producer->operand(0)->shape().FirstLeafOf(element->index);
    }
    producer = producer->operand(0);
  }
}

KernelMerger::KernelMerger(const Instruction& main,
                           const Instruction* read_in_place)
    : main_(main),
      read_in_place_(read_in_place),
      body_(*main.parent()->parent()->AddComputation(
          IsFusion(main) ? main.callee()->name() : "fused_" + main.name())) {}

std::vector<Instruction*> KernelMerger::Absorb(const Instruction& kernel) {
  std::vector<Instruction*> inputs(kernel.operand_count());
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] =
        Input(kernel.operand(i),
              UpdatesOperand(kernel, i) && kernel.operand(i) != read_in_place_);
  }
  Instruction* result = IsFusion(kernel)
                            ? InlineComputation(*kernel.callee(), inputs, body_)
                            : body_.AddClone(kernel, std::move(inputs));
  return absorbed_[&kernel] = HloBuilder(*result).Leaves(result);
}

// What is updated in place has a parameter to itself, so that reading it as
// well shows from outside.
Instruction* KernelMerger::Input(Instruction* operand, bool is_updated) {
  const ArraySource source(operand);
  if (const auto leaves = absorbed_.find(source.producer);
      leaves != absorbed_.end()) {
    return HloBuilder(body_, operand->location())
        .Reshape(leaves->second[source.leaf], operand->shape().dims());
  }
  if (!is_updated && parameters_.contains(operand)) return parameters_[operand];
  operands_.push_back(operand);
  Instruction* parameter = body_.AddParameter(operand->shape(), operand->name(),
                                              operand->location());
  if (!is_updated) parameters_[operand] = parameter;
  return parameter;
}

Instruction* KernelMerger::Finish(std::vector<Instruction*> results,
                                  bool as_tuple) {
  // A hero with several results stays the root, where its emitter expects it.
  Instruction* first = ArraySource(results[0]).producer;
  const bool is_whole =
      first->shape().is_tuple() &&
      results.size() == first->shape().leaf_count() &&
      std::ranges::all_of(results, [&, leaf = 0](Instruction* result) mutable {
        const ArraySource source(result);
        return result->opcode() == Opcode::kGetTupleElement &&
               source.producer == first && source.leaf == leaf++;
      });
  if (!as_tuple) {
    body_.set_root(results[0]);
  } else {
    body_.set_root(
        is_whole
            ? first
            : HloBuilder(body_, main_.location()).Tuple(std::move(results)));
  }
  // Roots of the kernels that were absorbed may be left over.
  RemoveUnneeded(body_, [](const Instruction&) { return false; });
  return main_.parent()->Add(
      {.opcode = Opcode::kFusion,
       .shape = body_.root()->shape(),
       .operands = std::move(operands_),
       .attributes = FusionAttrs{KindOf(body_)},
       .callees = {&body_},
       .name = IsFusion(main_) ? main_.name() : main_.name() + ".fused",
       .location = main_.location()});
}

bool UpdatesOperand(const Instruction& kernel, int64_t i) {
  if (!IsFusion(kernel)) return i < InPlaceOperandCount(kernel);
  const Instruction* parameter = kernel.callee()->parameter(i);
  return std::ranges::any_of(parameter->users(), [&](const Instruction* user) {
    return std::ranges::count(
               user->operands().first(InPlaceOperandCount(*user)), parameter) !=
           0;
  });
}

}  // namespace xla_gpu
