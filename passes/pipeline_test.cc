#include "passes/pipeline.h"

#include <string>
#include <vector>

#include "base/test_macros.h"
#include "hlo/text/parser.h"
#include "passes/rewrite.h"
#include "passes/test_util.h"

namespace xla_gpu {
namespace {

constexpr char kHlo[] = R"(
  HloModule test
  ENTRY main {
    x = f32[4] parameter(0)
    n = f32[4] negate(x)
    // CHECK: negate
    ROOT e = f32[4] exponential(n)
  })";

constexpr Pass kIdle = {
    "idle", "",
    [](Module&, PassContext&) -> absl::StatusOr<bool> { return false; }};

constexpr Pass kNegateToAbs = {
    "negate-to-abs", "",
    [](Module& module, PassContext&) -> absl::StatusOr<bool> {
      return RewriteInstructions(module, [](Instruction& x) -> Instruction* {
        if (x.opcode() != Opcode::kNegate) return nullptr;
        return HloBuilder(x).Unary(Opcode::kAbs, x.operand(0));
      });
    }};

TEST(PipelineTest, ReportsEveryPassAndEveryChange) {
  ASSERT_OK_AND_ASSIGN(const auto module, ParseHlo(kHlo));
  std::vector<std::string> events;
  const PassObserver observer = {
      .on_phase = [&](std::string_view name,
                      double) { events.emplace_back(name); },
      .on_change = [&](std::string_view,
                       const Module&) { events.emplace_back("changed"); }};
  PassContext context;
  ASSERT_OK(RunPasses({{kIdle, kNegateToAbs}}, *module, context, observer));
  EXPECT_EQ(events,
            (std::vector<std::string>{"idle", "negate-to-abs", "changed"}));
}

TEST(PipelineTest, NamesThePassThatBreaksTheModule) {
  const Pass breaker = {
      "breaker", "", [](Module& module, PassContext&) -> absl::StatusOr<bool> {
        module.entry()->root()->set_shape(Shape::Scalar(ElementType::kS8));
        return true;
      }};
  const absl::Status status = PassStatus(breaker, kHlo);
  EXPECT_EQ(status.code(), absl::StatusCode::kInternal);
  EXPECT_TRUE(FailsWith(status, "the pass 'breaker' left an invalid module"));
}

TEST(RewriteTest, StopsARuleThatNeverSettles) {
  ASSERT_OK_AND_ASSIGN(const auto module, ParseHlo(kHlo));
  EXPECT_TRUE(RewriteInstructions(*module, [](Instruction& x) -> Instruction* {
    if (x.opcode() != Opcode::kNegate) return nullptr;
    return HloBuilder(x).Unary(Opcode::kNegate, x.operand(0));
  }));
  EXPECT_EQ(module->entry()->instructions().size(), 3);
}

TEST(TestUtilTest, EachCheckCatchesAWrongRewrite) {
  EXPECT_TRUE(RewritesExactly(kIdle, kHlo));
  EXPECT_TRUE(LeavesUnchanged(kIdle, kHlo));
  EXPECT_FALSE(RewritesAsChecked(kNegateToAbs, kHlo));
  EXPECT_FALSE(PreservesResults(kNegateToAbs, kHlo));
  EXPECT_FALSE(LeavesUnchanged(kNegateToAbs, kHlo));
}

}  // namespace
}  // namespace xla_gpu
