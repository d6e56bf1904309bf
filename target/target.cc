#include "target/target.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/integer_math.h"
#include "base/status_macros.h"
#include "target/compute_capability.h"

namespace xla_gpu {
namespace {

struct NvidiaModel {
  std::string_view name;
  int major;
  int minor;
  int multiprocessors;
  double memory_bytes_per_second;
};

constexpr NvidiaModel kNvidiaModels[] = {
    {"a100", 8, 0, 108, 2.0e12},  {"h100", 9, 0, 132, 3.35e12},
    {"h200", 9, 0, 132, 4.8e12},  {"b200", 10, 0, 148, 8.0e12},
    {"l40s", 8, 9, 142, 0.86e12},
};

struct AmdModel {
  std::string_view name;
  std::string_view architecture;
  int multiprocessors;
  double memory_bytes_per_second;
};

constexpr AmdModel kAmdModels[] = {
    {"mi250", "gfx90a", 104, 1.6e12},  // Each of its two dies is a device.
    {"mi300x", "gfx942", 304, 5.3e12},
    {"mi308x", "gfx942", 80, 5.3e12},
};

constexpr int kGpuThreadsPerBlock = 256;
constexpr int64_t kGpuSharedBytes = 48 << 10;
constexpr int kBlocksPerMultiprocessor = 4;
constexpr int kMostResidentBlocks = 32;
constexpr int kRegisterGranule = 8;
constexpr int kMostMultiprocessors = 4096;
constexpr int kMostGpuThreadsPerBlock = 1024;
constexpr int64_t kHostSharedBytes = 256 << 10;
// A guess, for a GPU that is not listed.
constexpr double kBytesPerSecondOfMultiprocessor = 10e9;

Target::Multiprocessor NvidiaMultiprocessor(int capability) {
  constexpr int kRegisters = 64 << 10;
  if (capability < 80) return {1024, kRegisters, 64 << 10};
  if (capability == 80) return {2048, kRegisters, 164 << 10};
  if (capability >= 90 && capability < 110) {
    return {2048, kRegisters, 228 << 10};
  }
  return {1536, kRegisters, 100 << 10};
}

// Of one multiprocessor, on f16.
double NvidiaOperationsPerSecond(int capability) {
  if (capability < 80) return 1.6e12;
  if (capability == 90) return 7.5e12;
  return capability >= 100 && capability < 110 ? 15e12 : 2.7e12;
}

double AmdOperationsPerSecond(std::string_view architecture) {
  if (architecture == "gfx90a") return 1.7e12;
  return architecture == "gfx942" || architecture == "gfx950" ? 4.3e12 : 0.4e12;
}

std::string ArchitectureOf(const NvidiaModel& model) {
  return absl::StrCat("sm_", model.major, model.minor);
}
std::string ArchitectureOf(const AmdModel& model) {
  return std::string(model.architecture);
}

// Drivers give names such as "NVIDIA H100 PCIe", or ones that tell nothing, and
// then the size decides.
template <typename Models>
void RecognizeModel(const Models& models, Target& target) {
  target.memory_bytes_per_second =
      target.multiprocessors * kBytesPerSecondOfMultiprocessor;
  for (const bool by_name : {true, false}) {
    for (const auto& model : models) {
      const bool is_alike =
          by_name ? absl::StrContainsIgnoreCase(target.name, model.name)
                  : model.multiprocessors == target.multiprocessors;
      if (!is_alike || ArchitectureOf(model) != target.architecture) continue;
      target.sku = model.name;
      target.memory_bytes_per_second = model.memory_bytes_per_second;
      return;
    }
  }
}

// "sm_89:58" or "gfx942:228".
absl::StatusOr<Target> UnlistedTarget(std::string_view name) {
  const size_t colon = name.rfind(':');
  const std::string_view architecture = name.substr(0, colon);
  const std::optional<int> capability = ComputeCapabilityOf(architecture);
  int count = 0;
  if (colon == std::string_view::npos ||
      !absl::SimpleAtoi(name.substr(colon + 1), &count) || count < 1 ||
      count > kMostMultiprocessors ||
      (name.starts_with("sm_") && !capability)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the target '", name, "' is not an architecture and a count of 1 to ",
        kMostMultiprocessors,
        " multiprocessors. Write it as in sm_89:58 or gfx942:228."));
  }
  return capability ? NvidiaTarget(std::string(name), *capability / 10,
                                   *capability % 10, count)
                    : AmdTarget(std::string(name), architecture, count);
}

