#ifndef XLA_GPU_TARGET_LIBRARIES_SUPPORT_H_
#define XLA_GPU_TARGET_LIBRARIES_SUPPORT_H_

#include <cstdint>

#include "absl/status/status.h"
#include "base/element_type.h"
#include "target/libraries/problems.h"

// What the libraries are documented to take.

namespace xla_gpu {

// Rows that start at multiples of this get the libraries' fast kernels. FP8
// has no others.
inline constexpr int64_t kLibraryRowAlignment = 16;

bool IsLibraryFp8(ElementType type);
// Whether factors of these types are multiplied as they are.
bool LibraryMultiplies(ElementType left, ElementType right);
// Whether factors of `type` must be contiguous along k, in aligned rows.
bool NeedsRowsAlongK(ElementType type);

// Say why, if the library is not meant for `problem`. It may still decline.
absl::Status CheckSupported(const MatmulProblem& problem);
absl::Status CheckSupported(const ConvolutionProblem& problem);

}  // namespace xla_gpu

#endif  // XLA_GPU_TARGET_LIBRARIES_SUPPORT_H_
