#include "runtime/host/system_memory.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace xla_gpu {
namespace {

constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();

// Where one version of control groups keeps its figures.
struct Hierarchy {
  std::string_view controllers;  // As /proc/self/cgroup spells them.
  std::string_view mount;
  std::string_view limit;
  std::string_view usage;
  std::string_view statistic_prefix;
};

constexpr Hierarchy kHierarchies[] = {
    {"::", "/sys/fs/cgroup", "/memory.max", "/memory.current", ""},
    {":memory:", "/sys/fs/cgroup/memory", "/memory.limit_in_bytes",
     "/memory.usage_in_bytes", "total_"},
};

// The number after the word `key` in a file, or with no key its first word.
std::optional<int64_t> ReadNumber(const std::string& path,
                                  std::string_view key = "") {
  std::ifstream file(path);
  for (std::string word; word != key;) {
    if (!(file >> word)) return std::nullopt;
  }
  int64_t number = 0;
  if (!(file >> number)) return std::nullopt;
  return number;
}

int64_t RoomInGroup(const Hierarchy& hierarchy, const std::string& folder) {
  const std::optional<int64_t> limit =
      ReadNumber(absl::StrCat(folder, hierarchy.limit));
  // Version 1 writes "no limit" as a number just below the largest.
  if (!limit || *limit > kUnlimited / 2) return kUnlimited;
  int64_t used = ReadNumber(absl::StrCat(folder, hierarchy.usage)).value_or(0);
  // The kernel drops cached files before it kills anything.
  for (std::string_view cache : {"active_file", "inactive_file"}) {
    used -= ReadNumber(folder + "/memory.stat",
                       absl::StrCat(hierarchy.statistic_prefix, cache))
                .value_or(0);
  }
  return *limit - std::max<int64_t>(used, 0);
}

}  // namespace

int64_t AvailableSystemMemory(const std::string& root) {
  const std::optional<int64_t> kibibytes =
      ReadNumber(root + "/proc/meminfo", "MemAvailable:");
  int64_t available = kibibytes ? *kibibytes * 1024 : kUnlimited;

  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    for (const Hierarchy& hierarchy : kHierarchies) {
      const size_t at = line.find(absl::StrCat(hierarchy.controllers, "/"));
      if (at == std::string::npos) continue;
      // Each ancestor's limit applies too. In a container only the root of the
      // mount exists, and that is the container's own group.
      std::string group = line.substr(at + hierarchy.controllers.size());
      while (true) {
        available = std::min(
            available,
            RoomInGroup(hierarchy, absl::StrCat(root, hierarchy.mount, group)));
        if (group.empty()) break;
        group.resize(group.rfind('/'));
      }
    }
  }
  return std::max<int64_t>(available, 0);
}

}  // namespace xla_gpu
