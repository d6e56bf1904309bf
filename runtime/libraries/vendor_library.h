#ifndef XLA_GPU_RUNTIME_LIBRARIES_VENDOR_LIBRARY_H_
#define XLA_GPU_RUNTIME_LIBRARIES_VENDOR_LIBRARY_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "runtime/gpu/entry_point.h"
#include "runtime/library_call.h"
#include "target/libraries/problems.h"

namespace xla_gpu {

// An open library with its handle for one device. Planning and destroying it
// need that device selected. Thread-safe, and it outlives its plans.
class VendorLibrary {
 public:
  virtual ~VendorLibrary() = default;

  virtual absl::StatusOr<std::unique_ptr<LibraryCall>> Plan(
      std::string_view problem, int64_t most_workspace_bytes) = 0;
};
using OpenedLibrary = absl::StatusOr<std::unique_ptr<VendorLibrary>>;

struct LibraryFile {
  const char* soname;
  const char* package_folder;  // Where pip puts it, under site-packages.
};

// Gives `start` each of `files` that loads, until it succeeds: a library may be
// too new for the driver. They stay loaded, as they hold state of the driver's.
OpenedLibrary OpenFirst(std::string_view name,
                        std::span<const LibraryFile> files,
                        absl::FunctionRef<OpenedLibrary(void* file)> start);

template <typename Function>
absl::Status Resolve(void* file, EntryPoint<Function>& entry) {
  if (entry.FindIn(file)) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("it has no ", entry.name));
}

// The addresses of one call.
class CallBuffers {
 public:
  // The workspace is the last.
  explicit CallBuffers(std::span<const DeviceAddress> buffers)
      : buffers_(buffers) {}

  // Null, which both libraries refuse, if the call has no such buffer.
  void* At(const ArrayPlace& place) const;
  void* Workspace(int64_t bytes) const;

 private:
  std::span<const DeviceAddress> buffers_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_LIBRARIES_VENDOR_LIBRARY_H_
