#include "runtime/cuda/cuda_device.h"

#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "runtime/byte_size.h"
#include "runtime/cuda/cuda_stream.h"
#include "runtime/cuda/driver.h"

namespace xla_gpu {
namespace {

CUmemAllocationProp PagesOn(CUdevice device) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = device;
  return properties;
}

class CudaMemory final : public VirtualMemory {
 public:
  CudaMemory(CudaContext& context, int64_t page_bytes, int64_t capacity_bytes)
      : context_(context),
        page_bytes_(page_bytes),
        capacity_bytes_(capacity_bytes) {}

  int64_t page_bytes() const override { return page_bytes_; }
  int64_t capacity_bytes() const override { return capacity_bytes_; }

 private:
  absl::StatusOr<DeviceAddress> ReserveRange(int64_t bytes) override {
    CUdeviceptr address = 0;
    RETURN_IF_ERROR(context_.Call(&CudaDriver::MemAddressReserve, &address,
                                  bytes, /*alignment=*/0, /*addr=*/0,
                                  /*flags=*/0));
    return address;
  }

  void FreeRange(DeviceAddress address, int64_t bytes) override {
    context_.TryCall(&CudaDriver::MemAddressFree, address, bytes);
  }

  absl::StatusOr<uint64_t> CreatePages(int64_t bytes) override {
    const CUmemAllocationProp properties = PagesOn(context_.device());
    CUmemGenericAllocationHandle handle = 0;
    RETURN_IF_ERROR(context_.Call(&CudaDriver::MemCreate, &handle, bytes,
                                  &properties, /*flags=*/0));
    return handle;
  }

  void ReleasePages(uint64_t handle, int64_t bytes) override {
    context_.TryCall(&CudaDriver::MemRelease, handle);
  }

  absl::Status MapPages(DeviceAddress address, int64_t bytes,
                        uint64_t handle) override {
    RETURN_IF_ERROR(context_.Call(&CudaDriver::MemMap, address, bytes,
                                  /*offset=*/0, handle, /*flags=*/0));
    // Every new mapping starts out inaccessible.
    const CUmemAccessDesc access = {PagesOn(context_.device()).location,
                                    CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    absl::Status granted = context_.Call(&CudaDriver::MemSetAccess, address,
                                         bytes, &access, /*count=*/1);
    if (!granted.ok()) UnmapPages(address, bytes);
    return granted;
  }

  void UnmapPages(DeviceAddress address, int64_t bytes) override {
    context_.CountUnmap();
    context_.TryCall(&CudaDriver::MemUnmap, address, bytes);
  }

  CudaContext& context_;
  const int64_t page_bytes_;
  const int64_t capacity_bytes_;
};

class CudaCode final : public LoadedCode {
 public:
  CudaCode(const CudaContext& context, CUmodule module)
      : context_(context), module_(module) {}
  ~CudaCode() override { context_.TryCall(&CudaDriver::ModuleUnload, module_); }

  absl::StatusOr<KernelHandle> FindKernel(const std::string& symbol) override {
    CUfunction function = nullptr;
    const CUresult result = context_.TryCall(
        &CudaDriver::ModuleGetFunction, &function, module_, symbol.c_str());
    if (result == CUDA_ERROR_NOT_FOUND) {
      return absl::NotFoundError(
          absl::StrFormat("the code object has no kernel '%s'.", symbol));
    }
    RETURN_IF_ERROR(context_.ToStatus(result, "cuModuleGetFunction"));
    return KernelHandle{reinterpret_cast<uintptr_t>(function)};
  }

 private:
  const CudaContext& context_;
  CUmodule module_;
};

// What a driver says of machine code from a newer assembler than its own, or
// for another GPU.
bool RefusesImage(CUresult result) {
  return result == CUDA_ERROR_NO_BINARY_FOR_GPU ||
         result == CUDA_ERROR_INVALID_IMAGE ||
         result == CUDA_ERROR_INVALID_SOURCE ||
         result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
         result == CUDA_ERROR_NOT_SUPPORTED;
}

class CudaDevice final : public Device {
 public:
  CudaDevice(std::unique_ptr<CudaContext> context, Target target,
             int64_t page_bytes, int64_t capacity_bytes)
      : context_(std::move(context)),
        target_(std::move(target)),
        memory_(*context_, page_bytes, capacity_bytes) {}

