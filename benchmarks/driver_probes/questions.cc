// Asks the CUDA driver one of the questions that its manuals leave open.

#include <dlfcn.h>
#include <library_types.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "benchmarks/driver_probes/gpu.h"

namespace xla_gpu {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

void Expect(const char* what, uint32_t got, uint32_t want) {
  if (got != want) {
    Fail(what +
         (" is " + std::to_string(got) + ", not " + std::to_string(want)));
  }
  std::printf("%s is %u, as assumed\n", what, got);
}

// Odd, and few where times mean nothing.
int Samples(const Gpu& gpu, int wanted) { return gpu.simulated() ? 1 : wanted; }

double MedianSeconds(const Gpu& gpu, const std::function<void()>& work) {
  work();
  std::vector<double> samples(Samples(gpu, 101));
  for (double& sample : samples) sample = Seconds(work);
  return Median(samples);
}

// Three trips round four trips round a kernel that adds 1 to `total`.
struct NestedLoops {
  explicit NestedLoops(const Gpu& gpu)
      : add(gpu.Function("add")), total(gpu.Allocate(16)) {
    const CUdeviceptr zero = total + 4;
    CUfunction test = gpu.Function("set_if_below");
    // The body steps the counter and tests it; other work may run beside that.
    const auto add_loop = [&](CUgraph to, CUdeviceptr counter, uint64_t trips) {
      CUgraphNode reset = AddKernel(to, nullptr, {add, {counter, zero, 0}});
      const Conditional loop = gpu.AddConditional(
          to, reset, {test, {0, counter, trips}}, CU_GRAPH_COND_TYPE_WHILE, 1);
      CUgraph body = loop.bodies[0];
      CUgraphNode step = AddKernel(body, nullptr, {add, {counter, counter, 1}});
      AddKernel(body, step, {test, {loop.handle, counter, trips}});
      return body;
    };
    CUgraph graph = NewGraph();
    CUgraph inner = add_loop(add_loop(graph, total + 8, 3), total + 12, 4);
    innermost = AddKernel(inner, nullptr, {add, {total, total, 1}});
    exec = Instantiate(graph);
  }

  CUfunction add;
  CUdeviceptr total;
  CUgraphNode innermost;
  CUgraphExec exec;
};

void NestedWhile(const Gpu& gpu) {
  const NestedLoops loops(gpu);
  gpu.Run(loops.exec);
  Expect("the count of inner trips", gpu.Read(loops.total), 12);
  gpu.Run(loops.exec);
  Expect("the count after a second launch", gpu.Read(loops.total), 24);
}

void UpdateInBody(const Gpu& gpu) {
  const NestedLoops loops(gpu);
  gpu.Run(loops.exec);
  UpdateKernel(loops.exec, loops.innermost,
               {loops.add, {loops.total, loops.total, 100}});
  gpu.Run(loops.exec);
  Expect("the sum with the new addend", gpu.Read(loops.total), 1212);
}

void Switch(const Gpu& gpu) {
  constexpr uint32_t kBranches = 3;
  const CUdeviceptr index = gpu.Allocate(8);
  const CUdeviceptr mark = index + 4;
  CUgraph graph = NewGraph();
  const Conditional choice =
      gpu.AddConditional(graph, nullptr, {gpu.Function("set_to"), {0, index}},
                         CU_GRAPH_COND_TYPE_SWITCH, kBranches);
  CUfunction add = gpu.Function("add");
  for (uint32_t i = 0; i < kBranches; ++i) {
    AddKernel(choice.bodies[i], nullptr, {add, {mark, mark, 1u << i}});
  }
  CUgraphExec exec = Instantiate(graph);
  for (const uint32_t i : {0u, 1u, 2u, 3u, ~0u}) {
    gpu.Write(index, i);
    gpu.Write(mark, 0);
    gpu.Run(exec);
    const std::string what = "the mask of branches run for " +
                             std::to_string(static_cast<int32_t>(i));
    Expect(what.c_str(), gpu.Read(mark), i < kBranches ? 1u << i : 0);
  }
}

CUDA_MEMCPY3D CopyParams(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
          .srcDevice = from,
          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
          .dstDevice = to,
          .WidthInBytes = bytes,
          .Height = 1,
          .Depth = 1};
}

