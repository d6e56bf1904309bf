#include <cmath>
#include <fstream>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "base/test_macros.h"
#include "gtest/gtest.h"
#include "hlo/data/compare.h"
#include "hlo/data/npy.h"
#include "hlo/data/random_literal.h"

namespace xla_gpu {
namespace {

using enum ElementType;
using namespace std::string_literals;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

std::string Path() { return testing::TempDir() + "/array.npy"; }

// The values read from a file of version 2 with these contents, or the error.
std::string Read(std::string_view descr, std::string_view order,
                 std::string_view dims, const std::string& data,
                 const Shape& shape) {
  const std::string header = "{'descr': '"s.append(descr)
                                 .append("', 'fortran_order': ")
                                 .append(order)
                                 .append(", 'shape': ")
                                 .append(dims)
                                 .append(", }\n");
  std::ofstream(Path()) << "\x93NUMPY\2\0"s << static_cast<char>(header.size())
                        << "\0\0\0"s << header << data;
  const absl::StatusOr<Literal> array = ReadNpy(Path(), shape);
  return array.ok()
             ? array->ToString()
             : std::string(array.status().message().substr(Path().size()));
}

Literal Floats(const std::vector<float>& values) {
  return Literal::FromValues(Shape(kF32, {std::ssize(values)}), values);
}

TEST(NpyTest, ReadsBackWhatItWrote) {
  std::mt19937_64 random(1);
  for (int type = 0; type <= static_cast<int>(kC128); ++type) {
    for (const Dims& dims : {Dims{}, Dims{5}, Dims{2, 0}, Dims{3, 1, 4}}) {
      const Literal array =
          RandomLiteral(Shape(static_cast<ElementType>(type), dims), random);
      ASSERT_OK(WriteNpy(Path(), array));
      ASSERT_OK_AND_ASSIGN(const Literal read, ReadNpy(Path(), array.shape()));
      EXPECT_TRUE(read == array) << array.shape().ToString();
    }
  }
}

TEST(NpyTest, ReadsWhatNumpyWrites) {
  EXPECT_EQ(Read("|i1", "True", "(2, 3)", "\1\2\3\4\5\6", Shape(kS8, {2, 3})),
            "{ {1, 3, 5}, {2, 4, 6} }");
  EXPECT_EQ(Read(">u2", "False", "(2,)", "\1\2\0\3"s, Shape(kU16, {2})),
            "{258, 3}");
  EXPECT_EQ(Read("|b1", "False", "(2,)", "\7\0"s, Shape(kPred, {2})),
            "{true, false}");
  EXPECT_EQ(Read("<V2", "False", "()", "\x80\x3f", Shape::Scalar(kBF16)), "1");
  EXPECT_EQ(Read("<f1", "False", "()", "\xbc", Shape::Scalar(kF8E5M2)), "-1");
}

TEST(NpyTest, SaysWhatIsWrongWithAFile) {
  const Shape shape(kF32, {2});
  EXPECT_EQ(Read("<f8", "False", "(2,)", "", shape),
            ": error: the array has type 'f8' and shape (2,), but f32[2] needs "
            "type 'f4' and shape (2,).");
  EXPECT_NE(Read("<f4", "False", "(1, 2)", "", shape).find("shape (1,2)"),
            std::string::npos);
  EXPECT_EQ(
      Read("<f4", "False", "(2,)", "abc", shape),
      ": error: the file is cut short: it has 3 of the 8 bytes of f32[2].");
  EXPECT_NE(Read("<f4", "Maybe", "(2,)", "", shape).find("damaged"),
            std::string::npos);
  std::ofstream(Path()) << "1.0, 2.0\n";
  EXPECT_TRUE(FailsWith(ReadNpy(Path(), shape), "no .npy file"));
  EXPECT_TRUE(FailsWith(ReadNpy(Path() + ".missing", shape), "cannot open"));
  EXPECT_TRUE(
      FailsWith(WriteNpy(Path() + "/within", Literal(shape)), "cannot create"));
  EXPECT_TRUE(FailsWith(WriteNpy(Path(), Literal()), "holds one array"));
}

TEST(RandomLiteralTest, FillsTuplesWithSmallVariedValues) {
  std::mt19937_64 random(1);
  const Literal tuple = RandomLiteral(
      Shape::Tuple({Shape(kBF16, {99}), Shape(kS32, {99})}), random);
  for (int i = 0; i < 99; ++i) {
    EXPECT_LE(std::fabs(tuple.elements()[0].GetDouble(i)), 1);
    EXPECT_LT(tuple.elements()[1].GetBits(i), 8);
  }
  EXPECT_FALSE(tuple.elements()[0].IsSplat());
  EXPECT_FALSE(tuple.elements()[1].IsSplat());
}

TEST(CompareTest, AllowsForCancellationButNotForOutliers) {
  EXPECT_OK(CompareLiterals(Floats({100, 200, 0.001, -300}),
                            Floats({100, 200, 0, -300})));
  EXPECT_TRUE(FailsWith(
      CompareLiterals(Floats({1, 2.5, -1e30, 3}), Floats({1, 2, -1e30, 3})),
      "element [1] of f32[4] is 2.5, but should be 2; 1 of 4"));
  EXPECT_OK(CompareLiterals(Floats({2.5}), Floats({2}),
                            {.relative = 0.2, .absolute = 0.2}));
}

TEST(CompareTest, SpecialValuesIntegersAndShapesMustMatch) {
  const Tolerance any = {1e30, 1e30};
  EXPECT_OK(
      CompareLiterals(Floats({-kNan, kInfinity}), Floats({kNan, kInfinity})));
  EXPECT_TRUE(FailsWith(CompareLiterals(Floats({1}), Floats({kInfinity}), any),
                        "should be inf"));
  EXPECT_TRUE(
      FailsWith(CompareLiterals(Floats({kNan}), Floats({1}), any), "is nan"));
  EXPECT_TRUE(FailsWith(
      CompareLiterals(Literal::Tuple({Literal::IntScalar(kS32, 1)}),
                      Literal::Tuple({Literal::IntScalar(kS32, 2)}), any),
      "array 0"));
  EXPECT_TRUE(FailsWith(CompareLiterals(Floats({1}), Floats({1, 1})),
                        "the shape is f32[1]"));
}

TEST(CompareTest, ExactComparisonSeesTheSignOfZeroButNotOfNan) {
  EXPECT_OK(CompareExactly(Floats({-kNan}), Floats({kNan})));
  EXPECT_TRUE(FailsWith(CompareExactly(Floats({-0.0}), Floats({0})), "is -0"));
}

TEST(CompareTest, RelativeErrorIsOfTheWholeArray) {
  EXPECT_DOUBLE_EQ(RelativeError(Floats({3, 5, kNan}), Floats({3, 4, kNan})),
                   0.2);
  EXPECT_EQ(RelativeError(Floats({kNan}), Floats({1})), kInfinity);
}

}  // namespace
}  // namespace xla_gpu
