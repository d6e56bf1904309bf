#include "passes/cleanup/simplify.h"

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "passes/test_util.h"

namespace xla_gpu {
namespace {

// Every case can use these computations and values.
constexpr std::string_view kPrelude = R"(
  sum {
    a = f32[] parameter(0)
    b = f32[] parameter(1)
    ROOT r = f32[] add(a, b)
  }
  less {
    a = f32[] parameter(0)
    b = f32[] parameter(1)
    ROOT r = pred[] compare(a, b), direction=LT
  }
  wave {
    a = f32[] parameter(0)
    ROOT r = f32[] sine(a)
  }
  flip {
    a = f32[] parameter(0)
    ROOT r = f32[] negate(a)
  }
  ENTRY main {
    s = f32[] parameter(0)
    v = f32[6] parameter(1)
    m = f32[4,6] parameter(2)
    i = s32[] parameter(3)
    empty = f32[0,6] parameter(4)
    special = f32[6] constant({nan, inf, -inf, -0, 0, 1e-45})
)";

struct Case {
  std::string body;       // Instructions, the root last.
  std::string_view root;  // A FileCheck pattern for what the root becomes.
};

void ExpectRewrites(const std::vector<Case>& cases) {
  for (const Case& c : cases) {
    EXPECT_TRUE(RewritesExactly(
        kSimplifyPass, absl::StrCat(kPrelude, c.body, "\n}\n// CHECK: ENTRY\n",
                                    "// CHECK: ROOT {{.*}}", c.root, "\n")))
        << c.body;
  }
}

void ExpectNoRewrites(const std::vector<std::string>& bodies) {
  for (const std::string& body : bodies) {
    EXPECT_TRUE(
        LeavesUnchanged(kSimplifyPass, absl::StrCat(kPrelude, body, "\n}")));
  }
}

std::string OnFloats(std::string_view operation, std::string_view constant) {
  return absl::StrCat(
      "c = f32[] constant(", constant,
      ")\n b = f32[6] broadcast(c), dimensions={}\n r = f32[6] ", operation,
      "(special, b)");
}

std::string OnIntegers(std::string_view operation, std::string_view constant) {
  return absl::StrCat("c = s32[] constant(", constant, ")\n r = s32[] ",
                      operation, "(c, i)");
}

TEST(SimplifyTest, AppliesIdentitiesThatHoldForEveryFloat) {
  ExpectRewrites({
      {OnFloats("add", "-0"), "%special ="},
      {OnFloats("subtract", "0"), "%special ="},
      {OnFloats("multiply", "1"), "%special ="},
      {OnFloats("divide", "1"), "%special ="},
      {OnFloats("maximum", "-inf"), "%special ="},
      {OnFloats("minimum", "inf"), "%special ="},
      {OnFloats("divide", "-8"), "multiply(%special,"},
      {OnFloats("power", "0"), "broadcast(%constant"},
      {OnFloats("power", "1"), "%special ="},
      {OnFloats("power", "2"), "multiply(%special, %special)"},
      {OnFloats("power", "-1"), "divide({{.*}}, %special)"},
      {"n = f32[6] negate(v)\n r = f32[6] negate(n)", "%v ="},
      {"p = pred[] constant(false)\n r = f32[6] select(p, special, v)", "%v ="},
  });
}

TEST(SimplifyTest, AppliesNoIdentityThatFailsForSomeValue) {
  ExpectNoRewrites({
      OnFloats("add", "0"),
      OnFloats("subtract", "-0"),
      OnFloats("multiply", "0"),
      OnFloats("divide", "3"),
      OnFloats("divide", "1e-45"),
      OnFloats("power", "0.5"),
      OnIntegers("subtract", "0"),
      OnIntegers("divide", "1"),
      "r = f32[6] subtract(v, v)",
  });
}

TEST(SimplifyTest, AppliesIntegerIdentities) {
  ExpectRewrites({
      {OnIntegers("add", "0"), "%i ="},
      {OnIntegers("and", "-1"), "%i ="},
      {OnIntegers("maximum", "-2147483648"), "%i ="},
      {OnIntegers("minimum", "2147483647"), "%i ="},
      {OnIntegers("multiply", "0"), "constant(0)"},
  });
}

TEST(SimplifyTest, SkipsOnlyConversionsThatLoseNothing) {
  ExpectRewrites({
      {"a = f64[6] convert(v)\n r = f32[6] convert(a)", "%v ="},
      {"a = s64[] convert(i)\n r = u8[] convert(a)", "convert(%i)"},
  });
  ExpectNoRewrites({
      "a = bf16[6] convert(v)\n r = f32[6] convert(a)",
      "a = f64[] convert(i)\n r = s8[] convert(a)",
      "a = u64[] convert(i)\n r = f32[] convert(a)",
  });
}

TEST(SimplifyTest, CombinesDataMovement) {
  ExpectRewrites({
      {"a = f32[24] reshape(m)\n r = f32[3,8] reshape(a)", "reshape(%m)"},
      {R"(a = f32[6,4] transpose(m), dimensions={1,0}
          r = f32[4,6] transpose(a), dimensions={1,0})",
       "%m ="},
      {R"(a = f32[4,1,6] reshape(m)
          r = f32[1,4,6] transpose(a), dimensions={1,0,2})",
       "reshape(%m)"},
      {"r = f32[1,6] broadcast(v), dimensions={1}", "reshape(%v)"},
      {R"(a = f32[3] slice(v), slice={[1:6:2]}
          r = f32[2] slice(a), slice={[1:3]})",
       "slice(%v), slice={[3:6:2]}"},
      {R"(a = f32[12] concatenate(special, v), dimensions={0}
          r = f32[2] slice(a), slice={[7:9]})",
       "slice(%v), slice={[1:3]}"},
      {R"(a = f32[12] concatenate(special, v), dimensions={0}
          r = f32[18] concatenate(v, a), dimensions={0})",
       "concatenate(%v, %special, %v)"},
      {R"(a = f32[14] pad(v, s), padding=1_2_1
          r = f32[14] pad(a, s), padding=-2_2)",
       "pad(%v, %s), padding=-1_4_1"},
      {"r = f32[3] pad(v, s), padding=-1_-2", "slice(%v), slice={[1:4]}"},
      {R"(a = f32[6] reverse(v), dimensions={0}
          r = f32[6] reverse(a), dimensions={0})",
       "%v ="},
      {R"(c = u8[] constant(200)
          r = f32[4,2] dynamic-slice(m, i, c), dynamic_slice_sizes={4,2})",
       "slice(%m), slice={[0:4], [4:6]}"},
      {"r = f32[6] dynamic-update-slice(special, v, i)", "%v ="},
      {"r = s32[1,4] iota(), iota_dimension=0", "broadcast(%constant"},
  });
  ExpectNoRewrites({
      R"(a = f32[12] concatenate(special, v), dimensions={0}
         r = f32[2] slice(a), slice={[5:7]})",
      R"(a = f32[6] pad(v, s), padding=-1_1
         r = f32[7] pad(a, s), padding=1_0)",
  });
}