CUDA_MEMSET_NODE_PARAMS FillParams(CUdeviceptr to, size_t words) {
  return {.dst = to, .value = 7, .elementSize = 4, .width = words, .height = 1};
}

// Adds a node that writes a word to `moving`, or copies one from it to `fixed`.
using AddNode =
    std::function<void(CUgraph, CUdeviceptr moving, CUdeviceptr fixed)>;

// Runs one exec before and after other pages are mapped at `moving`. The old
// pages stay mapped elsewhere, so a node that clings to them does no harm.
bool FollowsRemap(const Gpu& gpu, bool writes, const AddNode& add_node) {
  const size_t page = gpu.page();
  const CUdeviceptr moving = gpu.Reserve(page);
  const CUdeviceptr aside = gpu.Reserve(page);
  const CUdeviceptr fixed = gpu.Allocate(page);
  const CUmemGenericAllocationHandle old_pages = gpu.Create(page);
  gpu.Map(moving, page, old_pages);
  gpu.Write(moving, 1);
  gpu.Write(fixed, 7);
  CUgraph graph = NewGraph();
  add_node(graph, moving, fixed);
  CUgraphExec exec = Instantiate(graph);
  gpu.Run(exec);

  cu::MemUnmap(moving, page);
  gpu.Map(aside, page, old_pages);
  gpu.Map(moving, page, gpu.Create(page));
  gpu.Write(aside, 1);
  gpu.Write(moving, 2);
  CUresult result = cu::GraphLaunch.Try(exec, gpu.stream());
  if (result == CUDA_SUCCESS) result = cu::StreamSynchronize.Try(gpu.stream());
  const bool follows = result == CUDA_SUCCESS &&
                       (writes ? gpu.Read(moving) == 7 && gpu.Read(aside) == 1
                               : gpu.Read(fixed) == 2);
  std::printf("%s: %s, with %s\n", writes ? "writing" : "reading",
              follows ? "yes" : "no", ResultName(result).c_str());
  return follows;
}

void KernelAfterRemap(const Gpu& gpu) {
  const AddNode add_node = [&](CUgraph graph, auto moving, auto fixed) {
    AddKernel(graph, nullptr, {gpu.Function("add"), {moving, fixed, 0}});
  };
  if (!FollowsRemap(gpu, true, add_node)) Fail("the runtime assumes so");
}

// For these two nothing is assumed, so "no" is an answer too.
void CopyAfterRemap(const Gpu& gpu) {
  for (const bool writes : {true, false}) {
    const AddNode add_node = [&](CUgraph graph, auto moving, auto fixed) {
      const CUDA_MEMCPY3D copy = writes ? CopyParams(moving, fixed, gpu.page())
                                        : CopyParams(fixed, moving, gpu.page());
      CUgraphNode node = nullptr;
      cu::GraphAddMemcpyNode(&node, graph, nullptr, 0, &copy, gpu.context());
    };
    if (!FollowsRemap(gpu, writes, add_node)) return;
  }
}

void FillAfterRemap(const Gpu& gpu) {
  FollowsRemap(gpu, true, [&](CUgraph graph, auto moving, auto) {
    const CUDA_MEMSET_NODE_PARAMS fill = FillParams(moving, gpu.page() / 4);
    CUgraphNode node = nullptr;
    cu::GraphAddMemsetNode(&node, graph, nullptr, 0, &fill, gpu.context());
  });
}

