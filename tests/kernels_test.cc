// Each kernel form, at sizes on both sides of its tile and warp boundaries.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "base/test_macros.h"
#include "hlo/data/compare.h"
#include "tests/harness.h"

namespace xla_gpu {
namespace {

using KernelsTest = EndToEndTest;

template <typename... Arguments>
std::string Hlo(std::string_view body, const Arguments&... arguments) {
  return ModuleWithEntry(absl::Substitute(body, arguments...));
}

struct Size {
  int rows;
  int columns;
};

TEST_P(KernelsTest, RowAndColumnReductions) {
  for (const auto [rows, columns] : {Size{5, 3},
                                     {33, 32},
                                     {17, 1027},
                                     {300, 260},
                                     {260, 256},
                                     {2, 70001},
                                     {40000, 4}}) {
    EXPECT_OK(MatchesExactly(Hlo(R"(
      x = f32[$0,$1] parameter(0)
      five = f32[] constant(5)
      lowest = f32[] constant(-inf)
      rows = f32[$0] reduce(x, five), dimensions={1}, to_apply=add_f32
      columns = f32[$1] reduce(x, five), dimensions={0}, to_apply=add_f32
      peaks = f32[$1] reduce(x, lowest), dimensions={0}, to_apply=max_f32
      all = f32[] reduce(x, five), dimensions={0,1}, to_apply=add_f32
      ROOT t = (f32[$0], f32[$1], f32[$1], f32[]) tuple(rows, columns, peaks, all))",
                                 rows, columns)));
  }
}

TEST_P(KernelsTest, ReductionsOverSeparatedDimensionsOfEachWidth) {
  for (const char* type : {"s8", "bf16", "s64", "f64"}) {
    EXPECT_OK(MatchesExactly(Hlo(R"(
      x = $0[20,7,18,48] parameter(0)
      zero = $0[] constant(0)
      a = $0[20,18] reduce(x, zero), dimensions={1,3}, to_apply=add_$0
      b = $0[7,48] reduce(x, zero), dimensions={0,2}, to_apply=add_$0
      ROOT t = ($0[20,18], $0[7,48]) tuple(a, b))",
                                 type)));
  }
}

TEST_P(KernelsTest, SoManySinesThatTheyAreCalls) {
  std::string body = "x0 = f32[256] parameter(0)\n";
  for (int i = 0; i < 10; ++i) {
    body += absl::Substitute("x$0 = f32[256] sine(x$1)\n", i + 1, i);
  }
  EXPECT_OK(MatchesClosely(Hlo(body + "ROOT y = f32[256] negate(x10)")));
}

TEST_P(KernelsTest, ArgmaxTakesTheFirstOfEqualMaxima) {
  EXPECT_OK(MatchesExactly(Hlo(R"(
    best {
      a = f32[] parameter(0)
      i = s32[] parameter(1)
      b = f32[] parameter(2)
      j = s32[] parameter(3)
      greater = pred[] compare(a, b), direction=GT
      equal = pred[] compare(a, b), direction=EQ
      earlier = pred[] compare(i, j), direction=LT
      tie = pred[] and(equal, earlier)
      keep = pred[] or(greater, tie)
      value = f32[] select(keep, a, b)
      place = s32[] select(keep, i, j)
      ROOT t = (f32[], s32[]) tuple(value, place)
    }
    ---
    x = f32[3,50021] parameter(0)
    places = s32[3,50021] iota(), iota_dimension=1
    lowest = f32[] constant(-inf)
    zero = s32[] constant(0)
    ROOT r = (f32[3], s32[3]) reduce(x, places, lowest, zero), dimensions={1}, to_apply=best)")));
}

TEST_P(KernelsTest, ACombinerThatDoesNotCommuteGetsTheElementsInOrder) {
  for (const auto [rows, columns] :
       {Size{40, 36}, {35, 1001}, {3, 70004}, {5000, 8}}) {
    EXPECT_OK(MatchesExactly(Hlo(R"(
      latest {
        a = s32[] parameter(0)
        b = s32[] parameter(1)
        zero = s32[] constant(0)
        absent = pred[] compare(b, zero), direction=EQ
        ROOT r = s32[] select(absent, a, b)
      }
      ---
      x = s32[$0,$1] parameter(0)
      zero = s32[] constant(0)
      rows = s32[$0] reduce(x, zero), dimensions={1}, to_apply=latest
      everywhere = s32[$0,$1] broadcast(rows), dimensions={0}
      columns = s32[$1] reduce(x, zero), dimensions={0}, to_apply=latest
      all = s32[] reduce(x, zero), dimensions={0,1}, to_apply=latest
      ROOT t = (s32[$0,$1], s32[$1], s32[]) tuple(everywhere, columns, all))",
                                 rows, columns)));
  }
}

TEST_P(KernelsTest, ManyReductionsOfOneShapeFitTheirKernels) {
  std::string body =
      "zero = f64[] constant(0)\ns0 = f64[512] broadcast(zero), "
      "dimensions={}\n";
  for (int i = 1; i <= 20; ++i) {
    absl::SubstituteAndAppend(&body, R"(
      x$0 = s8[20,512] parameter($1)
      w$0 = f64[20,512] convert(x$0)
      r$0 = f64[512] reduce(w$0, zero), dimensions={0}, to_apply=add_f64
      s$0 = f64[512] add(s$1, r$0))",
                              i, i - 1);
  }
  EXPECT_OK(MatchesExactly(ModuleWithEntry(body)));
}

