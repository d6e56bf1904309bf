#include "base/test_macros.h"
#include "passes/test_util.h"
#include "passes/types/expand_complex.h"
#include "passes/types/interleave_complex.h"
#include "passes/types/pair_complex.h"
#include "passes/types/split_complex_combiners.h"

namespace xla_gpu {
namespace {

TEST(InterleaveComplexTest, KeepsOneArrayForEachAndDeclaresTheOldShapes) {
  EXPECT_TRUE(RewritesAsChecked(kInterleaveComplexPass, R"(
    ENTRY main {
      // CHECK: %[[Z:[^ ]+]] = u64[8]{0} parameter(0)
      z = c64[8] parameter(0)
      n = s32[] parameter(1)
      // CHECK: %[[C:[^ ]+]] = f64[2]{0} custom-call(%[[Z]], %n)
      // CHECK-SAME: declared_shapes=((c64[8]{{.*}}, s32[]), c128[])
      c = c128[] custom-call(z, n), custom_call_target="mine"
      // CHECK: ROOT {{.*}} tuple(%[[C]], %[[Z]])
      ROOT t = (c128[], c64[8]) tuple(c, z)
    })"));
}

TEST(SplitComplexCombinersTest, MakesTwoPlainSumsOfASum) {
  EXPECT_TRUE(RewritesExactly(kSplitComplexCombinersPass, R"(
    sum {
      a = c64[] parameter(0)
      b = c64[] parameter(1)
      // CHECK: ROOT {{.*}} = f32[] add(
      ROOT r = c64[] add(a, b)
    }
    ENTRY main {
      z = c64[4,9] parameter(0)
      init = c64[] constant((1, 2))
      // CHECK-COUNT-2: = f32[4]{0} reduce(
      ROOT r = c64[4] reduce(z, init), dimensions={1}, to_apply=sum
    })"));
}

TEST(SplitComplexCombinersTest, AppliesAProductsInitialValueAfterwards) {
  EXPECT_TRUE(RewritesCorrectly(kSplitComplexCombinersPass, R"(
    product {
      a = c64[] parameter(0)
      b = c64[] parameter(1)
      ROOT r = c64[] multiply(a, b)
    }
    ENTRY main {
      z = c64[4,9] parameter(0)
      init = c64[] parameter(1)
      // CHECK: = (f32[4]{0}, f32[4]{0}) reduce(
      // CHECK: ROOT {{.*}} = c64[4]{0} multiply(
      ROOT r = c64[4] reduce(z, init), dimensions={1}, to_apply=product
    })"));
}

TEST(ExpandComplexTest, LeavesNothingComplexBetweenRealEnds) {
  EXPECT_TRUE(RewritesExactly(kExpandComplexPass, R"(
    // CHECK-NOT: c64
    ENTRY main {
      x = f32[2,3] parameter(0)
      y = f32[2,3] parameter(1)
      z = c64[2,3] complex(x, y)
      t = c64[3,2] transpose(z), dimensions={1,0}
      c = c64[3,2] constant({{(1,2), (3,4)}, {(5,6), (7,8)}, {(0,1), (1,0)}})
      p = c64[3,2] multiply(t, c)
      ROOT r = f32[3,2] imag(p)
    })"));
}

TEST(PairComplexTest, HandsBothPartsThroughABranch) {
  EXPECT_TRUE(RewritesExactly(kPairComplexPass, R"(
    // CHECK-NOT: c64
    same {
      ROOT z = c64[3] parameter(0)
    }
    swapped {
      z = c64[3] parameter(0)
      x = f32[3] real(z)
      y = f32[3] imag(z)
      ROOT w = c64[3] complex(y, x)
    }
    ENTRY main {
      p = pred[] parameter(0)
      x = f32[3] parameter(1)
      y = f32[3] parameter(2)
      z = c64[3] complex(x, y)
      // CHECK: = (f32[3]{0}, f32[3]{0}) conditional(
      w = c64[3] conditional(p, z, z), branch_computations={same, swapped}
      ROOT r = f32[3] imag(w)
    })"));
}

TEST(PairComplexTest, RejectsArithmetic) {
  EXPECT_TRUE(FailsWith(PassStatus(kPairComplexPass, R"(
    ENTRY main {
      z = c64[3] parameter(0)
      ROOT r = c64[3] negate(z)
    })"),
                        "expand-complex first"));
}

TEST(ExpandComplexTest, GivesEachRealDotTheAlgorithm) {
  EXPECT_TRUE(RewritesCorrectly(kExpandComplexPass, R"(
    ENTRY main {
      z = c64[4,4] parameter(0)
      // CHECK-COUNT-4: f32[4,4]{1,0} dot({{.*}}algorithm=dot_f32_f32_f32
      ROOT p = c64[4,4] dot(z, z), lhs_contracting_dims={1},
          rhs_contracting_dims={0}, algorithm=dot_f32_f32_f32
    })"));
}

}  // namespace
}  // namespace xla_gpu
