// Only the operands that the comparator reads go through the sorting network.
// The others are fetched at the end, from where their keys came.

#include <algorithm>

#include "codegen/emitters/fusion_emitter.h"
#include "codegen/emitters/sorting_network.h"

namespace xla_gpu {

void EmitSort(FusionEmitter& fusion, const Instruction& sort) {
  const Computation& comparator = *sort.callee();
  const Shape& shape = sort.operand(0)->shape();
  const int64_t dimension = sort.attrs<SortAttrs>().dimensions[0];
  const int64_t inner = RowMajorStrides(shape.dims())[dimension];
  SortProblem problem{.rows = shape.element_count() / shape.dim(dimension),
                      .length = shape.dim(dimension)};
  const auto position = [&](const Index& row, const Index& i) {
    return Linearize(Coordinates{row / inner, i, row % inner},
                     Dims{problem.rows / inner, problem.length, inner});
  };

  Dims key_numbers;
  std::vector<Instruction*> keys;
  const auto is_read = [&](int64_t number) {
    return !comparator.parameter(number)->users().empty() ||
           comparator.parameter(number) == comparator.root();
  };
  for (int64_t i = 0; i < sort.operand_count(); ++i) {
    if (!is_read(2 * i) && !is_read(2 * i + 1)) continue;
    key_numbers.push_back(i);
    keys.push_back(sort.operand(i));
    problem.key_types.push_back(sort.operand(i)->shape().type());
  }

  problem.load = [&](FusionKernel& kernel, const Index& row, const Index& i) {
    return kernel.elements.EmitEach(keys, position(row, i));
  };
  problem.precedes = [&](KernelBuilder& b, const Values& first,
                         const Values& second) {
    Values arguments(2 * sort.operand_count());
    for (size_t key = 0; key < keys.size(); ++key) {
      arguments[2 * key_numbers[key]] = first[key];
      arguments[2 * key_numbers[key] + 1] = second[key];
    }
    return Call(b, comparator, arguments)[0];
  };
  problem.store = [&](FusionKernel& kernel, const Index& row, const Index& i,
                      const Values& sorted, const Index& source) {
    for (int64_t number = 0; number < sort.operand_count(); ++number) {
      const size_t key =
          std::ranges::find(key_numbers, number) - key_numbers.begin();
      kernel.b.Store(kernel.outputs[number].array, position(row, i),
                     key < keys.size()
                         ? sorted[key]
                         : kernel.elements.Emit(sort.operand(number),
                                                position(row, source)));
    }
  };
  EmitSortingNetwork(fusion, problem);
}

}  // namespace xla_gpu
