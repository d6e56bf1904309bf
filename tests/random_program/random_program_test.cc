#include "tests/random_program/random_program.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "base/test_macros.h"
#include "gtest/gtest.h"
#include "hlo/evaluator/evaluator.h"
#include "hlo/text/parser.h"
#include "hlo/text/printer.h"
#include "hlo/verifier.h"

namespace xla_gpu {
namespace {

void CheckVerifiesAndSurvivesPrinting(const Module& module) {
  const std::string text = PrintHlo(module);
  ASSERT_OK(Verify(module)) << text;
  ASSERT_OK_AND_ASSIGN(const auto parsed, ParseHlo(text));
  ASSERT_EQ(Fingerprint(*parsed->entry()), Fingerprint(*module.entry()))
      << text;
  ASSERT_EQ(PrintHlo(*parsed), text);
}

struct Census {
  void Add(const Module& module) {
    for (const Computation* computation : module.Computations()) {
      for (const Instruction* x : computation->instructions()) {
        opcodes.insert(x->opcode());
        if (x->shape().is_array()) types.insert(x->shape().type());
      }
    }
  }

  std::set<Opcode> opcodes;
  std::set<ElementType> types;
};

// Shows `visit` each operation of the entry with the values of its operands, as
// far as the first `rng`.
template <typename Visit>
void EvaluateEach(const Module& module, uint64_t seed, Visit visit) {
  const std::vector<Literal> arguments = GenerateArguments(module, seed);
  std::vector<Literal> values(module.entry()->id_limit());
  for (const Instruction* x : module.entry()->instructions()) {
    if (x->opcode() == Opcode::kParameter) {
      values[x->id()] = arguments[x->attrs<ParameterAttrs>().number];
      continue;
    }
    std::vector<Literal> operands;
    for (const Instruction* operand : x->operands()) {
      operands.push_back(values[operand->id()]);
    }
    visit(*x, operands);
    const absl::StatusOr<Literal> value = Evaluate(*x, operands);
    if (absl::StrContains(value.status().message(), "rng has no one")) return;
    ASSERT_OK_AND_ASSIGN(values[x->id()], value);
    ASSERT_TRUE(values[x->id()].shape() == x->shape())
        << "seed " << seed << ": " << PrintHlo(*x);
  }
}

TEST(RandomProgramTest, ProgramsVerifyAndSurvivePrinting) {
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    ASSERT_NO_FATAL_FAILURE(
        CheckVerifiesAndSurvivesPrinting(*GenerateProgram(seed)));
  }
}

TEST(RandomProgramTest, TheSeedDecidesProgramAndArguments) {
  const std::unique_ptr<Module> module = GenerateProgram(7);
  EXPECT_EQ(PrintHlo(*module), PrintHlo(*GenerateProgram(7)));
  EXPECT_NE(Fingerprint(*module->entry()),
            Fingerprint(*GenerateProgram(8)->entry()));
  EXPECT_TRUE(GenerateArguments(*module, 1) == GenerateArguments(*module, 1));
  EXPECT_FALSE(GenerateArguments(*module, 1) == GenerateArguments(*module, 2));
}

TEST(RandomProgramTest, CoversEveryExactOperationAndType) {
  using enum Opcode;
  Census census;
  census.opcodes = {// Inexact, or of no meaning on one device.
                    kAcos,
                    kAcosh,
                    kAsin,
                    kAsinh,
                    kAtan2,
                    kAtanh,
                    kCbrt,
                    kBatchNormGrad,
                    kBatchNormInference,
                    kBatchNormTraining,
                    kCholesky,
                    kFft,
                    kGetDimensionSize,
                    kRng,
                    kTriangularSolve,
                    kCosh,
                    kCosine,
                    kDomain,
                    kErf,
                    kExponential,
                    kExponentialMinusOne,
                    kLog,
                    kLogPlusOne,
                    kLogistic,
                    kRsqrt,
                    kSine,
                    kSinh,
                    kTan,
                    kTanh};
  for (uint64_t seed = 0; seed < 500; ++seed)
    census.Add(*GenerateProgram(seed));
  // Those that follow need several devices, or cannot run.
  for (int i = 0; i <= static_cast<int>(Opcode::kReplicaId); ++i) {
    EXPECT_TRUE(census.opcodes.contains(static_cast<Opcode>(i)))
        << OpcodeName(static_cast<Opcode>(i));
  }
  for (int i = 0; i <= static_cast<int>(ElementType::kC128); ++i) {
    const auto type = static_cast<ElementType>(i);
    // The scale type has no zero and no negative numbers.
    EXPECT_EQ(census.types.contains(type), type != ElementType::kF8E8M0FNU)
        << ElementTypeName(type);
  }
}

bool IsWhole(const Literal& array) {
  for (int64_t i = 0; i < array.shape().element_count(); ++i) {
    for (const double value : array.GetParts(i)) {
      if (!std::isfinite(value) || value != std::floor(value)) return false;
    }
  }
  return true;
}

TEST(RandomProgramTest, ProgramsEvaluateWithWholeNumbersInSumsAndProducts) {
  using enum Opcode;
  const std::set<Opcode> sums = {kAdd, kSubtract, kMultiply, kDot,
                                 kConvolution};
  for (uint64_t seed = 0; seed < 200; ++seed) {
    EvaluateEach(*GenerateProgram(seed), seed,
                 [&](const Instruction& x, std::span<const Literal> operands) {
                   EXPECT_TRUE(!sums.contains(x.opcode()) ||
                               std::ranges::all_of(operands, IsWhole))
                       << "seed " << seed << ": " << PrintHlo(x);
                 });
  }
}

TEST(FullProgramTest, ProgramsVerifyAndSurvivePrinting) {
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    const RandomProgram program = GenerateFullProgram(seed, 1 + seed % 4);
    ASSERT_NO_FATAL_FAILURE(CheckVerifiesAndSurvivesPrinting(*program.module));
  }
}

