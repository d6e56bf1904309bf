// The factors of each operation.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "hlo/collectives.h"
#include "hlo/evaluator/support.h"
#include "hlo/patterns/dot_side.h"
#include "passes/spmd/factors.h"
#include "passes/spmd/partial_results.h"

namespace xla_gpu::spmd {
namespace {

using enum Opcode;
using enum Factor::Role;

// A dimension of one of an operation's arrays.
struct Dimension {
  int64_t array;
  int64_t number;
};
using Dimensions = std::vector<Dimension>;

// Fills the map of one instruction.
class Mapper {
 public:
  explicit Mapper(const Instruction& x) : x_(x), result_(x.operand_count()) {
    for (const Instruction* operand : x.operands()) {
      shapes_.push_back(operand->shape());
    }
    for (Shape& leaf : x.shape().Leaves()) shapes_.push_back(std::move(leaf));
    for (const Shape& shape : shapes_) map_.arrays.emplace_back(shape.rank());
  }

  std::optional<FactorMap> Map() && {
    const bool all_have_elements =
        std::ranges::all_of(shapes_, [](const Shape& shape) {
          return shape.is_array() && shape.element_count() > 0;
        });
    if (shapes_.empty() || !all_have_elements || !AddFactors()) {
      return std::nullopt;
    }
    return std::move(map_);
  }

 private:
  int64_t rank(int64_t array) const { return shapes_[array].rank(); }
  int64_t SizeOf(Dimension d) const { return shapes_[d.array].dim(d.number); }

  // It is minor to the factors that the dimensions have already.
  void Add(Factor factor, const Dimensions& dimensions) {
    for (const auto& [array, number] : dimensions) {
      map_.arrays[array][number].push_back(map_.factors.size());
    }
    map_.factors.push_back(factor);
  }
  void Add(Factor::Role role, const Dimensions& dimensions) {
    int64_t size = 0;
    for (const Dimension& d : dimensions) size = std::gcd(size, SizeOf(d));
    Add({size, role}, dimensions);
  }

  // Dimension `d` of each array that has one.
  Dimensions InAll(int64_t d) const {
    Dimensions all;
    for (int64_t array = 0; array < std::ssize(shapes_); ++array) {
      if (d < rank(array)) all.push_back({array, d});
    }
    return all;
  }
  // Dimension `d` of `count` arrays from `first`.
  static void Append(int64_t first, int64_t count, int64_t d, Dimensions& to) {
    for (int64_t i = 0; i < count; ++i) to.push_back({first + i, d});
  }

  // For arrays whose first `count` dimensions correspond, and are independent
  // wherever `is_apart`.
  template <typename Predicate>
  bool Aligned(int64_t count, Predicate is_apart) {
    for (int64_t d = 0; d < count; ++d) {
      Add(is_apart(d) ? kSplit : kWhole, InAll(d));
    }
    return true;
  }
  bool Batched(int64_t count) {
    return Aligned(count, [](int64_t) { return true; });
  }
  bool AlignedExcept(const Dims& touched) {
    return Aligned(rank(0), [&](int64_t d) { return !Contains(touched, d); });
  }

  // The role of a factor that only a plain `combiner` can finish.
  Factor::Role CombinedBy(Opcode combiner) {
    if (!CanCombine(combiner, shapes_[result_].type())) return kWhole;
    map_.combiner = combiner;
    return kCombined;
  }

  bool AddFactors() {
    if (IsElementwise(x_.opcode())) return Batched(rank(result_));
    if (IsCollective(x_.opcode())) {
      return result_ == 1 &&
             AlignedExcept(x_.attrs<CollectiveAttrs>().dimensions);
    }
    switch (x_.opcode()) {
      case kCopy:
      case kMap:
        return Batched(rank(result_));
      case kBitcastConvert:
        return Batched(std::min(rank(0), rank(result_)));
      case kBroadcast:
        return Broadcast();
      case kTranspose:
        return Transpose();
      case kReshape:
        return Reshape();
      case kSlice:
      case kDynamicSlice:
      case kDynamicUpdateSlice:
        return Slice();
      case kPad:
        return Aligned(rank(0), [&](int64_t d) {
          return x_.attrs<PadAttrs>().padding[d] == Padding();
        });
      case kConcatenate:
      case kReverse:
        return AlignedExcept(x_.dimensions());
      case kSort:
        return AlignedExcept(x_.attrs<SortAttrs>().dimensions);
      case kReduceWindow:
      case kSelectAndScatter:
        return Aligned(rank(0), [&](int64_t d) {
          return x_.attrs<WindowAttrs>().window[d] == WindowDim() ||
                 IsScanAlong(x_, d);
        });
      case kTopK:
        return TopK();
      case kReduce:
        return Reduce();
      case kDot:
        return Dot();
      case kConvolution:
        return Convolution();
      case kGather:
        return Gather();
      case kScatter:
        return Scatter();
      case kCholesky:
      case kTriangularSolve:
        return Batched(rank(0) - 2);
      case kFft:
        return Batched(rank(0) - std::ssize(x_.attrs<FftAttrs>().fft_length));
      case kCustomCall:
        return CustomCall();
      default:
        return false;
    }
  }

