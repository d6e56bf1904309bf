#include "base/float_codec.h"

#include <cmath>

#include "gtest/gtest.h"

namespace xla_gpu {
namespace {

using enum ElementType;

TEST(FloatCodecTest, EveryNarrowValueRoundTrips) {
  for (ElementType type : {kF8E3M4, kF8E4M3, kF8E4M3FN, kF8E4M3FNUZ,
                           kF8E4M3B11FNUZ, kF8E5M2, kF8E5M2FNUZ, kF16, kBF16}) {
    for (uint64_t bits = 0; bits < uint64_t{1} << BitWidth(type); ++bits) {
      const double value = DecodeFloat(type, bits);
      const uint64_t again = EncodeFloat(type, value);
      ASSERT_TRUE(std::isnan(value) ? std::isnan(DecodeFloat(type, again))
                                    : again == bits)
          << ElementTypeName(type) << " " << bits;
    }
  }
}

TEST(FloatCodecTest, KnowsEachFormatsRange) {
  EXPECT_EQ(LargestFinite(kF16), 65504);
  EXPECT_EQ(LargestFinite(kF8E4M3FN), 448);
  EXPECT_EQ(LargestFinite(kF8E4M3FNUZ), 240);
  EXPECT_EQ(LargestFinite(kF8E5M2), 57344);
  EXPECT_EQ(DecodeFloat(kF16, 1), std::ldexp(1, -24));
}

TEST(FloatCodecTest, RoundsTiesToEven) {
  EXPECT_EQ(DecodeFloat(kBF16, EncodeFloat(kBF16, 257)), 256);
  EXPECT_EQ(DecodeFloat(kBF16, EncodeFloat(kBF16, 259)), 260);
  EXPECT_EQ(DecodeFloat(kF8E4M3FN, EncodeFloat(kF8E4M3FN, 464)), 448);
}

TEST(FloatCodecTest, OverflowsToInfinityOrElseNan) {
  EXPECT_TRUE(std::isinf(DecodeFloat(kF16, EncodeFloat(kF16, 65520))));
  EXPECT_TRUE(std::isnan(DecodeFloat(kF8E4M3FN, EncodeFloat(kF8E4M3FN, 465))));
  EXPECT_EQ(EncodeFloat(kF8E5M2FNUZ, -1e9), 0x80);
  EXPECT_EQ(EncodeFloat(kF8E5M2FNUZ, -0.0), 0);
}

}  // namespace
}  // namespace xla_gpu
