#ifndef XLA_GPU_XLA_GPU_OPTIONS_H_
#define XLA_GPU_XLA_GPU_OPTIONS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace xla_gpu {

// Each member is also a flag of the same name.
struct Options {
  // "auto", "host", "cuda" or "rocm". "auto" follows the environment variable
  // XLA_GPU_DEVICE if that is set, and else takes the first that works of
  // "cuda", "rocm" and "host".
  std::string device = "auto";
  // Without graphs, each kernel is launched on its own.
  bool graphs = true;
  // The most bytes of device memory to hold at a time; 0 for no limit.
  int64_t memory_limit = 0;

  // The host device's checking mode: a GPU's kernels, on poisoned buffers
  // between guard pages, with blocks and independent kernels in a random order.
  bool check = false;
  int warp_size = 32;
  uint64_t seed = 0;
};

struct OptionInfo {
  std::string_view name;
  std::string_view values;  // Such as "N"; empty for one that is true or false.
  std::string_view help;
};

std::vector<OptionInfo> ListOptions();

// Sets the member called `name` from text.
absl::Status SetOption(Options& options, std::string_view name,
                       std::string_view value);

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_OPTIONS_H_
