#include "target/kernel_config.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "target/attention_config.h"
#include "target/contraction_config.h"
#include "target/default_rules.h"
#include "target/reduction_config.h"

namespace xla_gpu {
namespace {

using Kind = KernelProblem::Kind;

bool HasLibrary(const KernelProblem& problem, const Target& target) {
  return problem.kind == Kind::kContraction &&
         target.library_workspace_bytes > 0;
}

absl::StatusOr<LoweringConfig> ApplyHeuristics(const KernelProblem& problem,
                                               const LoweringConfig& config,
                                               const Target& target) {
  if (problem.kind == Kind::kContraction) {
    return CompleteContractionConfig(problem, config, target);
  }
  if (problem.kind == Kind::kAttention) {
    return CompleteAttentionConfig(problem, config, target);
  }
  RETURN_IF_ERROR(CheckReductionConfig(config, target));
  return config;
}

// A default rule never fails a compilation: one that does not fit is passed
// over.
absl::StatusOr<LoweringConfig> DefaultConfig(const KernelProblem& problem,
                                             const Target& target) {
  for (const TuningRule& rule : AllDefaultRules().rules | std::views::reverse) {
    if (!rule.matcher.Takes(target) || !rule.matcher.Takes(problem)) continue;
    absl::StatusOr<LoweringConfig> config =
        ApplyHeuristics(problem, rule.config, target);
    if (config.ok()) return config;
  }
  return ApplyHeuristics(problem, {}, target);
}

std::vector<LoweringConfig> GeneratedCandidates(const KernelProblem& problem,
                                                const Target& target) {
  if (problem.kind == Kind::kContraction) {
    return ContractionCandidates(problem, target);
  }
  return problem.kind == Kind::kAttention
             ? AttentionCandidates(problem, target)
             : ReductionCandidates(problem, target);
}

}  // namespace

absl::StatusOr<LoweringConfig> CompleteConfig(const KernelProblem& problem,
                                              const LoweringConfig& config,
                                              const Target& target) {
  // One that was filled in by hand has not met the limits on its sizes.
  RETURN_IF_ERROR(ParseConfig(ConfigToString(config)).status());
  if (config.library && !HasLibrary(problem, target)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "it asks for a library, but ", target.name, " has none for ",
        KindName(problem.kind), " kernels. Delete 'library'."));
  }
  LoweringConfig generated = config;
  generated.library = false;
  ASSIGN_OR_RETURN(LoweringConfig complete,
                   generated == LoweringConfig()
                       ? DefaultConfig(problem, target)
                       : ApplyHeuristics(problem, generated, target));
  complete.library = config.library;
  return complete;
}

std::vector<LoweringConfig> CandidateConfigs(const KernelProblem& problem,
                                             const Target& target) {
  std::vector<LoweringConfig> candidates;
  if (const auto chosen = DefaultConfig(problem, target); chosen.ok()) {
    candidates.push_back(*chosen);
  }
  if (HasLibrary(problem, target)) candidates.push_back({.library = true});
  for (const LoweringConfig& config : GeneratedCandidates(problem, target)) {
    if (std::ranges::count(candidates, config) == 0) {
      candidates.push_back(config);
    }
  }
  return candidates;
}

TuningSpec DefaultRules(const Target& target) {
  TuningSpec spec = AllDefaultRules();
  std::erase_if(spec.rules, [&](const TuningRule& rule) {
    return !rule.matcher.Takes(target);
  });
  return spec;
}

}  // namespace xla_gpu
