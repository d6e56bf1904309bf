#include "base/test_macros.h"
#include "hlo/text/printer.h"
#include "tests/harness.h"
#include "tests/random_program/random_program.h"

namespace xla_gpu {
namespace {

using RandomProgramsTest = EndToEndTest;

TEST_P(RandomProgramsTest, GiveTheEvaluatorsBits) {
  for (const uint64_t seed : Seeds(60)) {
    const std::unique_ptr<Module> module = GenerateProgram(seed);
    EXPECT_OK(MatchesExactly(*module, GenerateArguments(*module, seed), seed))
        << "seed " << seed << "\n"
        << PrintHlo(*module);
  }
}

INSTANTIATE_ON_TEST_DEVICES(RandomProgramsTest);

}  // namespace
}  // namespace xla_gpu