  bool CustomCall() {
    switch (BuiltinCallOf(x_)) {
      case BuiltinCall::kNone:
        return false;
      case BuiltinCall::kIdentity:
        return Batched(rank(0));
      case BuiltinCall::kTopK:
        return Batched(rank(0) - 1);
      case BuiltinCall::kApproxTopK:
        return AlignedExcept({ApproxTopKDimensionOf(x_).value_or(0)});
      default:
        return Batched(rank(0) - 2);
    }
  }

  bool Broadcast() {
    const Dims& mapping = x_.dimensions();
    for (int64_t d = 0; d < rank(0); ++d) {
      if (SizeOf({0, d}) > 1) Add(kSplit, {{0, d}, {1, mapping[d]}});
    }
    for (int64_t d = 0; d < rank(1); ++d) {
      if (map_.arrays[1][d].empty()) Add(kSplit, {{1, d}});
    }
    return true;
  }

  bool Transpose() {
    for (int64_t d = 0; d < rank(1); ++d) {
      Add(kSplit, {{0, x_.dimensions()[d]}, {1, d}});
    }
    return true;
  }

  // For a slice, or an update. One element thick, it lies within one tile.
  bool Slice() {
    const bool is_update = x_.opcode() == kDynamicUpdateSlice;
    for (int64_t d = 0; d < rank(0); ++d) {
      const int64_t size = SizeOf({is_update ? 1 : result_, d});
      if (size == SizeOf({0, d})) {
        Add(kSplit, InAll(d));
      } else if (is_update) {
        Add(size == 1 ? kSplit : kWhole, {{0, d}, {result_, d}});
      } else if (size == 1) {
        Add(CombinedBy(SumOf(shapes_[0].type())), {{0, d}});
      } else {
        Add(kWhole, InAll(d));
      }
    }
    return true;
  }

  bool Reshape() {
    // The current dimension on each side, and what is left of it.
    Dimension from = {0, -1};
    Dimension to = {1, -1};
    int64_t from_left = 1;
    int64_t to_left = 1;
    const auto next_size = [&](Dimension& d) {
      ++d.number;
      return SizeOf(d);
    };
    while (true) {
      while (from_left == 1 && from.number + 1 < rank(0)) {
        from_left = next_size(from);
      }
      if (from_left == 1) return true;
      while (to_left == 1) to_left = next_size(to);
      const int64_t common = std::gcd(from_left, to_left);
      if (common > 1) Add({common}, {from, to});
      from_left /= common;
      to_left /= common;
      if (from_left == 1 || to_left == 1) continue;
      // Nothing corresponds until both sides end a dimension together.
      while (from_left != to_left) {
        if (from_left < to_left) {
          from_left *= next_size(from);
        } else {
          to_left *= next_size(to);
        }
      }
      from_left = to_left = 1;
    }
  }

  bool TopK() {
    const Dimension row = {0, rank(0) - 1};
    Add({SizeOf(row), kCombined, SizeOf(row) / x_.attrs<TopKAttrs>().k}, {row});
    return Batched(row.number);
  }

  bool Reduce() {
    const int64_t count = result_ / 2;
    const Dims kept = OtherDims(rank(0), x_.dimensions());
    for (int64_t d = 0; d < std::ssize(kept); ++d) {
      Dimensions dimensions;
      Append(0, count, kept[d], dimensions);
      Append(result_, count, d, dimensions);
      Add(kSplit, dimensions);
    }
    map_.combiner = CombinerOf(*x_.callee());
    if (map_.combiner) map_.start = 1;
    // Any other combiner needs the elements in order, and its results would
    // lose too much if they were narrow floats.
    const ElementType type = shapes_[0].type();
    bool can_split = !IsFloat(type) || BitWidth(type) >= 16;
    for (const int64_t d : OtherDims(rank(0), kept)) {
      Dimensions dimensions;
      Append(0, count, d, dimensions);
      Add(can_split ? kCombined : kWhole, dimensions);
      if (!map_.combiner && SizeOf({0, d}) > 1) can_split = false;
    }
    return true;
  }

  bool Dot() {
    const DotSide lhs(x_, 0);
    const DotSide rhs(x_, 1);
    int64_t next = 0;
    for (size_t i = 0; i < lhs.batch.size(); ++i) {
      Add(kSplit, {{0, lhs.batch[i]}, {1, rhs.batch[i]}, {2, next++}});
    }
    for (const int64_t d : lhs.free) Add(kSplit, {{0, d}, {2, next++}});
    for (const int64_t d : rhs.free) Add(kSplit, {{1, d}, {2, next++}});
    for (size_t i = 0; i < lhs.contracting.size(); ++i) {
      Add(CombinedBy(kAdd), {{0, lhs.contracting[i]}, {1, rhs.contracting[i]}});
    }
    return true;
  }

