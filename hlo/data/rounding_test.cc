#include "hlo/data/rounding.h"

#include <cmath>
#include <cstdint>
#include <random>

#include "base/test_macros.h"
#include "gtest/gtest.h"
#include "hlo/data/compare.h"
#include "hlo/data/random_literal.h"
#include "hlo/evaluator/evaluator.h"
#include "hlo/text/parser.h"
#include "hlo/verifier.h"

namespace xla_gpu {
namespace {

using enum ElementType;

TEST(RoundingTest, WithoutHalvesRoundsOnlyItsResultsAndKeepsBits) {
  ASSERT_OK_AND_ASSIGN(const auto module, ParseHlo(R"(
    HloModule m
    lose {
      x = bf16[] parameter(0)
      large = bf16[] constant(1024)
      sum = bf16[] add(x, large)
      ROOT back = bf16[] subtract(sum, large)
    }
    ENTRY main {
      pair = (bf16[], s32[]) parameter(0)
      x = bf16[] get-tuple-element(pair), index=0
      y = bf16[] call(x), to_apply=lose
      bits = u16[] bitcast-convert(y)
      ROOT both = (bf16[], u16[]) tuple(y, bits)
    })"));
  const Literal one = Literal::FloatScalar(kBF16, 1);
  const Literal arguments[] = {
      Literal::Tuple({one, Literal::IntScalar(kS32, 0)})};
  EXPECT_EQ(CoarsestHalf(*module), kBF16);
  ASSERT_OK_AND_ASSIGN(const Literal rounded, Evaluate(*module, arguments));
  EXPECT_EQ(rounded.elements()[0].GetDouble(0), 0);
  ASSERT_OK_AND_ASSIGN(const Literal unrounded,
                       Evaluate(*WithoutHalves(*module), arguments));
  EXPECT_EQ(unrounded, Literal::Tuple({one, Literal::IntScalar(kU16, 0x3f80)}));
}

TEST(RoundingTest, WithoutHalvesKeepsTheWidthOfWhatIsMadeOfBits) {
  ASSERT_OK_AND_ASSIGN(const auto module, ParseHlo(R"(
    ENTRY main {
      bits = u16[2] constant({16256, 16384})
      halves = bf16[2] bitcast(bits)
      matrix = bf16[1,2] bitcast(halves)
      back = u16[2] bitcast(matrix)
      state = u64[2] constant({1, 2})
      drawn = (u64[2], f16[3]) rng-bit-generator(state), algorithm=rng_philox
      ROOT all = (bf16[1,2], u16[2], (u64[2], f16[3])) tuple(matrix, back, drawn)
    })"));
  ASSERT_OK_AND_ASSIGN(const Literal want, Evaluate(*module, {}));
  const std::unique_ptr<Module> wide = WithoutHalves(*module);
  ASSERT_OK(Verify(*wide));
  ASSERT_OK_AND_ASSIGN(const Literal got, Evaluate(*wide, {}));
  EXPECT_OK(CompareExactly(got, want));
}

class WithinRoundingTest : public testing::Test {
 protected:
  static constexpr int64_t kCount = 4096;

  // The unrounded array, with errors of up to `error` in each element.
  Literal Disturbed(double error) {
    Literal array = RandomLiteral(unrounded_.shape(), random_);
    for (int64_t i = 0; i < kCount; ++i) {
      array.SetDouble(i, unrounded_.GetDouble(i) + error * array.GetDouble(i));
    }
    return array;
  }

  bool Accepts(const Literal& got, const Literal& want) const {
    return IsWithinRounding(got, want, unrounded_, kBF16);
  }

  std::mt19937_64 random_{1};
  const Literal unrounded_ = RandomLiteral(Shape(kF32, {kCount}), random_);
};

TEST_F(WithinRoundingTest, AcceptsAnErrorLikeThatOfTheReference) {
  const Literal got = Disturbed(3e-3);
  const Literal want = Disturbed(3e-3);
  EXPECT_FALSE(CompareLiterals(got, want).ok());
  EXPECT_TRUE(Accepts(got, want));
}

TEST_F(WithinRoundingTest, RejectsASlightBiasAndOneWrongElement) {
  const Literal want = Disturbed(3e-3);
  Literal biased = unrounded_;
  for (int64_t i = 0; i < kCount; ++i) {
    biased.SetDouble(i, 1.01 * unrounded_.GetDouble(i));
  }
  EXPECT_FALSE(Accepts(biased, want));
  for (const double error : {0.03, std::nan("")}) {
    Literal got = unrounded_;
    got.SetDouble(7, got.GetDouble(7) + error);
    EXPECT_FALSE(Accepts(got, want));
  }
}

TEST_F(WithinRoundingTest, AllowsNothingWhereRoundingDoesNothingOrTooMuch) {
  EXPECT_FALSE(Accepts(Disturbed(1e-4), unrounded_));
  EXPECT_FALSE(Accepts(Disturbed(0.2), Disturbed(0.2)));
}

}  // namespace
}  // namespace xla_gpu
