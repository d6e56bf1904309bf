#include "runtime/testing/device_fixture.h"

#include <fstream>
#include <iterator>
#include <span>
#include <utility>

#include "base/test_macros.h"
#include "runtime/cuda/cuda_device.h"
#include "runtime/host/host_device.h"

namespace xla_gpu {
namespace {

absl::StatusOr<std::unique_ptr<Device>> Open(const std::string& name) {
  if (name == "cuda") return OpenCudaDevice();
  if (name == "checking") return OpenHostDevice(HostChecking{.seed = 1});
  return OpenHostDevice();
}

}  // namespace

std::vector<std::string> AvailableDevices() {
  std::vector<std::string> names = {"host", "checking"};
  if (OpenCudaDevice().ok()) names.emplace_back("cuda");
  return names;
}

void DeviceTest::SetUp() {
  ASSERT_OK_AND_ASSIGN(device_, Open(GetParam()));
  std::ifstream file(device_->target().instruction_set == InstructionSet::kHost
                         ? "runtime/testing/kernels.o"
                         : "runtime/testing/kernels.ptx");
  code_object_.image.assign(std::istreambuf_iterator<char>(file), {});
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