absl::Status CheckSize(std::string_view name, int multiprocessors) {
  if (multiprocessors > 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(name, " is said to have ", multiprocessors,
                   " multiprocessors. Give the number that its driver reports, "
                   "which is at least 1."));
}

}  // namespace

Target HostTarget() {
  // One thread to a block makes a kernel a plain loop over wide vectors.
  return {.name = "host",
          .warp_size = 1,
          .threads_per_block = 1,
          .blocks_to_fill = 16,
          .vector_bytes = 32,
          .shared_bytes_per_block = kHostSharedBytes,
          .subgroup_sizes = {1},
          .most_shared_bytes_per_block = kHostSharedBytes};
}

Target HostCheckingTarget(int warp_size) {
  constexpr int kMultiprocessors = 16;
  const absl::StatusOr<Target> gpu =
      warp_size == 64 ? AmdTarget("", "gfx942", kMultiprocessors)
                      : NvidiaTarget("", 8, 9, kMultiprocessors);
  return {.name = absl::StrCat("host-warp", warp_size),
          .warp_size = warp_size,
          .threads_per_block = kGpuThreadsPerBlock,
          .blocks_to_fill = gpu->blocks_to_fill,
          .shared_bytes_per_block = kGpuSharedBytes,
          .multiprocessors = kMultiprocessors,
          .subgroup_sizes = {warp_size},
          .most_threads_per_block = gpu->most_threads_per_block,
          .most_registers_per_thread = gpu->most_registers_per_thread,
          .most_shared_bytes_per_block = gpu->most_shared_bytes_per_block,
          .matrix_architecture =
              warp_size == gpu->warp_size ? gpu->matrix_architecture : "",
          .copies_asynchronously = gpu->copies_asynchronously,
          .memory_bytes_per_second = gpu->memory_bytes_per_second,
          .matrix_operations_per_second = gpu->matrix_operations_per_second};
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
  RETURN_IF_ERROR(CheckSize(name, multiprocessors));
  const std::string architecture = absl::StrCat("sm_", capability);
  const Target::Multiprocessor multiprocessor =
      NvidiaMultiprocessor(capability);
  const int reserved_shared_bytes = capability >= 80 ? 1 << 10 : 0;
  Target target = {
      .name = std::move(name),
      .instruction_set = InstructionSet::kPtx,
      .architecture = architecture,
      .warp_size = 32,
      .threads_per_block = kGpuThreadsPerBlock,
      .blocks_to_fill = int64_t{multiprocessors} * kBlocksPerMultiprocessor,
      .shared_bytes_per_block = kGpuSharedBytes,
      .converts_to_bf16 = capability >= 80,
      .multiprocessor = multiprocessor,
      .multiprocessors = multiprocessors,
      .subgroup_sizes = {32},
      .most_threads_per_block = kMostGpuThreadsPerBlock,
      .most_registers_per_thread = 255,
      .most_shared_bytes_per_block =
          multiprocessor.shared_bytes - reserved_shared_bytes,
      .matrix_architecture = architecture,
      .loads_matrices = true,
      .copies_asynchronously = capability >= 80,
      .library_workspace_bytes = capability >= 90 ? 32 << 20 : 4 << 20,
      .library_takes_fp8 = capability >= 89,
      .matrix_operations_per_second =
          multiprocessors * NvidiaOperationsPerSecond(capability)};
  RecognizeModel(kNvidiaModels, target);
  return target;
}

