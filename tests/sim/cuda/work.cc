#include "tests/sim/cuda/work.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"

namespace xla_gpu::sim {
namespace {

absl::Status CheckGeometry(const Function& function, const Launch& launch) {
  const Extent& grid = launch.grid;
  const Extent& block = launch.block;
  if (grid.x - 1 >= (1U << 31) - 1 || grid.y - 1 >= 65535 ||
      grid.z - 1 >= 65535) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "a grid of %d x %d x %d is empty or passes 2^31-1 x 65535 x 65535.",
        grid.x, grid.y, grid.z));
  }
  if (block.x - 1 >= 1024 || block.y - 1 >= 1024 || block.z - 1 >= 64 ||
      block.x * block.y * block.z > function.kernel->max_threads()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "a block of %d x %d x %d is empty or passes the %d threads of %s.",
        block.x, block.y, block.z, function.kernel->max_threads(),
        function.kernel->name()));
  }
  if (launch.dynamic_shared_bytes > function.most_dynamic_shared_bytes) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%d bytes of dynamic shared memory pass the %d that %s may have. Raise "
        "that first, with cuFuncSetAttribute.",
        launch.dynamic_shared_bytes, function.most_dynamic_shared_bytes,
        function.kernel->name()));
  }
  return absl::OkStatus();
}

absl::Status ReadExtra(void** extra, std::vector<std::byte>& arguments) {
  const void* buffer = nullptr;
  const size_t* size = nullptr;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) {
      size = static_cast<const size_t*>(extra[1]);
    } else {
      return absl::InvalidArgumentError("`extra` holds an unknown key.");
    }
  }
  RETURN_IF_ERROR(
      Require(buffer != nullptr && size != nullptr && *size >= arguments.size(),
              "`extra` must give a buffer that holds all the arguments."));
  std::copy_n(static_cast<const std::byte*>(buffer), arguments.size(),
              arguments.begin());
  return absl::OkStatus();
}

absl::Status CopyArguments(const Kernel& kernel,
                           const CUDA_KERNEL_NODE_PARAMS& given,
                           std::vector<std::byte>& arguments) {
  RETURN_IF_ERROR(
      Require(given.kernelParams == nullptr || given.extra == nullptr,
              "give arguments in `kernelParams` or in `extra`, not both."));
  const auto parameters = kernel.parameters();
  if (parameters.empty()) return absl::OkStatus();
  arguments.resize(parameters.back().offset + parameters.back().size);
  if (given.extra != nullptr) return ReadExtra(given.extra, arguments);
  for (size_t i = 0; i < parameters.size(); ++i) {
    RETURN_IF_ERROR(Require(
        given.kernelParams != nullptr && given.kernelParams[i] != nullptr,
        "an argument of the kernel is missing."));
    std::memcpy(&arguments[parameters[i].offset], given.kernelParams[i],
                parameters[i].size);
  }
  return absl::OkStatus();
}

absl::StatusOr<MemoryOperand> DescribeOperand(const Driver& driver,
                                              CUmemorytype type,
                                              const void* host,
                                              CUdeviceptr device,
                                              uint64_t offset, uint64_t bytes) {
  const bool is_host = type == CU_MEMORYTYPE_HOST;
  RETURN_IF_ERROR(Require(
      is_host || type == CU_MEMORYTYPE_DEVICE || type == CU_MEMORYTYPE_UNIFIED,
      "the memory type must be host, device or unified."));
  MemoryOperand operand;
  operand.address =
      (is_host ? reinterpret_cast<uintptr_t>(host) : device) + offset;
  const bool is_on_device = AddressSpace::IsDeviceAddress(operand.address);
  RETURN_IF_ERROR(Require(!(is_host && is_on_device),
                          "a device address was given as a host pointer."));
  if (type != CU_MEMORYTYPE_DEVICE && !is_on_device && operand.address != 0 &&
      driver.memory.Find(operand.address) == nullptr) {
    return operand;
  }
  for (const MappedRange* range : driver.memory.Cover(operand.address, bytes)) {
    operand.kind = range->kind;
    operand.device = range->pages->device;
    operand.newest_mapping = std::max(operand.newest_mapping, range->serial);
  }
  if (operand.kind.has_value()) return operand;
  return absl::InvalidArgumentError(
      absl::StrFormat("the %d bytes at %#x are not all allocated or mapped.",
                      bytes, operand.address));
}

}  // namespace

