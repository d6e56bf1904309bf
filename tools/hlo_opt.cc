// Compiles a module for any target, with no device, and prints a stage of it.

#include <algorithm>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "hlo/text/printer.h"
#include "passes/pipeline.h"
#include "target/target.h"
#include "thunks/program.h"
#include "tools/command_line.h"
#include "tools/target_report.h"
#include "xla_gpu/compilation.h"
#include "xla_gpu/compiler/compiler.h"
#include "xla_gpu/executable_file.h"
#include "xla_gpu/tuning.h"

namespace xla_gpu {
namespace {

constexpr std::string_view kStages[] = {
    "hlo",  "buffers", "memory", "timeline", "thunks", "graph",
    "mlir", "llvm",    "asm",    "remarks",  "stats",  "configs"};

struct Settings {
  Options options;
  std::optional<std::string> emit;
  std::optional<std::string> target;
  std::optional<std::string> passes;
  std::optional<std::string> stage;
  bool list_passes = false;
  bool list_targets = false;
  bool print_target = false;
  bool print_rules = false;
  bool print_after_all = false;
  bool time_passes = false;
};

// Adds up the time of each phase, however often it runs.
class PhaseTimes {
 public:
  void Add(std::string_view name, double seconds) {
    auto phase = std::ranges::find(phases_, name, &Phase::name);
    if (phase == phases_.end()) {
      phase = phases_.insert(phase, {.name = std::string(name)});
    }
    phase->seconds += seconds;
    ++phase->runs;
    total_ += seconds;
  }

  std::string ToString() const {
    std::string text = "  seconds   share  runs  phase\n";
    for (const Phase& phase : phases_) {
      absl::StrAppendFormat(&text, "%9.4f  %5.1f%%  %4d  %s\n", phase.seconds,
                            total_ > 0 ? 100 * phase.seconds / total_ : 0,
                            phase.runs, phase.name);
    }
    absl::StrAppendFormat(&text, "%9.4f%16stotal\n", total_, "");
    return text;
  }

 private:
  struct Phase {
    std::string name;
    double seconds = 0;
    int runs = 0;
  };

  std::vector<Phase> phases_;
  double total_ = 0;
};

absl::StatusOr<std::vector<Pass>> FindPasses(std::string_view list) {
  const std::vector<Pass> all = AllPasses();
  std::vector<Pass> passes;
  for (const std::string& name : SplitList(list)) {
    const auto pass = std::ranges::find(all, name, &Pass::name);
    if (pass == all.end()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "unknown pass '", name, "'. --list-passes shows the passes."));
    }
    passes.push_back(*pass);
  }
  return passes;
}

std::string StatsAsJson(const Compilation& compiled) {
  int64_t spill_bytes = 0;
  int64_t registers = 0;
  double occupancy = 1;
  for (const KernelReport& kernel : compiled.kernels) {
    spill_bytes += kernel.spill_bytes;
    registers = std::max(registers, kernel.registers);
    occupancy = std::min(occupancy, kernel.occupancy);
  }
  return absl::StrFormat(
      R"({"compile_seconds": %.6f, "kernels": %d, "launch_sites": %d, )"
      R"("temp_bytes": %d, "spill_bytes": %d, )"
      R"("max_registers": %d, "min_occupancy": %.4f})"
      "\n",
      compiled.info.compile_seconds, compiled.program.kernels.size(),
      CountLaunchSites(compiled.program), compiled.info.temporary_bytes,
      spill_bytes, registers, occupancy);
}

// A spec with a rule for each distinct tunable kernel, as it is configured.
absl::StatusOr<std::string> ConfigsAsSpec(const Module& module,
                                          const Target& target,
                                          const Options& options) {
  ASSIGN_OR_RETURN(const std::vector<TunableKernel> kernels,
                   MatchKernels(module, target, options));
  TuningSpec spec;
  std::unordered_set<std::string> problems;
  for (const auto& [name, problem, config] : kernels) {
    if (!problems.insert(ProblemToString(problem)).second) continue;
    spec.rules.push_back(TuningRule::Exactly(name, problem, config, target));
  }
  return SpecToString(spec);
}

// The rules that hold for `target`, in the order in which they merge.
absl::StatusOr<std::string> RulesAsSpec(const Target& target,
                                        const Options& options) {
  ASSIGN_OR_RETURN(const TuningSpec own, ReadUserRules(options));
  RETURN_IF_ERROR(VerifySpec(own, target));
  TuningSpec merged = DefaultRules(target);
  std::ranges::copy_if(
      own.rules, std::back_inserter(merged.rules),
      [&](const TuningRule& rule) { return rule.matcher.Takes(target); });
  return SpecToString(merged);
}

