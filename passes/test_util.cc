#include "passes/test_util.h"

#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/data/compare.h"
#include "hlo/data/random_literal.h"
#include "hlo/evaluator/evaluator.h"
#include "hlo/text/parser.h"
#include "hlo/text/printer.h"
#include "passes/cleanup/dce.h"
#include "passes/pipeline.h"

namespace xla_gpu {
namespace {

constexpr int kSeeds = 3;
// Bazel starts a test among its runfiles, next to those of the toolchain.
constexpr std::string_view kFileCheck = "../toolchain/FileCheck";

absl::StatusOr<std::unique_ptr<Module>> ParseAndRun(
    std::string_view hlo, const std::vector<Pass>& passes,
    const Target& target) {
  ASSIGN_OR_RETURN(std::unique_ptr<Module> module, ParseHlo(std::string(hlo)));
  PassContext context{.target = target};
  RETURN_IF_ERROR(RunPasses(passes, *module, context));
  return module;
}

absl::Status FileCheck(std::string_view input, std::string_view checks) {
  const std::string stem = absl::StrCat(testing::TempDir(), "/", getpid());
  std::ofstream(stem + ".input") << input;
  std::ofstream(stem + ".checks") << checks;
  const std::string command =
      absl::StrCat(kFileCheck, " --dump-input=fail --input-file='", stem,
                   ".input' '", stem, ".checks' 2>&1");
  // NOLINTNEXTLINE(bugprone-command-processor): only our own paths are in it.
  FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) return absl::InternalError("cannot start FileCheck");
  std::string report;
  for (int c = fgetc(pipe); c != EOF; c = fgetc(pipe)) report.push_back(c);
  return pclose(pipe) == 0 ? absl::OkStatus() : absl::UnknownError(report);
}

absl::Status CheckText(const Pass& pass, std::string_view hlo,
                       const Target& target) {
  ASSIGN_OR_RETURN(const auto module,
                   ParseAndRun(hlo, {pass, kDcePass}, target));
  return FileCheck(PrintHlo(*module), hlo);
}

absl::Status CheckResults(const Pass& pass, std::string_view hlo,
                          const Target& target, bool exactly) {
  ASSIGN_OR_RETURN(const auto before, ParseAndRun(hlo, {}, target));
  ASSIGN_OR_RETURN(const auto after, ParseAndRun(hlo, {pass}, target));
  for (int seed = 0; seed < kSeeds; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<Literal> arguments;
    for (const Instruction* parameter : before->entry()->parameters()) {
      arguments.push_back(RandomLiteral(parameter->shape(), random));
    }
    ASSIGN_OR_RETURN(const Literal want, Evaluate(*before, arguments));
    ASSIGN_OR_RETURN(const Literal got, Evaluate(*after, arguments));
    const absl::Status status =
        exactly ? CompareExactly(got, want) : CompareLiterals(got, want);
    if (!status.ok()) {
      return absl::UnknownError(absl::StrCat(
          status.message(), "\nafter ", pass.name, ":\n", PrintHlo(*after)));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckUnchanged(const Pass& pass, std::string_view hlo,
                            const Target& target) {
  ASSIGN_OR_RETURN(const auto module, ParseHlo(std::string(hlo)));
  const std::string before = PrintHlo(*module);
  PassContext context{.target = target};
  ASSIGN_OR_RETURN(const bool changed, pass.run(*module, context));
  const std::string after = PrintHlo(*module);
  if (!changed && after == before) return absl::OkStatus();
  return absl::UnknownError(
      absl::StrCat(pass.name, " changed the module to:\n", after));
}

testing::AssertionResult AsAssertion(const absl::Status& status) {
  if (status.ok()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << status.message();
}

}  // namespace

const Target& TestTarget() {
  static const Target target = FindTarget("h100").value();
  return target;
}

testing::AssertionResult RewritesAsChecked(const Pass& pass,
                                           std::string_view hlo,
                                           const Target& target) {
  return AsAssertion(CheckText(pass, hlo, target));
}

testing::AssertionResult PreservesResults(const Pass& pass,
                                          std::string_view hlo,
                                          const Target& target) {
  return AsAssertion(CheckResults(pass, hlo, target, /*exactly=*/false));
}

testing::AssertionResult RewritesCorrectly(const Pass& pass,
                                           std::string_view hlo,
                                           const Target& target) {
  const testing::AssertionResult text = RewritesAsChecked(pass, hlo, target);
  return text ? PreservesResults(pass, hlo, target) : text;
}

testing::AssertionResult RewritesExactly(const Pass& pass, std::string_view hlo,
                                         const Target& target) {
  const testing::AssertionResult text = RewritesAsChecked(pass, hlo, target);
  return text ? AsAssertion(CheckResults(pass, hlo, target, /*exactly=*/true))
              : text;
}

testing::AssertionResult LeavesUnchanged(const Pass& pass, std::string_view hlo,
                                         const Target& target) {
  return AsAssertion(CheckUnchanged(pass, hlo, target));
}

absl::Status PassStatus(const Pass& pass, std::string_view hlo,
                        const Target& target) {
  return ParseAndRun(hlo, {pass}, target).status();
}

}  // namespace xla_gpu
