// Set XLA_GPU_TEST_SEEDS=FIRST,END to try other programs, and add
// XLA_GPU_TEST_VERBOSE=1 to see each seed before it runs.

#include <cstdlib>
#include <iostream>
#include <utility>

#include "absl/strings/str_split.h"
#include "base/test_macros.h"
#include "hlo/data/compare.h"
#include "hlo/evaluator/evaluator.h"
#include "hlo/text/printer.h"
#include "tests/harness.h"
#include "tests/random_program/random_program.h"

namespace xla_gpu {
namespace {

using RandomProgramsTest = EndToEndTest;

// Each device gets programs of its own.
std::pair<uint64_t, uint64_t> SeedsFor(const std::string& device) {
  if (const char* seeds = std::getenv("XLA_GPU_TEST_SEEDS")) {
    const std::pair<std::string, std::string> range =
        absl::StrSplit(seeds, ',');
    return {std::stoull(range.first), std::stoull(range.second)};
  }
  if (device == "host") return {0, 100};
  if (device == "warp32") return {100, 160};
  return device == "warp64" ? std::pair(160, 200) : std::pair(200, 240);
}

TEST_P(RandomProgramsTest, GiveTheEvaluatorsBits) {
  const auto [first, end] = SeedsFor(GetParam());
  for (uint64_t seed = first; seed < end; ++seed) {
    if (std::getenv("XLA_GPU_TEST_VERBOSE") != nullptr)
      std::cerr << "seed " << seed << "\n";
    const std::unique_ptr<Module> module = GenerateProgram(seed);
    const std::vector<Literal> arguments = GenerateArguments(*module, seed);
    ASSERT_OK_AND_ASSIGN(const Literal want, Evaluate(*module, arguments));
    const absl::StatusOr<Literal> got =
        Run(*module, arguments, seed, /*donate=*/seed % 2 == 0);
    EXPECT_OK(got.ok() ? CompareExactly(*got, want) : got.status())
        << "seed " << seed << "\n"
        << PrintHlo(*module);
  }
}

INSTANTIATE_ON_TEST_DEVICES(RandomProgramsTest);

}  // namespace
}  // namespace xla_gpu
