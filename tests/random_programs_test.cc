#include <cstdint>
#include <memory>
#include <vector>

#include "base/status_macros.h"
#include "base/test_macros.h"
#include "hlo/text/printer.h"
#include "tests/harness.h"
#include "tests/random_program/random_program.h"

namespace xla_gpu {
namespace {

class RandomProgramsTest : public EndToEndTest {
 protected:
  // On the host, one program in five is for two to four devices.
  static int64_t DevicesFor(uint64_t seed) {
    return GetParam() != "cuda" && seed % 5 == 0 ? 2 + seed % 3 : 1;
  }

  static absl::Status RunAndCheck(const RandomProgram& program, uint64_t seed) {
    const Module& module = *program.module;
    std::vector<std::vector<Literal>> arguments(module.device_count());
    for (size_t rank = 0; rank < arguments.size(); ++rank) {
      arguments[rank] = GenerateArguments(module, seed + rank);
    }
    std::vector<Literal> results(1);
    if (arguments.size() == 1) {
      ASSIGN_OR_RETURN(results[0], Run(module, arguments[0], seed,
                                       /*donate=*/seed % 2 == 0));
    } else {
      ASSIGN_OR_RETURN(results, RunOnGroup(module, arguments, seed));
    }
    return CheckResults(program, arguments, results);
  }
};

TEST_P(RandomProgramsTest, GiveTheEvaluatorsBits) {
  for (const uint64_t seed : Seeds(60)) {
    const std::unique_ptr<Module> module = GenerateProgram(seed);
    EXPECT_OK(MatchesExactly(*module, GenerateArguments(*module, seed), seed))
        << "seed " << seed << "\n"
        << PrintHlo(*module);
  }
}

TEST_P(RandomProgramsTest, OfEveryOperationAgreeWithTheEvaluator) {
  for (const uint64_t seed : Seeds(35)) {
    const RandomProgram program = GenerateFullProgram(seed, DevicesFor(seed));
    EXPECT_OK(RunAndCheck(program, seed)) << "seed " << seed << "\n"
                                          << PrintHlo(*program.module);
  }
}

INSTANTIATE_ON_TEST_DEVICES(RandomProgramsTest);

}  // namespace
}  // namespace xla_gpu
