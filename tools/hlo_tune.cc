// Times the configs of a module's kernels on a device, and writes the fastest
// as a tuning spec.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "passes/tuning/strip_configs.h"
#include "tools/command_line.h"
#include "tools/tuner/journal.h"
#include "tools/tuner/test_bed.h"
#include "tools/tuner/tuner.h"
#include "xla_gpu/tunable_fusions.h"

namespace xla_gpu {
namespace {

struct Settings {
  Options options;
  std::optional<std::string> output;
  std::optional<std::string> only;
  Tuner::Settings tuner;
};

absl::StatusOr<std::vector<Matcher>> ParseOnly(const Settings& settings) {
  std::vector<Matcher> matchers;
  if (!settings.only) return matchers;
  for (const std::string_view text : absl::StrSplit(*settings.only, ';')) {
    absl::StatusOr<Matcher> matcher = ParseMatcher(text);
    if (!matcher.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("in --only, ", matcher.status().message()));
    }
    matchers.push_back(*std::move(matcher));
  }
  return matchers;
}

absl::Status Run(const Settings& settings, const std::string& file) {
  ASSIGN_OR_RETURN(const std::vector<Matcher> only, ParseOnly(settings));
  ASSIGN_OR_RETURN(const std::unique_ptr<Module> module, ReadInput(file));
  ASSIGN_OR_RETURN(const Client client, OpenClient(settings.options));
  PassContext context{client.target()};
  ASSIGN_OR_RETURN(const bool had_configs,
                   kStripConfigsPass.run(*module, context));
  if (had_configs) {
    PrintToStandardError(
        "warning: the module has configs of its own, which win over a spec. "
        "`hlo-opt --passes=strip-configs` removes them.\n");
  }
  // Rules meet the kernels before any library does.
  ASSIGN_OR_RETURN(const TunableFusions found,
                   TunableFusions::Of(*module, client.target(),
                                      WithoutLibraries(settings.options)));
  const std::string output = settings.output.value_or("tuning.spec");
  ASSIGN_OR_RETURN(Journal journal, Journal::Open(output));

  Tuner tuner(settings.tuner, settings.options, client, journal);
  for (size_t i = 0; i < found.kernels.size(); ++i) {
    const auto takes_it = [&](const Matcher& matcher) {
      return matcher.Takes(found.kernels[i].problem);
    };
    if (only.empty() || std::ranges::any_of(only, takes_it)) {
      tuner.Add(found.kernels[i], *found.fusions[i]);
    }
  }
  PrintToStandardError(
      absl::StrCat("Tuning on ", client.DescribeDevice(), "\n"));
  RETURN_IF_ERROR(tuner.TimeAll(*module));
  return tuner.Report(output);
}

int Main(int argc, char** argv) {
  Settings settings;
  Tool tool = {
      .name = "hlo-tune",
      .summary =
          "Times the configs of a module's kernels on a device, and "
          "writes a tuning spec.",
      .flags = {PathFlag("output", "FILE",
                         "The spec to write or add to. Default tuning.spec",
                         settings.output),
                TextFlag("only", "MATCHER;...",
                         "Tune only these, such as 'contraction m=256..'",
                         settings.only),
                CountFlag("samples",
                          "Take the least of N timings of each. Default 10",
                          settings.tuner.samples),
                CountFlag("most_configs",
                          "Try at most N for a kernel. Default all",
                          settings.tuner.most_configs),
                Switch("retune", "Time again what the spec has times for",
                       settings.tuner.retune)},
      .run = [&](const std::string& file) { return Run(settings, file); }};
  AddOptionFlags(settings.options, tool.flags);
  return RunTool(tool, argc, argv);
}

}  // namespace
}  // namespace xla_gpu

int main(int argc, char** argv) { return xla_gpu::Main(argc, argv); }
