#include "passes/scatter/expand_select_and_scatter.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/integer_math.h"
#include "passes/inlining.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

// Up to here, reading a window again from the cache beats another kernel.
constexpr int64_t kMostCheapReads = 4;
// Each window that covers an element is spelled out, which bounds their number.
constexpr int64_t kMostOverlaps = 32;

Literal Nowhere(ElementType type) { return Literal::IntScalar(type, -1); }

// In each dimension, the most windows that cover one element.
Dims OverlapsOf(const Window& window) {
  Dims overlaps;
  for (const WindowDim& dim : window) {
    overlaps.push_back(CeilDiv(dim.size, dim.stride));
  }
  return overlaps;
}

// How often the operation's own kernel reads each element.
int64_t ReadsPerElement(const Window& window) {
  int64_t reads = Product(OverlapsOf(window));
  for (const WindowDim& dim : window) reads *= dim.size;
  return reads;
}

// For each dimension, the number of windows and then the stride between them.
Dims StridedDims(const Instruction& op) {
  const Window& window = op.attrs<WindowAttrs>().window;
  Dims dims;
  for (int64_t d = 0; d < window.size(); ++d) {
    dims.insert(dims.end(), {op.operand(1)->shape().dim(d), window[d].stride});
  }
  return dims;
}

// Empty if there is none.
std::string_view ObstacleTo(const Instruction& op) {
  const Window& window = op.attrs<WindowAttrs>().window;
  for (int64_t d = 0; d < window.size(); ++d) {
    const WindowDim& dim = window[d];
    if (dim.lhs_dilate != 1 || dim.rhs_dilate != 1 || dim.pad_low < 0) {
      return "its window is dilated or cropped";
    }
    // The kernel of a scan would regroup the selection.
    if (dim.size > 1 && dim.size == op.shape().dim(d) && dim.stride == 1 &&
        dim.pad_low + dim.pad_high == dim.size - 1 &&
        std::min(dim.pad_low, dim.pad_high) == 0) {
      return "its windows are those of a scan";
    }
  }
  if (Product(OverlapsOf(window)) > kMostOverlaps) {
    return "too many windows cover each element";
  }
  if (op.shape().element_count() > std::numeric_limits<int32_t>::max()) {
    return "its operand has 2^31 elements or more";
  }
  if (!Shape(ElementType::kF64, StridedDims(op)).IsWithinLimits()) {
    return "its strides are too long, or too many";
  }
  return IsScalarFunction(*op.callee(1))
             ? ""
             : "its combiner does more than element-wise work";
}

// Numbers the elements of `op` so that those which may ask about one window all
// differ. The numbers repeat beyond that, and so mostly fit a byte.
Instruction* Positions(const Instruction& op) {
  HloBuilder b(op);
  const Window& window = op.attrs<WindowAttrs>().window;
  Dims pooled;
  Dims periods;
  for (int64_t d = 0; d < window.size(); ++d) {
    const int64_t period = RoundUp(window[d].size, window[d].stride);
    if (period == 1) continue;
    pooled.push_back(d);
    periods.push_back(std::min(period, op.shape().dim(d)));
  }
  const Shape shape(ElementType::kS32, Pick(op.shape().dims(), pooled));
  const auto splat = [&](int64_t x) {
    return b.Splat(Literal::IntScalar(shape.type(), x), shape.dims());
  };
  Instruction* numbers = splat(0);
  for (int64_t i = 0; i < periods.size(); ++i) {
    Instruction* period = splat(periods[i]);
    Instruction* earlier = b.Binary(Opcode::kMultiply, numbers, period);
    numbers = b.Binary(Opcode::kAdd, earlier,
                       b.Binary(Opcode::kRemainder, b.Iota(shape, i), period));
  }
  if (Product(periods) <= std::numeric_limits<int8_t>::max()) {
    numbers = b.Convert(numbers, ElementType::kS8);
  }
  return b.Broadcast(numbers, op.shape().dims(), pooled);
}

