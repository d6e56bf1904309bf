// Chooses how to sort.

#include <algorithm>
#include <vector>

#include "codegen/emitters/sorting/sort_problem.h"
#include "codegen/emitters/sorting/top_k.h"

namespace xla_gpu {
namespace {

// One thread merges shorter rows faster than it sets up their digits' counts,
constexpr int64_t kShortestSerialRadixRow = 1024;
// and fewer elements sooner than more kernels are compiled.
constexpr int64_t kFewestSerialRadixElements = 32768;

// Sorts whole rows into scratch arrays, and copies their first elements out.
EmitKernels PlanSortAndSlice(FusionEmitter& fusion,
                             const SortProblem& problem) {
  SortProblem whole = problem;
  whole.kept = whole.length;
  for (SortColumn& column : whole.columns) {
    column.result =
        FusionArray::NewScratch(fusion, column.type, whole.rows * whole.length);
  }
  return [&fusion, problem, whole, sort = PlanSort(fusion, whole)] {
    sort();
    fusion.Launch(fusion.AddLoopKernel(
        problem.rows * problem.kept, 1,
        [&](FusionKernel& kernel, const Index& at) {
          const Index from =
              at / problem.kept * whole.length + at % problem.kept;
          for (size_t c = 0; c < problem.columns.size(); ++c) {
            kernel.b.Store(
                problem.columns[c].result.In(kernel), at,
                kernel.b.Load(whole.columns[c].result.In(kernel), from));
          }
        }));
  };
}

}  // namespace

EmitKernels PlanSort(FusionEmitter& fusion, const SortProblem& problem) {
  const Target& target = fusion.target();
  if (problem.length <= LongestRowForNetwork(target, problem)) {
    return PlanSortingNetwork(fusion, problem);
  }
  const bool has_digits =
      !problem.keys.empty() && TotalBits(problem.keys) <= kMostRadixKeyBits;
  const bool repays_digits =
      has_digits && problem.length >= kShortestSerialRadixRow &&
      problem.rows * problem.length >= kFewestSerialRadixElements;
  if (problem.length <= LongestRowForOneMerge(target, problem) &&
      !repays_digits) {
    return PlanMergeSort(fusion, problem);
  }
  if (problem.kept < problem.length) return PlanSortAndSlice(fusion, problem);
  return has_digits ? PlanRadixSort(fusion, problem)
                    : PlanMergeSort(fusion, problem);
}

void EmitSort(FusionEmitter& fusion, const Instruction& sort) {
  if (sort.opcode() == Opcode::kTopK) return EmitTopK(fusion, sort);
  // The pass canonicalize-sort has made the minor dimension the one to sort.
  const Shape& shape = sort.operand(0)->shape();
  const int64_t length = shape.dims().back();
  SortProblem problem{.rows = shape.element_count() / length,
                      .length = length,
                      .kept = length,
                      .keys = MatchSortKeys(sort),
                      .comparator = sort.callee()};
  for (int64_t i = 0; i < sort.operand_count(); ++i) {
    SortColumn& column =
        problem.columns.emplace_back(SortColumn::Of(*sort.operand(i)));
    column.is_compared = IsCompared(sort, i);
    column.result = {FusionArray::Kind::kOutput, i};
  }
  PlanSort(fusion, problem)();
}

}  // namespace xla_gpu
