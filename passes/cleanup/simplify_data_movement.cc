#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "passes/cleanup/simplify_rules.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

// Rules that go through a concatenate's operands for each of its users stop at
// this many, or they would be quadratic.
constexpr int64_t kMaxConcatenateOperands = 128;

// The dimension numbers whose size is not 1.
Dims LongDims(const Shape& shape) {
  Dims dims;
  for (int64_t d = 0; d < shape.rank(); ++d) {
    if (shape.dim(d) != 1) dims.push_back(d);
  }
  return dims;
}

// Succeeds unless the reshape merges a dimension of the broadcast's operand
// with a new one, or splits such a merger anew.
Instruction* ReshapeOfBroadcast(Instruction& x, const Instruction& broadcast) {
  // Neighbouring dimensions of the same kind, as one.
  struct Run {
    bool from_operand;
    int64_t size;
  };
  if (!std::ranges::is_sorted(broadcast.dimensions())) return nullptr;
  std::vector<Run> runs;
  const Shape& source = broadcast.operand(0)->shape();
  const Dims kept = Pick(broadcast.dimensions(), LongDims(source));
  for (int64_t d : LongDims(broadcast.shape())) {
    const bool from_operand = std::ranges::binary_search(kept, d);
    if (runs.empty() || runs.back().from_operand != from_operand) {
      runs.push_back({from_operand, 1});
    }
    runs.back().size *= broadcast.shape().dim(d);
  }
  Dims mapping;
  auto run = runs.begin();
  for (int64_t d : LongDims(x.shape())) {
    if (run->size % x.shape().dim(d) != 0) return nullptr;
    if (run->from_operand) mapping.push_back(d);
    run->size /= x.shape().dim(d);
    if (run->size == 1) ++run;
  }
  HloBuilder builder(x);
  return builder.Broadcast(
      builder.Reshape(broadcast.operand(0), Pick(x.shape().dims(), mapping)),
      x.shape().dims(), mapping);
}

Instruction* SimplifyReshape(Instruction& x) {
  Instruction* operand = x.operand(0);
  HloBuilder builder(x);
  if (operand->shape() == x.shape()) return operand;
  if (operand->opcode() == Opcode::kReshape) {
    return builder.Reshape(operand->operand(0), x.shape().dims());
  }
  if (operand->opcode() == Opcode::kBroadcast) {
    return ReshapeOfBroadcast(x, *operand);
  }
  if (SplatValue(*operand) != nullptr) {
    return builder.Broadcast(operand, x.shape().dims(), {});
  }
  return nullptr;
}

// A broadcast of `source` in which only dimensions longer than 1 are mapped,
// and those in ascending order.
Instruction* OrderedBroadcast(HloBuilder& builder, Instruction* source,
                              const Dims& dims, const Dims& all_mapping) {
  const Dims long_dims = LongDims(source->shape());
  const Dims mapping = Pick(all_mapping, long_dims);
  Dims order = AllDims(mapping.size());
  std::ranges::sort(order, {}, [&](int64_t d) { return mapping[d]; });
  source = builder.Reshape(source, Pick(source->shape().dims(), long_dims));
  return builder.Broadcast(builder.Transpose(source, order), dims,
                           Pick(mapping, order));
}

Instruction* SimplifyBroadcast(Instruction& x) {
  Instruction* operand = x.operand(0);
  const Dims& dims = x.shape().dims();
  const Dims& mapping = x.dimensions();
  HloBuilder builder(x);
  if (operand->opcode() == Opcode::kBroadcast) {
    return OrderedBroadcast(builder, operand->operand(0), dims,
                            Pick(mapping, operand->dimensions()));
  }
  if (!std::ranges::is_sorted(mapping) ||
      std::ranges::count(operand->shape().dims(), 1) != 0) {
    return OrderedBroadcast(builder, operand, dims, mapping);
  }
  if (operand->shape() == x.shape()) return operand;
  // A broadcast constant stays one, which is how other rules know it.
  if (operand->shape().element_count() == x.shape().element_count() &&
      SplatValue(x) == nullptr) {
    return builder.Reshape(operand, dims);
  }
  return nullptr;
}