// Times each call in the life of a mapping. For the busy rows a kernel that
// never touches the mapping starts before each call, and a call that takes
// about as long as that kernel has waited for it.
void MappingCosts(const Gpu& gpu) {
  const Kernel spin = {gpu.Function("spin"),
                       {gpu.Allocate(4), gpu.simulated() ? 100u : 2'000'000u}};
  const double kernel_seconds = MedianSeconds(gpu, [&] {
    gpu.Launch(spin);
    gpu.Wait();
  });
  std::printf("Microseconds; * marks a wait for the kernel, which takes %s\n",
              gpu.Show(kernel_seconds).c_str());
  std::printf(
      "  GPU    MiB    create       map    access     unmap   release\n");
  for (size_t bytes = gpu.page(); bytes <= (gpu.simulated() ? 16 : 1024) * kMiB;
       bytes *= 8) {
    const CUdeviceptr address = gpu.Reserve(bytes);
    CUmemGenericAllocationHandle memory = 0;
    const std::function<void()> calls[] = {
        [&] { memory = gpu.Create(bytes); },
        [&] { cu::MemMap(address, bytes, 0, memory, 0); },
        [&] { gpu.Grant(address, bytes); },
        [&] { cu::MemUnmap(address, bytes); }, [&] { cu::MemRelease(memory); }};
    double idle[std::size(calls)] = {};
    for (const bool busy : {false, true}) {
      std::vector<double> samples[std::size(calls)];
      for (size_t n = 0; n < Samples(gpu, 11) * std::size(calls); ++n) {
        const size_t i = n % std::size(calls);
        if (busy) gpu.Launch(spin);
        samples[i].push_back(Seconds(calls[i]));
        gpu.Wait();
      }
      std::printf(" %s %6zu ", busy ? "busy" : "idle", bytes / kMiB);
      for (size_t i = 0; i < std::size(calls); ++i) {
        const double seconds = Median(samples[i]);
        if (!busy) idle[i] = seconds;
        const bool waited =
            !gpu.simulated() && seconds - idle[i] > kernel_seconds / 2;
        std::printf("%9s%c", gpu.Show(seconds).c_str(), waited ? '*' : ' ');
      }
      std::printf("\n");
    }
  }
}

void Report(const char* what, CUresult result) {
  std::printf("%s: %s\n", what, ResultName(result).c_str());
}

void PartialMappings(const Gpu& gpu) {
  const size_t page = gpu.page();
  const auto map = [&](size_t shift, size_t bytes, size_t offset) {
    return cu::MemMap.Try(gpu.Reserve(4 * page) + shift, bytes, offset,
                          gpu.Create(2 * page), 0);
  };
  Report("mapping a whole handle", map(0, 2 * page, 0));
  Report("mapping its first half", map(0, page, 0));
  Report("mapping its second half", map(0, page, page));
  Report("mapping more than it holds", map(0, 3 * page, 0));
  Report("mapping it at an unaligned address", map(page / 2, 2 * page, 0));
}

void ZeroSizes(const Gpu& gpu) {
  const CUdeviceptr to = gpu.Allocate(8);
  CUcontext context = gpu.context();
  const CUDA_MEMCPY3D copy = CopyParams(to, to + 4, 4);
  const CUDA_MEMCPY3D no_copy = CopyParams(to, to + 4, 0);
  const CUDA_MEMSET_NODE_PARAMS fill = FillParams(to, 1);
  const CUDA_MEMSET_NODE_PARAMS no_fill = FillParams(to, 0);
  CUgraphNode copy_node = nullptr;
  CUgraphNode fill_node = nullptr;
  Report("adding an empty copy node",
         cu::GraphAddMemcpyNode.Try(&copy_node, NewGraph(), nullptr, 0,
                                    &no_copy, context));
  Report("adding an empty fill node",
         cu::GraphAddMemsetNode.Try(&fill_node, NewGraph(), nullptr, 0,
                                    &no_fill, context));
  CUgraph graph = NewGraph();
  cu::GraphAddMemcpyNode(&copy_node, graph, nullptr, 0, &copy, context);
  cu::GraphAddMemsetNode(&fill_node, graph, &copy_node, 1, &fill, context);
  CUgraphExec exec = Instantiate(graph);
  Report("emptying a copy node", cu::GraphExecMemcpyNodeSetParams.Try(
                                     exec, copy_node, &no_copy, context));
  Report("emptying a fill node", cu::GraphExecMemsetNodeSetParams.Try(
                                     exec, fill_node, &no_fill, context));
  Report("an empty copy on a stream",
         cu::MemcpyDtoDAsync.Try(to, to + 4, 0, gpu.stream()));
  Report("an empty fill on a stream",
         cu::MemsetD32Async.Try(to, 0, 0, gpu.stream()));
}

