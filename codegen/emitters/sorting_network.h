#ifndef XLA_GPU_CODEGEN_EMITTERS_SORTING_NETWORK_H_
#define XLA_GPU_CODEGEN_EMITTERS_SORTING_NETWORK_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "codegen/emitters/fusion_emitter.h"

namespace xla_gpu {

// Rows of keys to sort, each by itself.
struct SortProblem {
  int64_t rows = 1;
  int64_t length = 0;
  std::vector<ElementType> key_types;
  std::function<Values(FusionKernel&, const Index& row, const Index& i)> load;
  std::function<Value(KernelBuilder&, const Values& a, const Values& b)>
      precedes;
  // Takes the `keys` that came from place `source` and belong in place `i`.
  std::function<void(FusionKernel&, const Index& row, const Index& i,
                     const Values& keys, const Index& source)>
      store;
};

// Emits and launches a bitonic sorting network: tiles sort in shared memory,
// and exchanges between tiles go through scratch arrays, which it adds.
//
// Keys carry their original place, which breaks ties, so the sort is stable
// whether `precedes` is strict or not. A network only ever swaps, so even an
// inconsistent order gives a permutation, and the same one on every run.
void EmitSortingNetwork(FusionEmitter& fusion, const SortProblem& problem);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_EMITTERS_SORTING_NETWORK_H_
