// The entry points of the stand-in for cuDNN.

#include <cudnn_graph.h>

#include <algorithm>
#include <optional>
#include <span>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "tests/sim/libraries/cudnn_objects.h"

namespace xla_gpu::sim {
namespace {

constexpr auto kSuccess = CUDNN_STATUS_SUCCESS;
constexpr auto kBad = CUDNN_STATUS_BAD_PARAM;
constexpr uint64_t kWorkspaceAlignment = 128;

size_t SizeOf(cudnnBackendAttributeType_t type) {
  const bool is_wide = type == CUDNN_TYPE_HANDLE || type == CUDNN_TYPE_INT64 ||
                       type == CUDNN_TYPE_DOUBLE ||
                       type == CUDNN_TYPE_VOID_PTR ||
                       type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
  return is_wide ? 8 : 4;
}

// What the caller of cudnnBackendGetAttribute has room for.
struct Answer {
  template <typename T>
  bool Give(const std::vector<T>& values) const {
    *count = std::ssize(values);
    std::copy_n(values.begin(), std::min(capacity, *count),
                static_cast<T*>(elements));
    return true;
  }

  // Descriptors are not returned: the caller's blank ones are filled in.
  bool Fill(cudnnBackendDescriptorType_t type, const DnnDescriptor& source,
            std::span<const DnnEngine* const> engines) const {
    *count = std::ssize(engines);
    for (int64_t i = 0; i < std::min(capacity, *count); ++i) {
      DnnDescriptor* blank =
          Live<DnnDescriptor>().Find(static_cast<void**>(elements)[i]);
      if (blank == nullptr || blank->type != type || blank->is_finalized) {
        return false;
      }
      blank->convolution = source.convolution;
      blank->engine = engines[i];
      blank->is_finalized = true;
    }
    return true;
  }

  int64_t capacity;
  int64_t* count;
  void* elements;
};

bool Query(const DnnDescriptor& x, cudnnBackendAttributeName_t name,
           cudnnBackendAttributeType_t type, const Answer& answer) {
  switch (name) {
    case CUDNN_ATTR_ENGINEHEUR_RESULTS:
      return x.type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR &&
             type == CUDNN_TYPE_BACKEND_DESCRIPTOR &&
             answer.Fill(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, x, x.offered);
    case CUDNN_ATTR_ENGINECFG_ENGINE:
      return x.type == CUDNN_BACKEND_ENGINECFG_DESCRIPTOR &&
             type == CUDNN_TYPE_BACKEND_DESCRIPTOR &&
             answer.Fill(CUDNN_BACKEND_ENGINE_DESCRIPTOR, x, {&x.engine, 1});
    case CUDNN_ATTR_ENGINE_NUMERICAL_NOTE:
      return x.type == CUDNN_BACKEND_ENGINE_DESCRIPTOR &&
             type == CUDNN_TYPE_NUMERICAL_NOTE &&
             answer.Give(x.engine->numerics);
    case CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE:
      return x.type == CUDNN_BACKEND_ENGINE_DESCRIPTOR &&
             type == CUDNN_TYPE_BEHAVIOR_NOTE &&
             answer.Give(x.engine->behaviours);
    case CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE:
      return x.type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR &&
             type == CUDNN_TYPE_INT64 &&
             answer.Give(std::vector{x.engine->workspace_bytes});
    default:
      return false;
  }
}

DnnDescriptor* FindFinalized(void* handle, cudnnBackendDescriptorType_t type) {
  DnnDescriptor* x = Live<DnnDescriptor>().Find(handle);
  return x != nullptr && x->is_finalized && x->type == type ? x : nullptr;
}

// Null unless each tensor has an address as aligned as it says.
std::optional<DnnConvolution> Bind(DnnConvolution convolution,
                                   const DnnDescriptor& pack) {
  for (DnnTensor* tensor : {&convolution.x, &convolution.w, &convolution.y}) {
    const auto found = pack.addresses.find(tensor->id);
    if (found == pack.addresses.end() || found->second == 0 ||
        found->second % tensor->alignment != 0) {
      return std::nullopt;
    }
    tensor->address = found->second;
  }
  return convolution;
}

}  // namespace
}  // namespace xla_gpu::sim

