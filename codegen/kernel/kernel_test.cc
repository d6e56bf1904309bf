#include <algorithm>
#include <map>
#include <random>
#include <vector>

#include "base/integer_math.h"
#include "base/test_macros.h"
#include "codegen/kernel/index.h"
#include "codegen/kernel/kernel_builder.h"

namespace xla_gpu {
namespace {

using Sizes = std::vector<int64_t>;

// The position when the one atom of kind `kValue` is `x`.
int64_t ValueAt(const Index& index, int64_t x, int64_t lane) {
  int64_t sum = index.constant();
  for (const auto [atom, factor] : index.terms()) {
    const int64_t operand = ValueAt(atom->operand, x, lane);
    const std::map<Atom::Kind, int64_t> by_kind = {
        {Atom::Kind::kValue, x},
        {Atom::Kind::kLane, lane},
        {Atom::Kind::kQuotient, operand / atom->divisor},
        {Atom::Kind::kRemainder, operand % atom->divisor},
        {Atom::Kind::kClamped, std::clamp(operand, atom->min, atom->max)},
        {Atom::Kind::kXor, operand ^ ValueAt(atom->mask, x, lane)}};
    sum += factor * by_kind.at(atom->kind);
  }
  return sum;
}

class IndexTest : public testing::Test {
 protected:
  AtomPool pool_;
  Index x_ = pool_.Intern({.max = 29});
  Index at_ =
      x_ * 4 + pool_.Intern({.kind = Atom::Kind::kLane, .max = 3, .lanes = 4});
};

TEST_F(IndexTest, SimplifyingNeverChangesAPositionOrUnderstatesItsRange) {
  for (uint64_t seed = 0; seed < 400; ++seed) {
    std::mt19937_64 random(seed);
    Index formula = at_;
    Sizes plain(120);
    for (int64_t i = 0; i < 120; ++i) plain[i] = i;
    for (int step = 0; step < 5; ++step) {
      const int64_t n = 1 + random() % 12;
      const uint64_t kind = random() % 5;
      const Index options[] = {formula / n, formula % n, formula * n - 7,
                               n - formula, formula + at_ / n};
      formula = options[kind];
      for (int64_t i = 0; i < 120; ++i) {
        const int64_t x = plain[i];
        plain[i] = Sizes{FloorDiv(x, n), x - FloorDiv(x, n) * n, x * n - 7,
                         n - x, x + i / n}[kind];
        ASSERT_EQ(ValueAt(formula, i / 4, i % 4), plain[i]) << "seed " << seed;
        ASSERT_TRUE(formula.min() <= plain[i] && plain[i] <= formula.max())
            << "seed " << seed;
      }
    }
  }
}

TEST_F(IndexTest, AReshapeCostsNothing) {
  for (const Sizes& sizes :
       {Sizes{2, 3, 20}, Sizes{5, 1, 3, 8}, Sizes{4, 6, 5}}) {
    EXPECT_EQ(Linearize(Delinearize(at_, sizes), sizes), at_);
  }
}

TEST_F(IndexTest, LanesStayAdjacentOnlyWhileTheMinorDimensionHoldsThemAll) {
  const auto swap_major = [&](const Sizes& sizes) {
    const Sizes order = {1, 0, 2};
    return SplitLanes(Linearize(Take(Delinearize(at_, sizes), order),
                                Sizes{sizes[1], sizes[0], sizes[2]}));
  };
  EXPECT_EQ(swap_major({3, 5, 8}).stride, 1);
  EXPECT_EQ(swap_major({3, 5, 8}).base.DivisorOf(4), 4);
  EXPECT_FALSE(swap_major({4, 5, 6}).is_regular);
}

TEST_F(IndexTest, ConfiningKeepsAlignedLanesTogether) {
  const Index inside = Confine(at_ - 8, 100);
  EXPECT_EQ(SplitLanes(inside).stride, 1);
  EXPECT_EQ(inside.min(), 0);
  EXPECT_EQ(inside.max(), 99);
  EXPECT_EQ(ValueAt(inside, 5, 1), 13);
}

TEST_F(IndexTest, ExclusiveOrIsRightAndKeepsWholeVectors) {
  const std::vector<Index> operands = {
      0, 5, 24, at_, x_ % 8, x_ * 12, x_ / 2 * 4, at_ % 16 + 3};
  for (const Index& a : operands) {
    for (const Index& b : operands) {
      const Index both = a ^ b;
      for (int64_t i = 0; i < 120; ++i) {
        const int64_t value = ValueAt(both, i / 4, i % 4);
        ASSERT_EQ(value, ValueAt(a, i / 4, i % 4) ^ ValueAt(b, i / 4, i % 4));
        ASSERT_TRUE(value >= both.min() && value <= both.max());
      }
    }
  }
  const LaneStride swizzled = SplitLanes(at_ % 32 ^ at_ / 32 * 4);
  EXPECT_EQ(swizzled.stride, 1);
  EXPECT_EQ(swizzled.base.DivisorOf(4), 4);
}

class KernelBuilderTest : public testing::Test {
 protected:
  KernelModule module_{HostCheckingTarget()};
  KernelBuilder b_{module_, {.name = "k", .blocks = 1 << 30, .threads = 64}};
};

TEST_F(KernelBuilderTest, ABarrierNeedsUniformControlFlow) {
  b_.If(b_.InRange(b_.block(), 5), [&] { b_.Barrier(); });
  EXPECT_OK(b_.status());
  b_.If(b_.InRange(b_.thread(), 5), [&] { b_.Barrier(); });
  EXPECT_TRUE(FailsWith(b_.status(), "only some threads"));
}

TEST_F(KernelBuilderTest, ABarrierTakesNoaliasFromWrittenBuffersOnly) {
  KernelBuilder b(
      module_,
      {.name = "copy", .threads = 64, .buffer_is_written = {true, false}});
  EXPECT_THAT(module_.ToString(), testing::HasSubstr("llvm.noalias}"));
  b.Barrier();
  const std::string text = module_.ToString();
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("llvm.noalias}")));
  EXPECT_THAT(text, testing::HasSubstr("llvm.noalias, llvm.readonly}"));
}

TEST_F(KernelBuilderTest, IndicesWidenOnlyWhenTheyMust) {
  EXPECT_EQ(b_.Compute(b_.block() + b_.thread()).type, ElementType::kS32);
  EXPECT_EQ(b_.Compute(b_.block() * 64 + b_.thread()).type, ElementType::kS64);
}

TEST_F(KernelBuilderTest, TooMuchSharedMemoryIsAnError) {
  b_.Shared(ElementType::kF32, 1 << 20);
  EXPECT_TRUE(FailsWith(b_.status(), "bytes of shared memory"));
}

}  // namespace
}  // namespace xla_gpu