Instruction* SimplifyTranspose(Instruction& x) {
  Instruction* operand = x.operand(0);
  const Dims& permutation = x.dimensions();
  HloBuilder builder(x);
  if (std::ranges::is_sorted(Pick(permutation, LongDims(x.shape())))) {
    return builder.Reshape(operand, x.shape().dims());
  }
  if (operand->opcode() == Opcode::kTranspose) {
    return builder.Transpose(operand->operand(0),
                             Pick(operand->dimensions(), permutation));
  }
  if (operand->opcode() == Opcode::kBroadcast) {
    return OrderedBroadcast(
        builder, operand->operand(0), x.shape().dims(),
        Pick(InversePermutation(permutation), operand->dimensions()));
  }
  return nullptr;
}

SliceRange RangeOf(int64_t start, int64_t count, int64_t stride) {
  if (count == 1) return {start, start + 1, 1};
  return {start, start + (count - 1) * stride + 1, stride};
}

// Succeeds if the slice lies within one operand.
Instruction* SliceOfConcatenate(Instruction& x, const Instruction& whole) {
  if (whole.operand_count() > kMaxConcatenateOperands) return nullptr;
  const int64_t d = whole.dimensions()[0];
  std::vector<SliceRange> ranges = x.attrs<SliceAttrs>().slice;
  SliceRange& range = ranges[d];
  range = RangeOf(range.start, x.shape().dim(d), range.stride);
  for (Instruction* part : whole.operands()) {
    const int64_t size = part->shape().dim(d);
    if (range.limit <= size) return HloBuilder(x).Slice(part, ranges);
    if (range.start < size) break;
    range.start -= size;
    range.limit -= size;
  }
  return nullptr;
}

Instruction* SimplifySlice(Instruction& x) {
  Instruction* operand = x.operand(0);
  if (operand->shape() == x.shape()) return operand;
  std::vector<SliceRange> ranges = x.attrs<SliceAttrs>().slice;
  HloBuilder builder(x);
  switch (operand->opcode()) {
    case Opcode::kSlice:
      for (size_t d = 0; d < ranges.size(); ++d) {
        const SliceRange& first = operand->attrs<SliceAttrs>().slice[d];
        const int64_t count = x.shape().dim(d);
        ranges[d] = RangeOf(first.start + ranges[d].start * first.stride, count,
                            count == 1 ? 1 : first.stride * ranges[d].stride);
      }
      return builder.Slice(operand->operand(0), ranges);
    case Opcode::kBroadcast: {
      std::vector<SliceRange> kept;
      for (int64_t d : operand->dimensions()) kept.push_back(ranges[d]);
      return builder.Broadcast(builder.Slice(operand->operand(0), kept),
                               x.shape().dims(), operand->dimensions());
    }
    case Opcode::kConcatenate:
      return SliceOfConcatenate(x, *operand);
    default:
      return nullptr;
  }
}

Instruction* SimplifyDynamicSlice(Instruction& x) {
  Instruction* operand = x.operand(0);
  HloBuilder builder(x);
  if (SplatValue(*operand) != nullptr && operand->shape().rank() > 0) {
    return builder.Broadcast(operand->operand(0), x.shape().dims(), {});
  }
  std::vector<SliceRange> ranges;
  for (int64_t d = 0; d < x.shape().rank(); ++d) {
    const int64_t room = operand->shape().dim(d) - x.shape().dim(d);
    int64_t start = 0;
    if (room > 0) {
      const Literal* value = SplatValue(*x.operand(1 + d));
      if (value == nullptr) return nullptr;
      start = ClampedStart(*value, room);
    }
    ranges.push_back({start, start + x.shape().dim(d), 1});
  }
  return builder.Slice(operand, std::move(ranges));
}

