// The entry points for devices and contexts.

#include <cstddef>
#include <cstdio>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "tests/sim/common/rules.h"
#include "tests/sim/cuda/capture.h"

namespace xla_gpu::sim {
namespace {

// Those left out are 0.
constexpr std::pair<CUdevice_attribute, int> kAttributes[] = {
    {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
    {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
    {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 0x7fffffff},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535},
    {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65535},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
     kThreadsPerMultiprocessor},
    {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR,
     kBlocksPerMultiprocessor},
    {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65536},
    {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 65536},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, kDefaultSharedBytes},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, kMostSharedBytes},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
     kSharedBytesPerMultiprocessor},
    {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK,
     kReservedSharedBytes},
    {CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 65536},
    {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20},
    {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1980000},
    {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2619000},
    {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120},
    {CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS, 1},
    {CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, 1},
    {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
    {CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED, 1},
};

CUcontext NewContext(Driver& driver, int device) {
  const auto context = std::make_shared<Context>();
  context->handle = driver.contexts.Add(context);
  context->device = device;
  context->legacy_stream = std::make_shared<Stream>(Stream{context.get()});
  driver.all_contexts.push_back(context);
  return context->handle;
}

absl::Status DestroyContext(Driver& driver, CUcontext handle) {
  ASSIGN_OR_RETURN(const auto context, driver.contexts.Find(handle));
  // Work that nobody waited for still runs, and may still fault.
  driver.queue.FinishAllOf(context.get());
  for (CUdeviceptr address : std::exchange(context->allocations, {})) {
    RETURN_IF_ERROR(driver.memory.Free(address, MappedRange::Kind::kAllocated));
    ++driver.abandoned_allocations;
  }
  context->is_destroyed = true;
  return driver.contexts.Remove(handle);
}

// Null stands for the current context.
absl::StatusOr<Context*> GivenOrCurrent(const Driver& driver,
                                        CUcontext handle) {
  return handle == nullptr ? driver.CurrentContext()
                           : driver.FindContext(handle);
}

CUresult Synchronize(const char* symbol, CUcontext handle) {
  return Call(symbol, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const Context* context, GivenOrCurrent(driver, handle));
    RETURN_IF_ERROR(CheckNoCapture(driver));
    driver.queue.FinishAllOf(context);
    return context->Check();
  });
}

CUresult GetDevice(const char* symbol, CUdevice* device, CUcontext handle) {
  return Call(symbol, {device}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const Context* context, GivenOrCurrent(driver, handle));
    *device = context->device;
    return absl::OkStatus();
  });
}

}  // namespace

