#include "hlo/patterns/dot_side.h"

#include "base/integer_math.h"

namespace xla_gpu {

DotSide::DotSide(const Instruction& dot, int64_t side)
    : array(dot.operand(side)) {
  const auto& attrs = dot.attrs<DotAttrs>();
  batch = side == 0 ? attrs.lhs_batch_dims : attrs.rhs_batch_dims;
  contracting =
      side == 0 ? attrs.lhs_contracting_dims : attrs.rhs_contracting_dims;
  free = OtherDims(array->shape().rank(), batch, contracting);
}

int64_t DotSide::SizeOf(const Dims& dims) const {
  return Product(Pick(array->shape().dims(), dims));
}

}  // namespace xla_gpu
