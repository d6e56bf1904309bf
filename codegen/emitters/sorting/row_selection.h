#ifndef XLA_GPU_CODEGEN_EMITTERS_SORTING_ROW_SELECTION_H_
#define XLA_GPU_CODEGEN_EMITTERS_SORTING_ROW_SELECTION_H_

#include "codegen/emitters/sorting/sort_problem.h"

namespace xla_gpu {

// Turns `problem`, a top-k, into that of exactly the best k of each row, which
// all blocks of the row select together. The first digit takes two reads of the
// input, and later ones look only at the elements that it has not ruled out.
EmitKernels PlanSelectionInRows(FusionEmitter& fusion, SortProblem& problem);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_EMITTERS_SORTING_ROW_SELECTION_H_
