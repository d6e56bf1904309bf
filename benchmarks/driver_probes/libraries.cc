// Which nodes the calls of cuBLASLt and cuDNN record in a capture.

#include <cublasLt.h>
#include <cudnn.h>
#include <dlfcn.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "benchmarks/driver_probes/gpu.h"
#include "benchmarks/driver_probes/questions.h"

namespace xla_gpu {
namespace {

// A vendor's library, which is opened only when a question is about it.
class Library {
 public:
  Library(const Gpu& gpu, const char* name) : handle_(dlopen(name, RTLD_NOW)) {
    if (handle_ == nullptr) Skip(std::string("not found: ") + dlerror());
    if (gpu.simulated()) Skip(name + std::string(" needs a real GPU"));
  }

  template <typename Function>
  Function* Find(const char* name) const {
    void* function = dlsym(handle_, name);
    if (function == nullptr) Skip(name + std::string(" not found"));
    return reinterpret_cast<Function*>(function);
  }

 private:
  void* handle_;
};

void Check(const char* name, int status) {
  if (status != 0) Fail(name + (" gave status " + std::to_string(status)));
}

// A function of `library`, with the signature that its header declares.
#define XLA_GPU_FIND(library, name) (library).Find<decltype(name)>(#name)
// Calls it, and fails unless it succeeds.
#define XLA_GPU_CALL(library, name, ...) \
  Check(#name, XLA_GPU_FIND(library, name)(__VA_ARGS__))

void* AllocatePointer(const Gpu& gpu, size_t bytes) {
  return std::bit_cast<void*>(gpu.Allocate(bytes));
}

std::string NodeTypeName(CUgraphNodeType type) {
  switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return "kernel";
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return "memcpy";
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return "memset";
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return "child";
    case CU_GRAPH_NODE_TYPE_EMPTY:
      return "empty";
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return "alloc";
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return "free";
    default:
      return "CUgraphNodeType " + std::to_string(type);
  }
}

void CountNodes(CUgraph graph, std::map<std::string, int>& counts) {
  size_t count = 0;
  cu::GraphGetNodes(graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) cu::GraphGetNodes(graph, nodes.data(), &count);
  for (CUgraphNode node : nodes) {
    CUgraphNodeType type{};
    cu::GraphNodeGetType(node, &type);
    ++counts[NodeTypeName(type)];
    if (type != CU_GRAPH_NODE_TYPE_GRAPH) continue;
    CUgraph child = nullptr;
    cu::GraphChildGraphNodeGetGraph(node, &child);
    CountNodes(child, counts);
  }
}

// Prints the nodes that `call` records, and whether a conditional can run them.
void Capture(const Gpu& gpu, const std::string& what,
             const std::function<int()>& call) {
  std::printf("%s:", what.c_str());
  // A first call may load code or allocate, which a capture forbids.
  if (const int status = call(); status != 0) {
    std::printf(" declined with status %d\n", status);
    return;
  }
  gpu.Wait();
  CUgraph captured = nullptr;
  cu::StreamBeginCapture(gpu.stream(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  const int status = call();
  CUresult result = cu::StreamEndCapture.Try(gpu.stream(), &captured);
  if (status != 0 || result != CUDA_SUCCESS) {
    std::printf(" under capture, status %d and %s\n", status,
                ResultName(result).c_str());
    return;
  }
  std::map<std::string, int> counts;
  CountNodes(captured, counts);
  for (const auto& [type, count] : counts) {
    std::printf(" %d %s;", count, type.c_str());
  }

  CUgraph graph = NewGraph();
  const Conditional always = gpu.AddConditional(
      graph, nullptr, {gpu.Function("set_if_below"), {0, gpu.Allocate(4), 1}},
      CU_GRAPH_COND_TYPE_IF, 1);
  CUgraphNode child = nullptr;
  CUgraphExec exec = nullptr;
  result = cu::GraphAddChildGraphNode.Try(&child, always.bodies[0], nullptr, 0,
                                          captured);
  if (result == CUDA_SUCCESS) {
    result = cu::GraphInstantiateWithFlags.Try(&exec, graph, 0);
  }
  if (result == CUDA_SUCCESS) gpu.Run(exec);
  Report(" inside a conditional", result);
}

constexpr float kOne = 1;
constexpr float kZero = 0;
constexpr size_t kOperandBytes = 64 * kMiB;

}  // namespace

void CaptureMatrixProducts(const Gpu& gpu) {
  constexpr int32_t kTransposed = CUBLAS_OP_T;
  constexpr size_t kWorkspaceBytes = 32 * kMiB;
  const Library lt(gpu, "libcublasLt.so.13");
  cublasLtHandle_t handle = nullptr;
  XLA_GPU_CALL(lt, cublasLtCreate, &handle);
  cublasLtMatmulDesc_t product = nullptr;
  XLA_GPU_CALL(lt, cublasLtMatmulDescCreate, &product, CUBLAS_COMPUTE_32F,
               CUDA_R_32F);
  XLA_GPU_CALL(lt, cublasLtMatmulDescSetAttribute, product,
               CUBLASLT_MATMUL_DESC_TRANSA, &kTransposed, sizeof(kTransposed));
  const void* in = AllocatePointer(gpu, kOperandBytes);
  void* out = AllocatePointer(gpu, kOperandBytes);
  void* workspace = AllocatePointer(gpu, kWorkspaceBytes);
  const struct {
    std::string name;
    cudaDataType in, out;
    uint64_t side, depth;
  } cases[] = {{"bf16, square", CUDA_R_16BF, CUDA_R_16BF, 4096, 4096},
               {"bf16, deep", CUDA_R_16BF, CUDA_R_16BF, 128, 65536},
               {"f32, deep", CUDA_R_32F, CUDA_R_32F, 128, 65536},
               {"fp8, square", CUDA_R_8F_E4M3, CUDA_R_16BF, 4096, 4096}};
  for (const auto& c : cases) {
    cublasLtMatrixLayout_t operand = nullptr;
    cublasLtMatrixLayout_t result = nullptr;
    XLA_GPU_CALL(lt, cublasLtMatrixLayoutCreate, &operand, c.in, c.depth,
                 c.side, c.depth);
    XLA_GPU_CALL(lt, cublasLtMatrixLayoutCreate, &result, c.out, c.side, c.side,
                 c.side);
    for (const size_t bytes : {kWorkspaceBytes, size_t{0}}) {
      Capture(gpu, c.name + (bytes > 0 ? "" : ", no workspace"), [&] {
        return XLA_GPU_FIND(lt, cublasLtMatmul)(
            handle, product, &kOne, in, operand, in, operand, &kZero, out,
            result, out, result, /*algo=*/nullptr,
            bytes > 0 ? workspace : nullptr, bytes, gpu.stream());
      });
    }
  }
}

// cuDNN's legacy calls need no heuristics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
void CaptureConvolutions(const Gpu& gpu) {
  constexpr size_t kWorkspaceBytes = 1024 * kMiB;
  const Library dnn(gpu, "libcudnn.so.9");
  cudnnHandle_t handle = nullptr;
  XLA_GPU_CALL(dnn, cudnnCreate, &handle);
  XLA_GPU_CALL(dnn, cudnnSetStream, handle, gpu.stream());
  cudnnTensorDescriptor_t image = nullptr;
  XLA_GPU_CALL(dnn, cudnnCreateTensorDescriptor, &image);
  XLA_GPU_CALL(dnn, cudnnSetTensor4dDescriptor, image, CUDNN_TENSOR_NHWC,
               CUDNN_DATA_HALF, 32, 64, 56, 56);
  cudnnFilterDescriptor_t filter = nullptr;
  XLA_GPU_CALL(dnn, cudnnCreateFilterDescriptor, &filter);
  XLA_GPU_CALL(dnn, cudnnSetFilter4dDescriptor, filter, CUDNN_DATA_HALF,
               CUDNN_TENSOR_NHWC, 64, 64, 3, 3);
  cudnnConvolutionDescriptor_t window = nullptr;
  XLA_GPU_CALL(dnn, cudnnCreateConvolutionDescriptor, &window);
  XLA_GPU_CALL(dnn, cudnnSetConvolution2dDescriptor, window, 1, 1, 1, 1, 1, 1,
               CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
  XLA_GPU_CALL(dnn, cudnnSetConvolutionMathType, window, CUDNN_TENSOR_OP_MATH);
  const void* in = AllocatePointer(gpu, kOperandBytes);
  void* out = AllocatePointer(gpu, kOperandBytes);
  void* workspace = AllocatePointer(gpu, kWorkspaceBytes);
  const auto capture = [&](const char* name, auto convolve, auto algorithm,
                           auto a, auto b, auto result) {
    Capture(gpu, name, [&] {
      return convolve(handle, &kOne, a, in, b, in, window, algorithm, workspace,
                      kWorkspaceBytes, &kZero, result, out);
    });
  };
  // With the deterministic algorithm of each direction.
  capture("cudnnConvolutionForward", XLA_GPU_FIND(dnn, cudnnConvolutionForward),
          CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, image, filter,
          image);
  capture("cudnnConvolutionBackwardData",
          XLA_GPU_FIND(dnn, cudnnConvolutionBackwardData),
          CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, filter, image, image);
  capture("cudnnConvolutionBackwardFilter",
          XLA_GPU_FIND(dnn, cudnnConvolutionBackwardFilter),
          CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, image, image, filter);
}
#pragma GCC diagnostic pop

}  // namespace xla_gpu
