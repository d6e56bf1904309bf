#include "tests/sim/cuda/work_run.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"

namespace xla_gpu::sim {
namespace {

using Kind = MappedRange::Kind;

constexpr int64_t kNanosecondsPerOperation = 2000;
// What the host gets for bytes that nothing has written.
constexpr std::byte kPoison{0xfb};

// One launch of a kernel that the interpreter runs.
class KernelRunner {
 public:
  KernelRunner(Driver& driver, int device, Ticket ticket)
      : driver_(driver), device_(device), ticket_(ticket) {}

  absl::Status Run(const KernelWork& work, ConditionValues& conditions) {
    const auto function = driver_.functions.Find(work.function);
    RETURN_IF_ERROR(Require(function.ok(),
                            "a module must stay loaded until its kernels have "
                            "run. Wait for them first.",
                            CUDA_ERROR_LAUNCH_FAILED));
    const Kernel& kernel = *(*function)->kernel;
    ProtectAliases(kernel, work.launch);
    std::string denial;
    std::vector<uint64_t> handles_set;
    const Environment environment = {
        .find_region =
            [&](uint64_t address) { return FindRegion(address, denial); },
        .set_conditional =
            [&](uint64_t handle, uint32_t value) {
              return SetCondition(handle, value, conditions, handles_set);
            },
        .seed = driver_.queue.Random(),
        .resident_blocks = driver_.settings.resident_blocks};
    const auto counters = kernel.Run(work.launch, environment);
    if (!counters.ok()) return KernelFault(counters.status(), denial);
    driver_.Count(kernel.name(), *counters);
    driver_.nanoseconds += counters->busiest_block_instructions;
    for (const auto& [pages, before] : protected_) {
      if (before.contents == ContentsOf(*pages)) continue;
      return Refuse(CUDA_ERROR_ILLEGAL_ADDRESS,
                    absl::StrFormat("%s wrote to memory %s.", kernel.name(),
                                    before.reason));
    }
    return absl::OkStatus();
  }

 private:
  // Memory that the kernel must leave as it is.
  struct Snapshot {
    std::string contents;
    const char* reason;
  };

  static std::string ContentsOf(const Pages& pages) {
    return std::string(reinterpret_cast<char*>(pages.bytes), pages.size)
        .append(reinterpret_cast<char*>(pages.is_written), pages.size);
  }

  static absl::Status KernelFault(const absl::Status& fault,
                                  const std::string& denial) {
    std::string message(fault.message());
    if (absl::IsOutOfRange(fault)) {
      if (!denial.empty()) message += " (" + denial + ")";
      return Refuse(CUDA_ERROR_ILLEGAL_ADDRESS, message);
    }
    return Refuse(absl::IsInvalidArgument(fault) ? CUDA_ERROR_MISALIGNED_ADDRESS
                                                 : CUDA_ERROR_LAUNCH_FAILED,
                  message);
  }

  static absl::Status SetCondition(uint64_t handle, uint32_t value,
                                   ConditionValues& conditions,
                                   std::vector<uint64_t>& handles_set) {
    RETURN_IF_ERROR(
        Require(conditions.contains(handle),
                "the conditional handle is not one of the running graph"));
    RETURN_IF_ERROR(Require(
        std::ranges::count(handles_set, handle) == 0,
        "a kernel must set a conditional handle once, from one thread"));
    handles_set.push_back(handle);
    conditions[handle] = value;
    return absl::OkStatus();
  }

  MemoryRegion FindRegion(uint64_t address, std::string& denial) {
    const MappedRange* range = driver_.memory.Find(address);
    if (const char* reason =
            WhyDenied(range, device_, ticket_, /*writes=*/false)) {
      denial = reason;
      return {};
    }
    const Pages& pages = *range->pages;
    if (!range->IsWritableBy(device_)) {
      Protect(pages, "that is mapped read-only");
    }
    return {range->address, pages.size, pages.bytes, pages.is_written};
  }

  // Writes through one alias reach another only once the kernel has ended.
  void ProtectAliases(const Kernel& kernel, const Launch& launch) {
    std::map<const Pages*, const MappedRange*> seen;
    for (const Kernel::Parameter& parameter : kernel.parameters()) {
      uint64_t address = 0;
      if (parameter.size != sizeof address) continue;
      std::memcpy(&address, &launch.parameters[parameter.offset],
                  sizeof address);
      const MappedRange* range = driver_.memory.Find(address);
      if (range != nullptr &&
          seen.emplace(range->pages.get(), range).first->second != range) {
        Protect(*range->pages, "of which it was given two aliases");
      }
    }
  }

  void Protect(const Pages& pages, const char* reason) {
    if (protected_.contains(&pages)) return;
    protected_[&pages] = {ContentsOf(pages), reason};
  }

  Driver& driver_;
  const int device_;
  const Ticket ticket_;
  std::map<const Pages*, Snapshot> protected_;
};

// Runs copies and fills.
class CopyEngine {
 public:
  CopyEngine(const AddressSpace& memory, int device, Ticket ticket)
      : memory_(memory), device_(device), ticket_(ticket) {}