// For the flags that need no module.
absl::Status PrintFacts(const Settings& settings, const Target& target) {
  if (settings.list_passes) {
    for (const Pass& pass : AllPasses()) {
      Print(absl::StrFormat("%-28s %s\n", pass.name, pass.summary));
    }
  }
  if (settings.list_targets) Print(absl::StrJoin(TargetNames(), "\n") + "\n");
  if (settings.print_target) Print(TargetAsJson(target));
  if (settings.print_rules) {
    ASSIGN_OR_RETURN(const std::string rules,
                     RulesAsSpec(target, settings.options));
    Print(rules);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> CompileToStage(Module& module, const Target& target,
                                           const Settings& settings,
                                           CompileObserver observer) {
  const std::string stage = settings.stage.value_or(settings.emit ? "" : "hlo");
  // Printing HLO needs no kernels.
  if (stage == "hlo" && !settings.emit && settings.options.dump_to.empty()) {
    PassContext context{.target = target, .options = settings.options};
    RETURN_IF_ERROR(OptimizeModule(module, context, observer));
    return PrintHlo(module);
  }
  std::string text;
  if (stage == "configs") {
    ASSIGN_OR_RETURN(text, ConfigsAsSpec(module, target, settings.options));
    if (!settings.emit) return text;
  }
  if (stage == "buffers") observer.buffers = &text;
  MemoryProfile memory;
  if (stage == "memory" || stage == "timeline") observer.memory = &memory;
  if (stage == "mlir") observer.mlir = &text;
  if (stage == "llvm") observer.llvm = &text;
  if (stage == "asm") observer.assembly = &text;
  Options options = settings.options;
  if (stage == "stats") options.kernel_cache.clear();
  ASSIGN_OR_RETURN(const Compilation compiled,
                   CompileFor(module, target, options, {}, observer));
  if (settings.emit) {
    RETURN_IF_ERROR(WriteFile(*settings.emit, WriteExecutableFile(compiled)));
  }
  if (stage == "hlo") return compiled.optimized_hlo();
  if (stage == "memory") return memory.ToText();
  if (stage == "timeline") return memory.ToTimeline();
  if (stage == "thunks") return ProgramToText(compiled.program);
  if (stage == "graph") return ProgramToGraphviz(compiled.program);
  if (stage == "stats") return StatsAsJson(compiled);
  if (stage == "remarks") {
    for (const std::string& remark : compiled.info.remarks) {
      absl::StrAppend(&text, remark, "\n");
    }
  }
  return text;
}

absl::Status Run(const Settings& settings, const std::string& file) {
  ASSIGN_OR_RETURN(const Target target,
                   FindTarget(settings.target.value_or("h100")));
  if (settings.list_passes || settings.list_targets || settings.print_target ||
      settings.print_rules) {
    return PrintFacts(settings, target);
  }
  const std::string stage = settings.stage.value_or("hlo");
  if (std::ranges::find(kStages, stage) == std::end(kStages)) {
    return absl::InvalidArgumentError(
        absl::StrCat("unknown stage '", stage,
                     "'. Choose one of: ", absl::StrJoin(kStages, ", "), "."));
  }
  if (settings.passes && (stage != "hlo" || settings.emit)) {
    return absl::InvalidArgumentError(
        absl::StrCat("--passes prints HLO, but ",
                     settings.emit ? "--emit" : "--stage=" + stage,
                     " needs the whole pipeline. Give only one of them."));
  }
  ASSIGN_OR_RETURN(const std::vector<Pass> passes,
                   FindPasses(settings.passes.value_or("")));
  ASSIGN_OR_RETURN(const std::unique_ptr<Module> module, ReadInput(file));

  PhaseTimes times;
  CompileObserver observer;
  observer.on_phase = [&](std::string_view name, double seconds) {
    times.Add(name, seconds);
  };
  if (settings.print_after_all) {
    observer.on_change = [](std::string_view name, const Module& changed) {
      PrintToStandardError(
          absl::StrCat("// After ", name, "\n", PrintHlo(changed), "\n"));
    };
  }
  if (settings.passes) {
    PassContext context{.target = target, .options = settings.options};
    RETURN_IF_ERROR(RunPasses(passes, *module, context, observer));
    Print(PrintHlo(*module));
  } else {
    ASSIGN_OR_RETURN(const std::string text,
                     CompileToStage(*module, target, settings, observer));
    Print(text);
  }
  if (settings.time_passes) PrintToStandardError(times.ToString());
  return absl::OkStatus();
}

int Main(int argc, char** argv) {
  Settings settings;
  const std::string target_help =
      absl::StrCat("What to compile for: ", absl::StrJoin(TargetNames(), ", "),
                   ", or as sm_89:58. Default h100");
  const std::string stage_help =
      absl::StrCat(absl::StrJoin(kStages, ", "), ". Default hlo");
  Tool tool = {
      .name = "hlo-opt",
      .summary = "Compiles a module, with no GPU, and prints one stage of it.",
      .flags =
          {TextFlag("target", "NAME", target_help, settings.target),
           TextFlag("stage", "NAME", stage_help, settings.stage),
           TextFlag("passes", "a,b", "Run only these passes and print the HLO",
                    settings.passes),
           PathFlag("emit", "FILE", "Write an executable that hlo-run loads",
                    settings.emit),
           Switch("list-passes", "List the passes", settings.list_passes),
           Switch("list-targets", "List the targets", settings.list_targets),
           Switch("print-target",
                  "Show the target's limits and intrinsics as JSON",
                  settings.print_target),
           Switch("print-rules",
                  "Verify and show the target's tuning rules, yours last",
                  settings.print_rules),
           Switch("print-after-all",
                  "Show the module after each pass that changed it",
                  settings.print_after_all),
           Switch("time-passes", "Show where the time went",
                  settings.time_passes)},
      .run = [&](const std::string& file) { return Run(settings, file); }};
  AddOptionFlags(settings.options, tool.flags, /*only_compiling=*/true);
  return RunTool(tool, argc, argv);
}

}  // namespace
}  // namespace xla_gpu

int main(int argc, char** argv) { return xla_gpu::Main(argc, argv); }
