#ifndef XLA_GPU_RUNTIME_LIBRARIES_CUDNN_API_H_
#define XLA_GPU_RUNTIME_LIBRARIES_CUDNN_API_H_

#include <cudnn_graph.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "runtime/gpu/entry_point.h"
#include "runtime/libraries/vendor_library.h"

#define XLA_GPU_CUDNN_ENTRY_POINTS(X) \
  X(Create)                           \
  X(Destroy)                          \
  X(GetErrorString)                   \
  X(SetStream)                        \
  X(BackendCreateDescriptor)          \
  X(BackendDestroyDescriptor)         \
  X(BackendSetAttribute)              \
  X(BackendGetAttribute)              \
  X(BackendFinalize)                  \
  X(BackendExecute)

namespace xla_gpu {

using CudnnDescriptor = std::unique_ptr<void, cudnnStatus_t (*)(void*)>;

// One value or several. It points to them, so it lasts for one expression.
struct CudnnAttribute {
  template <typename T>
  CudnnAttribute(cudnnBackendAttributeName_t name,
                 cudnnBackendAttributeType_t type, const T& value)
      : name(name),
        type(type),
        count(1),
        values(static_cast<const void*>(&value)) {}
  template <typename T>
  CudnnAttribute(cudnnBackendAttributeName_t name,
                 cudnnBackendAttributeType_t type, const std::vector<T>& values)
      : name(name),
        type(type),
        count(values.size()),
        values(static_cast<const void*>(values.data())) {}

  cudnnBackendAttributeName_t name;
  cudnnBackendAttributeType_t type;
  int64_t count;
  const void* values;
};

struct CudnnApi {
  absl::Status ResolveAll(void* file) {
#define XLA_GPU_RESOLVE(name) RETURN_IF_ERROR(Resolve(file, name));
    XLA_GPU_CUDNN_ENTRY_POINTS(XLA_GPU_RESOLVE)
#undef XLA_GPU_RESOLVE
    return absl::OkStatus();
  }

  template <typename Entry, typename... Arguments>
  absl::Status Call(const Entry& entry, Arguments... arguments) const {
    const cudnnStatus_t status = entry.function(arguments...);
    if (status == CUDNN_STATUS_SUCCESS) return absl::OkStatus();
    return absl::InternalError(absl::StrCat(entry.name, " failed with ",
                                            GetErrorString.function(status)));
  }

  // For a query to fill in.
  absl::StatusOr<CudnnDescriptor> Blank(
      cudnnBackendDescriptorType_t type) const {
    cudnnBackendDescriptor_t made = nullptr;
    RETURN_IF_ERROR(Call(BackendCreateDescriptor, type, &made));
    return CudnnDescriptor(made, BackendDestroyDescriptor.function);
  }

  absl::StatusOr<CudnnDescriptor> Finalized(
      cudnnBackendDescriptorType_t type,
      std::initializer_list<CudnnAttribute> attributes) const {
    ASSIGN_OR_RETURN(CudnnDescriptor descriptor, Blank(type));
    for (const CudnnAttribute& attribute : attributes) {
      RETURN_IF_ERROR(Call(BackendSetAttribute, descriptor.get(),
                           attribute.name, attribute.type, attribute.count,
                           attribute.values));
    }
    RETURN_IF_ERROR(Call(BackendFinalize, descriptor.get()));
    return descriptor;
  }

  // Fills in up to `capacity` values, and returns how many there are.
  absl::StatusOr<int64_t> Get(const CudnnDescriptor& descriptor,
                              cudnnBackendAttributeName_t name,
                              cudnnBackendAttributeType_t type,
                              int64_t capacity, void* values) const {
    int64_t count = 0;
    RETURN_IF_ERROR(Call(BackendGetAttribute, descriptor.get(), name, type,
                         capacity, &count, values));
    return count;
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declaration.
#define XLA_GPU_DECLARE(name) \
  EntryPoint<decltype(&cudnn##name)> name = {"cudnn" #name};
  // NOLINTEND(bugprone-macro-parentheses)
  XLA_GPU_CUDNN_ENTRY_POINTS(XLA_GPU_DECLARE)
#undef XLA_GPU_DECLARE
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_LIBRARIES_CUDNN_API_H_
