#include "base/replace_file.h"

#include <filesystem>
#include <random>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "base/files.h"

namespace xla_gpu {

absl::Status ReplaceFile(const std::string& path, std::string_view contents) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::path file = fs::canonical(path, error);
  if (error) {
    file = path;
  } else if (!fs::is_regular_file(file, error)) {
    // Renaming would put a file in the place of a device or a pipe.
    return WriteFile(path, contents);
  }
  std::random_device random;
  const std::string draft =
      absl::StrCat(file.string(), ".", random(), random(), ".partial");
  absl::Status saved = WriteFile(draft, contents);
  if (saved.ok()) {
    fs::rename(draft, file, error);
    if (!error) return saved;
    saved = absl::UnavailableError(absl::StrCat(
        path, ": error: cannot replace the file: ", error.message(), "."));
  }
  fs::remove(draft, error);
  return saved;
}

}  // namespace xla_gpu
