#ifndef XLA_GPU_TESTS_SIM_PTX_TEST_DEVICE_H_
#define XLA_GPU_TESTS_SIM_PTX_TEST_DEVICE_H_

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/status_macros.h"
#include "tests/sim/ptx/machine.h"

namespace xla_gpu::sim {

// Runs kernels that take two pointers: to an input, and to an unwritten output.
class TestDevice {
 public:
  static constexpr size_t kBufferBytes = 8192;

  explicit TestDevice(uint32_t threads = 32, uint32_t blocks = 1) {
    launch.block.x = threads;
    launch.grid.x = blocks;
    launch.parameters.resize(sizeof kAddresses);
    std::memcpy(launch.parameters.data(), kAddresses, sizeof kAddresses);
    std::memset(is_written_.data(), 1, kBufferBytes);
    environment.find_region = [this](uint64_t address) -> MemoryRegion {
      for (size_t i = 0; i < 2; ++i) {
        if (address - kAddresses[i] >= kBufferBytes) continue;
        return {kAddresses[i], kBufferBytes, &bytes_[i * kBufferBytes],
                &is_written_[i * kBufferBytes]};
      }
      return {};
    };
  }
  TestDevice(const TestDevice&) = delete;

  template <typename T>
  void SetInput(const std::vector<T>& values) {
    std::memcpy(bytes_.data(), values.data(), values.size() * sizeof(T));
  }

  template <typename T = uint32_t>
  T Output(size_t index) const {
    T value;
    std::memcpy(&value, &bytes_[kBufferBytes + index * sizeof value],
                sizeof value);
    return value;
  }

  // `body` starts on line 3. It has the pointers `in` and `out`, the thread
  // `t`, `mine` for `out + 4 * t`, and the registers below.
  static std::string Module(std::string_view body,
                            std::string_view declarations = "") {
    return ".version 8.0 .target sm_90\n.address_size 64 " +
           std::string(declarations) +
           ".visible .entry test(.param .u64 first, .param .u64 second) {"
           ".reg .pred p, q; .reg .b16 h, g; .reg .b32 t, r, s, u; .reg .b64 "
           "d, e, in, out, mine;"
           "ld.param.u64 in, [first]; ld.param.u64 out, [second];"
           "mov.u32 t, %tid.x; mad.wide.u32 mine, t, 4, out;\n" +
           std::string(body) + "\nret; }";
  }

  absl::StatusOr<KernelCounters> Run(std::string_view body,
                                     std::string_view declarations = "") {
    ASSIGN_OR_RETURN(const auto module,
                     PtxModule::Parse(Module(body, declarations)));
    return module->FindKernel("test")->Run(launch, environment);
  }

  Launch launch;
  Environment environment;

 private:
  static constexpr uint64_t kAddresses[] = {0x7f0000000000, 0x7f0000100000};

  std::vector<std::byte> bytes_ = std::vector<std::byte>(2 * kBufferBytes);
  std::vector<uint8_t> is_written_ = std::vector<uint8_t>(2 * kBufferBytes);
};

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_PTX_TEST_DEVICE_H_
