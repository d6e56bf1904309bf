#include "hlo/evaluator/indexing.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "base/integer_math.h"

namespace xla_gpu::evaluator {

bool NextIndex(const Dims& sizes, Dims& index) {
  for (int64_t d = std::ssize(index) - 1; d >= 0; --d) {
    if (++index[d] < sizes[d]) return true;
    index[d] = 0;
  }
  return false;
}

int64_t OffsetOf(const Dims& index, const Dims& strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(),
                            int64_t{0});
}

Dims AllOffsets(const Dims& sizes, const Dims& strides) {
  Dims offsets(Product(sizes));
  Dims index(sizes.size());
  for (int64_t& offset : offsets) {
    offset = OffsetOf(index, strides);
    NextIndex(sizes, index);
  }
  return offsets;
}

View WholeArray(const Shape& shape) {
  return {0, RowMajorStrides(shape.dims())};
}

void CopyBlock(const Dims& sizes, const Literal& from, const View& source,
               Literal& to, const View& destination) {
  if (Product(sizes) == 0) return;
  const int width = ByteWidth(from.shape().type());
  const std::byte* input = from.bytes().data();
  std::byte* output = to.mutable_bytes().data();
  const int64_t row_size = sizes.empty() ? 1 : sizes.back();
  const int64_t read_step = sizes.empty() ? 1 : source.strides.back();
  const int64_t write_step = sizes.empty() ? 1 : destination.strides.back();
  const int64_t run = read_step == 1 && write_step == 1 ? row_size : 1;
  Dims row(sizes.empty() ? 0 : sizes.size() - 1);
  do {
    const int64_t read = source.start + OffsetOf(row, source.strides);
    const int64_t write =
        destination.start + OffsetOf(row, destination.strides);
    for (int64_t i = 0; i < row_size; i += run) {
      std::memcpy(output + (write + i * write_step) * width,
                  input + (read + i * read_step) * width, run * width);
    }
  } while (NextIndex(sizes, row));
}

Literal ReadBlock(const Shape& shape, const Literal& from, const View& source) {
  Literal result(shape);
  CopyBlock(shape.dims(), from, source, result, WholeArray(shape));
  return result;
}

Literal Transposed(const Literal& array, const Dims& permutation) {
  if (std::ranges::is_sorted(permutation)) return array;
  const Shape& shape = array.shape();
  return ReadBlock(Shape(shape.type(), Pick(shape.dims(), permutation)), array,
                   {0, Pick(RowMajorStrides(shape.dims()), permutation)});
}

int64_t ReadIndex(const Literal& indices, int64_t i) {
  const int64_t value = indices.GetInt(i);
  return value < 0 && indices.shape().type() == ElementType::kU64
             ? std::numeric_limits<int64_t>::max()
             : value;
}

Taps TapsAt(const WindowDim& window, int64_t input_size, int64_t output_index) {
  // Tap t lies at origin + t * rhs_dilate in the dilated operand.
  const int64_t origin = output_index * window.stride - window.pad_low;
  const int64_t last_position = (input_size - 1) * window.lhs_dilate;
  const int64_t last = std::min(
      window.size - 1, FloorDiv(last_position - origin, window.rhs_dilate));
  Taps taps;
  taps.step =
      window.lhs_dilate / std::gcd(window.lhs_dilate, window.rhs_dilate);
  taps.input_step = taps.step * window.rhs_dilate / window.lhs_dilate;
  const int64_t first =
      std::max<int64_t>(0, CeilDiv(-origin, window.rhs_dilate));
  for (int64_t tap = first; tap <= last && tap < first + taps.step; ++tap) {
    const int64_t position = origin + tap * window.rhs_dilate;
    if (position % window.lhs_dilate != 0) continue;
    taps.count = (last - tap) / taps.step + 1;
    taps.first = tap;
    taps.first_input = position / window.lhs_dilate;
    break;
  }
  return taps;
}

}  // namespace xla_gpu::evaluator
