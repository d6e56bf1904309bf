#include "base/replace_file.h"

#include <filesystem>
#include <random>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "base/files.h"

namespace xla_gpu {

namespace fs = std::filesystem;

absl::Status ReplaceFile(const std::string& path, std::string_view contents) {
  std::error_code error;
  std::random_device random;
  const std::string draft =
      absl::StrCat(path, ".", random(), random(), ".partial");
  absl::Status saved = WriteFile(draft, contents);
  if (saved.ok()) {
    fs::rename(draft, path, error);
    if (!error) return saved;
    saved = absl::UnavailableError(absl::StrCat(
        path, ": error: cannot replace the file: ", error.message(), "."));
  }
  fs::remove(draft, error);
  return saved;
}

absl::Status ReplaceUsersFile(const std::string& path,
                              std::string_view contents) {
  std::error_code error;
  const fs::path file = fs::canonical(path, error);
  if (error) return ReplaceFile(path, contents);
  return fs::is_regular_file(file, error) ? ReplaceFile(file, contents)
                                          : WriteFile(path, contents);
}

}  // namespace xla_gpu