TEST(SimplifyTest, BroadcastsLast) {
  const std::string b = "b = f32[4,6] broadcast(v), dimensions={1}\n";
  ExpectRewrites({
      {b + "r = f32[4,2,6] broadcast(b), dimensions={0,2}",
       "broadcast(%v), dimensions={2}"},
      {b + "r = f32[6,4] transpose(b), dimensions={1,0}",
       "broadcast(%v), dimensions={0}"},
      {b + "r = f32[2,2,1,3,2] reshape(b)",
       "broadcast(%reshape{{.*}}), dimensions={3,4}"},
      {b + "r = f32[2,3] slice(b), slice={[0:2], [1:4]}", "broadcast(%slice"},
      {b + R"(c = f32[4,6] broadcast(s), dimensions={}
              r = pred[4,6] compare(c, b), direction=LT)",
       "broadcast(%compare"},
      {R"(a = f32[6,1] reshape(v)
          r = f32[6,1,3] broadcast(a), dimensions={0,1})",
       "broadcast(%v), dimensions={0}"},
      {"r = f32[6,2,4] broadcast(m), dimensions={2,0}",
       "broadcast(%transpose{{.*}}), dimensions={0,2}"},
      {"r = f32[3] constant({2, 2, 2})", "broadcast(%constant"},
  });
  ExpectNoRewrites({
      b + "r = f32[8,3] reshape(b)",
      R"(rows = f32[6,6] broadcast(v), dimensions={0}
         columns = f32[6,6] broadcast(v), dimensions={1}
         r = f32[6,6] add(rows, columns))",
  });
}

