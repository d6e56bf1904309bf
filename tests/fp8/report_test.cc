// Which FP8 products keep their factors, and what is said of the others.

#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "base/options.h"
#include "base/test_macros.h"
#include "tests/fp8/scaled_product.h"
#include "tests/harness.h"
#include "xla_gpu/compiler/compiler.h"

namespace xla_gpu {
namespace {

// Its remarks, and then its assembly.
absl::StatusOr<std::string> Compile(const ScaledProduct& product,
                                    const char* name, const Options& options) {
  ASSIGN_OR_RETURN(const Target target, FindTarget(name));
  ASSIGN_OR_RETURN(const auto module, ParseModule(product.Hlo()));
  std::string assembly;
  ASSIGN_OR_RETURN(
      const CompiledModule compiled,
      CompileModule(*module, target, {.assembly = &assembly}, options));
  return absl::StrJoin(compiled.remarks, "\n") + assembly;
}

Options Strict() {
  Options options;
  options.strict_fp8 = true;
  return options;
}

TEST(Fp8ReportTest, GeneratedKernelsUseTheFp8Instructions) {
  const struct {
    const char* target;
    ScaledProduct product;
    const char* instruction;
  } cases[] = {{"l40s", {}, "f32.e4m3.e4m3.f32"},
               {"l40s", {"f8e5m2", "f8e4m3fn"}, "f32.e5m2.e4m3.f32"},
               {"mi300x", {"f8e4m3fnuz", "f8e4m3fnuz"}, "_fp8_fp8"},
               {"mi308x", {"f8e5m2", "f8e5m2"}, "_bf8_bf8"}};
  for (const auto& [target, product, instruction] : cases) {
    ASSERT_OK_AND_ASSIGN(const std::string text,
                         Compile(product, target, Strict()));
    EXPECT_TRUE(absl::StrContains(text, instruction)) << instruction;
  }
}

TEST(Fp8ReportTest, TheLibraryTakesThemWhereKernelsWouldWiden) {
  for (const char* target : {"h100", "b200"}) {
    ASSERT_OK_AND_ASSIGN(const std::string text,
                         Compile({"f8e5m2", "f8e4m3fn"}, target, Strict()));
    EXPECT_FALSE(absl::StrContains(text, "mma.sync"));
  }
  Options generated = Strict();
  generated.matmul_library = "never";
  EXPECT_TRUE(FailsWith(Compile({}, "h100", generated), "only the library"));
}

TEST(Fp8ReportTest, WideningIsARemarkOrUnderTheStrictOptionAnError) {
  const struct {
    const char* target;
    ScaledProduct product;
    const char* reason;
  } cases[] = {
      {"h100", {"f8e5m2", "f8e5m2"}, "only the library"},
      {"a100", {}, "a100 has no instruction for f8e4m3fn times f8e4m3fn"},
      {"l40s", {"f8e4m3fnuz"}, "Use f8e4m3fn and f8e5m2"},
      {"mi300x", {.left = "f8e5m2", .limit = "inf"}, "might hold one"},
      {"h100", {"f8e3m4", "f8e3m4"}, "no instruction for f8e3m4 times f8e3m4"},
      {"mi300x", {"f8e4m3", "f8e4m3"}, "Use f8e4m3fnuz and f8e5m2fnuz"},
      {"l40s", {.right = "bf16"}, "only one is FP8"},
      {"l40s", {.m = 1}, "runs as a reduction"}};
  for (const auto& [target, product, reason] : cases) {
    ASSERT_OK_AND_ASSIGN(const std::string text, Compile(product, target, {}));
    EXPECT_TRUE(absl::StrContains(text, reason)) << reason;
    EXPECT_TRUE(FailsWith(Compile(product, target, Strict()), reason));
  }
}

TEST(Fp8ReportTest, FollowsWhichDotsBecomeReductions) {
  const auto optimize = [](const char* target, int rows,
                           std::string_view more) -> absl::Status {
    ASSIGN_OR_RETURN(const auto module,
                     ParseModule(absl::Substitute(R"(
      ENTRY main {
        x = f8e4m3fn[$0,256] parameter(0)
        y = f8e4m3fn[256,256] parameter(1)
        ROOT d = f32[$0,256] dot(x, y), lhs_contracting_dims={1},
          rhs_contracting_dims={0}$1
      })",
                                                  rows, more)));
    const Options strict = Strict();
    PassContext context{.target = *FindTarget(target), .options = strict};
    return OptimizeModule(*module, context);
  };
  // A config keeps even a vector on the matrix units.
  for (const char* target : {"l40s", "mi300x"}) {
    EXPECT_OK(optimize(target, 1, R"(, lowering_config="tile_m=16")"));
  }
  // Without them, a few rows are a reduction too.
  EXPECT_TRUE(FailsWith(optimize("gfx1100:48", 2, ""), "runs as a reduction"));
}

// In `entry`, `a` is widened from FP8. `trip` makes the `next` state of a loop,
// from its `state` and the invariant `kept`, which both start as `a`.
absl::Status OptimizeStrictly(
    std::string_view entry,
    std::string_view trip = "next = f32[8,8] negate(state)") {
  const std::string text = absl::StrReplaceAll(
      absl::StrCat(R"(
    HloModule m
    square {
      p = f32[8,8] parameter(0)
      ROOT d = f32[8,8] dot(p, p), $dims
    }
    same {
      ROOT p = f32[8,8] parameter(0)
    }
    unfinished {
      all = $all parameter(0)
      i = s32[] get-tuple-element(all), index=0
      ROOT more = pred[] convert(i)
    }
    trip {
      all = $all parameter(0)
      i = s32[] get-tuple-element(all), index=0
      state = f32[8,8] get-tuple-element(all), index=1
      kept = f32[8,8] get-tuple-element(all), index=2
      one = s32[] constant(1)
      fewer = s32[] subtract(i, one)
      )",
                   trip, R"(
      ROOT again = $all tuple(fewer, next, kept)
    }
    ENTRY main {
      x = f8e4m3fn[8,8] parameter(0)
      n = s32[] parameter(1)
      a = f32[8,8] convert(x)
      first = $all tuple(n, a, a)
      )",
                   entry, "}"),
      {{"$all", "(s32[], f32[8,8], f32[8,8])"},
       {"$dims", "lhs_contracting_dims={1}, rhs_contracting_dims={0}"}});
  ASSIGN_OR_RETURN(const auto module, ParseModule(text));
  PassContext context{.target = *FindTarget("l40s"), .options = Strict()};
  return OptimizeModule(*module, context);
}

