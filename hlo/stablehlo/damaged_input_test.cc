#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/test_macros.h"
#include "gtest/gtest.h"
#include "hlo/stablehlo/reader.h"
#include "hlo/text/parser.h"
#include "hlo/text/printer.h"

namespace xla_gpu {
namespace {

std::string Fixture(std::string_view name) {
  std::ifstream file(absl::StrCat("hlo/stablehlo/fixtures/", name),
                     std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string Repeated(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

// Whether it gives an error with a place, or a module that prints and parses
// back to the same thing.
testing::AssertionResult IsHandled(const std::string& contents) {
  const auto module = ParseStableHlo(contents, "in");
  if (!module.ok()) return FailsWith(module, ": error: ");
  const std::string text = PrintHlo(**module);
  const auto again = ParseHlo(text, "printed");
  if (!again.ok()) return testing::AssertionFailure() << again.status();
  if (PrintHlo(**again) == text) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "it prints differently again:\n"
                                     << text;
}

// Replaces, removes or repeats a few bytes.
std::string Mutated(std::string contents, bool is_text, std::mt19937& random) {
  constexpr std::string_view kCharacters = "0123456789-%#!@^\"(){}[]<>,:=?x ";
  for (unsigned left = 1 + random() % 2; left > 0; --left) {
    const size_t at = random() % contents.size();
    const size_t length = 1 + random() % 24;
    // Most of a file of bytecode is lost on anything that moves its bytes.
    switch (random() % (is_text ? 4 : 20)) {
      case 0:
        contents.erase(at, length);
        break;
      case 1:
        contents.insert(at,
                        contents.substr(random() % contents.size(), length));
        break;
      default:
        contents[at] = is_text ? kCharacters[random() % kCharacters.size()]
                               : static_cast<char>(random());
    }
  }
  return contents;
}

TEST(FixturesTest, TextAndBytecodeGiveOneModuleThatPrintsAndParses) {
  ASSERT_OK_AND_ASSIGN(const auto text,
                       ParseStableHlo(Fixture("operations.mlir"), "in"));
  ASSERT_OK_AND_ASSIGN(const auto bytecode,
                       ParseStableHlo(Fixture("operations.mlirbc"), "in"));
  ASSERT_OK_AND_ASSIGN(const auto printed, ParseHlo(PrintHlo(*bytecode), "in"));
  EXPECT_TRUE(Fingerprint(*text->entry()) == Fingerprint(*bytecode->entry()));
  EXPECT_TRUE(Fingerprint(*text->entry()) == Fingerprint(*printed->entry()));
}

TEST(DamagedInputTest, SurvivesMutations) {
  for (const bool is_text : {true, false}) {
    const std::string whole =
        Fixture(is_text ? "operations.mlir" : "operations.mlirbc");
    for (int seed = 0; seed < 3000; ++seed) {
      std::mt19937 random(seed);
      ASSERT_TRUE(IsHandled(Mutated(whole, is_text, random)))
          << "seed " << seed;
    }
  }
}

TEST(DamagedInputTest, NoticesThatAFileIsCutShort) {
  for (const char* name : {"operations.mlir", "operations.mlirbc"}) {
    const std::string whole = Fixture(name);
    for (size_t size = 4; size < whole.size() - 2; size += 13) {
      ASSERT_TRUE(FailsWith(ParseStableHlo(whole.substr(0, size), "in"), "in:"))
          << size;
    }
  }
}

TEST(DamagedInputTest, SaysThatBytecodeIsTooNew) {
  const std::string bytecode = absl::StrReplaceAll(Fixture("operations.mlirbc"),
                                                   {{"tanh_v2", "tanh_v9"}});
  EXPECT_TRUE(FailsWith(
      ParseStableHlo(bytecode, "in"),
      "from StableHLO_v1.13.7, uses vhlo.tanh_v9, which is not known"));
}

TEST(DamagedInputTest, BoundsNesting) {
  for (const std::string& text :
       {"#a = " + Repeated("[{a = ", 100000),
        "!t = " + Repeated("tuple<", 100000),
        "#l = loc(" + Repeated("\"f\"(", 100000), Repeated("module {", 100000),
        "stablehlo.convolution " + Repeated("window = {", 100000)}) {
    EXPECT_TRUE(FailsWith(ParseStableHlo(text, "in"), "levels deep"));
  }
  std::string calls = "func.func @main() { call @f0() : () -> () return }";
  for (int i = 0; i < 5000; ++i) {
    absl::StrAppend(&calls, "func.func @f", i, "() { call @f", i + 1,
                    "() : () -> () return }");
  }
  EXPECT_TRUE(
      FailsWith(ParseStableHlo(calls, "in"), "nest more than 200 deep"));
}

TEST(DamagedInputTest, BoundsWhatAliasesExpandTo) {
  std::string text = "!t0 = tensor<f32> #a0 = 1 #l0 = loc(#l300)\n";
  for (int i = 1; i <= 300; ++i) {
    absl::StrAppend(&text,
                    absl::StrReplaceAll(
                        "!tN = tuple<!tM, !tM> #aN = [#aM, #aM] #lN = "
                        "loc(fused[#lM, #lM])\n",
                        {{"N", absl::StrCat(i)}, {"M", absl::StrCat(i - 1)}}));
  }
  EXPECT_OK(
      ParseStableHlo(text + "func.func @main() { return loc(#l300) }", "in"));
  EXPECT_TRUE(FailsWith(
      ParseStableHlo(text + "func.func @main(%x: !t60) { return }", "in"),
      "the tuple is too large"));
  EXPECT_TRUE(FailsWith(ParseStableHlo(text + R"(func.func @main() {
          stablehlo.custom_call @f() {backend_config = {a = #a300}} : () -> ()
          return })",
                                       "in"),
                        "nest too deeply"));
}

TEST(DamagedInputTest, BoundsTheDevicesOfAnAttributeThatIsUsedOften) {
  const std::string text = absl::StrCat(
      "!s = tensor<f32> #groups = dense<0> : tensor<1x1048576xi64>\n",
      "func.func @main(%x: !s) {",
      Repeated(
          R"("stablehlo.collective_broadcast"(%x) {replica_groups = #groups} : (!s) -> !s )",
          200),
      "return }");
  EXPECT_TRUE(FailsWith(ParseStableHlo(text, "in"), "more than 1 GiB"));
}

TEST(DamagedInputTest, BoundsOtherListsOfOneRepeatedNumber) {
  EXPECT_TRUE(FailsWith(ParseStableHlo(R"(func.func @main() {
      stablehlo.custom_call @f() {operand_layouts = [dense<0> : tensor<1000000xi64>]} : () -> ()
      return })",
                                       "in"),
                        "a list of integers, at most 1024"));
}

TEST(DamagedInputTest, BoundsTheCopiesOfAFunctionInManualComputations) {
  std::string text = R"(module attributes {mhlo.num_partitions = 2} {
      func.func @main() { call @f0() : () -> () return }
      func.func @f40() { return })";
  for (int i = 0; i < 40; ++i) {
    absl::StrAppend(&text, absl::StrReplaceAll(R"(
      func.func @fN() {
        call @fM() : () -> ()
        sdy.manual_computation() manual_axes={"aN"} () {
          call @fM() : () -> ()
          sdy.return
        } : () -> ()
        return })",
                                               {{"N", absl::StrCat(i)},
                                                {"M", absl::StrCat(i + 1)}}));
  }
  EXPECT_TRUE(FailsWith(ParseStableHlo(text + "}", "in"),
                        "more than 64 different sets of manual axes"));
}

}  // namespace
}  // namespace xla_gpu
