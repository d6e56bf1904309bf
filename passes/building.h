#ifndef XLA_GPU_PASSES_BUILDING_H_
#define XLA_GPU_PASSES_BUILDING_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "hlo/builder.h"
#include "hlo/module.h"

// Small pieces of HLO that several passes build.

namespace xla_gpu {

// `value` with a constant for each of its arrays, in tuples if it is one.
Instruction* ConstantsOf(HloBuilder& builder, const Literal& value);

// A new computation with the parameters that a comparator of `operands` has,
// and no root yet. It takes its module and location from `origin`.
Computation* AddComparator(const Instruction& origin, std::string_view name,
                           std::span<Instruction* const> operands);

// The results of sorting `operands` stably along `dimension`.
std::vector<Instruction*> StableSort(HloBuilder& builder,
                                     std::vector<Instruction*> operands,
                                     int64_t dimension,
                                     Computation* comparator);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_BUILDING_H_