  absl::Status Run(const CopyWork& work) {
    MemoryOperand source = work.from;
    if (work.staged != nullptr) {
      source.address = reinterpret_cast<uintptr_t>(work.staged->data());
    }
    for (uint64_t done = 0; done < work.bytes;) {
      ASSIGN_OR_RETURN(const MemoryRegion from,
                       Rest(source, done, work.bytes, /*writes=*/false));
      ASSIGN_OR_RETURN(const MemoryRegion to,
                       Rest(work.to, done, work.bytes, /*writes=*/true));
      const uint64_t bytes = std::min(from.size, to.size);
      std::memmove(to.bytes, from.bytes, bytes);
      if (to.is_written != nullptr && from.is_written != nullptr) {
        std::memmove(to.is_written, from.is_written, bytes);
      } else if (to.is_written != nullptr) {
        std::memset(to.is_written, 1, bytes);
      } else if (from.is_written != nullptr) {
        for (uint64_t i = 0; i < bytes; ++i) {
          to.bytes[i] = from.is_written[i] != 0 ? to.bytes[i] : kPoison;
        }
      }
      done += bytes;
    }
    return absl::OkStatus();
  }

  absl::Status Run(const FillWork& work) {
    for (uint64_t done = 0; done < work.bytes;) {
      ASSIGN_OR_RETURN(const MemoryRegion to,
                       Rest(work.to, done, work.bytes, /*writes=*/true));
      std::memcpy(to.bytes, &work.value, work.element_bytes);
      for (uint64_t filled = work.element_bytes; filled < to.size;
           filled *= 2) {
        std::memcpy(to.bytes + filled, to.bytes,
                    std::min(filled, to.size - filled));
      }
      if (to.is_written != nullptr) std::memset(to.is_written, 1, to.size);
      done += to.size;
    }
    return absl::OkStatus();
  }

 private:
  // The contiguous part of an operand of `size` bytes that starts at `offset`.
  // Host memory has no `is_written`.
  absl::StatusOr<MemoryRegion> Rest(const MemoryOperand& operand,
                                    uint64_t offset, uint64_t size,
                                    bool writes) const {
    const uint64_t address = operand.address + offset;
    if (operand.is_pageable()) {
      return MemoryRegion{address, size - offset,
                          reinterpret_cast<std::byte*>(address)};
    }
    const MappedRange* range = memory_.Find(address);
    const char* denial = nullptr;
    // Copy engines reach the plain allocations of every device.
    if (range == nullptr || range->kind == Kind::kVirtual) {
      denial = WhyDenied(range, device_, ticket_, writes);
    }
    if (denial == nullptr && range->serial > operand.newest_mapping) {
      denial = "copy and fill nodes do not survive a remap; update the node";
    }
    if (denial != nullptr) {
      return Refuse(CUDA_ERROR_ILLEGAL_ADDRESS,
                    absl::StrFormat("a copy or fill cannot reach %#x: %s.",
                                    address, denial));
    }
    const Pages& pages = *range->pages;
    const uint64_t start = address - range->address;
    return MemoryRegion{
        address, std::min(size - offset, pages.size - start),
        pages.bytes + start,
        range->kind == Kind::kPinned ? nullptr : pages.is_written + start};
  }

  const AddressSpace& memory_;
  const int device_;
  const Ticket ticket_;
};

absl::Status RunWork(Driver& driver, const Work& work, Ticket ticket,
                     ConditionValues& conditions) {
  driver.nanoseconds += kNanosecondsPerOperation;
  if (const auto* host = std::get_if<HostWork>(&work.details)) {
    host->function(host->argument);
    return absl::OkStatus();
  }
  const int device = work.context->device;
  if (const auto* kernel = std::get_if<KernelWork>(&work.details)) {
    return KernelRunner(driver, device, ticket).Run(*kernel, conditions);
  }
  CopyEngine engine(driver.memory, device, ticket);
  if (const auto* copy = std::get_if<CopyWork>(&work.details)) {
    return engine.Run(*copy);
  }
  return engine.Run(std::get<FillWork>(work.details));
}

}  // namespace

absl::StatusOr<Progress> WorkRun::Resume(Driver& driver, const Work& work,
                                         Ticket ticket,
                                         ConditionValues& conditions) {
  const auto* kernel = std::get_if<KernelWork>(&work.details);
  if (kernel != nullptr && kernel->library != nullptr) {
    return ResumeLibrary(driver, work, ticket);
  }
  RETURN_IF_ERROR(RunWork(driver, work, ticket, conditions));
  return Progress::kDone;
}

absl::StatusOr<Progress> WorkRun::ResumeLibrary(Driver& driver,
                                                const Work& work,
                                                Ticket ticket) {
  const auto& kernel = std::get<KernelWork>(work.details);
  if (!library_) {
    const int priority = priority_.value_or(kernel.priority);
    library_.emplace(
        kernel.library,
        LibraryRun::Place{&driver.memory, work.context->device, ticket,
                          priority == kMostUrgentPriority});
  }
  absl::StatusOr<Progress> progress = library_->Resume();
  if (!progress.ok()) {
    return Refuse(absl::IsOutOfRange(progress.status())
                      ? CUDA_ERROR_ILLEGAL_ADDRESS
                      : CUDA_ERROR_LAUNCH_FAILED,
                  progress.status().message());
  }
  if (*progress != Progress::kDone) return progress;
  library_.reset();
  driver.nanoseconds += kNanosecondsPerOperation;
  driver.Count(kernel.library->name, {});
  return progress;
}

}  // namespace xla_gpu::sim