TEST_P(KernelsTest, ACombinerMayBranchAndLoop) {
  EXPECT_OK(MatchesExactly(Hlo(R"(
    nonzero {
      s = (s32[], s32[]) parameter(0)
      b = s32[] get-tuple-element(s), index=1
      zero = s32[] constant(0)
      ROOT c = pred[] compare(b, zero), direction=NE
    }
    step {
      s = (s32[], s32[]) parameter(0)
      a = s32[] get-tuple-element(s), index=0
      b = s32[] get-tuple-element(s), index=1
      r = s32[] remainder(a, b)
      ROOT t = (s32[], s32[]) tuple(b, r)
    }
    euclid {
      s = (s32[], s32[]) parameter(0)
      w = (s32[], s32[]) while(s), condition=nonzero, body=step
      a = s32[] get-tuple-element(w), index=0
      ROOT r = s32[] abs(a)
    }
    magnitude {
      a = s32[] parameter(0)
      ROOT r = s32[] abs(a)
    }
    gcd {
      a = s32[] parameter(0)
      b = s32[] parameter(1)
      differ = pred[] compare(a, b), direction=NE
      both = (s32[], s32[]) tuple(a, b)
      ROOT r = s32[] conditional(differ, both, a), true_computation=euclid, false_computation=magnitude
    }
    ---
    x = s32[9,200] parameter(0)
    rows = s32[9,200] iota(), iota_dimension=0
    multiples = s32[9,200] multiply(x, rows)
    zero = s32[] constant(0)
    ROOT r = s32[9] reduce(multiples, zero), dimensions={1}, to_apply=gcd)")));
}

TEST_P(KernelsTest, SoftmaxIsOneKernel) {
  for (const auto [rows, columns] :
       {Size{9, 5}, {67, 1000}, {3, 4096}, {5, 20003}}) {
    const std::string hlo = Hlo(R"(
      x = f32[$0,$1] parameter(0)
      lowest = f32[] constant(-inf)
      zero = f32[] constant(0)
      peak = f32[$0] reduce(x, lowest), dimensions={1}, to_apply=max_f32
      peaks = f32[$0,$1] broadcast(peak), dimensions={0}
      shifted = f32[$0,$1] subtract(x, peaks)
      e = f32[$0,$1] exponential(shifted)
      sum = f32[$0] reduce(e, zero), dimensions={1}, to_apply=add_f32
      sums = f32[$0,$1] broadcast(sum), dimensions={0}
      odds = f32[$0,$1] divide(e, sums)
      ROOT t = (f32[$0,$1], f32[$0], f32[$0,$1]) tuple(odds, sum, shifted))",
                                rows, columns);
    EXPECT_OK(MatchesClosely(hlo));
    ASSERT_OK_AND_ASSIGN(const auto module, ParseModule(hlo));
    ASSERT_OK_AND_ASSIGN(const Client client, OpenClient());
    ASSERT_OK_AND_ASSIGN(const Executable executable, client.Compile(*module));
    EXPECT_EQ(executable.info().launch_sites, 1);
  }
}

TEST_P(KernelsTest, TransposesWithProducersAndConsumers) {
  for (const auto [rows, columns] : {Size{32, 64}, {33, 31}, {100, 40}}) {
    for (const char* type : {"s8", "f32"}) {
      EXPECT_OK(MatchesExactly(Hlo(R"(
        x = $2[$0,3,$1] parameter(0)
        y = $2[$1,3,$0] parameter(1)
        n = $2[$0,3,$1] negate(x)
        t = $2[$1,3,$0] transpose(n), dimensions={2,1,0}
        ROOT r = $2[$1,3,$0] add(t, y))",
                                   rows, columns, type)));
    }
  }
}

