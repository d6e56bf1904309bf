#include "tools/tuner/journal.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>
#include <string_view>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/replace_file.h"
#include "base/status_macros.h"

namespace xla_gpu {
namespace {

constexpr std::string_view kUnit = " us: ";

std::optional<Timing> ReadTiming(std::string_view comment) {
  const size_t unit = comment.find(kUnit);
  double microseconds = 0;
  if (unit == std::string_view::npos ||
      !absl::SimpleAtod(comment.substr(0, unit), &microseconds) ||
      !std::isfinite(microseconds) || microseconds < 0) {
    return std::nullopt;
  }
  const auto config = ParseConfig(comment.substr(unit + kUnit.size()));
  if (!config.ok()) return std::nullopt;
  return Timing{*config, microseconds * 1e-6};
}

}  // namespace

absl::StatusOr<Journal> Journal::Open(const std::string& path) {
  absl::StatusOr<TuningSpec> spec = ReadSpec(path);
  if (absl::IsNotFound(spec.status())) spec = TuningSpec();
  if (!spec.ok()) {
    return absl::Status(
        spec.status().code(),
        absl::StrCat(spec.status().message(),
                     "\nhlo-tune adds to the spec that --output names, and "
                     "has left it as it is."));
  }
  Journal journal(path, *std::move(spec));
  // Better to fail now than after the first measurement.
  RETURN_IF_ERROR(journal.Save());
  return journal;
}

std::vector<Timing> Journal::TimingsFor(const Matcher& matcher) const {
  const auto latest_first = spec_.rules | std::views::reverse;
  const auto rule =
      std::ranges::find(latest_first, matcher, &TuningRule::matcher);
  if (rule == latest_first.end()) return {};
  std::vector<Timing> timings;
  for (const std::string& comment : rule->comments) {
    if (const auto timing = ReadTiming(comment)) timings.push_back(*timing);
  }
  return timings;
}

absl::Status Journal::Record(TuningRule rule,
                             const std::vector<Timing>& timings) {
  const auto latest_first = spec_.rules | std::views::reverse;
  const auto earlier =
      std::ranges::find(latest_first, rule.matcher, &TuningRule::matcher);
  TuningRule& kept =
      earlier != latest_first.end() ? *earlier : spec_.rules.emplace_back(rule);
  kept.config = std::move(rule.config);
  std::erase_if(kept.comments, [](const std::string& comment) {
    return ReadTiming(comment).has_value();
  });
  for (const Timing& timing : timings) {
    kept.comments.push_back(absl::StrFormat(
        " %.3f%s%s", timing.seconds * 1e6, kUnit, ConfigInSpec(timing.config)));
  }
  return Save();
}

absl::Status Journal::Save() const {
  return ReplaceUsersFile(path_, SpecToString(spec_));
}

}  // namespace xla_gpu
