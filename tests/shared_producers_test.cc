// Dense graphs over one square shape, in which nearly everything could fuse
// with everything and overwrite anything. Integers keep the results exact.

#include <random>
#include <vector>

#include "base/test_macros.h"
#include "hlo/builder.h"
#include "hlo/data/random_literal.h"
#include "hlo/text/printer.h"
#include "tests/harness.h"

namespace xla_gpu {
namespace {

using SharedProducersTest = EndToEndTest;

constexpr ElementType kType = ElementType::kS32;
constexpr int kParameters = 3;

class DenseGraph {
 public:
  DenseGraph(Module& module, std::mt19937_64& random)
      : random_(random),
        entry_(*module.AddComputation("main")),
        b_(entry_, {}),
        side_(Dims{6, 47, 48, 72}[Below(4)]) {
    module.set_entry(&entry_);
    for (int i = 0; i < kParameters; ++i) {
      matrices_.push_back(b_.Parameter(Shape(kType, {side_, side_})));
    }
    vectors_.push_back(b_.Parameter(Shape(kType, {side_})));
    zero_ = b_.Constant(Literal::IntScalar(kType, 0));
    add_ = b_.BinaryComputation(Opcode::kAdd, kType);
    for (int steps = 4 + Below(20); steps > 0; --steps) AddStep();

    std::vector<Instruction*> results = {matrices_.back(), Recent(matrices_),
                                         Recent(matrices_), Recent(vectors_)};
    entry_.set_root(b_.Tuple(results));
    std::vector<InputOutputAlias> aliases;
    for (int64_t i = 0; i < results.size(); ++i) {
      if (Below(3) != 0) {
        aliases.push_back({.output_index = {i}, .parameter = i});
      }
    }
    module.set_aliases(aliases);
  }

 private:
  int64_t Below(int64_t bound) { return random_() % bound; }

  Instruction* Recent(const std::vector<Instruction*>& values) {
    return values[values.size() - 1 -
                  Below(std::min<int64_t>(values.size(),
                                          Below(4) == 0 ? 100 : 3))];
  }

  Instruction* Mix(Instruction* x, Instruction* y) {
    constexpr Opcode kOpcodes[] = {Opcode::kAdd, Opcode::kSubtract,
                                   Opcode::kXor};
    return b_.Binary(kOpcodes[Below(3)], x, y);
  }

  void AddStep() {
    const int64_t kind = Below(16);
    Instruction* x = Recent(matrices_);
    if (kind < 3) {
      return vectors_.push_back(
          b_.Reduce({x}, {zero_}, {kind == 0 ? 0 : 1}, add_));
    }
    if (kind < 4) {
      return vectors_.push_back(Mix(vectors_.back(), Recent(vectors_)));
    }
    Instruction* other = kind < 7
                             ? b_.Broadcast(Recent(vectors_), x->shape().dims(),
                                            {kind == 4 ? 1 : 0})
                             : Recent(matrices_);
    matrices_.push_back(kind < 11 ? Mix(x, other)
                                  : Rearranged(kind - 11, x, other));
  }

  Instruction* Rearranged(int64_t kind, Instruction* x, Instruction* other) {
    const Shape& shape = x->shape();
    switch (kind) {
      case 0:
        return b_.Transpose(x, {1, 0});
      case 1:
        return b_.Add(Opcode::kDot, shape, {x, other},
                      DotAttrs{.lhs_contracting_dims = {1},
                               .rhs_contracting_dims = {Below(2)}});
      case 2:
        return b_.Add(Opcode::kReduceWindow, shape, {x, zero_},
                      WindowAttrs{{{}, {.size = side_, .pad_low = side_ - 1}}},
                      {add_});
      case 3:
        return b_.Add(Opcode::kDynamicUpdateSlice, shape,
                      {x, b_.SliceInDim(other, 0, 1, 4), zero_, zero_});
      default:
        return b_.Broadcast(b_.Reduce({x}, {zero_}, {0, 1}, add_), shape.dims(),
                            {});
    }
  }

  std::mt19937_64& random_;
  Computation& entry_;
  HloBuilder b_;
  int64_t side_;
  std::vector<Instruction*> matrices_;
  std::vector<Instruction*> vectors_;
  Instruction* zero_;
  Computation* add_;
};

TEST_P(SharedProducersTest, GiveTheEvaluatorsBits) {
  for (const uint64_t seed : Seeds(25)) {
    std::mt19937_64 random(seed);
    Module module("dense");
    const DenseGraph graph(module, random);
    std::vector<Literal> arguments;
    for (const Instruction* parameter : module.entry()->parameters()) {
      arguments.push_back(RandomLiteral(parameter->shape(), random));
    }
    EXPECT_OK(MatchesExactly(module, arguments, seed))
        << "seed " << seed << "\n"
        << PrintHlo(module);
  }
}

INSTANTIATE_ON_TEST_DEVICES(SharedProducersTest);

}  // namespace
}  // namespace xla_gpu
