#include "hlo/text/misspelling.h"

#include <algorithm>
#include <string_view>

namespace xla_gpu {

bool IsMisspelling(std::string_view written, std::string_view meant) {
  while (!written.empty() && meant.starts_with(written.front())) {
    written.remove_prefix(1);
    meant.remove_prefix(1);
  }
  while (!written.empty() && meant.ends_with(written.back())) {
    written.remove_suffix(1);
    meant.remove_suffix(1);
  }
  return std::max(written.size(), meant.size()) == 1 ||
         (written.size() == 2 && std::ranges::is_permutation(written, meant));
}

}  // namespace xla_gpu
