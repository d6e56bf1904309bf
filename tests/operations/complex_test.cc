#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "base/float_codec.h"
#include "tests/operations/fixture.h"

namespace xla_gpu {
namespace {

using enum ElementType;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double Epsilon(ElementType type) {
  return std::ldexp(1, -FormatOf(PartType(type)).mantissa_bits);
}

// Every pair of `sizes`, with every choice of signs.
Literal Plane(ElementType type, const std::vector<double>& sizes) {
  const int64_t n = 2 * sizes.size();
  const auto at = [&](int64_t i) { return sizes[i / 2] * (i % 2 ? -1 : 1); };
  Literal plane(Shape(type, {n * n}));
  for (int64_t i = 0; i < n * n; ++i) plane.SetParts(i, {at(i / n), at(i % n)});
  return plane;
}

// It has points on the cuts, beside the poles, on the unit circle, and where
// squares and exponentials overflow or underflow.
Literal HardPoints(ElementType type) {
  const double most = LargestFinite(PartType(type));
  const double e = Epsilon(type);
  return Plane(type,
               {0, 4 / most, 1 / std::sqrt(most) / 100, e / 8, 1e-3, 0.6, 0.8,
                1 - e, 1, 1 + e, 1.5707963, 3, 30, std::log(most) + 0.4, 1e3,
                4 / e, std::sqrt(most) * 100, most, kInfinity});
}

// Each part must be within `units` in its own last place, or in that of the
// modulus. Zeros must have the right sign where the input has one.
absl::Status CheckUnits(const Literal& input, const Literal& got,
                        const Literal& want, double units, bool of_modulus) {
  const ElementType type = want.shape().type();
  const double least_normal = std::ldexp(1, 1 - FormatOf(PartType(type)).bias);
  for (int64_t i = 0; i < want.shape().element_count(); ++i) {
    const auto g = got.GetParts(i);
    const auto w = want.GetParts(i);
    for (int part = 0; part < 2; ++part) {
      const double size = std::max({std::fabs(w[part]), least_normal,
                                    of_modulus && std::isfinite(w[1 - part])
                                        ? std::fabs(w[1 - part])
                                        : 0});
      const bool matches =
          std::isnan(w[part]) ? std::isnan(g[part])
          : std::isinf(w[part])
              ? g[part] == w[part]
              : std::fabs(g[part] - w[part]) <= units * Epsilon(type) * size &&
                    (of_modulus ||
                     std::signbit(g[part]) == std::signbit(w[part]));
      if (matches) continue;
      const auto z = input.GetParts(i);
      return absl::InternalError(
          absl::Substitute("at ($0, $1) got ($2, $3), but want ($4, $5)", z[0],
                           z[1], g[0], g[1], w[0], w[1]));
    }
  }
  return absl::OkStatus();
}

TEST_P(OperationsTest, ComplexFunctionsAreAccurateOnTheWholePlane) {
  struct Function {
    const char* name;
    bool of_modulus = false;
  };
  for (const ElementType type : {kC64, kC128}) {
    const Literal z = HardPoints(type);
    for (const auto [name, of_modulus] : {Function{"abs"},
                                          {"sign"},
                                          {"sqrt"},
                                          {"rsqrt", true},
                                          {"cbrt", true},
                                          {"exponential"},
                                          {"exponential-minus-one", true},
                                          {"log"},
                                          {"log-plus-one", true},
                                          {"sine"},
                                          {"cosine"},
                                          {"tan"},
                                          {"sinh"},
                                          {"cosh"},
                                          {"tanh"},
                                          {"asin"},
                                          {"acos"},
                                          {"asinh"},
                                          {"acosh"},
                                          {"atanh"}}) {
      const Shape result = z.shape().WithType(
          std::string_view(name) == "abs" ? PartType(type) : type);
      EXPECT_OK(Agrees(Hlo("z = $0 parameter(0)\n r = $1 $2(z)",
                           z.shape().ToString(), result.ToString(), name),
                       [&](const Literal& got, const Literal& want) {
                         return CheckUnits(z, got, want, 6, of_modulus);
                       },
                       {z}));
    }
  }
}

TEST_P(OperationsTest, ComplexFunctionsKeepAnAxisBesideANan) {
  // The sign of acosh's angle there is open, so only its size counts.
  EXPECT_OK(Agrees(
      Hlo(R"(
    z = c64[6] parameter(0)
    a = c64[6] asin(z)
    b = c64[6] acos(z)
    c = c64[6] asinh(z)
    d = c64[6] atanh(z)
    e = c64[6] tan(z)
    f = c64[6] tanh(z)
    g = c64[6] acosh(z)
    angle = f32[6] imag(g)
    size = f32[6] abs(angle)
    ROOT t = (c64[6], c64[6], c64[6], c64[6], c64[6], c64[6], f32[6])
        tuple(a, b, c, d, e, f, size))"),
      CompareExactly,
      {Literal::FromValues(Shape(kC64, {6}),
                           std::vector<float>{0, NAN, -0.0F, NAN, 1, NAN, NAN,
                                              0, NAN, -0.0F, NAN, 1})}));
}

// As in C, a number with an infinite part is infinite, whatever the other is.
Literal WithOneInfinity(Literal array) {
  for (int64_t i = 0; i < array.shape().element_count(); ++i) {
    const auto [real, imaginary] = array.GetParts(i);
    if (std::isinf(real) || std::isinf(imaginary)) {
      array.SetParts(i, {kInfinity, kInfinity});
    }
  }
  return array;
}

TEST_P(OperationsTest, ComplexDivisionNeitherOverflowsNorLosesInfinities) {
  for (const ElementType type : {kC64, kC128}) {
    const double most = LargestFinite(PartType(type));
    const Literal z = Plane(type, {0, 64 / most, 3, 0.9 * most, kInfinity});
    EXPECT_OK(Agrees(Hlo(R"(
          z = $0[100] parameter(0)
          x = $0[100,100] broadcast(z), dimensions={0}
          y = $0[100,100] broadcast(z), dimensions={1}
          r = $0[100,100] divide(x, y))",
                         ElementTypeName(type)),
                     [&](const Literal& got, const Literal& want) {
                       return CheckUnits(want, WithOneInfinity(got),
                                         WithOneInfinity(want), 4,
                                         /*of_modulus=*/true);
                     },
                     {z}));
  }
}

TEST_P(OperationsTest, ComplexComparisonsAndProductsAreExact) {
  const Literal z = Plane(kC64, {0, 1, 2.5, kInfinity, NAN});
  EXPECT_OK(Agrees(Hlo(R"(
    z = c64[100] parameter(0)
    x = c64[100,100] broadcast(z), dimensions={0}
    y = c64[100,100] broadcast(z), dimensions={1}
    eq = pred[100,100] compare(x, y), direction=EQ
    ne = pred[100,100] compare(x, y), direction=NE
    lt = pred[100,100] compare(x, y), direction=LT
    ge = pred[100,100] compare(x, y), direction=GE
    high = c64[100,100] maximum(x, y)
    low = c64[100,100] minimum(x, y)
    p = c64[100,100] multiply(x, y)
    d = c64[100,100] subtract(x, y)
    ROOT t = (pred[100,100], pred[100,100], pred[100,100], pred[100,100],
        c64[100,100], c64[100,100], c64[100,100], c64[100,100])
        tuple(eq, ne, lt, ge, high, low, p, d))"),
                   CompareExactly, {z}));
}

TEST_P(OperationsTest, ComplexPowersAndOtherCompositions) {
  for (const ElementType type : {kC64, kC128}) {
    EXPECT_OK(Agrees(Hlo(R"(
      x = $0[64] parameter(0)
      y = $0[64] parameter(1)
      p = $0[64] power(x, y)
      a = $0[64] atan2(x, y)
      l = $0[64] logistic(x)
      bases = $0[5] constant({(0, 0), (0, 0), (1, 0), (2, 0), (nan, 0)})
      exponents = $0[5] constant({(0, 0), (2, 1), (nan, 3), (10, 0), (0, 0)})
      special = $0[5] power(bases, exponents)
      ROOT t = ($0[64], $0[64], $0[64], $0[5]) tuple(p, a, l, special))",
                         ElementTypeName(type)),
                     Within(8 * Epsilon(type))));
  }
}

