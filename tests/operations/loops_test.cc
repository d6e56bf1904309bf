#include "tests/operations/fixture.h"

namespace xla_gpu {
namespace {

// The array is too large for shared memory, and each thread loads an element
// that it provably never stores: its neighbour does.
TEST_P(OperationsTest, ThreadsOfASmallLoopSeeEachOthersStoresInPlace) {
  EXPECT_OK(Agrees(Hlo(R"(
    more {
      s = (s32[], f32[100000]) parameter(0)
      i = s32[] get-tuple-element(s), index=0
      n = s32[] constant(100)
      ROOT r = pred[] compare(i, n), direction=LT
    }
    step {
      s = (s32[], f32[100000]) parameter(0)
      i = s32[] get-tuple-element(s), index=0
      x = f32[100000] get-tuple-element(s), index=1
      zero = s32[] constant(0)
      one = s32[] constant(1)
      next = s32[] add(i, one)
      later = f32[128] slice(x), slice={[1:129]}
      opposite = f32[128] negate(later)
      shifted = f32[100000] dynamic-update-slice(x, opposite, zero)
      ROOT r = (s32[], f32[100000]) tuple(next, shifted)
    }
    ---
    x = f32[100000] parameter(0)
    zero = s32[] constant(0)
    start = (s32[], f32[100000]) tuple(zero, x)
    ROOT end = (s32[], f32[100000]) while(start), condition=more, body=step)"),
                   CompareExactly));
}

// In one graph, the innermost loop would stand 2^30 times. None makes a trip.
TEST_P(OperationsTest, LoopsNestDeeplyInConditions) {
  constexpr int kDepth = 30;
  std::string hlo;
  std::string loop = "copy(x)";
  for (int i = 0; i < kDepth; ++i) {
    absl::SubstituteAndAppend(&hlo, R"(
      step$0 { x = f32[20000] parameter(0) ROOT y = f32[20000] negate(x) }
      more$0 {
        x = f32[20000] parameter(0)
        end = f32[20000] $1
        first = f32[1] slice(end), slice={[0:1]}
        value = f32[] reshape(first)
        most = f32[] constant(9)
        ROOT r = pred[] compare(value, most), direction=GT
      })",
                              i, loop);
    loop = absl::Substitute("while(x), condition=more$0, body=step$0", i);
  }
  EXPECT_OK(Agrees(hlo +
                       "ENTRY e { x = f32[20000] parameter(0) y = f32[20000] " +
                       loop + " }",
                   CompareExactly));
}

}  // namespace
}  // namespace xla_gpu
