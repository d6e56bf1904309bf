#include "codegen/elements/combiner.h"

#include <algorithm>

#include "codegen/elements/element_emitter.h"
#include "codegen/kernel/float_formats.h"
#include "hlo/patterns/heroes.h"

namespace xla_gpu {
namespace {

int MostLanes(const Values& values) {
  int lanes = 1;
  for (const Value& value : values) lanes = std::max(lanes, value.lanes);
  return lanes;
}

}  // namespace

Values Call(KernelBuilder& b, const Computation& computation,
            const Values& arguments) {
  ElementEmitter elements(b, computation, MostLanes(arguments));
  for (size_t i = 0; i < arguments.size(); ++i) {
    elements.Bind(computation.parameter(i), Values{arguments[i]});
  }
  return elements.EmitRoot(0);
}

Combiner::Combiner(KernelBuilder& builder, const Computation& computation)
    : b_(builder), computation_(computation) {
  const std::optional<Opcode> plain = PlainCombiner(computation);
  if ((plain == Opcode::kAdd || plain == Opcode::kMultiply) &&
      IsFloat(computation.root()->shape().type())) {
    unrounded_ = plain;
  }
}

Values Combiner::operator()(const Values& left, const Values& right) const {
  if (unrounded_) {
    return {unrounded_ == Opcode::kAdd ? left[0] + right[0]
                                       : left[0] * right[0]};
  }
  Values arguments = left;
  arguments.insert(arguments.end(), right.begin(), right.end());
  return Call(b_, computation_, arguments);
}

Values Combiner::AcrossLanes(const Values& by_lane, int lanes) const {
  if (lanes == 1) return by_lane;
  Values total = LaneOf(by_lane, 0);
  for (int lane = 1; lane < lanes; ++lane) {
    total = (*this)(total, LaneOf(by_lane, lane));
  }
  return total;
}

Values Combiner::Finish(const Values& totals) const {
  if (!unrounded_) return totals;
  return {Convert(totals[0], computation_.root()->shape().type(), b_.target())};
}

}  // namespace xla_gpu
