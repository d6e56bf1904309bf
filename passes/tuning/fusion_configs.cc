#include "passes/tuning/fusion_configs.h"

#include "absl/strings/str_cat.h"
#include "base/options.h"
#include "base/status_macros.h"
#include "hlo/patterns/problems.h"
#include "target/kernel_config.h"
#include "target/matcher.h"

namespace xla_gpu {
namespace {

constexpr std::string_view kConfiguredFor = "configured_for";

}  // namespace

std::vector<Instruction*> FusionsOf(const Module& module) {
  std::vector<Instruction*> fusions;
  for (const Computation* computation : module.Computations()) {
    for (Instruction* x : computation->instructions()) {
      if (x->opcode() == Opcode::kFusion) fusions.push_back(x);
    }
  }
  return fusions;
}

std::optional<KernelProblem> ProblemUnder(const Options& options,
                                          const Instruction& fusion) {
  std::optional<KernelProblem> problem = ProblemOf(fusion);
  if (problem && !options.tf32) problem->allows_tf32 = false;
  return problem;
}

absl::StatusOr<LoweringConfig> WrittenConfig(const Instruction& instruction) {
  absl::StatusOr<LoweringConfig> config =
      ParseConfig(ConfigTextOf(instruction));
  if (config.ok()) return config;
  return ErrorAt(instruction, absl::StrCat("in the ", kConfigAnnotation,
                                           " of %", instruction.name(), ", ",
                                           config.status().message()));
}

absl::Status CannotRunConfig(const Instruction& instruction,
                             const Target& target, const absl::Status& why) {
  return ErrorAt(
      instruction,
      absl::StrCat("the ", kConfigAnnotation, " of %", instruction.name(),
                   " cannot run on ", target.name, ": ", why.message()));
}

std::string_view ConfiguredFor(const Module& module) {
  return module.annotation(kConfiguredFor);
}

void SetConfiguredFor(Module& module, std::string_view architecture) {
  std::vector<Annotation> all = module.annotations();
  std::erase_if(all,
                [](const Annotation& x) { return x.name == kConfiguredFor; });
  if (!architecture.empty()) {
    all.push_back({std::string(kConfiguredFor), std::string(architecture)});
  }
  module.set_annotations(std::move(all));
}

absl::StatusOr<std::string> ConfigCompleter::Complete(
    const KernelProblem& problem, const LoweringConfig& config) {
  const std::string key =
      absl::StrCat(ProblemToString(problem), ";", ConfigToString(config));
  if (const auto known = known_.find(key);
      known != known_.end() && known->second.first == problem) {
    return known->second.second;
  }
  ASSIGN_OR_RETURN(const LoweringConfig complete,
                   CompleteConfig(problem, config, target_));
  return (known_[key] = {problem, ConfigToString(complete)}).second;
}

}  // namespace xla_gpu