// Folds (value, position) pairs as `select` would. A negative position is none.
Computation* Chooser(const Instruction& op, ElementType position_type) {
  Computation* chooser = op.parent()->parent()->AddComputation("choose");
  HloBuilder b(*chooser, op.location());
  const Shape value = Shape::Scalar(op.operand(0)->shape().type());
  const Shape position = Shape::Scalar(position_type);
  const std::array best = {b.Parameter(value), b.Parameter(position)};
  const std::array next = {b.Parameter(value), b.Parameter(position)};
  Instruction* nowhere = b.Constant(Nowhere(position_type));
  Instruction* prefers =
      InlineComputation(*op.callee(0), std::array{best[0], next[0]}, *chooser);
  Instruction* has_best = b.Compare(Comparison::kNe, best[1], nowhere);
  Instruction* is_padding = b.Compare(Comparison::kEq, next[1], nowhere);
  Instruction* keeps = b.Binary(Opcode::kOr, is_padding,
                                b.Binary(Opcode::kAnd, has_best, prefers));
  chooser->set_root(b.Tuple(
      {b.Select(keeps, best[0], next[0]), b.Select(keeps, best[1], next[1])}));
  return chooser;
}

// Gives each element of `op` the entry of `per_window` for one of the windows
// that can cover it: in each dimension, the one `back` before the last.
Instruction* Spread(const Instruction& op, Instruction* per_window,
                    const Dims& back, Literal filler) {
  HloBuilder b(op);
  const Window& window = op.attrs<WindowAttrs>().window;
  Dims mapping;
  Dims repeated;
  std::vector<Padding> padding;
  for (int64_t d = 0; d < window.size(); ++d) {
    const int64_t count = per_window->shape().dim(d);
    mapping.push_back(2 * d);
    repeated.push_back(count * window[d].stride);
    const int64_t low = back[d] * window[d].stride - window[d].pad_low;
    padding.push_back({low, op.shape().dim(d) - low - repeated.back()});
  }
  return b.Pad(
      b.Reshape(b.Broadcast(per_window, StridedDims(op), mapping), repeated),
      b.Constant(std::move(filler)), std::move(padding));
}

Instruction* Expand(Instruction& op) {
  HloBuilder b(op);
  const Dims& dims = op.shape().dims();
  Instruction* source = op.operand(1);
  const Dims& windows = source->shape().dims();
  const ElementType type = op.operand(0)->shape().type();
  Instruction* positions = Positions(op);
  const ElementType position_type = positions->shape().type();
  Instruction* chosen = b.GetTupleElement(
      b.Add(Opcode::kReduceWindow,
            Shape::Tuple({Shape(type, windows), Shape(position_type, windows)}),
            {op.operand(0), positions, b.Constant(Literal(Shape::Scalar(type))),
             b.Constant(Nowhere(position_type))},
            op.attributes(), {Chooser(op, position_type)}),
      1);

  const Dims overlaps = OverlapsOf(op.attrs<WindowAttrs>().window);
  const Dims strides = RowMajorStrides(overlaps);
  const Literal zero(Shape::Scalar(source->shape().type()));
  Instruction* total = b.Broadcast(op.operand(2), dims, {});
  for (int64_t i = Product(overlaps) - 1; i >= 0; --i) {
    Dims back;
    for (size_t d = 0; d < overlaps.size(); ++d) {
      back.push_back(i / strides[d] % overlaps[d]);
    }
    Instruction* is_chosen =
        b.Compare(Comparison::kEq,
                  Spread(op, chosen, back, Nowhere(position_type)), positions);
    const std::array arguments = {total, Spread(op, source, back, zero)};
    total = b.Select(is_chosen,
                     ApplyToArrays(b, *op.callee(1), arguments, dims), total);
  }
  return total;
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  return RewriteInstructions(module, [&](Instruction& op) -> Instruction* {
    if (op.opcode() != Opcode::kSelectAndScatter ||
        op.shape().element_count() == 0 ||
        op.operand(1)->shape().element_count() == 0 ||
        ReadsPerElement(op.attrs<WindowAttrs>().window) <= kMostCheapReads) {
      return nullptr;
    }
    const std::string_view obstacle = ObstacleTo(op);
    if (obstacle.empty()) return Expand(op);
    context.remarks.push_back(
        {op.location(),
         absl::StrCat("this select-and-scatter searches each window again for "
                      "every element in it, since ",
                      obstacle, ".")});
    return nullptr;
  });
}

}  // namespace

const Pass kExpandSelectAndScatterPass = {
    "expand-select-and-scatter",
    "Select once in each of the overlapping windows of a pooling gradient",
    Run};

}  // namespace xla_gpu
