// A planted fault for each rule about modules, memory and capture.

#include <elf.h>

#include <thread>

#include "tests/sim/cuda/test_gpu.h"

namespace xla_gpu::sim {
namespace {

constexpr CUresult kInvalid = CUDA_ERROR_INVALID_VALUE;
constexpr auto kRelaxed = CU_STREAM_CAPTURE_MODE_RELAXED;

// Loads the test kernels with `from` replaced by `to`.
CUresult LoadEdited(TestGpu& gpu, std::string_view from, std::string_view to) {
  std::string text = kTestKernels;
  text.replace(text.find(from), from.size(), to);
  return cuModuleLoadData(&gpu.module, text.c_str());
}

CUresult LoadElf(TestGpu& gpu, uint16_t machine, uint32_t architecture) {
  const Elf64_Ehdr header = {
      .e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, 1, 1, 0x41, 8},
      .e_machine = machine,
      .e_flags = architecture << 8};
  return cuModuleLoadData(&gpu.module, &header);
}

CUresult RunKernel(TestGpu& gpu, CUdeviceptr out, CUdeviceptr in) {
  gpu.Add(gpu.stream, out, in, 1);
  return cuStreamSynchronize(gpu.stream);
}

CUstream Fork(TestGpu& gpu) {
  gpu.BeginCapture();
  CUstream fork = gpu.NewStream();
  EXPECT_CUDA(cuStreamWaitEvent(fork, gpu.Record(gpu.stream), 0));
  return fork;
}

CUresult CaptureAfter(TestGpu& gpu, const CUgraphNode* node,
                      CUgraphEdgeData data = {}) {
  return cuStreamBeginCaptureToGraph(gpu.stream, gpu.graph, node, &data, 1,
                                     kRelaxed);
}

TEST(RulesTest, ACubinForThisGpuIsDeclinedQuietly) {
  TestGpu gpu;
  EXPECT_EQ(LoadElf(gpu, EM_CUDA, 90), CUDA_ERROR_NO_BINARY_FOR_GPU);
  EXPECT_TRUE(gpu.hooks.TakeReports().empty());
}

TEST(RulesTest, CallsAndModules) {
  const Breach breaches[] = {
      {"cuInit first", CUDA_ERROR_NOT_INITIALIZED,
       [](TestGpu& gpu) {
         gpu.hooks.Reset({});
         return cuGraphCreate(&gpu.graph, 0);
       }},
      {"above the driver's", kInvalid,
       [](TestGpu& gpu) {
         return cuGetProcAddress("cuInit", gpu.pointers.data(),
                                 CUDA_VERSION + 10, 0, nullptr);
       }},
      {"pointer is null", kInvalid,
       [](TestGpu& gpu) { return cuMemAlloc(nullptr, 4); }},
      {"no context is current", CUDA_ERROR_INVALID_CONTEXT,
       [](TestGpu& gpu) {
         EXPECT_CUDA(cuCtxPopCurrent(nullptr));
         return cuMemAlloc(&gpu.x, 4);
       }},
      {"context has been destroyed", CUDA_ERROR_CONTEXT_IS_DESTROYED,
       [](TestGpu& gpu) {
         EXPECT_CUDA(cuDevicePrimaryCtxRelease(0));
         return cuStreamSynchronize(gpu.stream);
       }},
      {"stream was destroyed", CUDA_ERROR_INVALID_HANDLE,
       [](TestGpu& gpu) {
         EXPECT_CUDA(cuStreamDestroy(gpu.stream));
         return cuStreamSynchronize(gpu.stream);
       }},
      {"must not call the driver", CUDA_ERROR_NOT_PERMITTED,
       [](TestGpu& gpu) {
         CUresult result = CUDA_SUCCESS;
         const auto call = [](void* out) {
           *static_cast<CUresult*>(out) = cuInit(0);
         };
         EXPECT_CUDA(cuLaunchHostFunc(nullptr, call, &result));
         EXPECT_CUDA(cuCtxSynchronize());
         return result;
       }},
      {"not a cubin", CUDA_ERROR_INVALID_IMAGE,
       [](TestGpu& gpu) { return LoadElf(gpu, EM_X86_64, 90); }},
      {"for sm_80", CUDA_ERROR_NO_BINARY_FOR_GPU,
       [](TestGpu& gpu) { return LoadElf(gpu, EM_CUDA, 80); }},
      {"neither a cubin nor PTX", CUDA_ERROR_INVALID_IMAGE,
       [](TestGpu& gpu) { return LoadEdited(gpu, ".version 8.0", ""); }},
      {"above 48 KiB must be dynamic", CUDA_ERROR_INVALID_PTX,
       [](TestGpu& gpu) {
         return LoadEdited(gpu, "ret;", ".shared .b8 tile[49153]; ret;");
       }},
      {"up to version 9.0", CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
       [](TestGpu& gpu) { return LoadEdited(gpu, "8.0", "9.1"); }},
      {"a later GPU", CUDA_ERROR_INVALID_PTX,
       [](TestGpu& gpu) { return LoadEdited(gpu, "sm_90", "sm_100"); }},
      {"frob", CUDA_ERROR_INVALID_PTX,
       [](TestGpu& gpu) { return LoadEdited(gpu, "add.u32", "frob.u32"); }},
      {"pass the 4352 bytes", CUDA_ERROR_INVALID_PTX,
       [](TestGpu& gpu) {
         return LoadEdited(gpu, ".u64 c", ".align 8 .b8 c[4400]");
       }},
      {"a handle of 64 bits", CUDA_ERROR_INVALID_PTX,
       [](TestGpu& gpu) {
         return LoadEdited(gpu, ".b64 handle", ".b32 handle");
       }},
      {"a grid of 0", kInvalid,
       [](TestGpu& gpu) {
         gpu.Kernel(gpu.add, gpu.x, gpu.x)->gridDimX = 0;
         return gpu.AddKernel(gpu.graph, &gpu.kernel);
       }},
      {"a block of 1025", kInvalid,
       [](TestGpu& gpu) {
         gpu.Kernel(gpu.add, gpu.x, gpu.x)->blockDimX = 1025;
         return gpu.AddKernel(gpu.graph, &gpu.kernel);
       }},
      {"at most 227 KiB", kInvalid,
       [](TestGpu& gpu) {
         return cuFuncSetAttribute(
             gpu.add, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
             228 << 10);
       }},
      {"must stay loaded", CUDA_ERROR_LAUNCH_FAILED,
       [](TestGpu& gpu) {
         gpu.Add(gpu.stream, gpu.x, gpu.x, 1);
         EXPECT_CUDA(cuModuleUnload(gpu.module));
         return cuCtxSynchronize();
       }},
  };
  ExpectCaught(breaches);
}

TEST(RulesTest, Memory) {
  const Breach breaches[] = {
      {"nothing is mapped", CUDA_ERROR_ILLEGAL_ADDRESS,
       [](TestGpu& gpu) { return RunKernel(gpu, gpu.x + 4, gpu.y); }},
      {"add", CUDA_ERROR_MISALIGNED_ADDRESS,
       [](TestGpu& gpu) { return RunKernel(gpu, gpu.Allocate(8) + 1, gpu.y); }},
      {"written", CUDA_ERROR_LAUNCH_FAILED,
       [](TestGpu& gpu) {
         EXPECT_CUDA(cuMemcpyDtoDAsync(gpu.y, gpu.Allocate(4), 4, gpu.stream));
         return RunKernel(gpu, gpu.x, gpu.y);
       }},
      {"must not overlap", kInvalid,
       [](TestGpu& gpu) { return cuMemcpyDtoD(gpu.x + 1, gpu.x, 2); }},
      {"given as a host pointer", kInvalid,
       [](TestGpu& gpu) {
         return cuMemcpyDtoH(reinterpret_cast<void*>(gpu.x), gpu.y, 4);
       }},
      {"a live allocation", kInvalid,
       [](TestGpu& gpu) {
         EXPECT_CUDA(cuMemFree(gpu.x));
         return cuMemFree(gpu.x);
       }},
      {"each new mapping needs cuMemSetAccess", CUDA_ERROR_ILLEGAL_ADDRESS,
       [](TestGpu& gpu) {
         const CUdeviceptr page = gpu.MapPage();
         EXPECT_CUDA(cuMemUnmap(page, kPage));
         EXPECT_CUDA(cuMemMap(page, kPage, 0, gpu.NewPages(), 0));
         EXPECT_CUDA(gpu.Grant(page, kPage, /*device=*/1));
         return RunKernel(gpu, page, gpu.x);
       }},
      {"read-only", CUDA_ERROR_ILLEGAL_ADDRESS,
       [](TestGpu& gpu) {
         const CUdeviceptr page = gpu.MapPage();
         EXPECT_CUDA(gpu.Grant(page, kPage, 0, CU_MEM_ACCESS_FLAGS_PROT_READ));
         return RunKernel(gpu, page, gpu.x);
       }},
      {"it is mapped read-only", CUDA_ERROR_ILLEGAL_ADDRESS,
       [](TestGpu& gpu) {
         const CUdeviceptr page = gpu.MapPage();
         EXPECT_CUDA(gpu.Grant(page, kPage, 0, CU_MEM_ACCESS_FLAGS_PROT_READ));
         EXPECT_CUDA(cuMemsetD8Async(page, 0, 1, gpu.stream));
         return cuCtxSynchronize();
       }},
      {"a copy or fill cannot reach", CUDA_ERROR_ILLEGAL_ADDRESS,
       [](TestGpu& gpu) {
         const CUdeviceptr page = gpu.MapPage();
         EXPECT_CUDA(cuMemcpyDtoDAsync(page, gpu.x, 4, gpu.stream));
         EXPECT_CUDA(cuMemUnmap(page, kPage));
         return cuCtxSynchronize();
       }},
      {"before freeing it", kInvalid,
       [](TestGpu& gpu) { return cuMemAddressFree(gpu.MapPage(), kPage); }},
      {"exact base and size", kInvalid,
       [](TestGpu& gpu) {
         return cuMemAddressFree(gpu.Reserve(2 * kPage), kPage);
       }},
      {"the size 0x1000", kInvalid,
       [](TestGpu& gpu) {
         CUmemGenericAllocationHandle handle = 0;
         return gpu.Create(4096, &handle);
       }},
      {"multiple of the granularity", kInvalid,
       [](TestGpu& gpu) {
         return cuMemMap(gpu.Reserve(2 * kPage) + 4096, kPage, 0,
                         gpu.NewPages(), 0);
       }},
      {"from offset 0", kInvalid,
       [](TestGpu& gpu) {
         return cuMemMap(gpu.Reserve(kPage), kPage, kPage, gpu.NewPages(), 0);
       }},
      {"map a handle whole", kInvalid,
       [](TestGpu& gpu) {
         return cuMemMap(gpu.Reserve(kPage), kPage, 0, gpu.NewPages(2 * kPage),
                         0);
       }},
      {"inside one reservation", kInvalid,
       [](TestGpu& gpu) {
         return cuMemMap(gpu.Reserve(kPage), 2 * kPage, 0,
                         gpu.NewPages(2 * kPage), 0);
       }},
      {"already mapped", kInvalid,
       [](TestGpu& gpu) {
         return cuMemMap(gpu.MapPage(), kPage, 0, gpu.NewPages(), 0);
       }},
      {"was released", kInvalid,
       [](TestGpu& gpu) {
         const auto pages = gpu.NewPages();
         EXPECT_CUDA(cuMemRelease(pages));
         return cuMemMap(gpu.Reserve(kPage), kPage, 0, pages, 0);
       }},
      {"whole mappings", kInvalid,
       [](TestGpu& gpu) { return cuMemUnmap(gpu.MapPage(), kPage / 2); }},
      {"whole mappings", kInvalid,
       [](TestGpu& gpu) {
         return gpu.Grant(gpu.MapPage(gpu.Reserve(2 * kPage)), 2 * kPage);
       }},
      {"two aliases", CUDA_ERROR_ILLEGAL_ADDRESS,
       [](TestGpu& gpu) {
         const auto pages = gpu.NewPages();
         const CUdeviceptr in = gpu.MapPage(gpu.Reserve(kPage), pages);
         const CUdeviceptr out = gpu.MapPage(gpu.Reserve(kPage), pages);
         gpu.Add(gpu.stream, in, gpu.x, 1);
         return RunKernel(gpu, out, in);
       }},
      {"must stay until its work has run", CUDA_ERROR_ILLEGAL_ADDRESS,
       [](TestGpu& gpu) {
         const CUdeviceptr page = gpu.MapPage();
         gpu.Add(gpu.stream, page, gpu.x, 1);
         EXPECT_CUDA(cuMemUnmap(page, kPage));
         return cuCtxSynchronize();
       }},
      {"wait before remapping", CUDA_ERROR_ILLEGAL_ADDRESS,
       [](TestGpu& gpu) {
         const CUdeviceptr page = gpu.MapPage();
         gpu.Add(gpu.stream, page, gpu.x, 1);
         EXPECT_CUDA(cuMemUnmap(page, kPage));
         gpu.MapPage(page);
         return cuCtxSynchronize();
       }},
      {"do not survive a remap", CUDA_ERROR_ILLEGAL_ADDRESS,
       [](TestGpu& gpu) {
         const CUdeviceptr page = gpu.MapPage();
         EXPECT_CUDA(gpu.AddCopy(gpu.graph, gpu.Copy(page, gpu.x)));
         EXPECT_CUDA(gpu.Run());
         EXPECT_CUDA(cuMemUnmap(page, kPage));
         gpu.MapPage(page);
         return gpu.Run();
       }},
  };
  ExpectCaught(breaches);
}

TEST(RulesTest, Capture) {
  const Breach breaches[] = {
      {"legacy stream cannot", CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
       [](TestGpu& gpu) { return cuStreamBeginCapture(nullptr, kRelaxed); }},
      {"legacy stream cannot", CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
       [](TestGpu& gpu) {
         gpu.BeginCapture();
         return cuStreamWaitEvent(nullptr, gpu.Record(gpu.stream), 0);
       }},
      {"dependencies are null", kInvalid,
       [](TestGpu& gpu) { return CaptureAfter(gpu, nullptr); }},
      {"of another graph", kInvalid,
       [](TestGpu& gpu) {
         gpu.Increment(gpu.NewGraph(), gpu.x);
         return CaptureAfter(gpu, &gpu.node);
       }},
      {"edge data in captures", CUDA_ERROR_NOT_SUPPORTED,
       [](TestGpu& gpu) {
         gpu.Increment(gpu.graph, gpu.x);
         return CaptureAfter(gpu, &gpu.node, {1, 0, 1});
       }},
      {"captured already", CUDA_ERROR_ILLEGAL_STATE,
       [](TestGpu& gpu) {
         gpu.BeginCapture();
         return cuStreamBeginCapture(gpu.stream, kRelaxed);
       }},
      {"is not being captured", CUDA_ERROR_ILLEGAL_STATE,
       [](TestGpu& gpu) { return cuStreamEndCapture(gpu.stream, &gpu.graph); }},
      {"is not being captured", CUDA_ERROR_ILLEGAL_STATE,
       [](TestGpu& gpu) {
         return cuStreamUpdateCaptureDependencies(gpu.stream, nullptr, nullptr,
                                                  0, 0);
       }},
      {"end the stream's capture", CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
       [](TestGpu& gpu) {
         gpu.BeginCapture();
         return cuStreamDestroy(gpu.stream);
       }},
      {"the thread that began it", CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
       [](TestGpu& gpu) {
         std::thread([&] { gpu.BeginCapture(); }).join();
         return cuStreamEndCapture(gpu.stream, &gpu.graph);
       }},
      {"on a stream that is being captured",
       CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
       [](TestGpu& gpu) {
         gpu.BeginCapture();
         return cuStreamQuery(gpu.stream);
       }},
      {"outside captures", CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
       [](TestGpu& gpu) {
         gpu.BeginCapture();
         return cuMemAlloc(&gpu.x, 4);
       }},
      {"spoilt the capture", CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
       [](TestGpu& gpu) {
         gpu.BeginCapture();
         EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
         gpu.hooks.TakeReports();
         return cuStreamEndCapture(gpu.stream, &gpu.graph);
       }},
      {"must rejoin", CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
       [](TestGpu& gpu) {
         gpu.Add(Fork(gpu), gpu.x, gpu.x, 1);
         return cuStreamEndCapture(gpu.stream, &gpu.graph);
       }},
      {"the stream that began it", CUDA_ERROR_STREAM_CAPTURE_UNMATCHED,
       [](TestGpu& gpu) { return cuStreamEndCapture(Fork(gpu), &gpu.graph); }},
      {"work outside it", CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
       [](TestGpu& gpu) {
         gpu.BeginCapture();
         return cuStreamWaitEvent(gpu.stream, gpu.Record(gpu.NewStream()), 0);
       }},
      {"cannot be merged", CUDA_ERROR_STREAM_CAPTURE_MERGE,
       [](TestGpu& gpu) {
         CUstream other = gpu.NewStream();
         EXPECT_CUDA(cuStreamBeginCapture(other, kRelaxed));
         gpu.BeginCapture();
         return cuStreamWaitEvent(other, gpu.Record(gpu.stream), 0);
       }},
      {"non-blocking stream", CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
       [](TestGpu& gpu) {
         gpu.stream = gpu.NewStream(CU_STREAM_DEFAULT);
         gpu.BeginCapture();
         return cuMemsetD8Async(gpu.x, 0, 1, nullptr);
       }},
      {"recorded in a capture", CUDA_ERROR_CAPTURED_EVENT,
       [](TestGpu& gpu) {
         gpu.BeginCapture();
         return cuEventQuery(gpu.Record(gpu.stream));
       }},
      {"recorded in a capture", CUDA_ERROR_CAPTURED_EVENT,
       [](TestGpu& gpu) {
         gpu.BeginCapture();
         CUevent event = gpu.Record(gpu.stream);
         EXPECT_CUDA(cuStreamEndCapture(gpu.stream, &gpu.graph));
         return cuStreamWaitEvent(gpu.stream, event, 0);
       }},
      {"end the capture into the graph", CUDA_ERROR_ILLEGAL_STATE,
       [](TestGpu& gpu) {
         gpu.Increment(gpu.graph, gpu.x);
         EXPECT_CUDA(CaptureAfter(gpu, &gpu.node));
         return cuGraphDestroy(gpu.graph);
       }},
      {"end the capture into the graph", CUDA_ERROR_ILLEGAL_STATE,
       [](TestGpu& gpu) {
         EXPECT_CUDA(
             cuStreamBeginCaptureToGraph(gpu.stream, gpu.NewBody(gpu.graph),
                                         nullptr, nullptr, 0, kRelaxed));
         return gpu.Instantiate();
       }},
  };
  ExpectCaught(breaches);
}

}  // namespace
}  // namespace xla_gpu::sim