  const Target& target() const override { return target_; }
  VirtualMemory& memory() override { return memory_; }

  std::string Describe() const override {
    return absl::StrFormat("%s (%s, %s)", target_.name, target_.architecture,
                           ReadableBytes(memory_.capacity_bytes()));
  }

  absl::StatusOr<std::unique_ptr<Stream>> CreateStream() override {
    return CreateCudaStream(*context_);
  }

  absl::StatusOr<std::unique_ptr<LoadedCode>> Load(
      const DeviceCode& code) override {
    CUmodule module = nullptr;
    // The driver takes no size, so an image must be aligned and terminated.
    const auto load = [&](const std::string& image) {
      return context_->TryCall(&CudaDriver::ModuleLoadData, &module,
                               image.c_str());
    };
    CUresult result = load(code.image);
    if (RefusesImage(result) && !code.portable_image.empty()) {
      result = load(code.portable_image);
    }
    RETURN_IF_ERROR(context_->ToStatus(result, "cuModuleLoadData"));
    return std::make_unique<CudaCode>(*context_, module);
  }

 private:
  const std::unique_ptr<CudaContext> context_;
  const Target target_;
  CudaMemory memory_;
};

absl::StatusOr<Target> TargetOf(const CudaDriver& driver, CUdevice device) {
  const auto query = [&](CUdevice_attribute attribute) -> absl::StatusOr<int> {
    int value = 0;
    RETURN_IF_ERROR(
        driver.Call(driver.DeviceGetAttribute, &value, attribute, device));
    return value;
  };
  constexpr int kLongestName = 255;
  char name[kLongestName + 1] = {};
  RETURN_IF_ERROR(
      driver.Call(driver.DeviceGetName, name, kLongestName, device));
  ASSIGN_OR_RETURN(
      const int has_virtual_memory,
      query(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED));
  if (has_virtual_memory == 0) {
    return absl::UnimplementedError(absl::StrFormat(
        "%s has no virtual memory management, which the allocator needs. Use "
        "another GPU, or the host device.",
        name));
  }
  ASSIGN_OR_RETURN(const int major,
                   query(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
  ASSIGN_OR_RETURN(const int minor,
                   query(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  ASSIGN_OR_RETURN(const int multiprocessors,
                   query(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  return NvidiaTarget(name, major, minor, multiprocessors);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> OpenCudaDevice(int ordinal) {
  ASSIGN_OR_RETURN(const CudaDriver driver, CudaDriver::Open());
  int count = 0;
  RETURN_IF_ERROR(driver.Call(driver.DeviceGetCount, &count));
  if (ordinal < 0 || ordinal >= count) {
    return absl::NotFoundError(absl::StrFormat(
        "there is no GPU %d: the NVIDIA driver sees %d.", ordinal, count));
  }
  CUdevice device = 0;
  RETURN_IF_ERROR(driver.Call(driver.DeviceGet, &device, ordinal));
  ASSIGN_OR_RETURN(Target target, TargetOf(driver, device));
  size_t capacity_bytes = 0;
  RETURN_IF_ERROR(driver.Call(driver.DeviceTotalMem, &capacity_bytes, device));

  ASSIGN_OR_RETURN(std::unique_ptr<CudaContext> context,
                   CudaContext::Retain(driver, device));
  const CUmemAllocationProp properties = PagesOn(device);
  size_t page_bytes = 0;
  RETURN_IF_ERROR(context->Call(&CudaDriver::MemGetAllocationGranularity,
                                &page_bytes, &properties,
                                CU_MEM_ALLOC_GRANULARITY_RECOMMENDED));
  return std::make_unique<CudaDevice>(std::move(context), std::move(target),
                                      page_bytes, capacity_bytes);
}

}  // namespace xla_gpu