extern "C" {

CUresult cuInit(unsigned flags) {
  return EarlyCall(__func__, {}, [&](Driver& driver) {
    RETURN_IF_ERROR(CheckNoFlags(flags));
    driver.is_initialised = driver.settings.devices > 0;
    return Require(driver.is_initialised, {}, CUDA_ERROR_NO_DEVICE);
  });
}

CUresult cuDriverGetVersion(int* version) {
  return EarlyCall(__func__, {version}, [&](Driver&) {
    *version = CUDA_VERSION;
    return absl::OkStatus();
  });
}

CUresult cuDeviceGetCount(int* count) {
  return Call(__func__, {count}, [&](Driver& driver) {
    *count = driver.settings.devices;
    return absl::OkStatus();
  });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return Call(__func__, {device}, [&](Driver& driver) {
    *device = ordinal;
    return driver.CheckDevice(ordinal);
  });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return Call(__func__, {name}, [&](Driver& driver) {
    RETURN_IF_ERROR(Require(size > 0, "the name needs some room."));
    std::snprintf(name, size, "NVIDIA H100 80GB HBM3 (simulated)");
    return driver.CheckDevice(device);
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute,
                              CUdevice device) {
  return Call(__func__, {value}, [&](Driver& driver) {
    RETURN_IF_ERROR(driver.CheckDevice(device));
    *value = attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? device : 0;
    if (attribute == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) {
      *value = driver.settings.has_virtual_memory;
    }
    for (const auto& [known, known_value] : kAttributes) {
      if (known == attribute) *value = known_value;
    }
    return Require(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX,
                   "the attribute is unknown.");
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return Call(__func__, {bytes}, [&](Driver& driver) {
    *bytes = driver.settings.memory_bytes;
    return driver.CheckDevice(device);
  });
}

CUresult cuDeviceCanAccessPeer(int* can_access, CUdevice device,
                               CUdevice peer) {
  return Call(__func__, {can_access}, [&](Driver& driver) {
    *can_access = device != peer && driver.settings.devices_are_peers;
    RETURN_IF_ERROR(driver.CheckDevice(device));
    return driver.CheckDevice(peer);
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return Call(__func__, {context}, [&](Driver& driver) {
    RETURN_IF_ERROR(driver.CheckDevice(device));
    auto& [handle, retains] = driver.primary_contexts[device];
    if (retains++ == 0) handle = NewContext(driver, device);
    *context = handle;
    return absl::OkStatus();
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return ReleasingCall(__func__, [&](Driver& driver) {
    RETURN_IF_ERROR(driver.CheckDevice(device));
    auto& [handle, retains] = driver.primary_contexts[device];
    RETURN_IF_ERROR(Require(retains > 0, "the context is not retained.",
                            CUDA_ERROR_INVALID_CONTEXT));
    return --retains > 0 ? absl::OkStatus() : DestroyContext(driver, handle);
  });
}

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams* parameters,
                     unsigned flags, CUdevice device) {
  return Call(__func__, {context}, [&](Driver& driver) {
    RETURN_IF_ERROR(driver.CheckDevice(device));
    *context = NewContext(driver, device);
    ContextStack().push_back(*context);
    return absl::OkStatus();
  });
}

CUresult cuCtxDestroy(CUcontext context) {
  return ReleasingCall(__func__, [&](Driver& driver) {
    for (const auto& primary : driver.primary_contexts) {
      RETURN_IF_ERROR(Require(primary.retains == 0 || primary.handle != context,
                              "a primary context is released, not destroyed.",
                              CUDA_ERROR_INVALID_CONTEXT));
    }
    std::vector<CUcontext>& stack = ContextStack();
    if (!stack.empty() && stack.back() == context) stack.pop_back();
    return DestroyContext(driver, context);
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return Call(__func__, {}, [&](Driver& driver) {
    RETURN_IF_ERROR(driver.contexts.Find(context).status());
    ContextStack().push_back(context);
    return absl::OkStatus();
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return ReleasingCall(__func__, [&](Driver&) {
    std::vector<CUcontext>& stack = ContextStack();
    RETURN_IF_ERROR(Require(!stack.empty(),
                            "no context is current on this thread.",
                            CUDA_ERROR_INVALID_CONTEXT));
    if (context != nullptr) *context = stack.back();
    stack.pop_back();
    return absl::OkStatus();
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return Call(__func__, {}, [&](Driver& driver) {
    if (context != nullptr) {
      RETURN_IF_ERROR(driver.contexts.Find(context).status());
    }
    std::vector<CUcontext>& stack = ContextStack();
    if (!stack.empty()) stack.pop_back();
    if (context != nullptr) stack.push_back(context);
    return absl::OkStatus();
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return Call(__func__, {context}, [&](Driver&) {
    *context = ContextStack().empty() ? nullptr : ContextStack().back();
    return absl::OkStatus();
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return GetDevice(__func__, device, nullptr);
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext context) {
  return GetDevice(__func__, device, context);
}

CUresult cuCtxSynchronize() { return Synchronize(__func__, nullptr); }

CUresult cuCtxSynchronize_v2(CUcontext context) {
  return Synchronize(__func__, context);
}

CUresult cuCtxGetStreamPriorityRange(int* least_urgent, int* most_urgent) {
  return Call(__func__, {}, [&](Driver& driver) {
    if (least_urgent != nullptr) *least_urgent = 0;
    if (most_urgent != nullptr) *most_urgent = kMostUrgentPriority;
    return driver.CurrentContext().status();
  });
}

}  // extern "C"
}  // namespace xla_gpu::sim
