#ifndef XLA_GPU_RUNTIME_TESTING_DEVICE_FIXTURE_H_
#define XLA_GPU_RUNTIME_TESTING_DEVICE_FIXTURE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/allocator.h"
#include "runtime/device.h"

namespace xla_gpu {

using Ints = std::vector<int32_t>;

// "host", "checking", and "cuda" and "rocm" where there is such a GPU; or else
// those that XLA_GPU_TEST_DEVICES lists, between commas.
std::vector<std::string> AvailableDevices();
// The same, or none if XLA_GPU_TEST_NO_KERNELS is set, as it is for a driver
// that accepts launches but computes nothing.
std::vector<std::string> DevicesThatRunKernels();

// The test kernels; empty for an AMD GPU that they were not compiled for.
std::string TestKernelsFor(const Target& target);

// A test on the device that its parameter names, with the kernels of
// kernels.cc.
class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  // These fail the test on an error.
  KernelHandle Kernel(const std::string& symbol);
  Allocation Upload(const Ints& values);
  Ints Download(const Allocation& allocation);

  // out[i] = in[i] + k.
  LaunchOperation Add(const Allocation& out, const Allocation& in, int32_t k);

  DeviceCode code_object_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<LoadedCode> code_;
  std::unique_ptr<Stream> stream_;
  std::unique_ptr<Stream> other_stream_;
  std::unique_ptr<Allocator> allocator_;
};

}  // namespace xla_gpu

#define INSTANTIATE_ON_DEVICES(suite, ...)                                 \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(suite);                    \
  INSTANTIATE_TEST_SUITE_P(                                                \
      On, suite, testing::ValuesIn(std::vector<std::string>(__VA_ARGS__)), \
      [](const auto& info) { return info.param; })

#endif  // XLA_GPU_RUNTIME_TESTING_DEVICE_FIXTURE_H_
