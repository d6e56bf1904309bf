#include "passes/kernel_forms/hoist_reduce_inits.h"

#include "hlo/builder.h"
#include "hlo/patterns/heroes.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

Instruction* HoistInit(Instruction& reduce) {
  if (HeroOf(reduce) != Hero::kReduce) return nullptr;
  const std::optional<Literal> identity = IdentityOf(*reduce.callee());
  if (!identity) return nullptr;
  // Either zero will do: adding one of them twice is the same as adding it
  // once.
  const Literal* init = SplatValue(*reduce.operand(1));
  if (init != nullptr && init->GetDouble(0) == identity->GetDouble(0)) {
    return nullptr;
  }

  HloBuilder b(reduce);
  const Opcode opcode = *PlainCombiner(*reduce.callee());
  const ElementType wide = AccumulatorType(reduce.shape().type());
  Computation* combiner = b.BinaryComputation(opcode, wide);
  Instruction* total = b.Reduce({b.Convert(reduce.operand(0), wide)},
                                {b.Constant(*IdentityOf(*combiner))},
                                reduce.dimensions(), combiner);
  Instruction* start = b.Broadcast(b.Convert(reduce.operand(1), wide),
                                   reduce.shape().dims(), {});
  return b.Convert(b.Binary(opcode, start, total), reduce.shape().type());
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  return RewriteInstructions(module, HoistInit);
}

}  // namespace

std::optional<Literal> IdentityOf(const Computation& combiner) {
  const std::optional<Opcode> opcode = PlainCombiner(combiner);
  if (opcode != Opcode::kAdd && opcode != Opcode::kXor &&
      opcode != Opcode::kMultiply) {
    return std::nullopt;
  }
  return Literal::FloatScalar(combiner.root()->shape().type(),
                              opcode == Opcode::kMultiply ? 1.0 : -0.0);
}

const Pass kHoistReduceInitsPass = {
    "hoist-reduce-inits", "Apply a reduction's initial value exactly once",
    Run};

}  // namespace xla_gpu
