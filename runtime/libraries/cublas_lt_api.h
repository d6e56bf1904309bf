#ifndef XLA_GPU_RUNTIME_LIBRARIES_CUBLAS_LT_API_H_
#define XLA_GPU_RUNTIME_LIBRARIES_CUBLAS_LT_API_H_

#include <cublasLt.h>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "runtime/gpu/entry_point.h"
#include "runtime/libraries/vendor_library.h"

// These have the same signatures and constants in CUDA 12 and 13.
#define XLA_GPU_CUBLAS_LT_ENTRY_POINTS(X) \
  X(Create)                               \
  X(Destroy)                              \
  X(GetStatusName)                        \
  X(MatrixLayoutCreate)                   \
  X(MatrixLayoutDestroy)                  \
  X(MatrixLayoutSetAttribute)             \
  X(MatmulDescCreate)                     \
  X(MatmulDescDestroy)                    \
  X(MatmulDescSetAttribute)               \
  X(MatmulPreferenceCreate)               \
  X(MatmulPreferenceDestroy)              \
  X(MatmulPreferenceSetAttribute)         \
  X(MatmulAlgoGetHeuristic)               \
  X(Matmul)

namespace xla_gpu {

struct CublasLtApi {
  absl::Status ResolveAll(void* file) {
#define XLA_GPU_RESOLVE(name) RETURN_IF_ERROR(Resolve(file, name));
    XLA_GPU_CUBLAS_LT_ENTRY_POINTS(XLA_GPU_RESOLVE)
#undef XLA_GPU_RESOLVE
    return absl::OkStatus();
  }

  template <typename Entry, typename... Arguments>
  absl::Status Call(const Entry& entry, Arguments... arguments) const {
    const cublasStatus_t status = entry.function(arguments...);
    if (status == CUBLAS_STATUS_SUCCESS) return absl::OkStatus();
    return absl::InternalError(absl::StrCat(entry.name, " failed with ",
                                            GetStatusName.function(status)));
  }

  // Each attribute is checked for its size, so callers spell out its type.
  template <typename T>
  absl::Status Set(cublasLtMatrixLayout_t layout,
                   cublasLtMatrixLayoutAttribute_t name, T value) const {
    return Call(MatrixLayoutSetAttribute, layout, name, &value, sizeof(T));
  }
  template <typename T>
  absl::Status Set(cublasLtMatmulDesc_t operation,
                   cublasLtMatmulDescAttributes_t name, T value) const {
    return Call(MatmulDescSetAttribute, operation, name,
                static_cast<const void*>(&value), sizeof(T));
  }
  template <typename T>
  absl::Status Set(cublasLtMatmulPreference_t preference,
                   cublasLtMatmulPreferenceAttributes_t name, T value) const {
    return Call(MatmulPreferenceSetAttribute, preference, name, &value,
                sizeof(T));
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declaration.
#define XLA_GPU_DECLARE(name) \
  EntryPoint<decltype(&cublasLt##name)> name = {"cublasLt" #name};
  // NOLINTEND(bugprone-macro-parentheses)
  XLA_GPU_CUBLAS_LT_ENTRY_POINTS(XLA_GPU_DECLARE)
#undef XLA_GPU_DECLARE
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_LIBRARIES_CUBLAS_LT_API_H_
