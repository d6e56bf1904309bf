#include "passes/launches/bundle_kernels.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "base/options.h"
#include "base/test_macros.h"
#include "gtest/gtest.h"
#include "hlo/text/parser.h"
#include "passes/pipeline.h"
#include "passes/test_util.h"

namespace xla_gpu {
namespace {

std::string WithKernels(std::string_view entry) {
  return absl::StrCat(R"(
    HloModule bundles
    negate_8 {
      x = f32[8] parameter(0)
      ROOT y = f32[8] negate(x)
    }
    negate_16 {
      x = f32[4,4] parameter(0)
      ROOT y = f32[4,4] negate(x)
    }
    negate_huge {
      x = s8[2000000000] parameter(0)
      ROOT y = s8[2000000000] negate(x)
    }
    square {
      x = f32[4,4] parameter(0)
      ROOT y = f32[4,4] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    }
    low_half {
      x = f32[8] parameter(0)
      ROOT y = f32[4] slice(x), slice={[0:4]}
    }
    high_half {
      x = f32[8] parameter(0)
      ROOT y = f32[4] slice(x), slice={[4:8]}
    }
    patch {
      x = f32[8] parameter(0)
      part = f32[4] parameter(1)
      start = s32[] constant(2)
      ROOT y = f32[8] dynamic-update-slice(x, part, start)
    }
    spread {
      x = f32[] parameter(0)
      ROOT y = f32[1000,1000] broadcast(x), dimensions={}
    }
    trace {
      x = f32[1000,1000] parameter(0)
      ROOT y = f32[] dot(x, x), lhs_contracting_dims={0,1}, rhs_contracting_dims={0,1}
    }
    ENTRY main {)",
                      entry, "}");
}

TEST(BundleKernelsTest, RaisesAKernelToOneOfItsFormButNotItsSize) {
  EXPECT_TRUE(RewritesExactly(kBundleKernelsPass, WithKernels(R"(
      x = f32[8] parameter(0)
      w = f32[4,4] parameter(1)
      // CHECK: %a = {{.*}} bundle=0
      // CHECK-NEXT: %c = {{.*}} bundle=0
      // CHECK-NEXT: %b =
      a = f32[8] fusion(x), kind=kLoop, calls=negate_8
      b = f32[4,4] fusion(w), kind=kInput, calls=square
      c = f32[4,4] fusion(w), kind=kLoop, calls=negate_16
      ROOT all = (f32[8], f32[4,4], f32[4,4]) tuple(a, b, c))")));
}

TEST(BundleKernelsTest, LowersABundleToWhereItsNewMemberCanRun) {
  EXPECT_TRUE(RewritesExactly(kBundleKernelsPass, WithKernels(R"(
      x = f32[8] parameter(0)
      w = f32[4,4] parameter(1)
      // CHECK: %b =
      // CHECK-NEXT: %a = {{.*}} bundle=0
      // CHECK-NEXT: %c = {{.*}} bundle=0
      a = f32[8] fusion(x), kind=kLoop, calls=negate_8
      b = f32[4,4] fusion(w), kind=kInput, calls=square
      c = f32[4,4] fusion(b), kind=kLoop, calls=negate_16
      ROOT all = (f32[8], f32[4,4]) tuple(a, c))")));
}

TEST(BundleKernelsTest, JoinsOtherFormsThatReadOneArray) {
  EXPECT_TRUE(RewritesExactly(kBundleKernelsPass, WithKernels(R"(
      x = f32[8] parameter(0)
      // CHECK: %a = {{.*}} bundle=0
      // CHECK-NEXT: %b = {{.*}} bundle=0
      a = f32[4] fusion(x), kind=kLoop, calls=low_half
      b = f32[4] fusion(x), kind=kLoop, calls=high_half
      ROOT all = (f32[4], f32[4]) tuple(a, b))")));
}

TEST(BundleKernelsTest, KeepsKernelsApartThatDependOnEachOther) {
  EXPECT_TRUE(LeavesUnchanged(kBundleKernelsPass, WithKernels(R"(
      w = f32[4,4] parameter(0)
      a = f32[4,4] fusion(w), kind=kLoop, calls=negate_16
      b = f32[4,4] fusion(a), kind=kInput, calls=square
      c = f32[4,4] fusion(b), kind=kLoop, calls=negate_16
      ROOT d = f32[4,4] fusion(c), kind=kLoop, calls=negate_16)")));
}

TEST(BundleKernelsTest, MovesNoReaderPastAnUpdateInPlace) {
  EXPECT_TRUE(LeavesUnchanged(kBundleKernelsPass, WithKernels(R"(
      x = f32[8] parameter(0)
      part = f32[4] parameter(1)
      own = f32[8] copy(x)
      before = f32[8] fusion(own), kind=kLoop, calls=negate_8
      updated = f32[8] fusion(own, part), kind=kLoop, calls=patch
      after = f32[8] fusion(updated), kind=kLoop, calls=negate_8
      ROOT all = (f32[8], f32[8]) tuple(before, after))")));
}

TEST(BundleKernelsTest, KeepsALaunchsThreadsWithin32Bits) {
  EXPECT_TRUE(LeavesUnchanged(kBundleKernelsPass, WithKernels(R"(
      x = s8[2000000000] parameter(0)
      y = s8[2000000000] parameter(1)
      a = s8[2000000000] fusion(x), kind=kLoop, calls=negate_huge
      b = s8[2000000000] fusion(y), kind=kLoop, calls=negate_huge
      ROOT all = (s8[2000000000], s8[2000000000]) tuple(a, b))")));
}

TEST(BundleKernelsTest, DoesNotRaiseThePeakOfMemory) {
  EXPECT_TRUE(LeavesUnchanged(kBundleKernelsPass, WithKernels(R"(
      x = f32[] parameter(0)
      y = f32[] parameter(1)
      a = f32[1000,1000] fusion(x), kind=kLoop, calls=spread
      b = f32[] fusion(a), kind=kInput, calls=trace
      c = f32[1000,1000] fusion(y), kind=kLoop, calls=spread
      d = f32[] fusion(c), kind=kInput, calls=trace
      ROOT all = (f32[], f32[]) tuple(b, d))")));
}

TEST(BundleKernelsTest, RemarksOnceWhereTheBudgetCostsLaunches) {
  const std::string hlo = WithKernels(R"(
    x = f32[] parameter(0)
    a = f32[1000,1000] fusion(x), kind=kLoop, calls=spread
    b = f32[] fusion(a), kind=kInput, calls=trace
    c = f32[1000,1000] fusion(x), kind=kLoop, calls=spread
    d = f32[] fusion(c), kind=kInput, calls=trace
    e = f32[1000,1000] fusion(x), kind=kLoop, calls=spread
    f = f32[] fusion(e), kind=kInput, calls=trace
    ROOT all = (f32[], f32[], f32[]) tuple(b, d, f))");
  for (const int64_t budget : {0, 16 << 20}) {
    ASSERT_OK_AND_ASSIGN(const auto module, ParseHlo(hlo));
    const Options options{.concurrency_budget = budget};
    PassContext context{.target = TestTarget(), .options = options};
    ASSERT_OK(RunPasses({&kBundleKernelsPass, 1}, *module, context));
    ASSERT_EQ(context.remarks.size(), budget == 0 ? 1 : 0);
    for (const Remark& remark : context.remarks) {
      EXPECT_TRUE(remark.message.starts_with(
          "%c takes another launch: sharing one would raise the peak of "
          "memory by 4000000 bytes more than 'concurrency_budget'"))
          << remark.message;
    }
  }
}

}  // namespace
}  // namespace xla_gpu
