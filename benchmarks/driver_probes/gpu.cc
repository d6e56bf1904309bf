#include "benchmarks/driver_probes/gpu.h"

#include <dlfcn.h>
#include <string.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <string>
#include <string_view>

namespace xla_gpu {
namespace {

constexpr std::string_view kPtxHeader = R"(
.version 8.3
.target sm_75
.address_size 64
.extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);
)";

// Each body finds the kernel's arguments in %a, %b and %c.
constexpr std::string_view kPtxPrologue =
    R"((.param .u64 a, .param .u64 b, .param .u64 c) {
  .reg .pred %p;
  .reg .b32 %x, %y, %z, %w;
  .reg .b64 %a, %b, %c, %offset;
  ld.param.u64 %a, [a];
  ld.param.u64 %b, [b];
  ld.param.u64 %c, [c];
)";

constexpr std::string_view kSetConditionalToX = R"(
  {
    .param .b64 handle;
    .param .b32 value;
    st.param.b64 [handle], %a;
    st.param.b32 [value], %x;
    call.uni cudaGraphSetConditional, (handle, value);
  })";

struct KernelSource {
  std::string_view name;
  std::string_view body;
  bool sets_conditional = false;
};

constexpr KernelSource kKernels[] = {
    // *a = *b + c
    {"add", R"(
  ld.global.u32 %x, [%b];
  cvt.u32.u64 %y, %c;
  add.u32 %x, %x, %y;
  st.global.u32 [%a], %x;)"},
    // **a = **b + c
    {"add_through_table", R"(
  ld.global.u64 %a, [%a];
  ld.global.u64 %b, [%b];
  ld.global.u32 %x, [%b];
  cvt.u32.u64 %y, %c;
  add.u32 %x, %x, %y;
  st.global.u32 [%a], %x;)"},
    // *a = b, in 64 bits
    {"write_table", "st.global.u64 [%a], %b;"},
    // Copies 16 bytes for each thread from b to a.
    {"copy", R"(
  mov.u32 %x, %ctaid.x;
  mov.u32 %y, %ntid.x;
  mov.u32 %z, %tid.x;
  mad.lo.u32 %x, %x, %y, %z;
  mul.wide.u32 %offset, %x, 16;
  add.u64 %a, %a, %offset;
  add.u64 %b, %b, %offset;
  ld.global.v4.u32 {%x, %y, %z, %w}, [%b];
  st.global.v4.u32 [%a], {%x, %y, %z, %w};)"},
    // Takes b dependent steps, and writes where they led to a.
    {"spin", R"(
  mov.u32 %x, 1;
again:
  mad.lo.u32 %x, %x, %x, 3;
  sub.u64 %b, %b, 1;
  setp.ne.u64 %p, %b, 0;
  @%p bra again;
  st.global.u32 [%a], %x;)"},
    // Sets the handle a to *b < c.
    {"set_if_below", R"(
  ld.global.u32 %x, [%b];
  cvt.u32.u64 %y, %c;
  setp.lt.u32 %p, %x, %y;
  selp.u32 %x, 1, 0, %p;)",
     true},
    // Sets the handle a to *b.
    {"set_to", "ld.global.u32 %x, [%b];", true},
};

[[noreturn]] void Exit(int status, const char* label, const std::string& why) {
  std::printf("%s: %s\n", label, why.c_str());
  std::fflush(stdout);
  std::_Exit(status);
}

// Valid while `kernel` and `pointers` are.
CUDA_KERNEL_NODE_PARAMS NodeParams(Kernel& kernel, void* (&pointers)[3]) {
  for (int i = 0; i < 3; ++i) pointers[i] = &kernel.arguments[i];
  return {.func = kernel.function,
          .gridDimX = kernel.blocks,
          .gridDimY = 1,
          .gridDimZ = 1,
          .blockDimX = kernel.threads,
          .blockDimY = 1,
          .blockDimZ = 1,
          .kernelParams = pointers};
}

}  // namespace

void Fail(const std::string& why) { Exit(1, "failed", why); }
void Skip(const std::string& why) { Exit(77, "skipped", why); }

std::string ResultName(CUresult result) {
  const char* name = nullptr;
  cu::GetErrorName.Try(result, &name);
  return (name != nullptr ? name : "an unknown error") +
         (" (" + std::to_string(result) + ")");
}

void Report(const char* what, CUresult result) {
  std::printf("%s: %s\n", what, ResultName(result).c_str());
}

void* FindEntryPoint(const char* name, int version) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) Fail(std::string("no NVIDIA driver: ") + dlerror());
  const auto get_address = reinterpret_cast<PFN_cuGetProcAddress_v12000>(
      dlsym(library, "cuGetProcAddress_v2"));
  void* address = nullptr;
  CUdriverProcAddressQueryResult found{};
  if (get_address != nullptr) {
    get_address(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                &found);
  }
  if (address == nullptr) Skip(std::string("the driver lacks ") + name);
  return address;
}