using namespace xla_gpu::sim;  // NOLINT(google-build-using-namespace)

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  const std::optional<int> device = SetUpHandle(kCudnnMode);
  if (!device) return CUDNN_STATUS_NOT_INITIALIZED;
  DnnHandle* made = Live<DnnHandle>().Make();
  made->device = *device;
  *handle = reinterpret_cast<cudnnHandle_t>(made);
  return kSuccess;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  return Live<DnnHandle>().Destroy(handle)
             ? kSuccess
             : Breach(__func__, "the handle is not live", kBad);
}

const char* cudnnGetErrorString(cudnnStatus_t status) {
  switch (status) {
    case CUDNN_STATUS_NOT_INITIALIZED:
      return "CUDNN_STATUS_NOT_INITIALIZED";
    case CUDNN_STATUS_BAD_PARAM:
      return "CUDNN_STATUS_BAD_PARAM";
    case CUDNN_STATUS_NOT_SUPPORTED:
      return "CUDNN_STATUS_NOT_SUPPORTED";
    default:
      return "CUDNN_STATUS_EXECUTION_FAILED";
  }
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  const HandleUse use(__func__, handle);
  if (use.get() == nullptr) return kBad;
  use.get()->stream = stream;
  use.get()->stream_setter = std::this_thread::get_id();
  return kSuccess;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                           cudnnBackendDescriptor_t* handle) {
  DnnDescriptor* made = Live<DnnDescriptor>().Make();
  made->type = type;
  *handle = made;
  return kSuccess;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t handle) {
  return Live<DnnDescriptor>().Destroy(handle)
             ? kSuccess
             : Breach(__func__, "the descriptor is not live", kBad);
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t handle,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type,
                                       int64_t count, const void* elements) {
  DnnDescriptor* x = Live<DnnDescriptor>().Find(handle);
  if (x == nullptr || x->is_finalized || count <= 0 || elements == nullptr) {
    return Breach(__func__, "it needs a live, open descriptor and values",
                  kBad);
  }
  x->attributes[name] = {type, std::string(static_cast<const char*>(elements),
                                           count * SizeOf(type))};
  return kSuccess;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t handle) {
  DnnDescriptor* x = Live<DnnDescriptor>().Find(handle);
  if (x == nullptr || x->is_finalized) {
    return Breach(__func__, "it needs a live, open descriptor", kBad);
  }
  return Finalize(*x);
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t handle,
                                       cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type,
                                       int64_t capacity, int64_t* count,
                                       void* elements) {
  const DnnDescriptor* x = Live<DnnDescriptor>().Find(handle);
  if (x != nullptr && x->is_finalized &&
      Query(*x, name, type, {capacity, count, elements})) {
    return kSuccess;
  }
  return Breach(__func__,
                "it needs a finalized descriptor that has the attribute in "
                "that type, and blank descriptors to fill",
                kBad);
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle,
                                  cudnnBackendDescriptor_t plan_handle,
                                  cudnnBackendDescriptor_t pack_handle) {
  const HandleUse use(__func__, handle);
  if (use.get() == nullptr) return kBad;
  if (use.get()->stream_setter != std::this_thread::get_id()) {
    return Breach(__func__, "the handle's stream is not this thread's", kBad);
  }
  DnnDescriptor* plan =
      FindFinalized(plan_handle, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  const DnnDescriptor* pack =
      FindFinalized(pack_handle, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  if (plan == nullptr || pack == nullptr) {
    return Breach(__func__, "it needs a finalized plan and variant pack", kBad);
  }
  const DnnEngine* engine = plan->engine;
  const uint64_t workspace = pack->workspace;
  const std::optional<DnnConvolution> bound = Bind(plan->convolution, *pack);
  if (!bound || workspace % kWorkspaceAlignment != 0) {
    return Breach(__func__, "a pointer is missing or misaligned", kBad);
  }
  // Loading the kernel allocates, so the first call cannot be captured.
  if (!plan->has_run.exchange(true) && !TouchDeviceMemory()) {
    return CUDNN_STATUS_EXECUTION_FAILED;
  }
  const bool in_tf32 = bound->x.type == xla_gpu::ElementType::kF32 &&
                       std::ranges::count(engine->numerics,
                                          CUDNN_NUMERICAL_NOTE_TENSOR_CORE) > 0;
  const auto run = [=](KernelContext& context) -> absl::Status {
    RETURN_IF_ERROR(Clobber(context, workspace, engine->workspace_bytes));
    return Convolve(*bound, in_tf32, context);
  };
  return Driver()->Launch(use.get()->stream,
                          {absl::StrCat("cudnn_", engine->name), run})
             ? kSuccess
             : CUDNN_STATUS_EXECUTION_FAILED;
}
