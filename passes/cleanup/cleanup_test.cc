#include <string>

#include "absl/strings/str_cat.h"
#include "base/test_macros.h"
#include "passes/cleanup/cse.h"
#include "passes/cleanup/dce.h"
#include "passes/cleanup/fold_constants.h"
#include "passes/cleanup/inline_calls.h"
#include "passes/cleanup/simplify_loops.h"
#include "passes/test_util.h"

namespace xla_gpu {
namespace {

TEST(InlineCallsTest, InlinesNestedCallsFusionsAndCallsInCombiners) {
  EXPECT_TRUE(RewritesCorrectly(kInlineCallsPass, R"(
    // CHECK-NOT: {{call|fusion}}(
    larger {
      a = f32[] parameter(0)
      b = f32[] parameter(1)
      ROOT r = f32[] maximum(a, b)
    }
    combine {
      a = f32[] parameter(0)
      b = f32[] parameter(1)
      ROOT r = f32[] call(b, a), to_apply=larger
    }
    same {
      ROOT x = f32[4] parameter(0)
    }
    largest {
      x = f32[4] parameter(0)
      y = f32[4] call(x), to_apply=same
      low = f32[] constant(-inf)
      ROOT r = f32[] reduce(y, low), dimensions={0}, to_apply=combine
    }
    ENTRY main {
      x = f32[4] parameter(0)
      a = f32[] fusion(x), kind=kInput, calls=largest
      n = f32[4] negate(x)
      b = f32[] call(n), to_apply=largest
      ROOT r = f32[] call(a, b), to_apply=combine
    })"));
}

TEST(InlineCallsTest, GivesEachLoopAndBranchItsOwnComputations) {
  EXPECT_TRUE(RewritesExactly(kInlineCallsPass, R"(
    // CHECK-COUNT-2: compare(
    small {
      i = s32[] parameter(0)
      limit = s32[] constant(20)
      ROOT r = pred[] compare(i, limit), direction=LT
    }
    step {
      i = s32[] parameter(0)
      three = s32[] constant(3)
      ROOT r = s32[] add(i, three)
    }
    loop {
      i = s32[] parameter(0)
      ROOT r = s32[] while(i), condition=small, body=step
    }
    ENTRY main {
      p = pred[] parameter(0)
      i = s32[] parameter(1)
      // CHECK: true_computation=%loop, false_computation=%loop.{{[0-9]+}}
      ROOT r = s32[] conditional(p, i, i), true_computation=loop,
          false_computation=loop
    })"));
}

TEST(InlineCallsTest, RefusesToGrowWithoutBound) {
  std::string hlo = "f0 {\n x = f32[] parameter(0)\n r = f32[] sine(x)\n}\n";
  for (int i = 0; i < 70; ++i) {
    absl::StrAppend(&hlo, "f", i + 1, " {\n x = f32[] parameter(0)\n",
                    "a = f32[] call(x), to_apply=f", i, "\n",
                    "b = f32[] call(a), to_apply=f", i, "\n}\n");
  }
  EXPECT_TRUE(FailsWith(PassStatus(kInlineCallsPass, hlo),
                        "Write the repeated calls as a loop"));
}

constexpr std::string_view kLoop = R"(
  condition {
    s = (s32[], s32[], f32[4], f32[4]) parameter(0)
    i = s32[] get-tuple-element(s), index=0
    n = s32[] get-tuple-element(s), index=1
    ROOT r = pred[] compare(i, n), direction=LT
  }
  body {
    s = (s32[], s32[], f32[4], f32[4]) parameter(0)
    i = s32[] get-tuple-element(s), index=0
    n = s32[] get-tuple-element(s), index=1
    x = f32[4] get-tuple-element(s), index=2
    scale = f32[4] get-tuple-element(s), index=3
    one = s32[] constant(1)
    j = s32[] add(i, one)
    y = f32[4] multiply(x, scale)
    ROOT r = (s32[], s32[], f32[4], f32[4]) tuple(j, n, y, scale)
  })";

TEST(SimplifyLoopsTest, ReadsUnchangedStateFromBeforeTheLoop) {
  EXPECT_TRUE(RewritesExactly(kSimplifyLoopsPass, absl::StrCat(kLoop, R"(
    ENTRY main {
      zero = s32[] constant(0)
      n = s32[] parameter(0)
      x = f32[4] parameter(1)
      s = (s32[], s32[], f32[4], f32[4]) tuple(zero, n, x, x)
      w = (s32[], s32[], f32[4], f32[4]) while(s), condition=condition, body=body
      changed = f32[4] get-tuple-element(w), index=2
      same = f32[4] get-tuple-element(w), index=3
      // CHECK: subtract(%changed, %x)
      ROOT r = f32[4] subtract(changed, same)
    })")));
}

TEST(FoldConstantsTest, FoldsChainsThroughIotasAndBroadcasts) {
  EXPECT_TRUE(RewritesExactly(kFoldConstantsPass, R"(
    ENTRY main {
      a = s32[3] constant({5, 1, 0})
      i = s32[3] iota(), iota_dimension=0
      two = s32[] constant(2)
      twos = s32[3] broadcast(two), dimensions={}
      s = s32[3] add(a, i)
      m = s32[3] multiply(s, twos)
      // CHECK: s32[2]{0} constant({10, 4})
      // CHECK: s32[2]{0} constant({0, 1})
      ROOT t = (s32[2], s32[2]) topk(m), k=2, largest=true
    })"));
}

TEST(FoldConstantsTest, LeavesWhatIsLargeOrMayNotFinish) {
  EXPECT_TRUE(LeavesUnchanged(kFoldConstantsPass, R"(
    same {
      ROOT p = pred[] parameter(0)
    }
    ENTRY main {
      i = s32[1000] iota(), iota_dimension=0
      grows = s32[1000] add(i, i)
      j = s32[1000000000] iota(), iota_dimension=0
      slow = s32[1] slice(j), slice={[5:6]}
      yes = pred[] constant(true)
      spread = pred[4] broadcast(yes), dimensions={}
      forever = pred[] while(yes), condition=same, body=same
    })"));
}

TEST(CseTest, MergesThroughSwappedOperandsAndEqualCombiners) {
  EXPECT_TRUE(RewritesExactly(kCsePass, R"(
    sum {
      a = f32[] parameter(0)
      b = f32[] parameter(1)
      ROOT r = f32[] add(a, b)
    }
    total {
      x = f32[] parameter(0)
      y = f32[] parameter(1)
      ROOT z = f32[] add(x, y)
    }
    ENTRY main {
      x = f32[4] parameter(0)
      y = f32[4] parameter(1)
      xy = f32[4] multiply(x, y)
      yx = f32[4] multiply(y, x)
      zero = f32[] constant(0)
      nought = f32[] constant(0)
      a = f32[] reduce(xy, zero), dimensions={0}, to_apply=sum
      b = f32[] reduce(yx, nought), dimensions={0}, to_apply=total
      // CHECK: tuple(%a, %a)
      ROOT r = (f32[], f32[]) tuple(a, b)
    })"));
}

TEST(CseTest, KeepsApartWhatOnlyLooksAlike) {
  EXPECT_TRUE(LeavesUnchanged(kCsePass, R"(
    ENTRY main {
      x = f32[] constant(0)
      y = f32[] constant(-0)
      xy = f32[] subtract(x, y)
      yx = f32[] subtract(y, x)
      less = pred[] compare(x, y), direction=LT
      more = pred[] compare(x, y), direction=GT
      narrow = f16[] convert(x)
      wide = f64[] convert(x)
      a = f32[] opt-barrier(x)
      b = f32[] opt-barrier(x)
      c = f32[] rng(x, y), distribution=rng_uniform
      d = f32[] rng(x, y), distribution=rng_uniform
    })"));
}

TEST(DceTest, RemovesUnusedInstructionsAndTheirCallees) {
  EXPECT_TRUE(RewritesExactly(kDcePass, R"(
    // CHECK-NOT: sine
    wave {
      x = f32[] parameter(0)
      ROOT r = f32[] sine(x)
    }
    ENTRY main {
      // CHECK: parameter(0)
      // CHECK-NEXT: ROOT {{.*}} parameter(1)
      // CHECK-NEXT: }
      x = f32[] parameter(0)
      ROOT y = f32[] parameter(1)
      a = f32[] call(x), to_apply=wave
      b = f32[] negate(a)
    })"));
}

TEST(DceTest, KeepsSideEffectsWithinCallees) {
  EXPECT_TRUE(LeavesUnchanged(kDcePass, R"(
    print {
      ROOT x = f32[] parameter(0)
      p = () custom-call(x), custom_call_target="print",
          custom_call_has_side_effect=true
    }
    ENTRY main {
      ROOT x = f32[] parameter(0)
      n = f32[] negate(x)
      unused = f32[] call(n), to_apply=print
    })"));
}

TEST(CseTest, KeepsApartDotsThatMayRoundDifferently) {
  EXPECT_TRUE(LeavesUnchanged(kCsePass, R"(
    ENTRY main {
      x = f32[4,4] parameter(0)
      coarse = f32[4,4] dot(x, x), lhs_contracting_dims={1},
          rhs_contracting_dims={0}, algorithm=dot_bf16_bf16_f32
      fine = f32[4,4] dot(x, x), lhs_contracting_dims={1},
          rhs_contracting_dims={0}, algorithm=dot_f32_f32_f32
    })"));
}

}  // namespace
}  // namespace xla_gpu
