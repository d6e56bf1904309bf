#include "xla_gpu/check_addresses.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"

namespace xla_gpu {
namespace {

// The memory of one argument or result that a caller gives by its address.
struct Range {
  uint64_t start = 0;
  uint64_t end = 0;
  bool is_result = false;
  int64_t position = 0;

  std::string Name() const {
    return absl::StrFormat("%s %d", is_result ? "result" : "argument",
                           position);
  }
};

absl::Status AppendRanges(const Executable::Info& info, bool are_results,
                          std::span<const uint64_t> addresses,
                          std::vector<Range>& ranges) {
  const std::vector<Shape>& shapes =
      are_results ? info.result_shapes : info.argument_shapes;
  if (addresses.size() != shapes.size()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s has %d %s, but got %d addresses for them. Pass one for each array, "
        "with tuples flattened.",
        info.name, shapes.size(), are_results ? "results" : "arguments",
        addresses.size()));
  }
  for (int64_t i = 0; i < shapes.size(); ++i) {
    const Range range = {addresses[i], addresses[i] + shapes[i].byte_size(),
                         are_results, i};
    if (range.start == range.end) continue;
    if (range.start == 0 || range.start % Executable::kAddressAlignment != 0) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "%s of %s is at %#x. Pass memory that is aligned to %d bytes.",
          range.Name(), info.name, range.start, Executable::kAddressAlignment));
    }
    ranges.push_back(range);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckAddresses(const Executable::Info& info,
                            std::span<const uint64_t> arguments,
                            std::span<const uint64_t> results) {
  std::vector<Range> ranges;
  RETURN_IF_ERROR(AppendRanges(info, /*are_results=*/false, arguments, ranges));
  RETURN_IF_ERROR(AppendRanges(info, /*are_results=*/true, results, ranges));
  // An argument that is updated in place counts as its result.
  std::vector<bool> is_updated(arguments.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const std::optional<int64_t> alias = info.aliased_arguments[i];
    if (alias) is_updated[*alias] = arguments[*alias] == results[i];
  }
  std::erase_if(ranges, [&](const Range& range) {
    return !range.is_result && is_updated[range.position];
  });

  std::ranges::sort(ranges, {}, &Range::start);
  Range furthest;
  for (const Range& range : ranges) {
    if (range.start < furthest.end && (range.is_result || furthest.is_result)) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "%s and %s of %s overlap. Give each result memory of its own.",
          furthest.Name(), range.Name(), info.name));
    }
    if (range.end > furthest.end) furthest = range;
  }
  return absl::OkStatus();
}

}  // namespace xla_gpu
