#include "target/target.h"

#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace xla_gpu {
namespace {

struct NvidiaModel {
  std::string_view name;
  int major;
  int minor;
  int multiprocessors;
};

constexpr NvidiaModel kNvidiaModels[] = {
    {"a100", 8, 0, 108},
    {"h100", 9, 0, 132},
    {"h200", 9, 0, 132},
    {"b200", 10, 0, 148},
};

constexpr int kGpuThreadsPerBlock = 256;
constexpr int64_t kGpuSharedBytes = 48 << 10;
constexpr int kBlocksPerMultiprocessor = 4;

}  // namespace

Target HostTarget() {
  // One thread to a block makes a kernel a plain loop over wide vectors.
  return {.name = "host",
          .warp_size = 1,
          .threads_per_block = 1,
          .blocks_to_fill = 16,
          .vector_bytes = 32,
          .shared_bytes_per_block = 256 << 10};
}

Target HostCheckingTarget(int warp_size) {
  return {.name = absl::StrCat("host-warp", warp_size),
          .warp_size = warp_size,
          .threads_per_block = kGpuThreadsPerBlock,
          .blocks_to_fill = 64,
          .shared_bytes_per_block = kGpuSharedBytes};
}

absl::StatusOr<Target> NvidiaTarget(std::string name, int major, int minor,
                                    int multiprocessors) {
  const int capability = 10 * major + minor;
  if (capability < 75) {
    return absl::UnimplementedError(
        absl::StrCat(name, " has compute capability ", major, ".", minor,
                     ", but the CUDA 13 assembler needs 7.5 or later. Use a "
                     "newer GPU, or the host device."));
  }
  return Target{
      .name = std::move(name),
      .instruction_set = InstructionSet::kPtx,
      .architecture = absl::StrCat("sm_", capability),
      .warp_size = 32,
      .threads_per_block = kGpuThreadsPerBlock,
      .blocks_to_fill = int64_t{multiprocessors} * kBlocksPerMultiprocessor,
      .shared_bytes_per_block = kGpuSharedBytes,
      .converts_to_bf16 = capability >= 80};
}

absl::StatusOr<Target> FindTarget(std::string_view name) {
  if (name == "host") return HostTarget();
  for (const NvidiaModel& model : kNvidiaModels) {
    if (model.name == name) {
      return NvidiaTarget(std::string(name), model.major, model.minor,
                          model.multiprocessors);
    }
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "unknown target '", name,
      "'. Choose one of: ", absl::StrJoin(TargetNames(), ", "), "."));
}

std::vector<std::string_view> TargetNames() {
  std::vector<std::string_view> names = {"host"};
  for (const NvidiaModel& model : kNvidiaModels) names.push_back(model.name);
  return names;
}

}  // namespace xla_gpu