TEST_P(KernelsTest, ScansInBothDirectionsAlongBothAxes) {
  for (const auto [rows, columns] :
       {Size{70, 5}, {3, 32}, {5, 1025}, {20, 4096}}) {
    EXPECT_OK(MatchesExactly(Hlo(R"(
      x = f32[$0,$1] parameter(0)
      one = f32[] constant(1)
      a = f32[$0,$1] reduce-window(x, one), window={size=1x$1 pad=0_0x$3_0}, to_apply=add_f32
      b = f32[$0,$1] reduce-window(x, one), window={size=1x$1 pad=0_0x0_$3}, to_apply=add_f32
      c = f32[$0,$1] reduce-window(x, one), window={size=$0x1 pad=$2_0x0_0}, to_apply=max_f32
      ROOT t = (f32[$0,$1], f32[$0,$1], f32[$0,$1]) tuple(a, b, c))",
                                 rows, columns, rows - 1, columns - 1)));
  }
}

TEST_P(KernelsTest, ALongScanIsSplitAcrossBlocks) {
  for (const int length : {65536, 40009}) {
    EXPECT_OK(MatchesExactly(Hlo(R"(
      x = s32[$0] parameter(0)
      seven = s32[] constant(7)
      ROOT r = s32[$0] reduce-window(x, seven), window={size=$0 pad=$1_0}, to_apply=add_s32)",
                                 length, length - 1)));
  }
}

TEST_P(KernelsTest, ProductsOfEveryTranspositionWithAnEpilogue) {
  struct Case {
    const char* type;
    int m, k, n;
  };
  for (const auto [type, m, k, n] : {Case{"f32", 65, 17, 67},
                                     {"bf16", 64, 32, 128},
                                     {"s32", 3, 300, 2},
                                     {"f64", 20, 5, 36}}) {
    EXPECT_OK(MatchesExactly(Hlo(R"(
      a = $0[2,$1,$2] parameter(0)
      b = $0[2,$2,$3] parameter(1)
      at = $0[$2,2,$1] parameter(2)
      bt = $0[$3,2,$2] parameter(3)
      plain = $0[2,$1,$3] dot(a, b), lhs_batch_dims={0}, rhs_batch_dims={0}, lhs_contracting_dims={2}, rhs_contracting_dims={1}
      turned = $0[2,$1,$3] dot(at, bt), lhs_batch_dims={1}, rhs_batch_dims={1}, lhs_contracting_dims={0}, rhs_contracting_dims={2}
      ROOT r = $0[2,$1,$3] maximum(plain, turned))",
                                 type, m, k, n)));
  }
}