constexpr char kLoop[] =
    "ROOT last = $all while(first), condition=unfinished, body=trip";

TEST(Fp8ReportTest, FactorsThatAreWidenedOutOfReachAreReported) {
  EXPECT_TRUE(FailsWith(OptimizeStrictly(R"(
      b = f32[8,16] concatenate(a, a), dimensions={1}
      c = f32[16,8] concatenate(a, a), dimensions={0}
      ROOT d = f32[8,8] dot(b, c), $dims)"),
                        "joined from several"));
  EXPECT_TRUE(FailsWith(OptimizeStrictly(R"(
      which = pred[] convert(n)
      ROOT d = f32[8,8] conditional(which, a, a), true_computation=square, false_computation=same)"),
                        "before it enters a loop or a branch"));
  EXPECT_TRUE(FailsWith(
      OptimizeStrictly(kLoop, "next = f32[8,8] dot(kept, kept), $dims"),
      "before it enters a loop or a branch"));
  // The state is FP8 only on the first trip.
  EXPECT_OK(
      OptimizeStrictly(kLoop, "next = f32[8,8] dot(state, state), $dims"));
}

TEST(Fp8ReportTest, AProductInALoopThatIsOneKernelIsReported) {
  EXPECT_TRUE(FailsWith(OptimizeStrictly(kLoop, R"(
      narrow = f8e4m3fn[8,8] convert(state)
      next = f32[8,8] dot(narrow, narrow), $dims)"),
                        "fuse_small_loops=false"));
}

}  // namespace
}  // namespace xla_gpu
