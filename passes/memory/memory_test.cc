#include <string>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "passes/memory/insert_copies.h"
#include "passes/memory/schedule.h"
#include "passes/test_util.h"

namespace xla_gpu {
namespace {

constexpr std::string_view kFusions = R"(
  update {
    x = f32[8] parameter(0)
    two = f32[] constant(2)
    twos = f32[2] broadcast(two), dimensions={}
    one = s32[] constant(1)
    ROOT u = f32[8] dynamic-update-slice(x, twos, one)
  }
  negate {
    x = f32[8] parameter(0)
    ROOT n = f32[8] negate(x)
  }
  reverse {
    x = f32[8] parameter(0)
    ROOT r = f32[8] reverse(x), dimensions={0}
  }
  count {
    ROOT i = f32[8] iota(), iota_dimension=0
  }
  // CHECK-LABEL: ENTRY
)";

constexpr std::string_view kDonated =
    ", input_output_alias={ {}: (0, {}, may-alias) }";

std::string Hlo(std::string_view entry,
                std::string_view module_attributes = "") {
  return absl::StrCat("HloModule m", module_attributes, "\n", kFusions,
                      "ENTRY main {", entry, "\n}");
}

TEST(ScheduleTest, ReadersRunBeforeAnUpdateInPlace) {
  EXPECT_TRUE(RewritesExactly(kSchedulePass, Hlo(R"(
    // CHECK: %r =
    // CHECK: %u =
    x = f32[8] parameter(0)
    u = f32[8] fusion(x), kind=kInput, calls=update
    r = f32[8] fusion(x), kind=kLoop, calls=reverse
    ROOT t = (f32[8], f32[8]) tuple(u, r))")));
}

TEST(ScheduleTest, WhatReadsNothingWaitsUntilItIsNeeded) {
  EXPECT_TRUE(RewritesExactly(kSchedulePass, Hlo(R"(
    // CHECK: %n =
    // CHECK: %i =
    x = f32[8] parameter(0)
    i = f32[8] fusion(), kind=kLoop, calls=count
    n = f32[8] fusion(x), kind=kLoop, calls=negate
    ROOT t = (f32[8], f32[8]) tuple(i, n))")));
}

TEST(ScheduleTest, WhatFreesMemoryRunsEarly) {
  EXPECT_TRUE(RewritesExactly(kSchedulePass, Hlo(R"(
    // CHECK: %a =
    // CHECK-NEXT: %c =
    // CHECK-NEXT: %b =
    x = f32[8] parameter(0)
    a = f32[8] fusion(x), kind=kLoop, calls=negate
    b = f32[8] fusion(x), kind=kLoop, calls=reverse
    c = f32[8] fusion(a), kind=kLoop, calls=reverse
    ROOT t = (f32[8], f32[8]) tuple(b, c))")));
}

TEST(InsertCopiesTest, AnArgumentIsUpdatedInPlaceOnlyIfDonated) {
  constexpr std::string_view kEntry = R"(
    // CHECK: %[[COPY:[^ ]+]] = f32[8]{0} copy(%x)
    // CHECK: fusion(%[[COPY]])
    x = f32[8] parameter(0)
    ROOT u = f32[8] fusion(x), kind=kInput, calls=update)";
  EXPECT_TRUE(RewritesExactly(kInsertCopiesPass, Hlo(kEntry)));
  EXPECT_TRUE(LeavesUnchanged(kInsertCopiesPass, Hlo(kEntry, kDonated)));
}

TEST(InsertCopiesTest, KeepsAnOldValueThatIsStillNeeded) {
  EXPECT_TRUE(RewritesExactly(kInsertCopiesPass, Hlo(R"(
    // CHECK: %[[COPY:[^ ]+]] = f32[8]{0} copy(%n)
    // CHECK: %u = f32[8]{0} fusion(%[[COPY]])
    x = f32[8] parameter(0)
    n = f32[8] fusion(x), kind=kLoop, calls=negate
    u = f32[8] fusion(n), kind=kInput, calls=update
    ROOT t = (f32[8], f32[8]) tuple(u, n))")));
}

TEST(InsertCopiesTest, GivesEachResultABufferOfItsOwn) {
  EXPECT_TRUE(RewritesExactly(kInsertCopiesPass, Hlo(R"(
    // CHECK: %[[X:[^ ]+]] = f32[8]{0} copy(%x)
    // CHECK: %[[N:[^ ]+]] = f32[8]{0} copy(%n)
    // CHECK: ROOT {{.*}} tuple(%[[X]], %n, %[[N]])
    x = f32[8] parameter(0)
    n = f32[8] fusion(x), kind=kLoop, calls=negate
    ROOT t = (f32[8], f32[8], f32[8]) tuple(x, n, n))")));
}

TEST(InsertCopiesTest, OnlyElementwiseWorkOverwritesWhatItReads) {
  EXPECT_TRUE(LeavesUnchanged(kInsertCopiesPass, Hlo(R"(
    x = f32[8] parameter(0)
    ROOT n = f32[8] fusion(x), kind=kLoop, calls=negate)",
                                                     kDonated)));
  EXPECT_TRUE(RewritesExactly(kInsertCopiesPass, Hlo(R"(
    // CHECK: ROOT {{.*}} copy(%r)
    x = f32[8] parameter(0)
    ROOT r = f32[8] fusion(x), kind=kLoop, calls=reverse)",
                                                     kDonated)));
}

TEST(InsertCopiesTest, ALoopCopiesWhatItSwapsButNotWhatItOnlyReads) {
  EXPECT_TRUE(RewritesExactly(kInsertCopiesPass, R"(
    condition {
      s = (pred[], pred[], f32[8]) parameter(0)
      ROOT go = pred[] get-tuple-element(s), index=0
    }
    // CHECK-LABEL: %body
    // CHECK-COUNT-3: pred[] copy(
    // CHECK-NOT: f32[8]{0} copy(
    // CHECK-LABEL: ENTRY
    // CHECK-NOT: f32[8]{0} copy(
    body {
      s = (pred[], pred[], f32[8]) parameter(0)
      a = pred[] get-tuple-element(s), index=0
      b = pred[] get-tuple-element(s), index=1
      weights = f32[8] get-tuple-element(s), index=2
      ROOT t = (pred[], pred[], f32[8]) tuple(b, a, weights)
    }
    ENTRY main {
      x = f32[8] parameter(0)
      yes = pred[] constant(true)
      no = pred[] constant(false)
      start = (pred[], pred[], f32[8]) tuple(yes, no, x)
      w = (pred[], pred[], f32[8]) while(start), condition=condition, body=body
      ROOT r = pred[] get-tuple-element(w), index=1
    })"));
}

}  // namespace
}  // namespace xla_gpu
