#ifndef XLA_GPU_HLO_TEXT_MISSPELLING_H_
#define XLA_GPU_HLO_TEXT_MISSPELLING_H_

#include <string_view>

namespace xla_gpu {

// Whether one slip turns `meant` into `written`: a letter that is added,
// dropped, changed, or swapped with its neighbour.
bool IsMisspelling(std::string_view written, std::string_view meant);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_TEXT_MISSPELLING_H_
