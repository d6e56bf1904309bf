#include "passes/attention/fuse_attention.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/test_macros.h"
#include "gmock/gmock.h"
#include "hlo/text/parser.h"
#include "passes/test_util.h"

namespace xla_gpu {
namespace {

using testing::HasSubstr;

std::string WithEntry(std::string_view body) {
  return absl::StrCat(R"(
    HloModule attention
    max {
      a = f32[] parameter(0)
      b = f32[] parameter(1)
      ROOT r = f32[] maximum(a, b)
    }
    add {
      a = f32[] parameter(0)
      b = f32[] parameter(1)
      ROOT r = f32[] add(a, b)
    }
    ENTRY main {
      lowest = f32[] constant(-inf)
      zero = f32[] constant(0))",
                      body, "}");
}

// Up to `e`, the exponentials of 6 queries by 10 keys, and their `total`.
constexpr std::string_view kStart = R"(
      q = f32[6,4] parameter(0)
      k = f32[10,4] parameter(1)
      v = f32[10,3] parameter(2)
      s = f32[6,10] dot(q, k), lhs_contracting_dims={1}, rhs_contracting_dims={1}
      peak = f32[6] reduce(s, lowest), dimensions={1}, to_apply=max
      peaks = f32[6,10] broadcast(peak), dimensions={0}
      shifted = f32[6,10] subtract(s, peaks)
      e = f32[6,10] exponential(shifted)
      total = f32[6] reduce(e, zero), dimensions={1}, to_apply=add
      totals = f32[6,10] broadcast(total), dimensions={0})";
constexpr std::string_view kSoftmax = R"(
      p = f32[6,10] divide(e, totals))";
constexpr std::string_view kMix = R"(
      o = f32[6,3] dot(p, v), lhs_contracting_dims={1}, rhs_contracting_dims={0})";
constexpr std::string_view kOnlyAFusion = R"(
      // CHECK: ENTRY
      // CHECK-NOT: {{dot|reduce}}(
      // CHECK: fusion(
      // CHECK-NOT: {{dot|reduce}}(
)";

template <typename... Parts>
testing::AssertionResult Fuses(const Parts&... parts) {
  return RewritesCorrectly(kFuseAttentionPass,
                           WithEntry(absl::StrCat(parts..., kOnlyAFusion)));
}

// The remarks, which are also checked to come with no change.
template <typename... Parts>
std::string Declines(const Parts&... parts) {
  const std::string hlo = WithEntry(absl::StrCat(parts...));
  const auto module = ParseHlo(hlo);
  if (!module.ok()) return module.status().ToString();
  PassContext context{.target = TestTarget()};
  EXPECT_OK(kFuseAttentionPass.run(**module, context).status());
  for (const Instruction* x : (*module)->entry()->instructions()) {
    EXPECT_NE(x->opcode(), Opcode::kFusion);
  }
  std::string remarks;
  for (const Remark& remark : context.remarks) remarks += remark.message;
  return remarks;
}

