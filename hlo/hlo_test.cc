#include <cmath>
#include <limits>
#include <vector>

#include "base/test_macros.h"
#include "gtest/gtest.h"
#include "hlo/builder.h"
#include "hlo/module.h"
#include "hlo/verifier.h"

namespace xla_gpu {
namespace {

using enum ElementType;
using enum Opcode;

TEST(ShapeTest, CountsTheLeavesAndBytesOfNestedTuples) {
  const Shape inner =
      Shape::Tuple({Shape(kBF16, {3}), Shape::Token(), Shape()});
  const Shape shape =
      Shape::Tuple({Shape(kF32, {2, 3}), inner, Shape::Scalar(kS8)});
  EXPECT_EQ(shape.ToString(true),
            "(f32[2,3]{1,0}, (bf16[3]{0}, token[], ()), s8[])");
  EXPECT_EQ(shape.leaf_count(), 4);
  EXPECT_EQ(shape.FirstLeafOf(2), 3);
  EXPECT_EQ(LeafNumber(shape, {1, 1}), 2);
  EXPECT_EQ(shape.byte_size(), 31);
}

TEST(ShapeTest, KeepsOnlyUnusualLayoutsAndIgnoresThemInEquality) {
  const Shape shape(kF32, {2, 3});
  EXPECT_EQ(shape.WithLayout({{1, 0}}).layout(), nullptr);
  const Shape placed = shape.WithLayout({{0, 1}, "T(8,128)S(5)"});
  EXPECT_EQ(placed.layout()->memory_space(), 5);
  EXPECT_TRUE(placed == shape);
}

TEST(ShapeTest, SizesThatWouldOverflowAreBeyondTheLimits) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  EXPECT_TRUE(Shape(kF32, {kHuge}).IsWithinLimits());
  EXPECT_FALSE(Shape(kF32, {0, kHuge, kHuge}).IsWithinLimits());
  EXPECT_FALSE(Shape::Tuple({Shape(kF32, {-1})}).IsWithinLimits());
}

TEST(LiteralTest, CopiesPartWhenWritten) {
  const Literal original =
      Literal::FromValues<int16_t>(Shape(kS16, {2}), {-7, -7});
  Literal copy = original;
  EXPECT_EQ(copy.bytes().data(), original.bytes().data());
  copy.SetBits(1, 5);
  EXPECT_EQ(original.ToString(), "{-7, -7}");
  EXPECT_EQ(copy.ToString(), "{-7, 5}");
  EXPECT_TRUE(original.IsSplat());
  EXPECT_FALSE(copy.IsSplat());
}

TEST(LiteralTest, ScalarsConvertAsConvertDoes) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(Literal::FloatScalar(kS8, 300).ToString(), "127");
  EXPECT_EQ(Literal::FloatScalar(kS64, -kInfinity).ToString(),
            "-9223372036854775808");
  EXPECT_EQ(Literal::FloatScalar(kU64, kInfinity).ToString(),
            "18446744073709551615");
  EXPECT_EQ(Literal::FloatScalar(kU8, -3).ToString(), "0");
  EXPECT_EQ(Literal::FloatScalar(kS32, std::nan("")).ToString(), "0");
  EXPECT_EQ(Literal::IntScalar(kU8, -1).ToString(), "255");
  EXPECT_EQ(Literal::IntScalar(kPred, 2).ToString(), "true");
  EXPECT_EQ(Literal::IntScalar(kBF16, 257).ToString(), "256");
}

TEST(AttributesTest, KeysTellEveryDifference) {
  const std::vector<Attributes> all = {
      {},
      ParameterAttrs{0},
      ParameterAttrs{1},
      IotaAttrs{1},
      ConstantAttrs{Literal::FloatScalar(kF32, 0.0)},
      ConstantAttrs{Literal::FloatScalar(kF32, -0.0)},
      ConstantAttrs{Literal::IntScalar(kS32, 0)},
      CompareAttrs{Comparison::kLt, false},
      CompareAttrs{Comparison::kLt, true},
      DotAttrs{.lhs_batch_dims = {0}},
      DotAttrs{.lhs_contracting_dims = {0}},
      PadAttrs{{{-1, 0}}},
      PadAttrs{{{0, -1}}},
      WindowAttrs{{{.rhs_reversal = true}}},
      WindowAttrs{{WindowDim()}},
      AsyncAttrs{},
      AsyncAttrs{kCopy}};
  std::vector<std::string> keys(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    AppendAttributeKey(all[i], keys[i]);
    for (size_t j = 0; j < i; ++j) {
      EXPECT_NE(keys[i], keys[j]) << i << " and " << j;
    }
  }
}

class GraphTest : public testing::Test {
 protected:
  GraphTest() { module_.set_entry(main_); }

  Module module_{"test"};
  Computation* main_ = module_.AddComputation("main");
  HloBuilder b_{*main_, {}};
  Instruction* x_ = main_->AddParameter(Shape(kF32, {4}), "x");
};

