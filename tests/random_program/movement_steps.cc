#include <algorithm>
#include <utility>

#include "base/integer_math.h"
#include "tests/random_program/steps.h"

namespace xla_gpu::random_program {
namespace {

using enum Opcode;

constexpr int64_t kMaxRank = 5;

// How many times larger than `dims` an array may be.
int64_t Room(const Dims& dims) {
  int64_t room = kMaxElements;
  for (int64_t size : dims) room /= std::max<int64_t>(size, 1);
  return room;
}

// The size of a window within `size`.
int64_t Part(Dice& dice, int64_t size) {
  if (size == 0 || dice.Chance(40)) return size;
  return dice.Chance(2) ? 0 : dice.Chance(25) ? 1 : dice.Between(1, size);
}

Dims Parts(Dice& dice, Dims sizes) {
  for (int64_t& size : sizes) size = Part(dice, size);
  return sizes;
}

void AppendStarts(Scope& scope, const Dims& whole, const Dims& window,
                  ElementType type, std::vector<Instruction*>& operands) {
  for (size_t d = 0; d < whole.size(); ++d) {
    operands.push_back(scope.Indices(type, {}, whole[d] - window[d]));
  }
}

// What a gather and a scatter share, in the words of the gather.
struct Indexing {
  GatherAttrs attrs;
  Dims indices;  // Their sizes.
  Dims windows;  // The sizes of the gather's result or the scatter's updates.
  int64_t index_count = 0;
  int64_t index_limit = 0;
};

Indexing ChooseIndexing(Dice& dice, const Dims& operand) {
  Indexing result;
  GatherAttrs& a = result.attrs;
  Dims window;
  Dims indexable;
  for (int64_t d = 0; d < std::ssize(operand); ++d) {
    const bool is_batching =
        operand[d] > 0 && operand.size() > 1 && dice.Chance(20);
    const bool is_collapsed = operand[d] > 0 && !is_batching && dice.Chance(45);
    a.slice_sizes.push_back(
        is_batching || is_collapsed ? 1 : Part(dice, operand[d]));
    (is_batching ? a.operand_batching_dims : indexable).push_back(d);
    if (is_collapsed) a.collapsed_slice_dims.push_back(d);
    if (!is_batching && !is_collapsed) window.push_back(a.slice_sizes[d]);
  }
  const int64_t length = indexable.empty() || dice.Chance(3)
                             ? 0
                             : dice.Between(1, indexable.size());
  a.start_index_map = Pick(indexable, dice.Some(length, indexable.size()));
  for (int64_t d : a.start_index_map) {
    result.index_limit =
        std::max(result.index_limit, operand[d] - a.slice_sizes[d]);
  }

  // The batching dimensions go anywhere among those that only the indices have.
  const Dims paired = Pick(operand, a.operand_batching_dims);
  const int64_t own_rank = std::min<int64_t>(
      dice.OneOf({0, 1, 1, 1, 2}), kMaxRank - paired.size() - window.size());
  const Dims own = dice.Sizes(own_rank, Room(Join(paired, window, {length})));
  const Dims places = dice.Shuffled(AllDims(paired.size() + own.size()));
  const Dims batch = Pick(Join(paired, own), InversePermutation(places));
  const bool is_implicit = length == 1 && dice.Chance(40);
  a.index_vector_dim = is_implicit || dice.Chance(60)
                           ? batch.size()
                           : dice.Between(0, batch.size());
  for (size_t i = 0; i < paired.size(); ++i) {
    a.start_indices_batching_dims.push_back(
        places[i] + (places[i] >= a.index_vector_dim ? 1 : 0));
  }
  result.indices = batch;
  if (!is_implicit) {
    result.indices.insert(result.indices.begin() + a.index_vector_dim, length);
  }
  result.index_count = Product(batch);

  const int64_t rank = batch.size() + window.size();
  a.offset_dims = dice.Chance(50) ? OtherDims(rank, AllDims(batch.size()))
                                  : dice.SomeSorted(window.size(), rank);
  result.windows = Pick(
      Join(window, batch),
      InversePermutation(Join(a.offset_dims, OtherDims(rank, a.offset_dims))));
  return result;
}

// Starts whose windows lie apart along the first indexed dimension.
Literal DisjointIndices(Dice& dice, const Indexing& indexing, bool sorted) {
  const GatherAttrs& a = indexing.attrs;
  const int64_t length = a.start_index_map.size();
  const int64_t step =
      std::max<int64_t>(a.slice_sizes[a.start_index_map[0]], 1);
  const int64_t inner =
      length == 1 ? 1 : RowMajorStrides(indexing.indices)[a.index_vector_dim];
  Dims order = AllDims(indexing.index_count);
  if (!sorted) order = dice.Shuffled(std::move(order));
  Literal indices(Shape(ElementType::kS32, indexing.indices));
  for (int64_t i = 0; i < indexing.index_count; ++i) {
    indices.SetBits(i / inner * inner * length + i % inner, order[i] * step);
  }
  return indices;
}

Computation* Overwrite(Scope& scope, const std::vector<Fold>& folds) {
  Scope body = scope.Nested("overwrite");
  std::vector<Instruction*> updates;
  for (int side = 0; side < 2; ++side) {
    updates.clear();
    for (const Fold& fold : folds) {
      updates.push_back(
          body.builder().Parameter(Shape::Scalar(fold.input.type())));
    }
  }
  return body.Finish(updates.size() == 1 ? updates[0]
                                         : body.builder().Tuple(updates));
}

}  // namespace

void AddBroadcast(Scope& scope) {
  Dice& dice = scope.dice();
  const Value x = scope.Any();
  const Dims added = dice.Sizes(
      std::min(dice.Between(1, 2), kMaxRank - x.rank()), Room(x.dims()));
  const int64_t rank = x.rank() + added.size();
  const Dims mapping = dice.Chance(85) ? dice.SomeSorted(x.rank(), rank)
                                       : dice.Some(x.rank(), rank);
  const Dims dims =
      Pick(Join(x.dims(), added),
           InversePermutation(Join(mapping, OtherDims(rank, mapping))));
  scope.Keep(scope.builder().Broadcast(x.x, dims, mapping), x.bound);
}

void AddConcatenate(Scope& scope) {
  Dice& dice = scope.dice();
  const Value x = scope.Any(1);
  const int64_t d = dice.Between(0, x.rank() - 1);
  std::vector<Instruction*> parts = {x.x};
  double bound = x.bound;
  for (int64_t n = std::min(dice.Between(1, 3), Room(x.dims()) - 1); n > 0;
       --n) {
    Dims dims = x.dims();
    dims[d] = Part(dice, dims[d]);
    const Value part = scope.Shaped(x.type(), dims);
    parts.insert(parts.begin() + dice.Between(0, parts.size()), part.x);
    bound = std::max(bound, part.bound);
  }
  scope.Keep(scope.builder().Concatenate(parts, d), bound);
}

void AddDynamicSlice(Scope& scope) {
  const Value x = scope.Any(1);
  const Dims sizes = Parts(scope.dice(), x.dims());
  std::vector<Instruction*> operands = {x.x};
  AppendStarts(scope, x.dims(), sizes, scope.dice().IndexType(), operands);
  scope.Keep(scope.builder().Add(kDynamicSlice, Shape(x.type(), sizes),
                                 operands, DynamicSliceAttrs{sizes}),
             x.bound);
}

Value Updated(Scope& scope, Value whole, Instruction* start) {
  Dice& dice = scope.dice();
  const Value update = scope.Shaped(whole.type(), Parts(dice, whole.dims()));
  std::vector<Instruction*> operands = {whole.x, update.x};
  AppendStarts(scope, whole.dims(), update.dims(),
               start != nullptr ? ElementType::kS32 : dice.IndexType(),
               operands);
  if (start != nullptr && whole.rank() > 0) {
    operands[2 + dice.Between(0, whole.rank() - 1)] = start;
  }
  return scope.Keep(
      scope.builder().Add(kDynamicUpdateSlice, whole.shape(), operands),
      std::max(whole.bound, update.bound));
}

void AddDynamicUpdateSlice(Scope& scope) {
  Updated(scope, scope.Any(1), nullptr);
}

void AddEmptySlice(Scope& scope) {
  const Value x = scope.Any(1);
  const int64_t d = scope.dice().Between(0, x.rank() - 1);
  scope.KeepForNextStep(scope.builder().SliceInDim(x.x, d, 0, 0), x.bound);
  AddAnyStep(scope);
}

void AddGather(Scope& scope) {
  Dice& dice = scope.dice();
  const Value x = scope.Any(1);
  Indexing indexing = ChooseIndexing(dice, x.dims());
  GatherAttrs& a = indexing.attrs;
  a.indices_are_sorted = !a.start_index_map.empty() && dice.Chance(10);
  Instruction* indices = a.indices_are_sorted
                             ? scope.builder().Constant(DisjointIndices(
                                   dice, indexing, /*sorted=*/true))
                             : scope.Indices(dice.IndexType(), indexing.indices,
                                             indexing.index_limit);
  scope.Keep(scope.builder().Add(kGather, Shape(x.type(), indexing.windows),
                                 {x.x, indices}, a),
             x.bound);
}

void AddScatter(Scope& scope) {
  Dice& dice = scope.dice();
  const Value first = scope.Any(1);
  const Indexing indexing = ChooseIndexing(dice, first.dims());
  const GatherAttrs& g = indexing.attrs;
  const bool unique = !g.start_index_map.empty() && dice.Chance(30);
  const bool sorted = unique && dice.Chance(30);
  // That the last of several overwrites wins is more than HLO promises.
  const bool overwrites = unique ? dice.Chance(60) : scope.ChanceIfFull(20);

  std::vector<Fold> folds;
  std::vector<Instruction*> operands;
  std::vector<Shape> shapes;
  std::vector<double> bounds;
  for (int n = dice.Chance(20) ? 2 : 1; n > 0; --n) {
    Value input =
        folds.empty() ? first : scope.Shaped(dice.Type(), first.dims());
    const int64_t terms = unique ? 2 : indexing.index_count + 1;
    const Fold fold = ChooseFold(
        scope, scope.Shaped(input.type(), indexing.windows), 2 * terms);
    // The updates take at most half of the exact range, and the input the rest.
    if (fold.opcode == kAdd) {
      input = scope.Tamed(input, ExactLimit(input.type()) / 2);
    }
    if (fold.opcode == kMultiply) input = scope.Tamed(input, 1);
    folds.push_back(fold);
    operands.push_back(input.x);
    shapes.push_back(input.shape());
    bounds.push_back(fold.opcode == kAdd && Rounds(input.type())
                         ? input.bound + fold.bound / 2
                         : std::max(input.bound, fold.bound));
  }
  operands.push_back(
      unique ? scope.builder().Constant(DisjointIndices(dice, indexing, sorted))
             : scope.Indices(dice.IndexType(), indexing.indices,
                             indexing.index_limit));
  for (const Fold& fold : folds) operands.push_back(fold.input.x);
  const ScatterAttrs attrs = {g.offset_dims,
                              g.collapsed_slice_dims,
                              g.start_index_map,
                              g.operand_batching_dims,
                              g.start_indices_batching_dims,
                              g.index_vector_dim,
                              sorted,
                              unique};
  Computation* combiner =
      overwrites ? Overwrite(scope, folds) : FoldComputation(scope, folds);
  scope.KeepAll(scope.builder().Add(kScatter, OneOrTuple(shapes), operands,
                                    attrs, {combiner}),
                bounds);
}

void AddPad(Scope& scope) {
  Dice& dice = scope.dice();
  const Value x = scope.Any(1);
  std::vector<Padding> padding(x.rank());
  Dims dims = x.dims();
  for (int64_t d = 0; d < x.rank(); ++d) {
    const Padding edge = {dice.Between(-2, 3), dice.Between(-2, 3),
                          dice.OneOf({0, 0, 0, 1, 2})};
    Dims padded = dims;
    padded[d] += edge.low + edge.high +
                 std::max<int64_t>(dims[d] - 1, 0) * edge.interior;
    if (padded[d] <= 0 || Room(padded) == 0 || dice.Chance(25)) continue;
    padding[d] = edge;
    dims = padded;
  }
  const Value filler = scope.Shaped(x.type(), {});
  scope.Keep(scope.builder().Pad(x.x, filler.x, padding),
             std::max(x.bound, filler.bound));
}

void AddReshape(Scope& scope) {
  Dice& dice = scope.dice();
  const Value x = scope.Any();
  // Deals the prime factors out among the new dimensions.
  Dims dims(dice.Between(1, 4), 1);
  int64_t rest = x.shape().element_count();
  if (rest == 0) dims[dice.Between(0, dims.size() - 1)] = 0;
  for (int64_t factor = 2; rest > 1; ++factor) {
    for (; rest % factor == 0; rest /= factor) {
      dims[dice.Between(0, dims.size() - 1)] *= factor;
    }
  }
  // Between row-major arrays, a bitcast is a reshape.
  scope.Keep(scope.builder().Add(dice.Chance(15) ? kBitcast : kReshape,
                                 Shape(x.type(), dims), {x.x}),
             x.bound);
}

void AddReverse(Scope& scope) {
  const Value x = scope.Any(1);
  const Dims dimensions =
      scope.dice().Some(scope.dice().Between(1, x.rank()), x.rank());
  scope.Keep(scope.builder().Add(kReverse, x.shape(), {x.x},
                                 DimensionsAttrs{dimensions}),
             x.bound);
}

void AddSlice(Scope& scope) {
  Dice& dice = scope.dice();
  const Value x = scope.Any(1);
  std::vector<SliceRange> ranges;
  for (int64_t size : x.dims()) {
    const int64_t length = Part(dice, size);
    const int64_t start = dice.Between(0, size - length);
    ranges.push_back({start, start + length, dice.OneOf({1, 1, 1, 2, 3})});
  }
  scope.Keep(scope.builder().Slice(x.x, ranges), x.bound);
}

void AddTranspose(Scope& scope) {
  const Value x = scope.Any(2);
  Dims permutation = scope.dice().Shuffled(AllDims(x.rank()));
  if (std::ranges::is_sorted(permutation)) std::ranges::reverse(permutation);
  scope.Keep(scope.builder().Transpose(x.x, permutation), x.bound);
}

}  // namespace xla_gpu::random_program