absl::StatusOr<Target> AmdTarget(std::string name,
                                 std::string_view architecture,
                                 int compute_units) {
  // Code that names no features runs with any.
  architecture = architecture.substr(0, architecture.find(':'));
  const bool is_gfx9 = architecture.starts_with("gfx9");
  if (!is_gfx9 && !architecture.starts_with("gfx1")) {
    return absl::UnimplementedError(
        absl::StrCat(name, " has the architecture '", architecture,
                     "', but gfx9 or later is needed. Use a newer GPU, or the "
                     "host device."));
  }
  RETURN_IF_ERROR(CheckSize(name, compute_units));
  const bool has_mfma = architecture == "gfx90a" || architecture == "gfx942" ||
                        architecture == "gfx950";
  Target target = {
      .name = std::move(name),
      .instruction_set = InstructionSet::kAmdgcn,
      .architecture = std::string(architecture),
      .warp_size = is_gfx9 ? 64 : 32,
      .threads_per_block = kGpuThreadsPerBlock,
      .blocks_to_fill = int64_t{compute_units} * kBlocksPerMultiprocessor,
      .shared_bytes_per_block = kGpuSharedBytes,
      .graphs_take_transfers = false,
      .graphs_take_control = false,
      .multiprocessor = {2048, 128 << 10, 64 << 10},
      .multiprocessors = compute_units,
      .subgroup_sizes = is_gfx9 ? std::vector{64} : std::vector{32, 64},
      .most_threads_per_block = kMostGpuThreadsPerBlock,
      .most_registers_per_thread = has_mfma ? 512 : 256,
      .most_shared_bytes_per_block = 64 << 10,
      .matrix_architecture = std::string(has_mfma ? architecture : ""),
      .matrix_operations_per_second =
          compute_units * AmdOperationsPerSecond(architecture)};
  RecognizeModel(kAmdModels, target);
  return target;
}

double Occupancy(const Target& target, int threads, int64_t registers,
                 int64_t shared_bytes) {
  const Target::Multiprocessor& limits = target.multiprocessor;
  if (limits.threads == 0) return 1;
  const int64_t slots = RoundUp(threads, target.warp_size);
  const int64_t blocks = std::min<int64_t>(
      {kMostResidentBlocks, limits.threads / slots,
       limits.registers /
           (slots * RoundUp(std::max<int64_t>(registers, 1), kRegisterGranule)),
       limits.shared_bytes / std::max<int64_t>(shared_bytes, 1)});
  return static_cast<double>(blocks * slots) / limits.threads;
}

absl::StatusOr<Target> FindTarget(std::string_view name) {
  if (name == "host") return HostTarget();
  if (name == "host-warp32") return HostCheckingTarget(32);
  if (name == "host-warp64") return HostCheckingTarget(64);
  if (name.starts_with("sm_") || name.starts_with("gfx")) {
    return UnlistedTarget(name);
  }
  for (const NvidiaModel& model : kNvidiaModels) {
    if (model.name == name) {
      return NvidiaTarget(std::string(name), model.major, model.minor,
                          model.multiprocessors);
    }
  }
  for (const AmdModel& model : kAmdModels) {
    if (model.name == name) {
      return AmdTarget(std::string(name), model.architecture,
                       model.multiprocessors);
    }
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "unknown target '", name,
      "'. Choose one of: ", absl::StrJoin(TargetNames(), ", "),
      "; or give an architecture and its multiprocessors, as in sm_89:58 or "
      "gfx942:228."));
}

std::vector<std::string_view> TargetNames() {
  std::vector<std::string_view> names = {"host"};
  for (const NvidiaModel& model : kNvidiaModels) names.push_back(model.name);
  for (const AmdModel& model : kAmdModels) names.push_back(model.name);
  return names;
}

}  // namespace xla_gpu
