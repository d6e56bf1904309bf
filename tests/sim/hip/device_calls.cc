// The entry points for devices.

#include <cstdio>

#include "absl/status/status.h"
#include "base/status_macros.h"
#include "tests/sim/common/rules.h"
#include "tests/sim/hip/library.h"

namespace xla_gpu::sim::hip {
namespace {

constexpr int kComputeUnits = 304;

}  // namespace

extern "C" {

hipError_t hipInit(unsigned flags) {
  return Call(__func__, [&](Library& hip) {
    if (hip.settings.devices == 0) return absl::UnimplementedError("no GPU");
    return CheckNoFlags(flags);
  });
}

hipError_t hipRuntimeGetVersion(int* version) {
  return Call(__func__, [&](Library& hip) {
    *version = hip.settings.version;
    return absl::OkStatus();
  });
}

hipError_t hipGetDeviceCount(int* count) {
  return Call(__func__, [&](Library& hip) {
    *count = hip.settings.devices;
    return absl::OkStatus();
  });
}

hipError_t hipGetDevice(int* device) {
  return Call(__func__, [&](Library&) {
    *device = CurrentDevice();
    return absl::OkStatus();
  });
}

hipError_t hipSetDevice(int device) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    RETURN_IF_ERROR(hip.CheckDevice(device));
    CurrentDevice() = device;
    return absl::OkStatus();
  });
}

hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_t* properties,
                                       int device) {
  return Call(__func__, [&](Library& hip) {
    *properties = {.name = "AMD Instinct MI300X",
                   .totalGlobalMem = hip.settings.memory_bytes,
                   .warpSize = 64,
                   .multiProcessorCount = kComputeUnits};
    std::snprintf(properties->gcnArchName, sizeof(properties->gcnArchName),
                  "%s:sramecc+:xnack-", hip.settings.architecture.c_str());
    return hip.CheckDevice(device);
  });
}

#undef hipGetDeviceProperties
hipError_t hipGetDeviceProperties(void*, int) {
  return ForbiddenCall(__func__,
                       "this symbol fills in ROCm 5's struct. Ask for "
                       "hipGetDevicePropertiesR0600.");
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute,
                                 int device) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    RETURN_IF_ERROR(
        Require(attribute == hipDeviceAttributeVirtualMemoryManagementSupported,
                "the stand-in does not know this attribute."));
    *value = hip.settings.has_virtual_memory;
    return hip.CheckDevice(device);
  });
}

hipError_t hipDeviceCanAccessPeer(int* can_access, int device, int peer) {
  return Call(__func__, [&](Library& hip) -> absl::Status {
    *can_access = device != peer;
    RETURN_IF_ERROR(hip.CheckDevice(device));
    return hip.CheckDevice(peer);
  });
}

hipError_t hipDeviceGetStreamPriorityRange(int* least_urgent,
                                           int* most_urgent) {
  return Call(__func__, [&](Library&) {
    if (least_urgent != nullptr) *least_urgent = 1;
    if (most_urgent != nullptr) *most_urgent = kMostUrgentPriority;
    return absl::OkStatus();
  });
}

}  // extern "C"
}  // namespace xla_gpu::sim::hip
