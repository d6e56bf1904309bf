#include "passes/scatter/expand_select_and_scatter.h"

#include <string>
#include <string_view>

#include "absl/strings/substitute.h"
#include "gtest/gtest.h"
#include "passes/test_util.h"

namespace xla_gpu {
namespace {

std::string PoolGradient(std::string_view windows, std::string_view window,
                         std::string_view sizes = "9,10") {
  return absl::Substitute(R"(
    HloModule m
    at_least {
      a = f32[] parameter(0)
      b = f32[] parameter(1)
      ROOT r = pred[] compare(a, b), direction=GE
    }
    add {
      a = f32[] parameter(0)
      b = f32[] parameter(1)
      ROOT r = f32[] add(a, b)
    }
    ENTRY main {
      // CHECK: reduce-window(%x,
      // CHECK-NOT: select-and-scatter(
      x = f32[$2] parameter(0)
      source = f32[$0] parameter(1)
      init = f32[] parameter(2)
      ROOT g = f32[$2] select-and-scatter(x, source, init), window={$1}, select=at_least, scatter=add
    })",
                          windows, window, sizes);
}

TEST(ExpandSelectAndScatterTest, SelectsOnceInEachOverlappingWindow) {
  EXPECT_TRUE(
      RewritesExactly(kExpandSelectAndScatterPass,
                      PoolGradient("5,5", "size=3x3 stride=2x2 pad=1_1x0_1")));
}

TEST(ExpandSelectAndScatterTest, DropsAWindowThatIsAllPadding) {
  EXPECT_TRUE(RewritesExactly(kExpandSelectAndScatterPass,
                              PoolGradient("13,10", "size=3x1 pad=3_3x0_0")));
}

// Its positions repeat after 12 x 12 elements, which a byte cannot tell apart.
TEST(ExpandSelectAndScatterTest, TellsApartTheElementsOfALargeWindow) {
  EXPECT_TRUE(
      RewritesExactly(kExpandSelectAndScatterPass,
                      PoolGradient("4,4", "size=11x11 stride=4x4", "23,23")));
}

TEST(ExpandSelectAndScatterTest, LeavesSmallWindowsThatDoNotOverlap) {
  EXPECT_TRUE(LeavesUnchanged(kExpandSelectAndScatterPass,
                              PoolGradient("4,5", "size=2x2 stride=2x2")));
}

TEST(ExpandSelectAndScatterTest, LeavesStridesThatNoArrayCouldSpan) {
  EXPECT_TRUE(LeavesUnchanged(
      kExpandSelectAndScatterPass,
      PoolGradient("1,1,1", "size=5x5x5 stride=1000000x1000000x1000000",
                   "7,7,7")));
}

}  // namespace
}  // namespace xla_gpu