absl::StatusOr<Work> DescribeKernel(const Driver& driver,
                                    const CUDA_KERNEL_NODE_PARAMS& parameters) {
  ASSIGN_OR_RETURN(const auto function, driver.functions.Find(parameters.func));
  RETURN_IF_ERROR(function->context->Check());
  Launch launch = {
      {parameters.gridDimX, parameters.gridDimY, parameters.gridDimZ},
      {parameters.blockDimX, parameters.blockDimY, parameters.blockDimZ},
      parameters.sharedMemBytes};
  RETURN_IF_ERROR(CheckGeometry(*function, launch));
  RETURN_IF_ERROR(
      CopyArguments(*function->kernel, parameters, launch.parameters));
  return Work{CU_GRAPH_NODE_TYPE_KERNEL, function->context,
              KernelWork{parameters.func, std::move(launch)}};
}

absl::StatusOr<Work> DescribeCopy(const Driver& driver, Context* context,
                                  const CUDA_MEMCPY3D& parameters) {
  const CUDA_MEMCPY3D& p = parameters;
  const uint64_t bytes = p.WidthInBytes;
  RETURN_IF_ERROR(Require(bytes > 0, "a copy node must not be empty."));
  RETURN_IF_ERROR(Require(
      p.Height == 1 && p.Depth == 1 && (p.srcY | p.srcZ | p.srcLOD) == 0 &&
          (p.dstY | p.dstZ | p.dstLOD) == 0,
      "a copy must be one-dimensional, with Height and Depth 1."));
  ASSIGN_OR_RETURN(const MemoryOperand to,
                   DescribeOperand(driver, p.dstMemoryType, p.dstHost,
                                   p.dstDevice, p.dstXInBytes, bytes));
  ASSIGN_OR_RETURN(const MemoryOperand from,
                   DescribeOperand(driver, p.srcMemoryType, p.srcHost,
                                   p.srcDevice, p.srcXInBytes, bytes));
  RETURN_IF_ERROR(Require(
      to.address + bytes <= from.address || from.address + bytes <= to.address,
      "the two ends of a copy must not overlap."));
  return Work{CU_GRAPH_NODE_TYPE_MEMCPY, context, CopyWork{to, from, bytes}};
}

absl::StatusOr<Work> DescribeFill(const Driver& driver, Context* context,
                                  const CUDA_MEMSET_NODE_PARAMS& parameters) {
  const uint32_t element = parameters.elementSize;
  RETURN_IF_ERROR(Require(element == 1 || element == 2 || element == 4,
                          "a fill's elements must have 1, 2 or 4 bytes."));
  RETURN_IF_ERROR(Require(uint64_t{parameters.value} >> 8 * element == 0,
                          "a fill's value must fit its element."));
  RETURN_IF_ERROR(Require(parameters.dst % element == 0,
                          "a fill must be aligned to its element."));
  RETURN_IF_ERROR(
      Require(parameters.width > 0, "a fill node must not be empty."));
  RETURN_IF_ERROR(Require(parameters.height == 1 && parameters.width >> 60 == 0,
                          "a fill must be one row, of height 1."));
  const uint64_t bytes = parameters.width * element;
  ASSIGN_OR_RETURN(const MemoryOperand to,
                   DescribeOperand(driver, CU_MEMORYTYPE_DEVICE, nullptr,
                                   parameters.dst, /*offset=*/0, bytes));
  return Work{CU_GRAPH_NODE_TYPE_MEMSET, context,
              FillWork{to, parameters.value, element, bytes}};
}

absl::StatusOr<Work> DescribeHostCall(CUhostFn function, void* argument) {
  RETURN_IF_ERROR(Require(function != nullptr, "the host function is null."));
  return Work{CU_GRAPH_NODE_TYPE_HOST, nullptr, HostWork{function, argument}};
}

bool WaitsForPeers(const Work& work) {
  const auto* kernel = std::get_if<KernelWork>(&work.details);
  return kernel != nullptr && kernel->library != nullptr &&
         kernel->library->waits_for_peers();
}

}  // namespace xla_gpu::sim
