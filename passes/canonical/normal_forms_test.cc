#include "passes/canonical/canonicalize_convolution.h"
#include "passes/canonical/canonicalize_dot.h"
#include "passes/canonical/normalize_gather_scatter.h"
#include "passes/test_util.h"

namespace xla_gpu {
namespace {

TEST(NormalizeGatherScatterTest, WidensIndicesThatCannotCountTheBatch) {
  EXPECT_TRUE(RewritesExactly(kNormalizeGatherScatterPass, R"(
    ENTRY main {
      x = f32[6,200] parameter(0)
      i = s8[200,3] parameter(1)
      // CHECK: s32[200,3,1]{2,1,0} iota(), iota_dimension=0
      // CHECK: s32[200,3,2]{2,1,0} concatenate(
      // CHECK: gather(%x,
      // CHECK-SAME: collapsed_slice_dims={0,1}, start_index_map={1,0}
      // CHECK-NOT: batching_dims
      ROOT g = f32[200,3] gather(x, i), offset_dims={}, collapsed_slice_dims={0},
          start_index_map={0}, operand_batching_dims={1},
          start_indices_batching_dims={0}, index_vector_dim=2, slice_sizes={1,1}
    })"));
}

TEST(NormalizeGatherScatterTest, KeepsUniquenessButNotOrder) {
  EXPECT_TRUE(RewritesExactly(kNormalizeGatherScatterPass, R"(
    sum {
      a = f32[] parameter(0)
      b = f32[] parameter(1)
      ROOT r = f32[] add(a, b)
    }
    ENTRY main {
      x = f32[2,7,3] parameter(0)
      i = u8[1,3,2] parameter(1)
      u = f32[3,2,2] parameter(2)
      // CHECK: u8[3,3,2]{2,1,0} concatenate(
      // CHECK: inserted_window_dims={0,2}, scatter_dims_to_operand_dims={0,2,1},
      // CHECK-SAME: index_vector_dim=0, unique_indices=true
      ROOT s = f32[2,7,3] scatter(x, i, u), update_window_dims={1},
          inserted_window_dims={}, scatter_dims_to_operand_dims={1},
          input_batching_dims={0,2}, scatter_indices_batching_dims={2,1},
          index_vector_dim=0, indices_are_sorted=true, unique_indices=true,
          to_apply=sum
    })"));
}

TEST(CanonicalizeDotTest, GathersEachKindOfDimensionIntoOne) {
  EXPECT_TRUE(RewritesCorrectly(kCanonicalizeDotPass, R"(
    ENTRY main {
      x = s8[2,3,4,5,6] parameter(0)
      y = bf16[7,2,3,5] parameter(1)
      // CHECK-DAG: f32[3,24,10]{2,1,0} reshape(
      // CHECK-DAG: bf16[3,10,7]{2,1,0} reshape(
      // CHECK: f32[3,24,7]{2,1,0} dot(
      // CHECK-SAME: lhs_batch_dims={0}, lhs_contracting_dims={2},
      // CHECK-SAME: rhs_batch_dims={0}, rhs_contracting_dims={1},
      // CHECK-SAME: operand_precision={highest,highest}
      ROOT d = f32[3,4,6,7] dot(x, y), lhs_batch_dims={1}, rhs_batch_dims={2},
          lhs_contracting_dims={3,0}, rhs_contracting_dims={3,1},
          operand_precision={highest,highest}
    })"));
}

TEST(CanonicalizeDotTest, LeavesTheCanonicalForm) {
  EXPECT_TRUE(LeavesUnchanged(kCanonicalizeDotPass, R"(
    ENTRY main {
      x = bf16[1,3,4] parameter(0)
      y = bf16[1,4,5] parameter(1)
      ROOT d = f32[1,3,5] dot(x, y), lhs_batch_dims={0}, rhs_batch_dims={0},
          lhs_contracting_dims={2}, rhs_contracting_dims={1}
    })"));
}

TEST(CanonicalizeDotTest, ReducesAMatrixInItsOwnOrder) {
  EXPECT_TRUE(RewritesCorrectly(kCanonicalizeDotPass, R"(
    ENTRY main {
      v = bf16[2,9] parameter(0)
      m = bf16[9,5,2] parameter(1)
      // CHECK: %[[M:[^ ]+]] = f32[9,5,2]{2,1,0} convert(%m)
      // CHECK: multiply(%{{.*}}, %[[M]])
      // CHECK: f32[5,2]{1,0} reduce({{.*}}), dimensions={0}
      // CHECK: ROOT {{.*}} bf16[2,5]{1,0} transpose(
      ROOT d = bf16[2,5] dot(v, m), lhs_batch_dims={0}, rhs_batch_dims={2},
          lhs_contracting_dims={1}, rhs_contracting_dims={0}
    })"));
}

TEST(CanonicalizeDotTest, ReducesATransposedMatrixWhereItLies) {
  EXPECT_TRUE(RewritesCorrectly(kCanonicalizeDotPass, R"(
    // CHECK-NOT: transpose(
    // CHECK: reduce({{.*}}dimensions={1}
    ENTRY main {
      x = f32[6] parameter(0)
      table = bf16[9,6] parameter(1)
      turned = bf16[6,9] transpose(table), dimensions={1,0}
      wide = f32[6,9] convert(turned)
      ROOT d = f32[9] dot(x, wide), lhs_contracting_dims={0}, rhs_contracting_dims={0}
    })"));
}

TEST(CanonicalizeDotTest, MultipliesOutOuterEmptyAndBooleanProducts) {
  EXPECT_TRUE(RewritesExactly(kCanonicalizeDotPass, R"(
    // CHECK-NOT: {{dot|transpose}}(
    ENTRY main {
      x = f32[3] parameter(0)
      outer = f32[3,3] dot(x, x), lhs_contracting_dims={}, rhs_contracting_dims={}
      e = f32[3,0] parameter(1)
      empty = f32[3,3] dot(e, e), lhs_contracting_dims={1}, rhs_contracting_dims={1}
      ROOT r = (f32[3,3], f32[3,3]) tuple(outer, empty)
    })"));
  EXPECT_TRUE(RewritesExactly(kCanonicalizeDotPass, R"(
    ENTRY main {
      p = pred[5,2] parameter(0)
      q = pred[2,4] parameter(1)
      // CHECK: pred[4,5,2]{2,1,0} and(
      ROOT d = pred[5,4] dot(p, q), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    })"));
}

TEST(CanonicalizeConvolutionTest, TurnsBatchGroupsIntoFeatureGroups) {
  EXPECT_TRUE(RewritesCorrectly(kCanonicalizeConvolutionPass, R"(
    ENTRY main {
      x = f32[6,5,4] parameter(0)
      y = f32[4,5,6] parameter(1)
      w = f32[2,4,6] parameter(2)
      // CHECK-NOT: batch_group_count
      // CHECK-COUNT-2: feature_group_count=3
      // CHECK-NOT: batch_group_count
      a = f32[2,4,6] convolution(x, w), window={size=2},
          dim_labels=b0f_0io->b0f, batch_group_count=3
      b = f32[2,4,6] convolution(y, w), window={size=2},
          dim_labels=f0b_0io->b0f, batch_group_count=3
      ROOT r = (f32[2,4,6], f32[2,4,6]) tuple(a, b)
    })"));
}

TEST(CanonicalizeConvolutionTest, ReversesTheKernelInsteadOfTheWindow) {
  EXPECT_TRUE(RewritesCorrectly(kCanonicalizeConvolutionPass, R"(
    ENTRY main {
      x = f32[1,2,5,5] parameter(0)
      w = f32[3,2,2,3] parameter(1)
      // CHECK: reverse(%w), dimensions={3}
      // CHECK: window={size=2x3}
      ROOT c = f32[1,3,4,3] convolution(x, w),
          window={size=2x3 rhs_reversal=0x1}, dim_labels=bf01_oi01->bf01
    })"));
}

TEST(CanonicalizeConvolutionTest, TurnsAPointwiseConvolutionIntoADot) {
  EXPECT_TRUE(RewritesCorrectly(kCanonicalizeConvolutionPass, R"(
    ENTRY main {
      x = f32[2,3,4,5] parameter(0)
      w = f32[6,1,3,1] parameter(1)
      // CHECK: f32[2,4,5,6]{3,2,1,0} dot(%x,
      // CHECK: ROOT {{.*}} transpose({{.*}}), dimensions={2,3,0,1}
      ROOT c = f32[5,6,2,4] convolution(x, w), window={size=1x1},
          dim_labels=bf01_o0i1->1fb0
    })"));
}

TEST(CanonicalizeConvolutionTest, CountsBooleanProductsInIntegers) {
  EXPECT_TRUE(RewritesExactly(kCanonicalizeConvolutionPass, R"(
    ENTRY main {
      x = pred[1,9,1] parameter(0)
      w = pred[2,1,2] parameter(1)
      // CHECK: s32[1,8,2]{2,1,0} convolution(
      ROOT c = pred[1,8,2] convolution(x, w), window={size=2},
          dim_labels=b0f_0io->b0f
    })"));
}

TEST(CanonicalizeConvolutionTest, LeavesAStridedOne) {
  EXPECT_TRUE(LeavesUnchanged(kCanonicalizeConvolutionPass, R"(
    ENTRY main {
      x = f32[1,8,2] parameter(0)
      w = f32[1,2,3] parameter(1)
      ROOT c = f32[1,4,3] convolution(x, w), window={size=1 stride=2},
          dim_labels=b0f_0io->b0f
    })"));
}

}  // namespace
}  // namespace xla_gpu
