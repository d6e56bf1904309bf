#include "passes/sort/rows.h"

#include <algorithm>
#include <limits>

#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

Dims MinorPermutation(const Instruction& x, int64_t dimension) {
  return Join(OtherDims(x.shape().rank(), {dimension}), {dimension});
}

}  // namespace

std::vector<std::vector<Instruction*>> UsedResults(Instruction& x) {
  const auto is_root = [](const Instruction& y) {
    return &y == y.parent()->root();
  };
  const auto picks = [](const Instruction* user) {
    return user->opcode() == Opcode::kGetTupleElement;
  };
  std::vector<std::vector<Instruction*>> results(x.shape().leaf_count());
  if (is_root(x) || !std::ranges::all_of(x.users(), picks)) {
    std::ranges::fill(results, std::vector{&x});
    return results;
  }
  for (Instruction* user : x.users()) {
    if (is_root(*user) || !user->users().empty()) {
      results[TupleIndexOf(*user)].push_back(user);
    }
  }
  return results;
}

Instruction* ToMinor(HloBuilder& b, Instruction* x, int64_t dimension) {
  return b.Transpose(x, MinorPermutation(*x, dimension));
}

Instruction* FromMinor(HloBuilder& b, Instruction* x, int64_t dimension) {
  return b.Transpose(x, InversePermutation(MinorPermutation(*x, dimension)));
}

ElementType PlaceType(int64_t count) {
  return count <= std::numeric_limits<int32_t>::max() ? ElementType::kS32
                                                      : ElementType::kS64;
}

Instruction* TakeAlongRows(HloBuilder& b, Instruction* x, Instruction* places) {
  const int64_t total = x->shape().element_count();
  const int64_t length = x->shape().dims().back();
  const Dims dims = places->shape().dims();
  const Shape flat(PlaceType(total), {total / length, dims.back()});
  Instruction* row_starts =
      b.Binary(Opcode::kMultiply, b.Iota(flat, 0),
               b.Splat(Literal::IntScalar(flat.type(), length), flat.dims()));
  Instruction* positions =
      b.Binary(Opcode::kAdd, row_starts,
               b.Convert(b.Reshape(places, flat.dims()), flat.type()));
  return b.Reshape(b.Add(Opcode::kGather, flat.WithType(x->shape().type()),
                         {b.Reshape(x, {total}), positions},
                         GatherAttrs{.collapsed_slice_dims = {0},
                                     .start_index_map = {0},
                                     .index_vector_dim = 2,
                                     .slice_sizes = {1}}),
                   dims);
}

}  // namespace xla_gpu