TEST(SimplifyTest, NeverExpandsAnElidedConstant) {
  EXPECT_TRUE(RewritesAsChecked(kSimplifyPass, R"(
    ENTRY main {
      // CHECK: f32[] constant(0)
      // CHECK: broadcast(
      ROOT c = f32[1000000,100000] constant({...})
    })"));
}

TEST(SimplifyTest, ResolvesTuplesBranchesAndReductionsOfOneElement) {
  ExpectRewrites({
      {R"(t = (f32[], f32[6]) tuple(s, v)
          r = f32[6] get-tuple-element(t), index=1)",
       "%v ="},
      {"r = (f32[], s32[2]) constant((1, {2, 3}))", "tuple(%constant"},
      {R"(p = pred[] constant(true)
          r = f32[] conditional(p, s, s), true_computation=wave,
              false_computation=flip)",
       "sine(%s)"},
      {R"(c = s32[] constant(-1)
          r = f32[] conditional(c, s, s), branch_computations={wave, flip})",
       "negate(%s)"},
      {R"(a = f32[6,1] reshape(v)
          r = f32[6] reduce(a, s), dimensions={1}, to_apply=sum)",
       "add(%broadcast{{.*}}, %v)"},
  });
}

TEST(SimplifyTest, StopsReadingEmptyArrays) {
  const std::string e = "e = f32[0] reshape(empty)\n n = s32[0] convert(e)\n";
  ExpectRewrites({
      {"r = f32[0,6] sine(empty)", "constant("},
      {"r = f32[0,6] sort(empty), dimensions={1}, to_apply=less", "constant("},
      {"r = (f32[0], s32[0]) topk(v), k=0, largest=true", "tuple(%constant"},
      {"r = f32[6] reduce(empty, s), dimensions={0}, to_apply=sum",
       "broadcast(%s)"},
      {"r = f32[2,6] pad(empty, s), padding=1_1x0_0", "broadcast(%s)"},
      {"r = f32[4,6] concatenate(empty, m, empty), dimensions={0}", "%m ="},
      {"r = f32[4,6] dynamic-update-slice(m, empty, i, i)", "%m ="},
      {R"(r = f32[6,6] dot(empty, empty), lhs_contracting_dims={0},
              rhs_contracting_dims={0})",
       "broadcast(%constant"},
      {"r = f32[6,6] convolution(empty, empty), dim_labels=fb_io->bf",
       "broadcast(%constant"},
      {e + R"(r = f32[2] reduce-window(e, s), window={size=1 pad=1_1},
                  to_apply=sum)",
       "broadcast(%s)"},
      {e + R"(r = f32[6] select-and-scatter(v, e, s), window={size=7},
                  select=less, scatter=sum)",
       "broadcast(%s)"},
      {e + R"(r = f32[6] scatter(v, n, e), update_window_dims={},
                  inserted_window_dims={0}, scatter_dims_to_operand_dims={0},
                  index_vector_dim=1, to_apply=sum)",
       "%v ="},
      {e + R"(r = f32[4,6] scatter(m, n, v), update_window_dims={0},
                  inserted_window_dims={0}, scatter_dims_to_operand_dims={},
                  index_vector_dim=0, to_apply=sum)",
       "reshape(%scatter"},
      {e + R"(r = f32[3] gather(m, n), offset_dims={0}, start_index_map={},
                  collapsed_slice_dims={1}, index_vector_dim=0,
                  slice_sizes={3,1})",
       "gather(%reshape{{.*}}, %broadcast"},
  });
}

}  // namespace
}  // namespace xla_gpu