  // With groups, it is they that divide the features.
  bool Convolution() {
    const auto& attrs = x_.attrs<ConvolutionAttrs>();
    const ConvolutionLabels& labels = attrs.dim_labels;
    const Dimension batch = {0, labels.input_batch};
    const Dimension feature = {0, labels.input_feature};
    const Dimension filter = {1, labels.kernel_output_feature};
    const Dimension output = {2, labels.output_feature};
    if (attrs.batch_group_count > 1) {
      Add({attrs.batch_group_count}, {batch, filter, output});
    } else {
      Add(kSplit, {batch, {2, labels.output_batch}});
    }
    if (attrs.feature_group_count > 1) {
      Add({attrs.feature_group_count}, {feature, filter, output});
    } else {
      Add(CombinedBy(kAdd), {feature, {1, labels.kernel_input_feature}});
    }
    if (attrs.batch_group_count == 1 && attrs.feature_group_count == 1) {
      Add(kSplit, {filter, output});
    }
    for (size_t i = 0; i < labels.input_spatial.size(); ++i) {
      Add(kWhole,
          {{0, labels.input_spatial[i]}, {2, labels.output_spatial[i]}});
    }
    return true;
  }

  bool Gather() {
    const auto& gather = x_.attrs<GatherAttrs>();
    const Dims batch = OtherDims(rank(2), gather.offset_dims);
    const Dims of_indices = OtherDims(rank(1), {gather.index_vector_dim});
    for (size_t i = 0; i < batch.size(); ++i) {
      Dimensions dimensions = {{1, of_indices[i]}, {2, batch[i]}};
      for (size_t j = 0; j < gather.operand_batching_dims.size(); ++j) {
        if (gather.start_indices_batching_dims[j] != of_indices[i]) continue;
        dimensions.push_back({0, gather.operand_batching_dims[j]});
      }
      Add(kSplit, dimensions);
    }
    const Dims window = OtherDims(rank(0), gather.collapsed_slice_dims,
                                  gather.operand_batching_dims);
    for (size_t i = 0; i < window.size(); ++i) {
      if (gather.slice_sizes[window[i]] != SizeOf({0, window[i]})) continue;
      Add(kSplit, {{0, window[i]}, {2, gather.offset_dims[i]}});
    }
    // One partition has the element, and the others give zeros.
    for (const int64_t d : gather.start_index_map) {
      if (gather.slice_sizes[d] != 1 || SizeOf({0, d}) == 1) continue;
      Add(CombinedBy(SumOf(shapes_[0].type())), {{0, d}});
    }
    return true;
  }

  bool Scatter() {
    const auto& scatter = x_.attrs<ScatterAttrs>();
    const int64_t count = result_ / 2;
    const int64_t indices = count;
    const int64_t updates = count + 1;
    const auto with_operand = [&](int64_t d, Dimensions dimensions) {
      Append(0, count, d, dimensions);
      Append(result_, count, d, dimensions);
      return dimensions;
    };
    map_.combiner = CombinerOf(*x_.callee());
    if (map_.combiner) map_.start = 0;

    const Dims batch = OtherDims(rank(updates), scatter.update_window_dims);
    const Dims of_indices =
        OtherDims(rank(indices), {scatter.index_vector_dim});
    for (size_t i = 0; i < batch.size(); ++i) {
      Dimensions dimensions = {{indices, of_indices[i]}};
      Append(updates, count, batch[i], dimensions);
      const Dims& paired = scatter.scatter_indices_batching_dims;
      const size_t j =
          std::ranges::find(paired, of_indices[i]) - paired.begin();
      if (j < paired.size()) {
        Add(kSplit, with_operand(scatter.input_batching_dims[j], dimensions));
      } else {
        Add(map_.combiner ? kCombined : kWhole, dimensions);
      }
    }
    const Dims window = OtherDims(rank(0), scatter.inserted_window_dims,
                                  scatter.input_batching_dims);
    for (const int64_t d : OtherDims(rank(0), scatter.input_batching_dims)) {
      const size_t i = std::ranges::find(window, d) - window.begin();
      const int64_t size =
          i < window.size() ? SizeOf({updates, scatter.update_window_dims[i]})
                            : 1;
      Dimensions dimensions;
      if (i < window.size() && size == SizeOf({0, d})) {
        Append(updates, count, scatter.update_window_dims[i], dimensions);
      }
      // Each partition drops the updates that miss its own range.
      const bool is_by_index =
          size == 1 && Contains(scatter.scatter_dims_to_operand_dims, d);
      Add(is_by_index || !dimensions.empty() ? kSplit : kWhole,
          with_operand(d, dimensions));
    }
    return true;
  }

  const Instruction& x_;
  // The number of the result's first array.
  int64_t result_;
  std::vector<Shape> shapes_;
  FactorMap map_;
};

}  // namespace

std::optional<FactorMap> FactorsOf(const Instruction& x) {
  return Mapper(x).Map();
}

}  // namespace xla_gpu::spmd