TEST_P(OperationsTest, ComplexConversionsAndBitcasts) {
  EXPECT_OK(Agrees(Hlo(R"(
    z = c128[3,2] parameter(0)
    i = s32[6] parameter(1)
    narrow = c64[3,2] convert(z)
    real = bf16[3,2] convert(z)
    from_integers = c64[6] convert(i)
    counts = c128[2,5] iota(), iota_dimension=1
    words = u32[3,2,4] bitcast-convert(z)
    joined = c128[3] bitcast-convert(narrow)
    ROOT t = (c64[3,2], bf16[3,2], c64[6], c128[2,5], u32[3,2,4], c128[3])
        tuple(narrow, real, from_integers, counts, words, joined))"),
                   CompareExactly));
}

TEST_P(OperationsTest, ComplexCombiners) {
  for (const char* combiner : {"add", "multiply", "maximum"}) {
    EXPECT_OK(Agrees(Hlo(R"(
      combine {
        a = c128[] parameter(0)
        b = c128[] parameter(1)
        ROOT r = c128[] $0(a, b)
      }
      ---
      z = c128[3,150] parameter(0)
      init = c128[] constant((0.5, -2))
      i = s32[7,1] parameter(1)
      u = c128[3,7] parameter(2)
      rows = c128[3] reduce(z, init), dimensions={1}, to_apply=combine
      scan = c128[3,150] reduce-window(z, init),
          window={size=1x150 pad=0_0x149_0}, to_apply=combine
      pool = c128[2,75] reduce-window(z, init), window={size=2x2 stride=1x2},
          to_apply=combine
      s = c128[3,150] scatter(z, i, u), update_window_dims={0},
          inserted_window_dims={1}, scatter_dims_to_operand_dims={1},
          index_vector_dim=1, to_apply=combine
      ROOT t = (c128[3], c128[3,150], c128[2,75], c128[3,150])
          tuple(rows, scan, pool, s))",
                         combiner),
                     Within(1e-13)));
  }
}