TEST_F(GraphTest, ReplacingUsesSparesTheReplacementAndMovesTheRoot) {
  Instruction* sum = b_.Binary(kAdd, x_, x_);
  main_->set_root(x_);
  Instruction* negated = b_.Unary(kNegate, x_);
  main_->ReplaceUses(x_, negated);
  EXPECT_EQ(main_->root(), negated);
  EXPECT_EQ(x_->users().size(), 1);
  EXPECT_EQ(negated->users().size(), 2);
  EXPECT_TRUE(
      FailsWith(Verify(module_), "operand %negate must come before it"));
  ASSERT_TRUE(main_->SortTopologically());
  EXPECT_EQ(main_->instructions(), (std::vector{x_, negated, sum}));
  EXPECT_OK(Verify(module_));
}

TEST_F(GraphTest, SortingFindsACycle) {
  Instruction* first = b_.Unary(kNegate, x_);
  first->SetOperand(0, b_.Unary(kAbs, first));
  EXPECT_FALSE(main_->SortTopologically());
}

TEST_F(GraphTest, EditsADeepGraphWithManyUsersOfOneValue) {
  constexpr int kUsers = 100000;
  Instruction* last = x_;
  for (int i = 0; i < kUsers; ++i) last = b_.Binary(kAdd, last, x_);
  main_->set_root(last);
  Instruction* y = b_.Parameter(x_->shape());
  main_->ReplaceUses(x_, y);
  EXPECT_EQ(y->users().size(), kUsers + 1);
  main_->SetOrder(
      {main_->instructions().rbegin(), main_->instructions().rend()});
  ASSERT_TRUE(main_->SortTopologically());
  EXPECT_OK(Verify(*module_.Clone()));
  main_->set_root(y);
  EXPECT_TRUE(main_->RemoveIf([&](const Instruction& x) { return &x != y; }));
  EXPECT_TRUE(y->users().empty());
  EXPECT_EQ(y->attrs<ParameterAttrs>().number, 0);
  EXPECT_OK(Verify(module_));
}

TEST_F(GraphTest, NamesStayUniqueAndShort) {
  Instruction* first = main_->AddClone(*b_.Unary(kAbs, x_), {x_});
  EXPECT_EQ(first->name(), "abs.1");
  EXPECT_EQ(main_->AddClone(*first, {x_})->name(), "abs.2");
  EXPECT_EQ(module_.AddComputation("main")->name(), "main.1");
}

TEST_F(GraphTest, TheBuilderGivesPartsAndZerosTheirShapes) {
  Instruction* z = b_.Binary(kComplex, x_, b_.PadTo(b_.PadTo(x_, {2}), {4}));
  const Shape state = Shape::Tuple({Shape::Token(), z->shape()});
  main_->set_root(
      b_.Tuple({b_.Unary(kAbs, z), b_.Unary(kImag, z), b_.Zeros(state)}));
  EXPECT_EQ(main_->root()->shape().ToString(),
            "(f32[4], f32[4], (token[], c64[4]))");
  EXPECT_OK(Verify(module_));
}

TEST_F(GraphTest, AScalarConstantExpandsToItsShape) {
  const Instruction* splat = b_.Add(kConstant, Shape(kS32, {3}), {},
                                    ConstantAttrs{Literal::IntScalar(kS32, 9)});
  EXPECT_EQ(splat->literal().ToString(), "{9, 9, 9}");
}

TEST_F(GraphTest, ClonesAreIndependentAndFingerprintsSeeCallees) {
  Instruction* zero = b_.Constant(Literal::FloatScalar(kF32, 0));
  Computation* add = b_.BinaryComputation(kAdd, kF32);
  main_->set_root(b_.Tuple(
      {b_.Reduce({x_}, {zero}, {0}, add), b_.Reduce({x_}, {zero}, {0}, add)}));
  const std::unique_ptr<Module> clone = module_.Clone();
  const std::string before = Fingerprint(*main_);

  main_->root()->operand(1)->set_callee(0, module_.CloneComputation(*add));
  EXPECT_EQ(Fingerprint(*main_), before);
  main_->root()->operand(1)->set_callee(0,
                                        b_.BinaryComputation(kMaximum, kF32));
  EXPECT_NE(Fingerprint(*main_), before);
  EXPECT_TRUE(module_.RemoveUnreachableComputations());
  EXPECT_EQ(module_.Computations().size(), 3);
  EXPECT_EQ(module_.Computations().back(), main_);

  EXPECT_OK(Verify(*clone));
  EXPECT_EQ(Fingerprint(*clone->entry()), before);
}

TEST_F(GraphTest, TheVerifierRejectsRecursion) {
  main_->set_root(b_.Add(kCall, x_->shape(), {x_}, {}, {main_}));
  EXPECT_TRUE(FailsWith(Verify(module_), "%main ends up calling itself"));
}

TEST_F(GraphTest, TheVerifierRejectsMisplacedAttributesAndOperands) {
  main_->set_root(b_.Add(kTranspose, x_->shape(), {x_}));
  EXPECT_TRUE(
      FailsWith(Verify(module_), "the attributes of another operation"));
  main_->root()->SetOperand(0, b_.BinaryComputation(kAdd, kF32)->root());
  EXPECT_TRUE(FailsWith(Verify(module_), "belongs to another computation"));
}

}  // namespace
}  // namespace xla_gpu