Gpu::Gpu(bool simulated) : simulated_(simulated) {
  cu::Init(0);
  cu::DeviceGet(&device_, 0);
  char name[256] = {};
  cu::DeviceGetName(name, sizeof(name), device_);
  name_ = name;
  simulated_ |= strcasestr(name, "simulated") != nullptr;
  cu::DevicePrimaryCtxRetain(&context_, device_);
  cu::CtxPushCurrent(context_);
  cu::StreamCreate(&stream_, CU_STREAM_NON_BLOCKING);
  memory_kind_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  memory_kind_.location = {CU_MEM_LOCATION_TYPE_DEVICE, device_};
  cu::MemGetAllocationGranularity(&page_, &memory_kind_,
                                  CU_MEM_ALLOC_GRANULARITY_MINIMUM);
}

CUdeviceptr Gpu::Reserve(size_t bytes) const {
  CUdeviceptr address = 0;
  cu::MemAddressReserve(&address, bytes, page_, 0, 0);
  return address;
}

CUmemGenericAllocationHandle Gpu::Create(size_t bytes) const {
  CUmemGenericAllocationHandle memory = 0;
  cu::MemCreate(&memory, bytes, &memory_kind_, 0);
  return memory;
}

void Gpu::Grant(CUdeviceptr address, size_t bytes) const {
  const CUmemAccessDesc access = {memory_kind_.location,
                                  CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  cu::MemSetAccess(address, bytes, &access, 1);
}

void Gpu::Map(CUdeviceptr address, size_t bytes,
              CUmemGenericAllocationHandle memory) const {
  cu::MemMap(address, bytes, 0, memory, 0);
  Grant(address, bytes);
}

CUdeviceptr Gpu::Allocate(size_t bytes) const {
  bytes = (bytes + page_ - 1) / page_ * page_;
  const CUdeviceptr address = Reserve(bytes);
  Map(address, bytes, Create(bytes));
  cu::MemsetD32Async(address, 0, bytes / 4, stream_);
  Wait();
  return address;
}

void Gpu::Write(CUdeviceptr address, uint32_t value) const {
  cu::MemsetD32Async(address, value, 1, stream_);
  Wait();
}

uint32_t Gpu::Read(CUdeviceptr address) const {
  uint32_t value = 0;
  cu::MemcpyDtoHAsync(&value, address, sizeof(value), stream_);
  Wait();
  return value;
}

// A module for each kernel, so that a driver that cannot load one still answers
// the questions that do without it.
CUfunction Gpu::Function(const char* name) const {
  const KernelSource* source =
      std::ranges::find(kKernels, name, &KernelSource::name);
  if (source == std::end(kKernels)) Fail(std::string("no kernel ") + name);
  std::string ptx(kPtxHeader);
  ptx.append(".visible .entry ").append(name).append(kPtxPrologue);
  ptx.append(source->body);
  if (source->sets_conditional) ptx.append(kSetConditionalToX);
  ptx.append("\n  ret;\n}\n");
  CUmodule module = nullptr;
  cu::ModuleLoadData(&module, ptx.c_str());
  CUfunction function = nullptr;
  cu::ModuleGetFunction(&function, module, name);
  return function;
}

void Gpu::Launch(Kernel kernel) const {
  void* pointers[3];
  const CUDA_KERNEL_NODE_PARAMS params = NodeParams(kernel, pointers);
  cu::LaunchKernel(kernel.function, kernel.blocks, 1, 1, kernel.threads, 1, 1,
                   0, stream_, params.kernelParams, nullptr);
}

void Gpu::Run(CUgraphExec exec) const {
  cu::GraphLaunch(exec, stream_);
  Wait();
}

Conditional Gpu::AddConditional(CUgraph graph, CUgraphNode after, Kernel setter,
                                CUgraphConditionalNodeType type,
                                unsigned bodies) const {
  Conditional added{};
  cu::GraphConditionalHandleCreate(&added.handle, graph, context_, 0, 0);
  setter.arguments[0] = added.handle;
  after = AddKernel(graph, after, setter);
  CUgraphNodeParams params{};
  params.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  params.conditional.handle = added.handle;
  params.conditional.type = type;
  params.conditional.size = bodies;
  params.conditional.ctx = context_;
  cu::GraphAddNode(&added.node, graph, &after, nullptr, 1, &params);
  added.bodies.assign(params.conditional.phGraph_out,
                      params.conditional.phGraph_out + bodies);
  return added;
}

CUgraph NewGraph() {
  CUgraph graph = nullptr;
  cu::GraphCreate(&graph, 0);
  return graph;
}

CUgraphExec Instantiate(CUgraph graph) {
  CUgraphExec exec = nullptr;
  cu::GraphInstantiateWithFlags(&exec, graph, 0);
  return exec;
}

CUgraphNode AddKernel(CUgraph graph, CUgraphNode after, Kernel kernel) {
  void* pointers[3];
  const CUDA_KERNEL_NODE_PARAMS params = NodeParams(kernel, pointers);
  CUgraphNode node = nullptr;
  cu::GraphAddKernelNode(&node, graph, after != nullptr ? &after : nullptr,
                         after != nullptr ? 1 : 0, &params);
  return node;
}

void UpdateKernel(CUgraphExec exec, CUgraphNode node, Kernel kernel) {
  void* pointers[3];
  const CUDA_KERNEL_NODE_PARAMS params = NodeParams(kernel, pointers);
  cu::GraphExecKernelNodeSetParams(exec, node, &params);
}

}  // namespace xla_gpu