TEST_P(KernelsTest, AProductLargeEnoughForTheLargestTiles) {
  EXPECT_OK(MatchesExactly(Hlo(R"(
    a = f32[1100,9] parameter(0)
    b = f32[9,1000] parameter(1)
    ROOT d = f32[1100,1000] dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0})")));
}

TEST_P(KernelsTest, Convolutions) {
  EXPECT_OK(MatchesExactly(Hlo(R"(
    x = f32[2,11,9,8] parameter(0)
    w = f32[3,2,4,24] parameter(1)
    d = f32[3,3,1,8] parameter(2)
    grouped = f32[2,6,16,24] convolution(x, w), window={size=3x2 stride=2x1 pad=1_1x0_2 lhs_dilate=1x2 rhs_dilate=1x3}, dim_labels=b01f_01io->b01f, feature_group_count=2
    depthwise = f32[2,8,11,9] convolution(x, d), window={size=3x3 pad=1_1x1_1}, dim_labels=b01f_01io->bf01, feature_group_count=8
    ROOT t = (f32[2,6,16,24], f32[2,8,11,9]) tuple(grouped, depthwise))")));
}

TEST_P(KernelsTest, SortsAreStableForStrictAndOtherComparators) {
  for (const auto [rows, columns] :
       {Size{300, 3}, {3, 2048}, {2, 2049}, {1, 9001}}) {
    EXPECT_OK(MatchesExactly(Hlo(R"(
      order {
        a = f32[] parameter(0)
        b = f32[] parameter(1)
        i = s64[] parameter(2)
        j = s64[] parameter(3)
        ROOT r = pred[] compare(a, b), direction=$2
      }
      ---
      x = f32[$1,$0] parameter(0)
      places = s64[$1,$0] iota(), iota_dimension=0
      ROOT s = (f32[$1,$0], s64[$1,$0]) sort(x, places), dimensions={0}, to_apply=order)",
                                 rows, columns, rows == 2 ? "GE" : "LT")));
  }
}

TEST_P(KernelsTest, AnInconsistentComparatorLosesNoElement) {
  EXPECT_OK(MatchesExactly(Hlo(R"(
    nonsense {
      a = s32[] parameter(0)
      b = s32[] parameter(1)
      d = s32[] subtract(a, b)
      three = s32[] constant(3)
      r = s32[] remainder(d, three)
      one = s32[] constant(1)
      ROOT c = pred[] compare(r, one), direction=EQ
    }
    ---
    x = s32[5000] parameter(0)
    shuffled = s32[5000] sort(x), dimensions={0}, to_apply=nonsense
    ROOT s = s32[5000] sort(shuffled), dimensions={0}, to_apply=less_s32)")));
}

TEST_P(KernelsTest, ScattersApplyOverlappingWindowsInOrderForAnyCombiner) {
  for (const int count : {1, 7, 3000}) {
    EXPECT_OK(MatchesExactly(Hlo(R"(
      mix {
        a = s32[] parameter(0)
        b = s32[] parameter(1)
        three = s32[] constant(3)
        m = s32[] multiply(a, three)
        ROOT r = s32[] subtract(m, b)
      }
      ---
      x = s32[37,8] parameter(0)
      i = s32[$0,1] parameter(1)
      u = s32[$0,2,8] parameter(2)
      ROOT s = s32[37,8] scatter(x, i, u), update_window_dims={1,2}, inserted_window_dims={}, scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=mix)",
                                 count)));
  }
}

TEST_P(KernelsTest, LargeOverlappingWindowsAreScatteredOneAfterAnother) {
  EXPECT_OK(MatchesExactly(Hlo(R"(
    x = f32[20030] parameter(0)
    i = s32[6,1] parameter(1)
    u = f32[6,20000] parameter(2)
    ROOT s = f32[20030] scatter(x, i, u), update_window_dims={1}, inserted_window_dims={}, scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=last_f32)")));
}

TEST_P(KernelsTest, MaxPoolAndItsGradient) {
  EXPECT_OK(MatchesExactly(Hlo(R"(
    x = f32[2,9,10,8] parameter(0)
    zero = f32[] constant(0)
    lowest = f32[] constant(-inf)
    pooled = f32[2,5,5,8] reduce-window(x, lowest), window={size=1x3x3x1 stride=1x2x2x1 pad=0_0x1_1x0_1x0_0}, to_apply=max_f32
    ROOT g = f32[2,9,10,8] select-and-scatter(x, pooled, zero), window={size=1x3x3x1 stride=1x2x2x1 pad=0_0x1_1x0_1x0_0}, select=at_least_f32, scatter=add_f32)")));
}

TEST_P(KernelsTest, AConcatenateOfMoreOperandsThanAKernelTakes) {
  std::string body;
  std::string operands;
  for (int i = 0; i < 600; ++i) {
    absl::StrAppend(&body, "p", i, " = f32[2] parameter(", i, ")\n");
    absl::StrAppend(&operands, i == 0 ? "p" : ", p", i);
  }
  EXPECT_OK(MatchesExactly(
      Hlo("$0 ROOT c = f32[1200] concatenate($1), dimensions={0}", body,
          operands)));
}

TEST_P(KernelsTest, RandomBits) {
  for (const char* algorithm : {"rng_three_fry", "rng_philox"}) {
    EXPECT_OK(MatchesExactly(Hlo(R"(
      state = u64[2] parameter(0)
      ROOT r = (u64[2], u32[5,31]) rng-bit-generator(state), algorithm=$0)",
                                 algorithm)));
  }
}

TEST_P(KernelsTest, MathFunctions) {
  for (const char* type : {"bf16", "f32", "f64"}) {
    std::string body = absl::Substitute(
        "x = $0[64] parameter(0)\ny = $0[64] parameter(1)\n", type);
    std::string results;
    for (const std::string_view call : {"acos(x)",
                                        "asin(x)",
                                        "asinh(x)",
                                        "atan2(x, y)",
                                        "atanh(x)",
                                        "cbrt(x)",
                                        "cosh(x)",
                                        "cosine(x)",
                                        "erf(x)",
                                        "exponential(x)",
                                        "exponential-minus-one(x)",
                                        "log(x)",
                                        "log-plus-one(x)",
                                        "logistic(x)",
                                        "power(x, y)",
                                        "remainder(x, y)",
                                        "rsqrt(x)",
                                        "sine(x)",
                                        "sinh(x)",
                                        "sqrt(x)",
                                        "tan(x)",
                                        "tanh(x)"}) {
      const std::string name = absl::StrCat("r", results.size());
      absl::StrAppend(&body, name, " = ", type, "[64] ", call, "\n");
      absl::StrAppend(&results, results.empty() ? "" : ", ", name);
    }
    EXPECT_OK(MatchesClosely(
        Hlo("$0 ROOT c = $1[1408] concatenate($2), dimensions={0}", body, type,
            results)));
  }
}

TEST_P(KernelsTest, LogisticReachesTheSubnormals) {
  ASSERT_OK_AND_ASSIGN(const auto module, ParseModule(Hlo(R"(
    x = f32[2] parameter(0)
    ROOT y = f32[2] logistic(x))")));
  const Literal x = Literal::FromValues(Shape(ElementType::kF32, {2}),
                                        std::vector<float>{-89, -100});
  ASSERT_OK_AND_ASSIGN(const Literal y, Run(*module, {&x, 1}));
  EXPECT_FLOAT_EQ(y.ToVector<float>()[0], 2.2273635e-39F);
  EXPECT_NEAR(y.GetDouble(1), 3.72e-44, 3e-45);
}

// Back ends take any NaN to be as good as that of the square root.
TEST_P(KernelsTest, ANanThatIsChosenOverASquareRootKeepsItsBits) {
  for (const char* bits : {"32", "64"}) {
    for (const int count : {7, 4096}) {
      EXPECT_OK(MatchesExactly(Hlo(R"(
        x = f$0[$1] parameter(0)
        y = f$0[$1] parameter(1)
        zero = f$0[] constant(0)
        plus = f$0[] constant(nan)
        minus = f$0[] constant(-nan)
        zeros = f$0[$1] broadcast(zero), dimensions={}
        pluses = f$0[$1] broadcast(plus), dimensions={}
        minuses = f$0[$1] broadcast(minus), dimensions={}
        x_root = f$0[$1] sqrt(x)
        y_root = f$0[$1] sqrt(y)
        is_nan = pred[$1] compare(x_root, x_root), direction=NE
        is_negative = pred[$1] compare(y, zeros), direction=LT
        a = f$0[$1] select(is_nan, pluses, x_root)
        b = f$0[$1] select(is_negative, minuses, y_root)
        a_bits = s$0[$1] bitcast-convert(a)
        b_bits = s$0[$1] bitcast-convert(b)
        ROOT t = (s$0[$1], s$0[$1]) tuple(a_bits, b_bits))",
                                   bits, count)));
    }
  }
}

// The f32 inputs have every upper half, and the lower halves around a tie.
TEST_P(KernelsTest, NarrowFloatsRoundAsTheEvaluatorDoes) {
  for (const char* type :
       {"bf16", "f16", "f8e3m4", "f8e4m3", "f8e4m3fn", "f8e4m3fnuz",
        "f8e4m3b11fnuz", "f8e5m2", "f8e5m2fnuz"}) {
    EXPECT_OK(MatchesExactly(Hlo(R"(
      count = u32[4,65536] iota(), iota_dimension=1
      sixteen = u32[] constant(16)
      sixteens = u32[4,65536] broadcast(sixteen), dimensions={}
      upper = u32[4,65536] shift-left(count, sixteens)
      lower = u32[4] constant({0, 1, 4096, 32768})
      lowers = u32[4,65536] broadcast(lower), dimensions={0}
      bits = u32[4,65536] or(upper, lowers)
      x = f32[4,65536] bitcast-convert(bits)
      narrow = $0[4,65536] convert(x)
      wide = f32[4,65536] convert(narrow)
      ROOT t = ($0[4,65536], f32[4,65536]) tuple(narrow, wide))",
                                 type)));
  }
}

// Back ends treat each width of vector apart, and have got single ones wrong.
TEST_P(KernelsTest, ConversionsOfEveryNumberOfLanes) {
  constexpr const char* kTypes[] = {"pred", "s8",   "u16", "s32", "s64",
                                    "f16",  "bf16", "f32", "f64"};
  for (const int count : {3, 6, 12, 24}) {
    std::string body;
    std::vector<std::string> shapes;
    std::vector<std::string> results;
    for (const char* from : kTypes) {
      absl::SubstituteAndAppend(&body, "x_$0 = $0[$1] parameter($2)\n", from,
                                count, results.size() / std::size(kTypes));
      for (const char* to : kTypes) {
        shapes.push_back(absl::Substitute("$0[$1]", to, count));
        results.push_back(absl::Substitute("$0_to_$1", from, to));
        // A barrier gives each its own kernel, and so its own widest access.
        absl::SubstituteAndAppend(
            &body,
            "held_$0 = $1[$2] opt-barrier(x_$1)\n$0 = $3 convert(held_$0)\n",
            results.back(), from, count, shapes.back());
      }
    }
    EXPECT_OK(MatchesExactly(Hlo("$0 ROOT t = ($1) tuple($2)", body,
                                 absl::StrJoin(shapes, ", "),
                                 absl::StrJoin(results, ", "))));
  }
}

TEST_P(KernelsTest, NarrowedVectorsAreStoredAtAnyAlignment) {
  for (const char* type : {"f16", "bf16"}) {
    EXPECT_OK(MatchesExactly(Hlo(R"(
      x = $0[50,2] parameter(0)
      u = f32[4,2] parameter(1)
      i = s32[] parameter(2)
      narrow = $0[4,2] convert(u)
      ROOT r = $0[50,2] dynamic-update-slice(x, narrow, i, i))",
                                 type)));
  }
}

TEST_P(KernelsTest, TheSameBitsUnderAnyOrderOfBlocks) {
  ASSERT_OK_AND_ASSIGN(const auto module, ParseModule(Hlo(R"(
    count = f32[100000] iota(), iota_dimension=0
    x = f32[100000] sine(count)
    zero = f32[] constant(0)
    ROOT sum = f32[] reduce(x, zero), dimensions={0}, to_apply=add_f32)")));
  ASSERT_OK_AND_ASSIGN(const Literal first, Run(*module, {}, /*seed=*/1));
  ASSERT_OK_AND_ASSIGN(const Literal second, Run(*module, {}, /*seed=*/2));
  EXPECT_OK(CompareExactly(first, second));
}

TEST_P(KernelsTest, ALoopRotatesItsStateAndUpdatesAnArrayThatItStillReads) {
  EXPECT_OK(MatchesExactly(Hlo(R"(
    condition {
      s = (s32[], s32[40], s32[40]) parameter(0)
      i = s32[] get-tuple-element(s), index=0
      n = s32[] constant(9)
      ROOT c = pred[] compare(i, n), direction=LT
    }
    body {
      s = (s32[], s32[40], s32[40]) parameter(0)
      i = s32[] get-tuple-element(s), index=0
      a = s32[40] get-tuple-element(s), index=1
      b = s32[40] get-tuple-element(s), index=2
      front = s32[20] slice(a), slice={[0:20]}
      moved = s32[40] dynamic-update-slice(a, front, i)
      back = s32[40] reverse(a), dimensions={0}
      sum = s32[40] add(back, b)
      one = s32[] constant(1)
      next = s32[] add(i, one)
      ROOT t = (s32[], s32[40], s32[40]) tuple(next, sum, moved)
    }
    ---
    x = s32[40] parameter(0)
    zero = s32[] constant(0)
    start = (s32[], s32[40], s32[40]) tuple(zero, x, x)
    ROOT w = (s32[], s32[40], s32[40]) while(start), condition=condition, body=body)")));
}

INSTANTIATE_ON_TEST_DEVICES(KernelsTest);

}  // namespace
}  // namespace xla_gpu