TEST(FuseAttentionTest, NormalisesAfterTheSecondProduct) {
  EXPECT_TRUE(RewritesCorrectly(
      kFuseAttentionPass, WithEntry(absl::StrCat(kStart, kSoftmax, kMix, R"(
      // CHECK: %[[S:[^ ]+]] = f32[1,6,10]{2,1,0} dot(
      // CHECK: reduce(%[[S]],
      // CHECK: is-finite(
      // CHECK: %[[E:[^ ]+]] = f32[1,6,10]{2,1,0} exponential(
      // CHECK: %[[O:[^ ]+]] = f32[1,6,3]{2,1,0} dot(%[[E]],
      // CHECK: multiply(%[[O]],
      // CHECK: ROOT %attention = f32[6,3]{1,0} fusion(%q, %k, %v)
)"))));
}

TEST(FuseAttentionTest, TakesInADivisionThatComesLast) {
  EXPECT_TRUE(Fuses(kStart, R"(
      o = f32[3,6] dot(v, e), lhs_contracting_dims={0}, rhs_contracting_dims={1}
      divisors = f32[3,6] broadcast(total), dimensions={1}
      result = f32[3,6] divide(o, divisors))"));
}

TEST(FuseAttentionTest, FollowsALogSumAndReturnsIt) {
  EXPECT_TRUE(Fuses(kStart, R"(
      log_total = f32[6] log(total)
      log_sum = f32[6] add(log_total, peak)
      log_sums = f32[6,10] broadcast(log_sum), dimensions={0}
      log_p = f32[6,10] subtract(s, log_sums)
      p = f32[6,10] exponential(log_p))",
                    kMix, "\nboth = (f32[6,3], f32[6]) tuple(o, log_sum)"));
}

TEST(FuseAttentionTest, FollowsASinkInTheDenominatorAndDropout) {
  EXPECT_TRUE(Fuses(kStart, R"(
      sink = f32[6] parameter(3)
      keep = pred[6,10] parameter(4)
      gain = f32[6,10] parameter(5)
      below = f32[6] subtract(sink, peak)
      more = f32[6] exponential(below)
      all = f32[6] add(total, more)
      alls = f32[6,10] broadcast(all), dimensions={0}
      odds = f32[6,10] divide(e, alls)
      zeros = f32[6,10] broadcast(zero), dimensions={}
      kept = f32[6,10] select(keep, zeros, odds)
      p = f32[6,10] multiply(gain, kept))",
                    kMix));
}

TEST(FuseAttentionTest, FindsKeysOnTheLeftInSeveralDimensions) {
  EXPECT_TRUE(Fuses(R"(
      q = f32[2,4,6] parameter(0)
      k = f32[3,2,5,4] parameter(1)
      v = f32[5,3,7] parameter(2)
      bias = f32[6,3,2,5] parameter(3)
      product = f32[2,3,5,6] dot(k, q), lhs_batch_dims={1},
          lhs_contracting_dims={3}, rhs_batch_dims={0}, rhs_contracting_dims={1}
      moved = f32[6,3,2,5] transpose(product), dimensions={3,1,0,2}
      s = f32[6,3,2,5] add(moved, bias)
      peak = f32[6,2] reduce(s, lowest), dimensions={1,3}, to_apply=max
      peaks = f32[6,3,2,5] broadcast(peak), dimensions={0,2}
      shifted = f32[6,3,2,5] subtract(s, peaks)
      e = f32[6,3,2,5] exponential(shifted)
      split = f32[2,3,3,2,5] reshape(e)
      o = f32[2,3,2,7] dot(split, v), lhs_contracting_dims={2,4},
          rhs_contracting_dims={1,0})"));
}

TEST(FuseAttentionTest, ComputesConstantsThatCountUp) {
  EXPECT_TRUE(RewritesCorrectly(
      kFuseAttentionPass,
      WithEntry(absl::StrCat(kStart, R"(
      column = s32[6,1] constant({{3}, {4}, {5}, {6}, {7}, {8}})
      last = s32[6] reshape(column)
      place = s32[10] constant({0, 1, 2, 3, 4, 5, 6, 7, 9, 8})
      lasts = s32[6,10] broadcast(last), dimensions={0}
      places = s32[6,10] broadcast(place), dimensions={1}
      keep = pred[6,10] compare(places, lasts), direction=LE
      zeros = f32[6,10] broadcast(zero), dimensions={}
      p = f32[6,10] select(keep, e, zeros))",
                             kMix,
                             "\n// CHECK: fusion(%q, %k, %place, %v)\n"))));
}

TEST(FuseAttentionTest, MovesAConfigToTheFusion) {
  EXPECT_TRUE(RewritesAsChecked(
      kFuseAttentionPass,
      WithEntry(absl::StrCat(
          absl::StrReplaceAll(
              kStart,
              {{"rhs_contracting_dims={1}",
                "rhs_contracting_dims={1}, lowering_config=\"stages=2\""}}),
          kSoftmax, kMix,
          "\n// CHECK: fusion({{.*}} lowering_config=\"stages=2\"\n"))));
}

TEST(FuseAttentionTest, SaysThatAConfigOnTheSecondProductIsIgnored) {
  ASSERT_OK_AND_ASSIGN(
      const auto module,
      ParseHlo(WithEntry(absl::StrCat(kStart, kSoftmax, kMix,
                                      ", lowering_config=\"stages=2\""))));
  PassContext context{.target = TestTarget()};
  ASSERT_OK(kFuseAttentionPass.run(*module, context).status());
  ASSERT_EQ(context.remarks.size(), 1);
  EXPECT_THAT(context.remarks[0].message,
              HasSubstr("the config of %o is ignored"));
}

TEST(FuseAttentionTest, DeclinesWhereTheWeightsAreNeededWhole) {
  EXPECT_THAT(Declines(kStart, kSoftmax, kMix,
                       "\nboth = (f32[6,3], f32[6,10]) tuple(o, p)"),
              HasSubstr("all of %p (f32[6,10]) is needed by %both"));
}

TEST(FuseAttentionTest, DeclinesWhereTheValuesDependOnItsStatistics) {
  EXPECT_THAT(Declines(kStart, kSoftmax, R"(
      one = f32[1] slice(total), slice={[0:1]}
      scalar = f32[] reshape(one)
      w = f32[10,3] broadcast(scalar), dimensions={}
      o = f32[6,3] dot(p, w), lhs_contracting_dims={1}, rhs_contracting_dims={0})"),
              HasSubstr("before its inputs are ready"));
}

TEST(FuseAttentionTest, DeclinesTooFewQueriesForItsKeys) {
  EXPECT_THAT(Declines(absl::StrReplaceAll(absl::StrCat(kStart, kSoftmax, kMix),
                                           {{"10", "9000"}})),
              HasSubstr("separate kernels are faster"));
}

TEST(FuseAttentionTest, LeavesWhatOnlyLooksLikeAttention) {
  // The weights are not linear in the exponentials.
  EXPECT_EQ(Declines(kStart, "\np = f32[6,10] multiply(e, e)", kMix), "");
  // The totals of the rows divide the columns.
  EXPECT_EQ(Declines(absl::StrReplaceAll(
                absl::StrCat(kStart, kSoftmax, kMix),
                {{"10", "6"},
                 {"(total), dimensions={0}", "(total), dimensions={1}"}})),
            "");
  // A classifier.
  EXPECT_EQ(Declines(kStart, kSoftmax), "");
}

}  // namespace
}  // namespace xla_gpu
