#ifndef XLA_GPU_RUNTIME_GPU_GPU_DEVICE_H_
#define XLA_GPU_RUNTIME_GPU_GPU_DEVICE_H_

#include <unistd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "runtime/byte_size.h"
#include "runtime/device.h"
#include "runtime/gpu/gpu_context.h"
#include "runtime/gpu/gpu_memory.h"
#include "runtime/gpu/gpu_stream.h"

namespace xla_gpu {

template <typename Api>
class GpuCode final : public LoadedCode {
 public:
  GpuCode(const GpuContext<Api>& context, Api::ModuleHandle module,
          std::unique_ptr<std::string> image)
      : context_(context), module_(module), image_(std::move(image)) {}
  ~GpuCode() override { context_.Release(&Api::ModuleUnload, module_); }

  absl::StatusOr<KernelHandle> FindKernel(const std::string& symbol) override {
    typename Api::FunctionHandle function = nullptr;
    const auto result = context_.TryCall(&Api::ModuleGetFunction, &function,
                                         module_, symbol.c_str());
    if (result == Api::kNotFound) {
      return absl::NotFoundError(
          absl::StrFormat("the code object has no kernel '%s'.", symbol));
    }
    RETURN_IF_ERROR(context_.Check(&Api::ModuleGetFunction, result));
    return KernelHandle{reinterpret_cast<uintptr_t>(function)};
  }

 private:
  const GpuContext<Api>& context_;
  Api::ModuleHandle module_;
  // A driver that loads kernels lazily may go on reading it.
  const std::unique_ptr<std::string> image_;
};

template <typename Api>
class GpuDevice final : public Device {
 public:
  using MemoryTraits = GpuMemory<Api>::Traits;

  static absl::StatusOr<std::unique_ptr<Device>> Create(
      Api api, Target target, int64_t capacity_bytes, bool has_virtual_memory) {
    auto context = std::make_unique<GpuContext<Api>>(std::move(api));
    MemoryTraits traits = {capacity_bytes, has_virtual_memory};
    ASSIGN_OR_RETURN(traits.users, FindUsers(context->api()));
    if (has_virtual_memory) {
      const auto properties = context->api().PageProperties();
      size_t page_bytes = 0;
      RETURN_IF_ERROR(context->Call(&Api::MemGetAllocationGranularity,
                                    &page_bytes, &properties,
                                    Api::kRecommendedGranularity));
      traits.page_bytes = page_bytes;
    }
    return std::make_unique<GpuDevice>(std::move(context), std::move(target),
                                       std::move(traits));
  }

  GpuDevice(std::unique_ptr<GpuContext<Api>> context, Target target,
            MemoryTraits traits)
      : context_(std::move(context)),
        target_(std::move(target)),
        memory_(*context_, std::move(traits)),
        pinned_memory_(*context_, {.capacity_bytes = sysconf(_SC_PHYS_PAGES) *
                                                     sysconf(_SC_PAGESIZE),
                                   .is_pinned_host = true}),
        graphs_(*context_, *this),
        calls_(*context_) {}

  bool CanReach(const Device& other) const override {
    return static_cast<const GpuDevice&>(other).memory_.IsOpenTo(
        context_->api().device);
  }

  const Target& target() const override { return target_; }
  VirtualMemory& memory() override { return memory_; }
  VirtualMemory& pinned_memory() override { return pinned_memory_; }

  std::string Describe() const override {
    return absl::StrFormat("%s (%s, %s)", target_.name, target_.architecture,
                           ReadableBytes(memory_.capacity_bytes()));
  }

  absl::StatusOr<std::vector<std::string>> ListDevices() const override {
    int count = 0;
    RETURN_IF_ERROR(CallDriver(context_->api(), &Api::DeviceGetCount, &count));
    std::vector<std::string> names(count);
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      ASSIGN_OR_RETURN(names[ordinal], context_->api().NameOf(ordinal));
    }
    return names;
  }

  absl::StatusOr<std::unique_ptr<Stream>> CreateStream() override {
    // It is not ordered with the default stream, which other libraries use.
    typename Api::StreamHandle stream = nullptr;
    RETURN_IF_ERROR(
        context_->Call(&Api::StreamCreate, &stream, Api::kNonBlockingStream));
    return std::make_unique<GpuStream<Api>>(*context_, target_, graphs_, calls_,
                                            stream,
                                            /*is_ours=*/true);
  }

  absl::StatusOr<std::unique_ptr<Stream>> AdoptStream(void* native) override {
    return std::make_unique<GpuStream<Api>>(
        *context_, target_, graphs_, calls_,
        static_cast<Api::StreamHandle>(native),
        /*is_ours=*/false);
  }

  absl::StatusOr<std::unique_ptr<LoadedCode>> Load(
      const DeviceCode& code) override {
    typename Api::ModuleHandle module = nullptr;
    auto image = std::make_unique<std::string>();
    const auto load = [&](const std::string& bytes) {
      // The driver takes no size, so an image must be aligned and terminated.
      *image = bytes;
      return context_->TryCall(&Api::ModuleLoadData, &module, image->c_str());
    };
    auto result = load(code.image.empty() ? code.portable_image : code.image);
    if (Api::RefusesImage(result) && !code.portable_image.empty()) {
      result = load(code.portable_image);
    }
    RETURN_IF_ERROR(context_->Check(&Api::ModuleLoadData, result));
    return std::make_unique<GpuCode<Api>>(*context_, module, std::move(image));
  }

 private:
  static absl::StatusOr<std::vector<int>> FindUsers(const Api& api) {
    int count = 0;
    RETURN_IF_ERROR(CallDriver(api, &Api::DeviceGetCount, &count));
    std::vector<int> users = {api.device};
    for (int peer = 0; peer < count; ++peer) {
      if (peer == api.device) continue;
      int can_access = 0;
      RETURN_IF_ERROR(CallDriver(api, &Api::DeviceCanAccessPeer, &can_access,
                                 peer, api.device));
      if (can_access != 0) users.push_back(peer);
    }
    // Over PCIe a GPU has at most 8 peers, and one more would fail every
    // mapping.
    constexpr size_t kMostUsers = 9;
    if (users.size() > kMostUsers) users.resize(1);
    return users;
  }

  const std::unique_ptr<GpuContext<Api>> context_;
  const Target target_;
  GpuMemory<Api> memory_;
  GpuMemory<Api> pinned_memory_;
  Api::GraphFactory graphs_;
  GpuCalls<Api> calls_;
};

// Initialises the driver. `NotFound` if it has no GPU `ordinal`, and then
// `advice` says what to check.
template <typename Api>
absl::Status FindGpu(const Api& api, int ordinal, std::string_view driver,
                     std::string_view advice) {
  int count = 0;
  const auto initialised = api.Init.function(0);
  if (!Api::MeansNoGpu(initialised)) {
    RETURN_IF_ERROR(ToStatus(api, initialised, api.Init.name));
    const auto counted = api.DeviceGetCount.function(&count);
    if (!Api::MeansNoGpu(counted)) {
      RETURN_IF_ERROR(ToStatus(api, counted, api.DeviceGetCount.name));
    }
  }
  if (count == 0) {
    return absl::NotFoundError(absl::StrFormat(
        "%s sees no GPU. Check %s, or use the host device.", driver, advice));
  }
  if (ordinal < 0 || ordinal >= count) {
    return absl::NotFoundError(absl::StrFormat(
        "there is no GPU %d: %s sees %d.", ordinal, driver, count));
  }
  return absl::OkStatus();
}

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_GPU_GPU_DEVICE_H_