// A vendor library whose headers the toolchain lacks. The calls made here take
// only opaque handles and scalars, and each argument must have its exact type.
class Library {
 public:
  Library(const Gpu& gpu, const char* name) : handle_(dlopen(name, RTLD_NOW)) {
    if (handle_ == nullptr) Skip(std::string("not found: ") + dlerror());
    if (gpu.simulated()) Skip(name + std::string(" needs a real GPU"));
  }

  template <typename... Arguments>
  int Try(const char* name, Arguments... arguments) const {
    void* function = dlsym(handle_, name);
    if (function == nullptr) Skip(name + std::string(" not found"));
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  }

  template <typename... Arguments>
  void Call(const char* name, Arguments... arguments) const {
    if (const int status = Try(name, arguments...); status != 0) {
      Fail(name + (" gave status " + std::to_string(status)));
    }
  }

  template <typename... Arguments>
  void* Create(const char* name, Arguments... arguments) const {
    void* created = nullptr;
    Call(name, &created, arguments...);
    return created;
  }

 private:
  void* handle_;
};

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

void CaptureMatrixProducts(const Gpu& gpu) {
  constexpr int kCompute32F = 68;  // CUBLAS_COMPUTE_32F
  constexpr int kTransposeA = 3;   // CUBLASLT_MATMUL_DESC_TRANSA
  constexpr int kTransposed = 1;   // CUBLAS_OP_T
  const Library lt(gpu, "libcublasLt.so.13");
  void* handle = lt.Create("cublasLtCreate");
  void* product =
      lt.Create("cublasLtMatmulDescCreate", kCompute32F, CUDA_R_32F);
  lt.Call("cublasLtMatmulDescSetAttribute", product, kTransposeA, &kTransposed,
          sizeof(kTransposed));
  const CUdeviceptr in = gpu.Allocate(kOperandBytes);
  const CUdeviceptr out = gpu.Allocate(kOperandBytes);
  const CUdeviceptr workspace = gpu.Allocate(32 * kMiB);
  const struct {
    std::string name;
    cudaDataType in, out;
    uint64_t side, depth;
  } cases[] = {{"bf16, square", CUDA_R_16BF, CUDA_R_16BF, 4096, 4096},
               {"bf16, deep", CUDA_R_16BF, CUDA_R_16BF, 128, 65536},
               {"f32, deep", CUDA_R_32F, CUDA_R_32F, 128, 65536},
               {"fp8, square", CUDA_R_8F_E4M3, CUDA_R_16BF, 4096, 4096}};
  for (const auto& c : cases) {
    constexpr char kLayout[] = "cublasLtMatrixLayoutCreate";
    void* operand = lt.Create(kLayout, c.in, c.depth, c.side, c.depth);
    void* result = lt.Create(kLayout, c.out, c.side, c.side, c.side);
    for (const size_t bytes : {32 * kMiB, size_t{0}}) {
      Capture(gpu, c.name + (bytes > 0 ? "" : ", no workspace"), [&] {
        const void* any_algorithm = nullptr;
        return lt.Try("cublasLtMatmul", handle, product, &kOne, in, operand, in,
                      operand, &kZero, out, result, out, result, any_algorithm,
                      bytes > 0 ? workspace : 0, bytes, gpu.stream());
      });
    }
  }
}

