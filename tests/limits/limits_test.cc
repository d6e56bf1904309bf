// Input past a limit of docs/limits.md is refused, and the limit is named.

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "base/test_macros.h"
#include "hlo/evaluator/evaluator.h"
#include "tests/harness.h"
#include "xla_gpu/xla_gpu.h"

namespace xla_gpu {
namespace {

// `count` copies of `text`, where $I counts from 1 and $P is one less.
std::string Repeated(std::string_view text, int count) {
  std::string result;
  for (int i = 1; i <= count; ++i) {
    result += absl::StrReplaceAll(
        text, {{"$I", absl::StrCat(i)}, {"$P", absl::StrCat(i - 1)}});
  }
  return result;
}

absl::Status Compile(const std::string& text) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Module> module, ParseModule(text));
  return CompileAheadOfTime(*module, "host").status();
}

std::string HloTaking(std::string_view shape) {
  return absl::StrCat("f { x = ", shape, " parameter(0) }");
}

std::string MlirTaking(std::string_view type) {
  return absl::StrCat("func.func @main(%x: ", type, ") { return }");
}

TEST(LimitsTest, Rank) {
  EXPECT_OK(Compile(HloTaking("f32[" + Repeated("1,", 63) + "1]")));
  EXPECT_TRUE(FailsWith(Compile(HloTaking("f32[" + Repeated("1,", 64) + "1]")),
                        "at most 64 dimensions"));
  EXPECT_OK(Compile(MlirTaking("tensor<" + Repeated("1x", 64) + "f32>")));
  EXPECT_TRUE(
      FailsWith(Compile(MlirTaking("tensor<" + Repeated("1x", 65) + "f32>")),
                "at most 64 dimensions"));
}

TEST(LimitsTest, RankThatAPassRaises) {
  const std::string shape = "c128[" + Repeated("1,", 63) + "2]";
  EXPECT_TRUE(FailsWith(
      Compile(absl::StrCat("f { x = ", shape, " parameter(0) y = ", shape,
                           " negate(x) }")),
      "limits of 64 dimensions"));
}

TEST(LimitsTest, BytesOfAValue) {
  constexpr std::string_view kLimit = "72057594037927936 bytes";
  EXPECT_OK(Compile(HloTaking("s8[268435456,268435456]")));
  for (const char* shape :
       {"s8[268435456,268435457]", "f32[4294967296,4294967296]",
        "s8[0,4294967296,4294967296]", "(s8[72057594037927936], s8[])"}) {
    EXPECT_TRUE(FailsWith(Compile(HloTaking(shape)), kLimit)) << shape;
  }
  EXPECT_TRUE(FailsWith(Compile(MlirTaking("tensor<4294967296x4294967296xi8>")),
                        kLimit));
}

TEST(LimitsTest, NestingOfTuples) {
  const auto hlo = [](int depth) {
    return HloTaking(Repeated("(", depth) + "f32[]" + Repeated(")", depth));
  };
  EXPECT_OK(ParseModule(hlo(64)));
  EXPECT_TRUE(FailsWith(ParseModule(hlo(65)), "more than 64 deep"));
  EXPECT_TRUE(
      FailsWith(ParseModule(MlirTaking(Repeated("tuple<", 65) + "tensor<f32>" +
                                       Repeated(">", 65))),
                "nest 64 deep"));
}

TEST(LimitsTest, NoBracketOverflowsTheStackWhereverItStands) {
  constexpr std::string_view kPlaces[] = {
      "HloModule m, a=",
      "HloModule m, input_output_alias=",
      "f (x: ",
      "f { x = ",
      "f { x = f32[1] constant(",
      "f { x = () tuple(",
      "f { x = () tuple(), metadata=",
      "f { x = () all-reduce(), replica_groups=",
      "#a = ",
      "#a = dense<",
      "#a = #sdy.sharding",
      "#a = loc(fused",
      "{-# ",
      "!t = tensor<1x",
      "func.func @main() ",
      "func.func @main() { stablehlo.abs ",
      "func.func @main() { \"a.b\"() "};
  for (const std::string_view opening :
       {"(", "[", "{", "<", "({", "{a=", "complex<", "\"a.b\"() ({"}) {
    const std::string brackets = Repeated(opening, 50000);
    for (const std::string_view place : kPlaces) {
      EXPECT_TRUE(
          FailsWith(ParseModule(absl::StrCat(place, brackets)), ": error: "))
          << place << opening;
    }
  }
}