bool AreSameScalar(const Instruction& a, const Instruction& b) {
  const Literal* x = SplatValue(a);
  const Literal* y = SplatValue(b);
  return &a == &b || (x != nullptr && y != nullptr && *x == *y);
}

Instruction* SimplifyPad(Instruction& x) {
  Instruction* operand = x.operand(0);
  std::vector<Padding> padding = x.attrs<PadAttrs>().padding;
  HloBuilder builder(x);
  if (std::ranges::any_of(padding,
                          [](const Padding& p) { return p.interior != 0; })) {
    return nullptr;
  }
  if (std::ranges::all_of(padding, [](const Padding& p) {
        return p.low <= 0 && p.high <= 0;
      })) {
    std::vector<SliceRange> ranges(padding.size());
    for (size_t d = 0; d < padding.size(); ++d) {
      ranges[d] = {-padding[d].low, x.shape().dim(d) - padding[d].low, 1};
    }
    return builder.Slice(operand, std::move(ranges));
  }
  if (operand->opcode() != Opcode::kPad ||
      !AreSameScalar(*operand->operand(1), *x.operand(1))) {
    return nullptr;
  }
  for (size_t d = 0; d < padding.size(); ++d) {
    const Padding& first = operand->attrs<PadAttrs>().padding[d];
    // What the first one cut off must not come back.
    if (first.low < 0 || first.high < 0) return nullptr;
    padding[d] = {first.low + padding[d].low, first.high + padding[d].high,
                  first.interior};
  }
  return builder.Pad(operand->operand(0), x.operand(1), std::move(padding));
}

Instruction* SimplifyConcatenate(Instruction& x) {
  if (x.operand_count() == 1) return x.operand(0);
  std::vector<Instruction*> parts;
  bool merged = false;
  for (Instruction* part : x.operands()) {
    if (part->opcode() == Opcode::kConcatenate &&
        part->dimensions() == x.dimensions() && part->users().size() == 1 &&
        std::ssize(parts) + part->operand_count() + x.operand_count() <=
            kMaxConcatenateOperands) {
      parts.insert(parts.end(), part->operands().begin(),
                   part->operands().end());
      merged = true;
    } else {
      parts.push_back(part);
    }
  }
  if (!merged) return nullptr;
  return HloBuilder(x).Concatenate(std::move(parts), x.dimensions()[0]);
}

Instruction* SimplifyReverse(Instruction& x) {
  Instruction* operand = x.operand(0);
  if (SplatValue(*operand) != nullptr ||
      std::ranges::all_of(x.dimensions(),
                          [&](int64_t d) { return x.shape().dim(d) == 1; })) {
    return operand;
  }
  if (operand->opcode() == Opcode::kReverse &&
      std::ranges::is_permutation(operand->dimensions(), x.dimensions())) {
    return operand->operand(0);
  }
  return nullptr;
}

}  // namespace

Instruction* SimplifyDataMovement(Instruction& x) {
  switch (x.opcode()) {
    case Opcode::kBroadcast:
      return SimplifyBroadcast(x);
    case Opcode::kConcatenate:
      return SimplifyConcatenate(x);
    case Opcode::kDynamicSlice:
      return SimplifyDynamicSlice(x);
    case Opcode::kDynamicUpdateSlice:
      return x.operand(1)->shape() == x.shape() ? x.operand(1) : nullptr;
    case Opcode::kIota:
      if (x.shape().dim(x.attrs<IotaAttrs>().iota_dimension) > 1) {
        return nullptr;
      }
      return HloBuilder(x).Splat(Literal::IntScalar(x.shape().type(), 0),
                                 x.shape().dims());
    case Opcode::kPad:
      return SimplifyPad(x);
    case Opcode::kReshape:
      return SimplifyReshape(x);
    case Opcode::kReverse:
      return SimplifyReverse(x);
    case Opcode::kSlice:
      return SimplifySlice(x);
    case Opcode::kTranspose:
      return SimplifyTranspose(x);
    default:
      return nullptr;
  }
}

}  // namespace xla_gpu
