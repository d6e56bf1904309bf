#include "tools/time_table.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "absl/strings/str_format.h"

namespace xla_gpu {
namespace {

void AppendTimes(std::span<const ThunkTime> times,
                 std::span<std::vector<int64_t>> contents, int64_t enclosing,
                 double total, const std::string& indent, std::string& text) {
  std::vector<int64_t>& rows = contents[enclosing + 1];
  std::ranges::stable_sort(rows, std::greater(),
                           [&](int64_t row) { return times[row].seconds; });
  for (const int64_t row : rows) {
    const ThunkTime& time = times[row];
    absl::StrAppendFormat(&text, "%14.1f  %5.1f%%  %8d  %s%s\n",
                          time.seconds * 1e6,
                          total > 0 ? 100 * time.seconds / total : 0, time.runs,
                          indent, time.name);
    AppendTimes(times, contents, row, total, indent + "  ", text);
  }
}

}  // namespace

std::string TimesAsTable(std::span<const ThunkTime> times) {
  // The rows at the top, and then those within each row.
  std::vector<std::vector<int64_t>> contents(times.size() + 1);
  double total = 0;
  for (int64_t row = 0; row < times.size(); ++row) {
    contents[times[row].enclosing + 1].push_back(row);
    if (times[row].enclosing < 0) total += times[row].seconds;
  }
  std::string text = "  microseconds   share      runs  thunk\n";
  AppendTimes(times, contents, -1, total, "", text);
  return text + absl::StrFormat("%14.1f%20stotal\n", total * 1e6, "");
}

}  // namespace xla_gpu
