#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "base/test_macros.h"
#include "gtest/gtest.h"
#include "hlo/text/parser.h"
#include "hlo/text/printer.h"

namespace xla_gpu {
namespace {

// The text printed again, or the error.
std::string Reprint(std::string_view text) {
  const auto module = ParseHlo(std::string(text), "in.hlo");
  return module.ok() ? PrintHlo(**module)
                     : std::string(module.status().message());
}

// As the printer writes it, with every kind of attribute.
constexpr std::string_view kEverything =
    R"hlo(HloModule all, input_output_alias={ {0}: (0, {}, may-alias) }, entry_computation_layout={(f32[4]{0}, /*index=1*/s32[])->f32[4]{0}}, num_partitions=8

FileNames
1 "a \"b\".py"

StackFrames
1 {file_location_id=1 parent_frame_id=1}

%add {
  %a = f32[] parameter(0)
  %b = f32[] parameter(1)
  ROOT %c = f32[] add(%a, %b), metadata={op_name="jit(f)/{" stack_frame_id=1}
}

%less {
  %a = f32[] parameter(0)
  %b = f32[] parameter(1)
  ROOT %c = pred[] compare(%a, %b), direction=LT, type=TOTALORDER
}

%same {
  ROOT %a = pred[] parameter(0)
}

ENTRY %main {
  %v = f32[4]{0} parameter(0), sharding={devices=[1,8]<=[2,4]T(1,0) last_tile_dim_replicate}
  %i = s32[] parameter(1)
  %odd = (f32[<=8,?]{0,1:T(8,128)(2,1)S(1)}, token[], (), s4[]{:E(4)}) parameter(2)
  %state = u64[2]{0} constant({1, 2})
  %s = f32[] constant(-inf)
  %p = pred[] constant(true)
  %big = f32[1000000,1000000]{1,0} constant({...})
  %m = f32[4,4]{1,0} broadcast(%v), dimensions={1}
  %n = s32[4,1]{1,0} iota(), iota_dimension=0
  %cut = f32[2,1]{1,0} slice(%m), slice={[0:4:2], [1:2]}
  %part = f32[2]{0} dynamic-slice(%v, %i), dynamic_slice_sizes={2}
  %padded = f32[7,5]{1,0} pad(%m, %s), padding=-1_1_1x0_1_0
  %pool = f32[4,2]{1,0} reduce-window(%m, %s), window={size=2x1 stride=1x2 pad=1_0x0_0}, to_apply=%add
  %back = f32[4]{0} select-and-scatter(%v, %part, %s), window={size=3}, select=%less, scatter=%add
  %dot = f32[4]{0} dot(%m, %m), lhs_batch_dims={0}, lhs_contracting_dims={1}, rhs_batch_dims={1}, rhs_contracting_dims={0}, operand_precision={highest,default}, algorithm=dot_f32_f32_f32
  %cube = f32[2,4,2]{2,1,0} reshape(%m)
  %kernel = f32[4,4,2]{2,1,0} broadcast(%m), dimensions={0,1}
  %conv = f32[1,4,2]{2,1,0} convolution(%cube, %kernel), window={size=2 lhs_dilate=2 rhs_dilate=2 rhs_reversal=1}, dim_labels=bf0_io0->0fb
  %rows = f32[4,4]{1,0} gather(%m, %n), offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1, slice_sizes={1,4}, indices_are_sorted=true
  %put = f32[4,4]{1,0} scatter(%m, %n, %v), update_window_dims={}, inserted_window_dims={1}, scatter_dims_to_operand_dims={1}, input_batching_dims={0}, scatter_indices_batching_dims={0}, index_vector_dim=1, unique_indices=true, to_apply=%add
  %sorted = f32[4]{0} sort(%v), dimensions={0}, is_stable=true, to_apply=%less
  %top = (f32[2]{0}, s32[2]{0}) topk(%v), k=2, largest=false
  %short = f32[] reduce-precision(%s), exponent_bits=5, mantissa_bits=10
  %bits = (u64[2]{0}, u32[3]{0}) rng-bit-generator(%state), algorithm=rng_philox
  %fused = f32[] fusion(%s, %s), kind=kInput, calls=%add
  %loop = pred[] while(%p), condition=%same, body=%same, backend_config={"known_trip_count":{"n":"}"}}
  %if = pred[] conditional(%p, %p, %p), true_computation=%same, false_computation=%same
  %case = pred[] conditional(%i, %p), branch_computations={%same}, control-predecessors={%if, %loop}
  %custom = () custom-call(%v), custom_call_target="a\"b", custom_call_has_side_effect=true, called_computations={%add, %less}, literal=s32[] 5
  %sum = f32[4]{0} all-reduce(%v), to_apply=%add, channel_id=1, replica_groups=mesh['x'=2,'y'=4] {'y'}
  %start = ((f32[4]{0}), f32[1]{0}) reduce-scatter-start(%v), to_apply=%add, replica_groups=[2,4]<=[8], dimensions={0}
  %done = f32[1]{0} reduce-scatter-done(%start)
  %later = ((pred[]), pred[]) async-start(%p), calls=%same
  ROOT %result = (f32[4]{0}) tuple(%sum)
}
)hlo";

TEST(TextTest, PrintsWhatItParsed) {
  EXPECT_EQ(Reprint(kEverything), kEverything);
}

TEST(TextTest, ReadsOtherSpellings) {
  EXPECT_EQ(
      Reprint("\xEF\xBB\xBF// No header, entry or root.\r\n"
              "f (a: f32[2], /*index=1*/ b: (s32[])) -> pred[3] {\r\n"
              "  ROOT = f32[2] parameter(0)  s = f32[]{} constant(1e0)\r\n"
              "  y = f32[3] pad(f32[2]{0} %ROOT, f32[] s),\r\n padding=0_1\r\n"
              "  x = pred[3] compare(y, y), type=FLOAT, direction=GE\r\n"
              "}, execution_thread=\"host\"\r\n"),
      R"(HloModule module

ENTRY %f {
  %ROOT = f32[2]{0} parameter(0)
  %s = f32[] constant(1)
  %y = f32[3]{0} pad(%ROOT, %s), padding=0_1
  ROOT %x = pred[3]{0} compare(%y, %y), direction=GE
}
)");
}

TEST(TextTest, LiteralsOfEveryKindKeepTheirValues) {
  const std::string_view cases[][2] = {
      {"pred[2]", "{true, false}"},
      {"s4[2]", "{-8, 7}"},
      {"s64[]", "-9223372036854775808"},
      {"u64[]", "18446744073709551615"},
      {"f32[6]", "{0.1, -0, 1e-45, 3.4028235e+38, 7.038531e-26, -inf}"},
      {"f32[3]", "{nan, -nan, nan(0x1234)}"},
      {"f64[2]", "{0.30000000000000004, 5e-324}"},
      {"f8e4m3fn[2]", "{448, -nan}"},
      {"f8e8m0fnu[3]", "{0.25, 1, nan}"},
      {"f4e2m1fn[2]", "{-1.5, 6}"},
      {"c64[2]", "{(1, -2), (inf, 0.5)}"},
      {"s32[2,1,2]", "{ { {1, 2} }, { {3, 4} } }"},
      {"s32[2,0]", "{ {}, {} }"},
      {"(f32[], (s8[1], ()))", "( 1, ( {2}, () ) )"},
  };
  for (const auto& [shape, value] : cases) {
    ASSERT_OK_AND_ASSIGN(const auto module,
                         ParseHlo("f { c = " + std::string(shape) +
                                  " constant(" + std::string(value) + ") }"));
    EXPECT_EQ(module->entry()->root()->literal().ToString(), value);
  }
}

TEST(TextTest, EveryNarrowFloatKeepsItsBits) {
  using enum ElementType;
  for (ElementType type :
       {kF8E3M4, kF8E4M3, kF8E4M3FN, kF8E4M3FNUZ, kF8E4M3B11FNUZ, kF8E5M2,
        kF8E5M2FNUZ, kF8E8M0FNU, kF4E2M1FN, kF16, kBF16}) {
    Literal all(Shape(type, {1 << BitWidth(type)}));
    for (int64_t i = 0; i < all.shape().dim(0); ++i) all.SetBits(i, i);
    ASSERT_OK_AND_ASSIGN(const auto module,
                         ParseHlo("f { c = " + all.shape().ToString() +
                                  " constant(" + all.ToString() + ") }"));
    EXPECT_TRUE(module->entry()->root()->literal() == all)
        << ElementTypeName(type);
  }
}

TEST(TextTest, ElidedConstantsAreZerosWithOneWarning) {
  std::vector<std::string> warnings;
  ASSERT_OK_AND_ASSIGN(
      const auto module,
      ParseHlo(
          "f {\n a = f32[9] constant({...})\n b = s32[2] constant({...}) }",
          "in.hlo", &warnings));
  EXPECT_EQ(module->entry()->root()->literal().ToString(), "{0, 0}");
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_TRUE(warnings[0].starts_with("in.hlo:2:22: warning: this and 1 more"));
  EXPECT_NE(warnings[0].find("--xla_dump_large_constants"), std::string::npos);
}

TEST(TextTest, WarnsOfAMisspeltAttributeButNotOfANewOne) {
  const auto warnings_for = [](const std::string& name) {
    std::vector<std::string> warnings;
    EXPECT_OK(
        ParseHlo("f { a = f32[2,2] parameter(0)\nb = f32[2,2] cholesky(a), " +
                     name + "=true }",
                 "in.hlo", &warnings));
    return warnings;
  };
  for (const char* name : {"lowr", "lowerr", "lover", "lwoer", "ower"}) {
    const std::vector<std::string> warnings = warnings_for(name);
    ASSERT_EQ(warnings.size(), 1) << name;
    EXPECT_TRUE(warnings[0].starts_with("in.hlo:2:27: warning:"))
        << warnings[0];
    EXPECT_NE(warnings[0].find("Did you mean 'lower'?"), std::string::npos);
  }
  for (const char* name : {"lower", "low", "upper", "is_pivoted"}) {
    EXPECT_TRUE(warnings_for(name).empty()) << name;
  }
}

TEST(TextTest, ControlPredecessorsThatAreGoneAreNotPrinted) {
  ASSERT_OK_AND_ASSIGN(const auto module, ParseHlo(R"(f {
    a = f32[] constant(1)  b = f32[] constant(2)
    c = f32[] constant(3), control-predecessors={a, b} })"));
  module->entry()->RemoveIf(
      [](const Instruction& x) { return x.name() == "a"; });
  EXPECT_NE(PrintHlo(*module).find("control-predecessors={%b}\n"),
            std::string::npos);
}

TEST(TextTest, AnErrorShowsItsLineWithACaret) {
  EXPECT_EQ(Reprint("f {\r\n\tx = f32[] nagate()\r\n}"),
            "in.hlo:2:12: error: there is no operation named 'nagate'.\n"
            " x = f32[] nagate()\n"
            "           ^");
  EXPECT_LT(
      Reprint("f {" + std::string(9000, ' ') + "?" + std::string(9000, ' '))
          .size(),
      500);
}

TEST(TextTest, ErrorsNamePlaceAndCause) {
  const std::string_view cases[][2] = {
      {"", "1:1: error: expected a computation"},
      {"f {}", "1:4: error: expected an instruction"},
      {"f { x = f32[] parameter(0)",
       "1:27: error: expected an instruction or '}', but the text ends"},
      {"f { x = f33[] parameter(0) }", "1:9: error: expected a shape"},
      {"f { x = f32[2 3] parameter(0) }", "1:15: error: expected ',' or ']'"},
      {"f { x = f32[-1] parameter(0) }",
       "1:9: error: the shape has a negative size"},
      {"f { x = f32[99999999999999999999] iota() }",
       "1:13: error: the number does not fit"},
      {"f { x = f32[2,2]{0,0} parameter(0) }",
       "1:17: error: the layout must list"},
      {"f { x = f32[] parameter(99999999999) }",
       "1:25: error: parameters must be numbered"},
      {"f { x = s8[] constant(128) }",
       "1:23: error: '128' is no value of type s8"},
      {"f { x = f16[] constant(1e9) }",
       "1:24: error: '1e9' is no value of type f16"},
      {"f { x = s8[2] constant({1,2,3}) }",
       "1:24: error: dimension 0 of s8[2] takes 2 items"},
      {"f { x = s8[9999999999999] constant({1}) }",
       "1:36: error: the text ends before all"},
      {"f { x = f32[] negate(x) }",
       "1:22: error: there is no instruction named %x"},
      {"f { x = f32[] call(), to_apply=f }",
       "1:32: error: there is no computation named %f"},
      {"f { x = f32[] call() }",
       "1:5: error: call %x needs the attribute 'to_apply'"},
      {"f { x = f32[2] iota() }",
       "1:5: error: iota %x needs the attribute 'iota_dimension'"},
      {"f { x = f32[2] iota(), iota_dimension=0, iota_dimension=0 }",
       "1:42: error: iota_dimension is given twice"},
      {"f { x = () tuple() x = () tuple() }",
       "1:20: error: there is already an instruction"},
      {"f { x = () tuple() } f { x = () tuple() }",
       "1:22: error: there is already a computation"},
      {"f { ROOT x = () tuple() ROOT y = () tuple() }",
       "1:25: error: %x is already the ROOT"},
      {"f { x = () tuple() y = () copy(f32[] x) }",
       "1:32: error: %x is (), not f32[]"},
      {"f { x = () tuple(), a={[} }", "1:25: error: expected ']'"},
      {"f { x = () tuple(), a=\"b }", "1:23: error: the string lacks"},
      {"f { /* x", "1:5: error: the comment lacks"},
      {"f {\n  x = f32[] tuple() }",
       "2:3: error: tuple %x: the result is declared as f32[]"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_TRUE(FailsWith(ParseHlo(std::string(text)), message)) << text;
  }
}

TEST(TextTest, NestingIsBounded) {
  EXPECT_TRUE(FailsWith(ParseHlo("f { x = " + std::string(100000, '(')),
                        "tuples nest more than"));
  EXPECT_TRUE(
      FailsWith(ParseHlo("f { x = () tuple(), a=" + std::string(100000, '{')),
                "lacks a closing"));
  std::string ones = "1";
  std::string calls = "f0 { x = () tuple() }";
  for (int i = 1; i < 1000; ++i) {
    ones += ",1";
    calls += " f" + std::to_string(i) + " { x = () call(), to_apply=f" +
             std::to_string(i - 1) + " }";
  }
  EXPECT_TRUE(FailsWith(ParseHlo("f { x = f32[" + ones + "] constant("),
                        "at most 64 dimensions"));
  EXPECT_TRUE(FailsWith(ParseHlo(calls), "calls nest more than"));
}

TEST(TextTest, MutatedTextGivesAnErrorOrAModuleThatPrintsStably) {
  const std::string_view splices[] = {
      "",   "0",  "1",  "2",    "-1", "9223372036854775807",
      ",",  "{",  "}",  "(",    ")",  "[]",
      "\"", "/*", "%v", "%odd", " ",  "x",
      "="};
  std::mt19937_64 random(1);
  int accepted = 0;
  for (int round = 0; round < 20000; ++round) {
    std::string text(kEverything);
    for (int n = 1 + random() % 2; n > 0; --n) {
      size_t at = random() % text.size();
      // A changed number gets past the parser to the verifier more often.
      if (random() % 2 == 0) {
        at = std::min(text.find_first_of("0123456789", at), text.size() - 1);
      }
      const size_t length = random() % 4 == 0 ? random() % 12 : 1;
      text.replace(at, length, splices[random() % std::size(splices)]);
    }
    const std::string printed = Reprint(text);
    if (printed.starts_with("in.hlo:")) continue;
    ++accepted;
    ASSERT_EQ(Reprint(printed), printed) << text;
  }
  EXPECT_GT(accepted, 100);
}

}  // namespace
}  // namespace xla_gpu