void CaptureConvolutions(const Gpu& gpu) {
  constexpr int kNhwc = 1;         // CUDNN_TENSOR_NHWC
  constexpr int kFloat = 0;        // CUDNN_DATA_FLOAT
  constexpr int kHalf = 2;         // CUDNN_DATA_HALF
  constexpr int kCorrelation = 1;  // CUDNN_CROSS_CORRELATION
  constexpr int kTensorCores = 1;  // CUDNN_TENSOR_OP_MATH
  constexpr int kAlgorithm = 1;    // The deterministic one of each direction.
  constexpr size_t kWorkspaceBytes = 1024 * kMiB;
  const Library dnn(gpu, "libcudnn.so.9");
  void* handle = dnn.Create("cudnnCreate");
  dnn.Call("cudnnSetStream", handle, gpu.stream());
  void* image = dnn.Create("cudnnCreateTensorDescriptor");
  dnn.Call("cudnnSetTensor4dDescriptor", image, kNhwc, kHalf, 32, 64, 56, 56);
  void* filter = dnn.Create("cudnnCreateFilterDescriptor");
  dnn.Call("cudnnSetFilter4dDescriptor", filter, kHalf, kNhwc, 64, 64, 3, 3);
  void* window = dnn.Create("cudnnCreateConvolutionDescriptor");
  dnn.Call("cudnnSetConvolution2dDescriptor", window, 1, 1, 1, 1, 1, 1,
           kCorrelation, kFloat);
  dnn.Call("cudnnSetConvolutionMathType", window, kTensorCores);
  const CUdeviceptr in = gpu.Allocate(kOperandBytes);
  const CUdeviceptr out = gpu.Allocate(kOperandBytes);
  const CUdeviceptr workspace = gpu.Allocate(kWorkspaceBytes);
  const auto capture = [&](const char* name, void* a, void* b, void* result) {
    Capture(gpu, name, [&] {
      return dnn.Try(name, handle, &kOne, a, in, b, in, window, kAlgorithm,
                     workspace, kWorkspaceBytes, &kZero, result, out);
    });
  };
  capture("cudnnConvolutionForward", image, filter, image);
  capture("cudnnConvolutionBackwardData", filter, image, image);
  capture("cudnnConvolutionBackwardFilter", image, image, filter);
}

// Chains of kernels that each add 1 to a word, whose place changes with every
// call. They learn of that from a table or by updates; the baseline stays put.
void PointerTable(const Gpu& gpu) {
  CUfunction add = gpu.Function("add");
  CUfunction add_through_table = gpu.Function("add_through_table");
  CUfunction write_table = gpu.Function("write_table");
  std::printf("Microseconds from the start of a call to its results\n");
  std::printf(" kernels     fixed     table   updates\n");
  for (int length = 1; length <= (gpu.simulated() ? 8 : 512); length *= 8) {
    const CUdeviceptr table = gpu.Allocate(16);
    const CUdeviceptr words = table + 8;
    CUgraph direct = NewGraph();
    CUgraph indirect = NewGraph();
    std::vector<CUgraphNode> nodes;
    CUgraphNode last = nullptr;
    for (int i = 0; i < length; ++i) {
      nodes.push_back(AddKernel(direct, i > 0 ? nodes.back() : nullptr,
                                {add, {words, words, 1}}));
      last = AddKernel(indirect, last, {add_through_table, {table, table, 1}});
    }
    CUgraphExec direct_exec = Instantiate(direct);
    CUgraphExec indirect_exec = Instantiate(indirect);
    uint32_t calls = 0;
    const auto next_word = [&] { return words + 4 * (calls++ % 2); };

    const double fixed = MedianSeconds(gpu, [&] {
      next_word();
      gpu.Run(direct_exec);
    });
    const double by_table = MedianSeconds(gpu, [&] {
      gpu.Launch({write_table, {table, next_word()}});
      gpu.Run(indirect_exec);
    });
    const double by_updates = MedianSeconds(gpu, [&] {
      const CUdeviceptr word = next_word();
      for (CUgraphNode node : nodes) {
        UpdateKernel(direct_exec, node, {add, {word, word, 1}});
      }
      gpu.Run(direct_exec);
    });
    // Half of the calls of the last two kinds went to the second word.
    if (gpu.Read(words + 4) != calls / 3 * length) Fail("a move went unseen");
    std::printf("%8d%10s%10s%10s\n", length, gpu.Show(fixed).c_str(),
                gpu.Show(by_table).c_str(), gpu.Show(by_updates).c_str());
  }
}

