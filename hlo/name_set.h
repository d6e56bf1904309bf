#ifndef XLA_GPU_HLO_NAME_SET_H_
#define XLA_GPU_HLO_NAME_SET_H_

#include <cstdint>
#include <string>

#include "absl/container/flat_hash_set.h"

namespace xla_gpu {

// The names in use within one scope.
class NameSet {
 public:
  // Takes `name`, or if that is in use, `name` with a fresh numeric suffix.
  std::string Claim(std::string name) {
    if (names_.insert(name).second) return name;
    // An old suffix is replaced, so that copies of copies keep short names.
    const size_t dot = name.find_last_not_of("0123456789");
    if (dot != std::string::npos && dot > 0 && name[dot] == '.') {
      name.resize(dot);
    }
    while (true) {
      std::string candidate = name + '.' + std::to_string(++last_suffix_);
      if (names_.insert(candidate).second) return candidate;
    }
  }

  void Release(const std::string& name) { names_.erase(name); }

 private:
  absl::flat_hash_set<std::string> names_;
  int64_t last_suffix_ = 0;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_NAME_SET_H_
