#ifndef XLA_GPU_HLO_EVALUATOR_INDEXING_H_
#define XLA_GPU_HLO_EVALUATOR_INDEXING_H_

#include <cstdint>

#include "hlo/attributes.h"
#include "hlo/literal.h"
#include "hlo/shape.h"

namespace xla_gpu::evaluator {

// Steps `index` to the next one below `sizes` in row-major order. After the
// last it returns false, with `index` at zero again.
bool NextIndex(const Dims& sizes, Dims& index);

// The sum of index[d] * strides[d].
int64_t OffsetOf(const Dims& index, const Dims& strides);

// That sum for every index below `sizes`, in row-major order.
Dims AllOffsets(const Dims& sizes, const Dims& strides);

// Where the elements of a block lie within an array.
struct View {
  int64_t start = 0;
  Dims strides;
};

View WholeArray(const Shape& shape);

void CopyBlock(const Dims& sizes, const Literal& from, const View& source,
               Literal& to, const View& destination);

// An array of `shape` that holds the block of `from` at `source`.
Literal ReadBlock(const Shape& shape, const Literal& from, const View& source);

Literal Transposed(const Literal& array, const Dims& permutation);

// Element `i` of `indices` as a position. An unsigned one too large for the
// result gives the largest, which is out of range for any array.
int64_t ReadIndex(const Literal& indices, int64_t i);

// The taps along one dimension of a window that fall on real elements, rather
// than on padding or the holes of a dilation. They are evenly spaced.
struct Taps {
  int64_t count = 0;
  int64_t first = 0;  // In the window.
  int64_t step = 0;
  int64_t first_input = 0;  // In the operand.
  int64_t input_step = 0;
};

Taps TapsAt(const WindowDim& window, int64_t input_size, int64_t output_index);

}  // namespace xla_gpu::evaluator

#endif  // XLA_GPU_HLO_EVALUATOR_INDEXING_H_