// Where the two columns cross, remapping a buffer starts to beat staging it.
void CopyOrRemap(const Gpu& gpu) {
  constexpr unsigned kThreads = 256;
  CUfunction copy = gpu.Function("copy");
  std::printf(
      "Microseconds to bring a buffer to a fixed address, with a wait\n");
  std::printf("     KiB      copy     remap\n");
  const size_t most = gpu.simulated() ? kMiB / 8 : 1024 * kMiB;
  for (size_t bytes = kMiB / 32; bytes <= most; bytes *= 2) {
    const size_t mapped = std::max(bytes, gpu.page());
    const CUdeviceptr from = gpu.Allocate(mapped);
    const CUdeviceptr to = gpu.Reserve(mapped);
    const CUmemGenericAllocationHandle pages[] = {gpu.Create(mapped),
                                                  gpu.Create(mapped)};
    gpu.Map(to, mapped, pages[0]);
    const auto blocks = static_cast<unsigned>(bytes / 16 / kThreads);
    const double by_copy = MedianSeconds(gpu, [&] {
      gpu.Launch({copy, {to, from}, blocks, kThreads});
      gpu.Wait();
    });
    int turn = 0;
    const double by_remap = MedianSeconds(gpu, [&] {
      cu::MemUnmap(to, mapped);
      gpu.Map(to, mapped, pages[++turn % 2]);
    });
    std::printf("%8zu%10s%10s\n", bytes / 1024, gpu.Show(by_copy).c_str(),
                gpu.Show(by_remap).c_str());
  }
}

struct Question {
  const char* name;
  const char* text;
  void (*ask)(const Gpu&);
};

constexpr Question kQuestions[] = {
    {"nested-while", "Does a WHILE run inside a WHILE?", NestedWhile},
    {"switch", "Does a SWITCH run one branch, or none if out of range?",
     Switch},
    {"update-in-body", "Can the root exec update a node in a loop's body?",
     UpdateInBody},
    {"kernel-after-remap", "Does a kernel node follow a remap?",
     KernelAfterRemap},
    {"copy-after-remap", "Does a memcpy node follow a remap?", CopyAfterRemap},
    {"fill-after-remap", "Does a memset node follow a remap?", FillAfterRemap},
    {"mapping-costs", "What does mapping cost, and which calls wait?",
     MappingCosts},
    {"partial-mappings", "Can part of a handle be mapped?", PartialMappings},
    {"zero-sizes", "Which empty copies and fills are refused?", ZeroSizes},
    {"capture-cublaslt", "Which nodes does cuBLASLt record?",
     CaptureMatrixProducts},
    {"capture-cudnn", "Which nodes does cuDNN record?", CaptureConvolutions},
    {"pointer-table", "What does a pointer table cost, against updates?",
     PointerTable},
    {"copy-or-remap", "From what size is remapping cheaper than copying?",
     CopyOrRemap},
};

int Main(std::span<char*> words) {
  // What was learnt before a crash should be in the log.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  const std::string_view name = words.size() > 1 ? words[1] : "";
  if (name == "--list") {
    for (const Question& question : kQuestions) std::puts(question.name);
    return 0;
  }
  const bool simulated =
      words.size() == 3 && std::string_view(words[2]) == "--simulated";
  const Question* question =
      std::ranges::find(kQuestions, name, &Question::name);
  if (question == std::end(kQuestions) || words.size() != 2 + simulated) {
    std::fputs("Usage: driver-probe QUESTION [--simulated], or --list\n",
               stderr);
    return 1;
  }
  const Gpu gpu(simulated);
  std::printf("%s (%s)\n", question->text, gpu.name().c_str());
  question->ask(gpu);
  return 0;
}

}  // namespace
}  // namespace xla_gpu

int main(int argc, char** argv) { return xla_gpu::Main({argv, argv + argc}); }
