#include "runtime/libraries/vendor_library.h"

#include <dlfcn.h>

#include <bit>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"

namespace xla_gpu {
namespace {

// How far below site-packages the wheel's binaries may be.
constexpr int kDeepestInstallation = 3;

// The loader's own search comes first, so that LD_LIBRARY_PATH decides.
void* Load(const LibraryFile& file, std::string& problem) {
  constexpr int kFlags = RTLD_NOW | RTLD_LOCAL;
  if (void* loaded = dlopen(file.soname, kFlags)) return loaded;
  problem = dlerror();
  Dl_info self{};
  if (dladdr(&kDeepestInstallation, &self) == 0) return nullptr;
  auto folder = std::filesystem::path(self.dli_fname).parent_path();
  for (int depth = 0; depth < kDeepestInstallation; ++depth) {
    folder = folder.parent_path();
    if (folder.filename() != "site-packages" &&
        folder.filename() != "dist-packages") {
      continue;
    }
    return dlopen((folder / file.package_folder / file.soname).c_str(), kFlags);
  }
  return nullptr;
}

}  // namespace

OpenedLibrary OpenFirst(std::string_view name,
                        std::span<const LibraryFile> files,
                        absl::FunctionRef<OpenedLibrary(void* file)> start) {
  std::vector<std::string> problems;
  for (const LibraryFile& file : files) {
    void* loaded = Load(file, problems.emplace_back());
    if (loaded == nullptr) continue;
    OpenedLibrary library = start(loaded);
    if (library.ok()) return library;
    problems.back() =
        absl::StrCat(file.soname, ": ", library.status().message());
  }
  return absl::UnavailableError(
      absl::StrCat(name, " cannot be used (", absl::StrJoin(problems, "; "),
                   "). Install it, or add its folder to LD_LIBRARY_PATH."));
}

void* CallBuffers::At(const ArrayPlace& place) const {
  if (place.buffer < 0 || place.buffer >= std::ssize(buffers_) - 1) {
    return nullptr;
  }
  return std::bit_cast<void*>(buffers_[place.buffer] + place.offset);
}

void* CallBuffers::Workspace(int64_t bytes) const {
  if (bytes == 0 || buffers_.empty()) return nullptr;
  return std::bit_cast<void*>(buffers_.back());
}

}  // namespace xla_gpu
