// The verifier's rules for operations that move or reinterpret elements.

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/integer_math.h"
#include "base/status_macros.h"
#include "hlo/operation_rules.h"

namespace xla_gpu {
namespace {

absl::Status CheckCount(std::string_view name, int64_t count,
                        const Shape& operand) {
  REQUIRE(count == operand.rank(), name,
          " must have one entry for each dimension of ", operand, ", but has ",
          count, ".");
  return absl::OkStatus();
}

// For dynamic-slice and dynamic-update-slice.
absl::Status CheckDynamicWindow(const Instruction& x, int64_t first_start,
                                const Dims& sizes) {
  const Shape& whole = OperandShape(x);
  REQUIRE(x.operand_count() - first_start == whole.rank(),
          "it needs one scalar start for each dimension of ", whole,
          ", but has ", x.operand_count() - first_start, ".");
  RETURN_IF_ERROR(CheckCount("the window", sizes.size(), whole));
  for (int64_t d = 0; d < whole.rank(); ++d) {
    const Shape& start = OperandShape(x, first_start + d);
    REQUIRE(start.rank() == 0 && IsInteger(start.type()), "start ", d,
            " must be a scalar integer, but is ", start, ".");
    REQUIRE(sizes[d] >= 0 && sizes[d] <= whole.dim(d), "a window of ", sizes,
            " does not fit in ", whole, ".");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckBitcast(const Instruction& x) {
  const Shape& from = OperandShape(x);
  const Shape& to = x.shape();
  REQUIRE(to.is_array() && from.element_count() * BitWidth(from.type()) ==
                               to.element_count() * BitWidth(to.type()),
          from, " and ", to, " must have the same number of bits.");
  return absl::OkStatus();
}

absl::Status CheckBitcastConvert(const Instruction& x) {
  const Shape& from = OperandShape(x);
  const int from_bits = BitWidth(from.type());
  const int to_bits = BitWidth(x.shape().type());
  Dims dims = from.dims();
  if (from_bits > to_bits) dims.push_back(from_bits / to_bits);
  if (from_bits < to_bits) {
    REQUIRE(!dims.empty() && dims.back() == to_bits / from_bits,
            "the last dimension of ", from, " must have size ",
            to_bits / from_bits, " to fill an element of ", x.shape(), ".");
    dims.pop_back();
  }
  return CheckResult(x, x.shape().type(), dims);
}

absl::Status CheckBroadcast(const Instruction& x) {
  const Shape& from = OperandShape(x);
  RETURN_IF_ERROR(CheckCount("dimensions", x.dimensions().size(), from));
  RETURN_IF_ERROR(
      CheckDimensionList("dimensions", x.dimensions(), x.shape().rank()));
  for (int64_t d = 0; d < from.rank(); ++d) {
    REQUIRE(from.dim(d) == x.shape().dim(x.dimensions()[d]), "dimension ", d,
            " of ", from, " and dimension ", x.dimensions()[d], " of ",
            x.shape(), " must have the same size.");
  }
  return CheckResult(x, from.type(), x.shape().dims());
}

absl::Status CheckConcatenate(const Instruction& x) {
  const Shape& first = OperandShape(x);
  REQUIRE(x.dimensions().size() == 1, "dimensions must have one entry.");
  RETURN_IF_ERROR(
      CheckDimensionList("dimensions", x.dimensions(), first.rank()));
  const int64_t d = x.dimensions()[0];
  Dims dims = first.dims();
  int64_t total = 0;
  for (const Instruction* operand : x.operands()) {
    const Shape& part = operand->shape();
    if (part.rank() == first.rank()) dims[d] = part.dim(d);
    REQUIRE(part.type() == first.type() && part.dims() == dims, first, " and ",
            part, " may differ only in dimension ", d, ".");
    total += dims[d];
    REQUIRE(total <= Shape::kMaxBytes, "the result is too large.");
  }
  dims[d] = total;
  return CheckResult(x, first.type(), dims);
}

absl::Status CheckDynamicSlice(const Instruction& x) {
  const Dims& sizes = x.attrs<DynamicSliceAttrs>().dynamic_slice_sizes;
  RETURN_IF_ERROR(CheckDynamicWindow(x, 1, sizes));
  return CheckResult(x, OperandShape(x).type(), sizes);
}

absl::Status CheckDynamicUpdateSlice(const Instruction& x) {
  REQUIRE(x.operand_count() >= 2, "it needs an operand and an update.");
  const Shape& update = OperandShape(x, 1);
  REQUIRE(update.type() == OperandShape(x).type(), "the update ", update,
          " must have the element type of ", OperandShape(x), ".");
  RETURN_IF_ERROR(CheckDynamicWindow(x, 2, update.dims()));
  return CheckResult(x, OperandShape(x));
}

absl::Status CheckPad(const Instruction& x) {
  const Shape& from = OperandShape(x);
  const std::vector<Padding>& padding = x.attrs<PadAttrs>().padding;
  REQUIRE(OperandShape(x, 1) == Shape::Scalar(from.type()),
          "the padding value must be ", Shape::Scalar(from.type()), ", but is ",
          OperandShape(x, 1), ".");
  RETURN_IF_ERROR(CheckCount("padding", padding.size(), from));
  Dims dims = from.dims();
  for (int64_t d = 0; d < from.rank(); ++d) {
    constexpr int64_t kMax = Shape::kMaxBytes;
    const auto [low, high, interior] = padding[d];
    const int64_t gaps = std::max<int64_t>(dims[d] - 1, 0);
    REQUIRE(interior >= 0, "interior padding must not be negative.");
    REQUIRE(std::min(low, high) >= -kMax && std::max(low, high) <= kMax &&
                interior <= kMax / (gaps + 1),
            "the padding of dimension ", d, " is too large.");
    dims[d] += low + high + gaps * interior;
  }
  return CheckResult(x, from.type(), dims);
}

absl::Status CheckReshape(const Instruction& x) {
  const Shape& from = OperandShape(x);
  REQUIRE(from.element_count() == x.shape().element_count(), from, " and ",
          x.shape(), " must have the same number of elements.");
  return CheckResult(x, from.type(), x.shape().dims());
}

absl::Status CheckReverse(const Instruction& x) {
  const Shape& from = OperandShape(x);
  RETURN_IF_ERROR(
      CheckDimensionList("dimensions", x.dimensions(), from.rank()));
  return CheckResult(x, from);
}

absl::Status CheckSlice(const Instruction& x) {
  const Shape& from = OperandShape(x);
  const std::vector<SliceRange>& ranges = x.attrs<SliceAttrs>().slice;
  RETURN_IF_ERROR(CheckCount("slice", ranges.size(), from));
  Dims dims = from.dims();
  for (int64_t d = 0; d < from.rank(); ++d) {
    const auto [start, limit, stride] = ranges[d];
    REQUIRE(0 <= start && start <= limit && limit <= dims[d], "[", start, ":",
            limit, "] is no range within dimension ", d, " of ", from, ".");
    REQUIRE(stride > 0 && stride <= Shape::kMaxBytes, "the stride ", stride,
            " must be positive and at most ", Shape::kMaxBytes, ".");
    dims[d] = CeilDiv(limit - start, stride);
  }
  return CheckResult(x, from.type(), dims);
}

absl::Status CheckTranspose(const Instruction& x) {
  const Shape& from = OperandShape(x);
  RETURN_IF_ERROR(CheckCount("dimensions", x.dimensions().size(), from));
  RETURN_IF_ERROR(
      CheckDimensionList("dimensions", x.dimensions(), from.rank()));
  return CheckResult(x, from.type(), Pick(from.dims(), x.dimensions()));
}

}  // namespace xla_gpu