TEST(FullProgramTest, CoversEveryOperationThatCanRunAndEveryType) {
  Census census;
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    census.Add(*GenerateFullProgram(seed).module);
  }
  // Those that only parse and print, such as infeed, are all that is missing.
  for (int i = 0; i <= static_cast<int>(Opcode::kStochasticConvert); ++i) {
    const auto opcode = static_cast<Opcode>(i);
    EXPECT_EQ(census.opcodes.contains(opcode), IsExecutable(opcode))
        << OpcodeName(opcode);
  }
  EXPECT_EQ(census.types.size(), static_cast<int>(ElementType::kC128) + 1);
}

// Which of the cases that break careless rewrites `array` holds.
std::set<std::string> HardCasesIn(const Literal& array) {
  if (!array.shape().is_array()) return {};
  if (array.shape().element_count() == 0) return {"empty"};
  if (!IsFloat(array.shape().type())) return {};
  std::set<std::string> cases;
  for (int64_t i = 0; i < array.shape().element_count(); ++i) {
    const double value = array.GetDouble(i);
    if (std::isnan(value)) cases.insert("NaN");
    if (std::isinf(value)) cases.insert("infinity");
    if (value == 0 && std::signbit(value)) cases.insert("-0");
  }
  return cases;
}

TEST(FullProgramTest, HardCasesReachSumsProductsAndKeys) {
  using enum Opcode;
  std::map<Opcode, std::set<std::string>> seen;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    const std::unique_ptr<Module> module = GenerateFullProgram(seed).module;
    EvaluateEach(*module, seed,
                 [&](const Instruction& x, std::span<const Literal> operands) {
                   const bool folds_otherwise =
                       x.opcode() != kSort && !x.callees().empty() &&
                       x.callee()->root()->opcode() != kAdd;
                   if (operands.empty() || folds_otherwise) return;
                   seen[x.opcode()].merge(HardCasesIn(operands[0]));
                 });
  }
  const std::set<std::string> all = {"NaN", "infinity", "-0", "empty"};
  for (const Opcode opcode : {kAdd, kMultiply, kDot, kConvolution, kReduce,
                              kReduceWindow, kScatter, kSort, kTopK}) {
    EXPECT_EQ(seen[opcode], all) << OpcodeName(opcode);
  }
}

TEST(LeewayTest, AllowsItsUnitsAndNoOtherSignOrSpecialValue) {
  const auto matches = [](Leeway leeway, double got, double want) {
    return CompareWithin(leeway, Literal::FloatScalar(ElementType::kF32, got),
                         Literal::FloatScalar(ElementType::kF32, want))
        .ok();
  };
  EXPECT_TRUE(matches({4}, 1 + 0x4p-23, 1));
  EXPECT_FALSE(matches({4}, 1 + 0x5p-23, 1));
  EXPECT_FALSE(matches({}, 1 + 0x1p-23, 1));
  EXPECT_FALSE(matches({4}, -0.0, 0));
  EXPECT_TRUE(matches({4, 1}, -0x4p-23, 0));
  EXPECT_TRUE(matches({4}, -NAN, NAN));
  EXPECT_FALSE(matches({4}, NAN, 1));
  EXPECT_FALSE(matches({4}, 1, NAN));
  EXPECT_FALSE(matches({4}, 3e38, INFINITY));
}

}  // namespace
}  // namespace xla_gpu
