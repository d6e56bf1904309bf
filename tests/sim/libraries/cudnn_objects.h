#ifndef XLA_GPU_TESTS_SIM_LIBRARIES_CUDNN_OBJECTS_H_
#define XLA_GPU_TESTS_SIM_LIBRARIES_CUDNN_OBJECTS_H_

#include <cudnn_graph.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "tests/sim/libraries/common.h"
#include "tests/sim/libraries/convolution.h"

// The handles and descriptors of the stand-in for cuDNN.

namespace xla_gpu::sim {

inline constexpr char kCudnnMode[] = "XLA_GPU_SIM_CUDNN";

struct DnnHandle {
  int device = 0;
  std::atomic<int> users = 0;
  cudaStream_t stream = nullptr;
  std::thread::id stream_setter;
};

// One call's use of a handle. It lingers, so that a race has time to show.
class HandleUse {
 public:
  HandleUse(const char* call, void* handle);
  HandleUse(const HandleUse&) = delete;
  ~HandleUse();

  // Null after a breach, which has been reported.
  DnnHandle* get() const { return is_legal_ ? handle_ : nullptr; }

 private:
  DnnHandle* handle_;
  bool is_legal_ = false;
};

struct DnnEngine {
  const char* name;
  std::vector<cudnnBackendNumericalNote_t> numerics;
  std::vector<cudnnBackendBehaviorNote_t> behaviours;
  int64_t workspace_bytes = 0;
  bool builds = true;
};

struct DnnDescriptor {
  struct Attribute {
    cudnnBackendAttributeType_t type;
    std::string bytes;
  };

  // These note it in `has_bad_attribute` if one is missing or of another type.
  template <typename T>
  std::vector<T> List(cudnnBackendAttributeName_t name,
                      cudnnBackendAttributeType_t expected) {
    const auto found = attributes.find(name);
    if (found == attributes.end() || found->second.type != expected) {
      has_bad_attribute = true;
      return {};
    }
    const std::string& bytes = found->second.bytes;
    std::vector<T> values(bytes.size() / sizeof(T));
    std::memcpy(static_cast<void*>(values.data()), bytes.data(), bytes.size());
    return values;
  }
  template <typename T>
  T One(cudnnBackendAttributeName_t name,
        cudnnBackendAttributeType_t expected) {
    const std::vector<T> values = List<T>(name, expected);
    if (values.size() == 1) return values[0];
    has_bad_attribute = true;
    return T{};
  }

  cudnnBackendDescriptorType_t type{};
  bool is_finalized = false;
  std::map<cudnnBackendAttributeName_t, Attribute> attributes;
  bool has_bad_attribute = false;

  // What finalizing it, or a query that filled it, has worked out.
  DnnTensor tensor;
  DnnConvolution convolution;
  std::vector<const DnnEngine*> offered;
  const DnnEngine* engine = nullptr;
  std::map<int64_t, uint64_t> addresses;  // By the ids of tensors.
  uint64_t workspace = 0;
  std::atomic<bool> has_run = false;
};

cudnnStatus_t Finalize(DnnDescriptor& descriptor);

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_LIBRARIES_CUDNN_OBJECTS_H_