TEST_P(OperationsTest, ComplexSortAndSelectAndScatter) {
  EXPECT_OK(Agrees(Hlo(R"(
    by_second {
      i = s32[] parameter(0)
      j = s32[] parameter(1)
      a = c64[] parameter(2)
      b = c64[] parameter(3)
      ROOT r = pred[] compare(a, b), direction=LT
    }
    keeps {
      a = c64[] parameter(0)
      b = c64[] parameter(1)
      ROOT r = pred[] compare(a, b), direction=GE
    }
    sum {
      a = c64[] parameter(0)
      b = c64[] parameter(1)
      ROOT r = c64[] add(a, b)
    }
    ---
    z = c64[4,37] parameter(0)
    source = c64[3,20] parameter(1)
    i = s32[4,37] iota(), iota_dimension=1
    sorted = (s32[4,37], c64[4,37]) sort(i, z), dimensions={1},
        to_apply=by_second
    init = c64[] constant((1, 2))
    s = c64[4,37] select-and-scatter(z, source, init),
        window={size=2x3 stride=1x2 pad=0_0x3_1}, select=keeps, scatter=sum
    ROOT t = ((s32[4,37], c64[4,37]), c64[4,37]) tuple(sorted, s))"),
                   Within(1e-7)));
}

TEST_P(OperationsTest, ComplexDotsAndConvolutions) {
  EXPECT_OK(Agrees(Hlo(R"(
    x = c64[9,20] parameter(0)
    y = c64[20,7] parameter(1)
    v = f16[20] parameter(2)
    image = c64[2,9,3] parameter(3)
    filter = c64[3,3,4] parameter(4)
    wide = c128[9,7] dot(x, y), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    mixed = c64[9] dot(x, v), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    c = c64[2,7,4] convolution(image, filter), window={size=3},
        dim_labels=b0f_0io->b0f
    ROOT t = (c128[9,7], c64[9], c64[2,7,4]) tuple(wide, mixed, c))"),
                   Within(1e-6)));
}

TEST_P(OperationsTest, ComplexStateOfADonatedLoop) {
  ASSERT_OK_AND_ASSIGN(const auto module, ParseModule(R"(
    HloModule m, input_output_alias={ {1}: (0, {}, may-alias) }
    more {
      s = (s32[], c64[16]) parameter(0)
      i = s32[] get-tuple-element(s), index=0
      n = s32[] constant(5)
      ROOT r = pred[] compare(i, n), direction=LT
    }
    step {
      s = (s32[], c64[16]) parameter(0)
      i = s32[] get-tuple-element(s), index=0
      z = c64[16] get-tuple-element(s), index=1
      one = s32[] constant(1)
      next = s32[] add(i, one)
      part = c64[3] dynamic-slice(z, next), dynamic_slice_sizes={3}
      square = c64[3] multiply(part, part)
      w = c64[16] dynamic-update-slice(z, square, i)
      back = c64[16] reverse(w), dimensions={0}
      ROOT r = (s32[], c64[16]) tuple(next, back)
    }
    ENTRY main {
      z = c64[16] parameter(0)
      zero = s32[] constant(0)
      s = (s32[], c64[16]) tuple(zero, z)
      ROOT r = (s32[], c64[16]) while(s), condition=more, body=step
    })"));
  EXPECT_OK(MatchesExactly(*module, {{Plane(kC64, {0.5, 1})}}, /*seed=*/0));
}

}  // namespace
}  // namespace xla_gpu