TEST(LimitsTest, EveryKindOfCallCountsTowardsInlining) {
  constexpr std::string_view kTwice[] = {
      "a = f32[] call(x, y), to_apply=f$P  b = f32[] call(a, y), to_apply=f$P",
      "a = f32[] map(x, y), to_apply=f$P  b = f32[] map(a, y), to_apply=f$P",
      "v = f32[2] broadcast(x)"
      "  a = f32[] reduce(v, y), dimensions={0}, to_apply=f$P"
      "  b = f32[] reduce(v, a), dimensions={0}, to_apply=f$P"};
  constexpr std::string_view kParameters =
      " { x = f32[] parameter(0)  y = f32[] parameter(1) ";
  for (const std::string_view body : kTwice) {
    const std::string hlo = absl::StrCat(
        "f0", kParameters, "z = f32[] add(x, y) }\n",
        Repeated(absl::StrCat("f$I", kParameters, body, "}\n"), 60));
    EXPECT_TRUE(FailsWith(Compile(hlo), "more than 4000000 instructions"))
        << body;
  }
}

TEST(LimitsTest, AbbreviationsCountOverTheWholeModule) {
  const std::string small = "a = (s8[1000], s8[]) constant(({...}, 1))\n";
  EXPECT_OK(ParseModule("f {" + small + "}"));
  for (const char* part : {"s8[1073741000]", "s8[1000000000000,0]"}) {
    EXPECT_TRUE(FailsWith(ParseModule(absl::StrCat("f {", small, "b = (", part,
                                                   ") constant(({...})) }")),
                          "more than 1 GiB"))
        << part;
  }
  EXPECT_TRUE(
      FailsWith(ParseModule("f { x = s8[] parameter(0)"
                            "  r = s8[] collective-broadcast(x),"
                            "    replica_groups=[1,65536]<=[65536]"
                            "  b = (s8[1073741000]) constant(({...})) }"),
                "more than 1 GiB"));
}

TEST(LimitsTest, NumbersOfParametersCannotAskForMoreThanTheTextHolds) {
  EXPECT_TRUE(FailsWith(
      ParseModule(Repeated("f$I { x = s8[] parameter(20000) }\n", 1000)),
      "parameters must be numbered from 0"));
}

TEST(LimitsTest, Devices) {
  for (const char* header :
       {"num_partitions=65537", "replica_count=300, num_partitions=300",
        "num_partitions=4294967297", "replica_count=-1"}) {
    EXPECT_TRUE(FailsWith(
        Compile(absl::StrCat("HloModule m, ", header, " ", HloTaking("f32[]"))),
        "the limit is 65536"))
        << header;
  }
}

TEST(LimitsTest, AnArrayThatNoMemoryHoldsIsAnErrorAndNoCrash) {
  ASSERT_OK_AND_ASSIGN(const auto module, ParseModule(ModuleWithEntry(R"(
      one = s8[] constant(1)
      all = s8[1125899906842624] broadcast(one), dimensions={})")));
  EXPECT_TRUE(FailsWith(Evaluate(*module, {}), "out of host memory"));
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Open({.device = "host"}));
  ASSERT_OK_AND_ASSIGN(const Executable executable, client.Compile(*module));
  EXPECT_TRUE(absl::IsResourceExhausted(executable.Run({}).status()));
}

TEST(LimitsTest, AFileThatIsTooLargeIsNotRead) {
  const std::string path = testing::TempDir() + "/sparse.hlo";
  ASSERT_OK(WriteFile(path, "HloModule m"));
  ASSERT_EQ(truncate(path.c_str(), (int64_t{1} << 31) + 1), 0);
  EXPECT_TRUE(FailsWith(ReadModule(path), "at most 2 GiB"));
  std::remove(path.c_str());
}

TEST(LimitsTest, AStreamWithoutEndIsGivenUp) {
  EXPECT_TRUE(FailsWith(ReadModule("/dev/zero"), "this is binary data"));
  // NOLINTNEXTLINE(bugprone-command-processor): the command is fixed.
  std::FILE* lines = popen("yes", "r");
  ASSERT_NE(lines, nullptr);
  EXPECT_TRUE(FailsWith(ReadModule(absl::StrCat("/dev/fd/", fileno(lines))),
                        "at most 2 GiB"));
  pclose(lines);
}

TEST(LimitsTest, Lines) {
  // NOLINTNEXTLINE(bugprone-string-constructor): it is meant to be long.
  EXPECT_TRUE(FailsWith(ParseModule(std::string(50'000'001, '\n')),
                        "more than 50000000 lines"));
}

}  // namespace
}  // namespace xla_gpu
