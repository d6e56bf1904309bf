// By the simulator's counters, kernels of aligned sizes use the sectors that
// they touch, have no bank conflicts, and move their data about once.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "base/test_macros.h"
#include "tests/harness.h"
#include "tests/sim/cuda/hooks.h"

namespace xla_gpu {
namespace {

class EfficiencyTest : public EndToEndTest {
 protected:
  // `body` has its element type as $0.
  static void ExpectEfficient(std::string_view body) {
    for (const char* type : {"f32", "bf16"}) {
      const std::string hlo = ModuleWithEntry(absl::Substitute(body, type));
      SCOPED_TRACE(hlo);
      sim::Hooks* hooks = sim::FindHooks();
      ASSERT_NE(hooks, nullptr);
      ASSERT_OK(MatchesClosely(hlo));
      const std::vector<sim::KernelRun> runs = hooks->TakeKernelRuns();
      ASSERT_FALSE(runs.empty());
      int64_t requested = 0;
      int64_t moved = 0;
      for (const sim::KernelRun& run : runs) {
        requested += run.counters.bytes_requested;
        moved += run.counters.bytes_moved;
        EXPECT_EQ(run.counters.bank_conflicts, 0) << run.kernel;
      }
      EXPECT_GE(requested, 0.9 * moved);

      ASSERT_OK_AND_ASSIGN(const auto module, ParseModule(hlo));
      int64_t least = module->entry()->root()->shape().byte_size();
      for (const Instruction* parameter : module->entry()->parameters()) {
        least += parameter->shape().byte_size();
      }
      EXPECT_LE(moved, 1.1 * least);
    }
  }
};

TEST_P(EfficiencyTest, Elementwise) {
  ExpectEfficient(R"(
    x = $0[64,1024] parameter(0)
    y = f32[64,1024] parameter(1)
    wide = f32[64,1024] convert(x)
    ROOT r = f32[64,1024] add(wide, y))");
}

TEST_P(EfficiencyTest, ReductionsOfRowsColumnsAndEverything) {
  for (const char* reduce : {"$0[512] reduce(x, lowest), dimensions={1}",
                             "$0[1024] reduce(x, lowest), dimensions={0}",
                             "$0[] reduce(x, lowest), dimensions={0,1}"}) {
    ExpectEfficient(absl::StrCat(R"(
      x = $0[512,1024] parameter(0)
      lowest = $0[] constant(-inf)
      ROOT r = )",
                                 reduce, ", to_apply=max_$0"));
  }
}

TEST_P(EfficiencyTest, Softmax) {
  ExpectEfficient(R"(
    x = $0[32,4096] parameter(0)
    lowest = $0[] constant(-inf)
    zero = $0[] constant(0)
    peak = $0[32] reduce(x, lowest), dimensions={1}, to_apply=max_$0
    peaks = $0[32,4096] broadcast(peak), dimensions={0}
    shifted = $0[32,4096] subtract(x, peaks)
    e = $0[32,4096] exponential(shifted)
    sum = $0[32] reduce(e, zero), dimensions={1}, to_apply=add_$0
    sums = $0[32,4096] broadcast(sum), dimensions={0}
    ROOT odds = $0[32,4096] divide(e, sums))");
}

TEST_P(EfficiencyTest, Transpose) {
  ExpectEfficient(R"(
    x = $0[2,128,256] parameter(0)
    ROOT t = $0[2,256,128] transpose(x), dimensions={0,2,1})");
}

TEST_P(EfficiencyTest, ScansAlongRowsBackwardsAndAlongColumns) {
  for (const char* window :
       {"size=1x4096 pad=0_0x4095_0", "size=1x4096 pad=0_0x0_4095",
        "size=16x1 pad=15_0x0_0"}) {
    ExpectEfficient(absl::StrCat(R"(
      x = $0[16,4096] parameter(0)
      lowest = $0[] constant(-inf)
      ROOT r = $0[16,4096] reduce-window(x, lowest), to_apply=max_$0, window={)",
                                 window, "}"));
  }
}

INSTANTIATE_TEST_SUITE_P(Simulated, EfficiencyTest, testing::Values("cuda"));

}  // namespace
}  // namespace xla_gpu
