#include "hlo/data/compare_elements.h"

#include <string>

#include "absl/strings/str_cat.h"

namespace xla_gpu {
namespace {

std::string IndexText(const Dims& dims, int64_t position) {
  std::string text;
  for (int64_t stride : RowMajorStrides(dims)) {
    absl::StrAppend(&text, text.empty() ? "" : ",", position / stride);
    position %= stride;
  }
  return text;
}

}  // namespace

absl::Status CompareElements(const Literal& got, const Literal& want,
                             std::string_view name,
                             absl::FunctionRef<bool(int64_t)> matches,
                             std::string_view allowance) {
  const int64_t count = want.shape().element_count();
  int64_t first = 0;
  int64_t differing = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (!matches(i) && differing++ == 0) first = i;
  }
  if (differing == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "element [", IndexText(want.shape().dims(), first), "] of ", name, " is ",
      got.ScalarAt(first).ToString(), ", but should be ",
      want.ScalarAt(first).ToString(), allowance, "; ", differing, " of ",
      count, " elements differ."));
}

}  // namespace xla_gpu
