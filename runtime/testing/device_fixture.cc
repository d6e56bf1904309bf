#include "runtime/testing/device_fixture.h"

#include <cstdlib>
#include <span>
#include <utility>

#include "absl/strings/str_split.h"
#include "base/test_macros.h"
#include "runtime/cuda/cuda_device.h"
#include "runtime/hip/hip_device.h"
#include "runtime/host/host_device.h"

extern "C" const char xla_gpu_test_host_start[], xla_gpu_test_host_end[],
    xla_gpu_test_ptx_start[], xla_gpu_test_ptx_end[],
    xla_gpu_test_gfx90a_start[], xla_gpu_test_gfx90a_end[],
    xla_gpu_test_gfx942_start[], xla_gpu_test_gfx942_end[];

namespace xla_gpu {
namespace {

absl::StatusOr<std::unique_ptr<Device>> Open(const std::string& name) {
  if (name == "cuda") return OpenCudaDevice();
  if (name == "rocm") return OpenHipDevice();
  if (name == "checking") return OpenHostDevice(HostChecking{.seed = 1});
  if (name == "host") return OpenHostDevice();
  return absl::InvalidArgumentError(
      "unknown device '" + name +
      "' in XLA_GPU_TEST_DEVICES. Choose from: host, checking, cuda, rocm.");
}

}  // namespace

std::vector<std::string> AvailableDevices() {
  if (const char* listed = std::getenv("XLA_GPU_TEST_DEVICES")) {
    return absl::StrSplit(listed, ',');
  }
  static const std::vector<std::string> found = [] {
    std::vector<std::string> names = {"host", "checking"};
    // A GPU that is there but cannot be used fails its tests.
    for (const char* gpu : {"cuda", "rocm"}) {
      if (!absl::IsNotFound(Open(gpu).status())) names.emplace_back(gpu);
    }
    return names;
  }();
  return found;
}

std::vector<std::string> DevicesThatRunKernels() {
  if (std::getenv("XLA_GPU_TEST_NO_KERNELS") != nullptr) return {};
  return AvailableDevices();
}

std::string TestKernelsFor(const Target& target) {
  if (target.instruction_set == InstructionSet::kHost) {
    return std::string(xla_gpu_test_host_start, xla_gpu_test_host_end);
  }
  if (target.instruction_set == InstructionSet::kPtx) {
    return std::string(xla_gpu_test_ptx_start, xla_gpu_test_ptx_end);
  }
  if (target.architecture == "gfx90a") {
    return std::string(xla_gpu_test_gfx90a_start, xla_gpu_test_gfx90a_end);
  }
  if (target.architecture == "gfx942") {
    return std::string(xla_gpu_test_gfx942_start, xla_gpu_test_gfx942_end);
  }
  return {};
}

void DeviceTest::SetUp() {
  ASSERT_OK_AND_ASSIGN(device_, Open(GetParam()));
  code_object_.image = TestKernelsFor(device_->target());
  ASSERT_FALSE(code_object_.image.empty())
      << "there are no test kernels for " << device_->Describe()
      << ". Add its architecture in runtime/testing/.";
  ASSERT_OK_AND_ASSIGN(code_, device_->Load(code_object_));
  ASSERT_OK_AND_ASSIGN(stream_, device_->CreateStream());
  ASSERT_OK_AND_ASSIGN(other_stream_, device_->CreateStream());
  allocator_ = std::make_unique<Allocator>(*device_);
}

KernelHandle DeviceTest::Kernel(const std::string& symbol) {
  return code_->FindKernel(symbol).value();
}

Allocation DeviceTest::Upload(const Ints& values) {
  const auto bytes = std::as_bytes(std::span(values));
  Allocation allocation = allocator_->Allocate(bytes.size(), *stream_).value();
  EXPECT_OK(stream_->CopyToDevice(bytes, allocation.address()));
  return allocation;
}

Ints DeviceTest::Download(const Allocation& allocation) {
  Ints values(allocation.bytes() / sizeof(int32_t));
  EXPECT_OK(stream_->CopyToHost(allocation.address(),
                                std::as_writable_bytes(std::span(values))));
  return values;
}

LaunchOperation DeviceTest::Add(const Allocation& out, const Allocation& in,
                                int32_t k) {
  return {Kernel("add_scalar"),
          out.bytes() / 4,
          /*threads=*/1,
          {out.address(), in.address(), static_cast<uint64_t>(k)}};
}

}  // namespace xla_gpu
