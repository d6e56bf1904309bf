#include "target/tuning_spec.h"

#include <random>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/files.h"
#include "base/test_macros.h"
#include "target/kernel_config.h"

namespace xla_gpu {
namespace {

using enum ElementType;

// Every word of version 1. Later releases must read it as it is.
constexpr char kEveryWord[] = R"(version 1

# Wide layers.
rule wide.1
  match contraction left=f16,bf16 right=bf16 result=f32 batch=2 m=64.. n=..512 k=16..4096 products=1 is_convolution=false has_plain_factors=true left_k_is_minor=true right_k_is_minor=false allows_tf32=false architecture=sm_90,sm_100 sku=h100
  config library intrinsic=mma_16x8x16_bf16 tile_m=64 tile_n=128 reduction_tile=32 subgroups_m=2 subgroups_n=2 stages=3 split=2 basis=column_major

rule heads
  match attention k=64 value_width=64
  config generated

rule rows
  match reduction left=f32 m=..8
  config tile_n=256

# The end.
)";

std::string Rule(std::string_view matcher, std::string_view config) {
  return absl::StrCat("\nrule r\nmatch ", matcher, "\nconfig ", config);
}

absl::Status Verify(const std::string& text, std::string_view target) {
  return VerifySpec(ParseSpec(text, "a.spec").value(), *FindTarget(target));
}

TEST(TuningSpecTest, ReadsAndWritesEveryWord) {
  ASSERT_OK_AND_ASSIGN(const TuningSpec spec, ParseSpec(kEveryWord));
  EXPECT_EQ(SpecToString(spec), kEveryWord);
  const TuningRule& rule = spec.rules[0];
  EXPECT_EQ(rule.line, 4);
  EXPECT_EQ(rule.matcher.k, (Matcher::Range{16, 4096}));
  EXPECT_EQ(rule.config,
            (LoweringConfig{true, "mma_16x8x16_bf16", 64, 128, 32, 2, 2,
                            LoweringConfig::Basis::kColumnMajor, 3, 2}));
}

TEST(TuningSpecTest, ReadsWhatOtherEditorsSaveLikeACleanFile) {
  for (const char* end : {"\r\n", "\r", " \t\n"}) {
    const std::string text = absl::StrCat(
        "\xEF\xBB\xBF",
        absl::StrReplaceAll(kEveryWord,
                            {{"\n", end}, {"  ", "\t"}, {" tile", "\t tile"}}));
    ASSERT_OK_AND_ASSIGN(const TuningSpec spec, ParseSpec(text));
    EXPECT_EQ(SpecToString(spec), kEveryWord);
    EXPECT_EQ(spec.rules[2].line, 12);
    EXPECT_EQ(ParseSpec(text + text)->rules.size(), 6);
  }
  EXPECT_EQ(SpecToString(*ParseSpec("rule a;match reduction;config # b; c")),
            "version 1\n\n# b; c\nrule a\n  match reduction\n  config "
            "generated\n");
}

TEST(TuningSpecTest, AnErrorNamesItsLineAndCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"version 2", "a:1: error: the tuning spec has the version '2', but"},
      {"\n\nconfig split=2", "a:3: error: found 'config' outside a rule"},
      {"rule", "a:1: error: the tuning rule has no name"},
      {"rule two words", "is called 'two words'"},
      {"\nrule r\n\n", "a:2: error: the text ends where tuning rule 'r' needs"},
      {"rule r\nconfig", "a:2: error: found 'config' where tuning rule 'r'"},
      {std::string("r\0u\0", 4), "save it as UTF-8"},
      {Rule("dot", ""), "a:3: error: in tuning rule 'r', a matcher starts"},
      {Rule("reduction n=4", ""), "'match reduction' has no property 'n'"},
      {Rule("contraction left=half", ""), "'left' names 'half'"},
      {Rule("contraction m=9..3", ""), "no kernel has m=9..3"},
      {Rule("contraction m=-1", ""), "'m' is '-1'"},
      {Rule("contraction m", ""), "'m' is ''"},
      {Rule("contraction k=99999999999999999999", ""), "below 2^63"},
      {Rule("contraction allows_tf32=yes", ""), "allows_tf32=true or"},
      {Rule("attention", "tile=4"), "a:4: error: in tuning rule 'r', a config"},
      {Rule("attention", "stages=65"), "whole number up to 64"},
      {Rule("attention", "stages = 2"), "without spaces"},
      {Rule("attention", "split=1 split=2"), "'split' is given twice"},
      {Rule("attention", "library generated"), "says both"},
      {Rule("attention", "intrinsic=a\"b"), "the intrinsic is called"}};
  for (const auto& [text, message] : cases) {
    EXPECT_TRUE(FailsWith(ParseSpec(text, "a"), message));
  }
}

TEST(TuningSpecTest, SizesHaveLimits) {
  EXPECT_TRUE(FailsWith(ParseSpec(std::string(17 << 20, ' ')), "may have"));
  std::string text;
  for (int i = 0; i <= 10'000; ++i) text += "rule r;match reduction;config\n";
  EXPECT_TRUE(FailsWith(ParseSpec(text), ":10001: error: there are more than"));
  EXPECT_TRUE(FailsWith(ReadSpec(testing::TempDir()), "must be a plain file"));
}

TEST(TuningSpecTest, WhateverIsReadCanBeWrittenAndVerified) {
  constexpr const char* kPieces[] = {"=",
                                     "..",
                                     ",",
                                     "0",
                                     "1",
                                     "7",
                                     "65536",
                                     "\n",
                                     "\r",
                                     "#",
                                     ";",
                                     " ",
                                     "\xFF",
                                     "s8",
                                     "pred",
                                     "f64",
                                     "m=",
                                     "k=3",
                                     "rule",
                                     "match",
                                     "none ",
                                     "1024",
                                     "999999999999999999"};
  const Target targets[] = {*FindTarget("h100"), *FindTarget("mi300x"),
                            HostTarget()};
  const std::string sample = absl::StrReplaceAll(
      kEveryWord, {{"architecture=sm_90,sm_100 sku=h100", ""},
                   {"library intrinsic=mma_16x8x16_bf16", ""},
                   {"generated", "tile_m=64 reduction_tile=32 subgroups_m=1"}});
  std::mt19937_64 random(1);
  int read = 0;
  for (int i = 0; i < 20'000; ++i) {
    std::string text = sample;
    for (int edits = 1 + i % 3; edits > 0; --edits) {
      const size_t at = random() % text.size();
      const size_t length = random() % 4;
      text.replace(at, length, kPieces[random() % std::size(kPieces)]);
    }
    const absl::StatusOr<TuningSpec> spec = ParseSpec(text);
    if (!spec.ok()) continue;
    ++read;
    const std::string written = SpecToString(*spec);
    ASSERT_OK_AND_ASSIGN(const TuningSpec again, ParseSpec(written));
    ASSERT_EQ(SpecToString(again), written);
    const absl::Status verdict = VerifySpec(*spec, targets[read % 3]);
    ASSERT_TRUE(verdict.ok() || FailsWith(verdict, "error: tuning rule"));
  }
  EXPECT_GT(read, 500);
}

TEST(TuningSpecTest, AMatcherTakesOnlyWhatItNames) {
  ASSERT_OK_AND_ASSIGN(
      const Matcher matcher,
      ParseMatcher("contraction left=f16,bf16 m=8..16 sku=mi308x"));
  EXPECT_TRUE(matcher.Takes({.left = kBF16, .m = 8}));
  EXPECT_TRUE(matcher.Takes({.left = kF16, .m = 16}));
  EXPECT_FALSE(matcher.Takes({.left = kF16, .m = 17}));
  EXPECT_FALSE(matcher.Takes({.left = kF32, .m = 8}));
  EXPECT_FALSE(matcher.Takes(
      {.kind = KernelProblem::Kind::kAttention, .left = kF16, .m = 8}));
  EXPECT_TRUE(matcher.Takes(*FindTarget("mi308x")));
  EXPECT_FALSE(matcher.Takes(*FindTarget("mi300x")));
}

TEST(TuningSpecTest, TheUsersRulesBecomeOneTextInTheirOrder) {
  const std::string stem = testing::TempDir() + "/rules";
  ASSERT_OK(WriteFile(stem + "1", "rule a; match reduction; config # Why."));
  ASSERT_OK(WriteFile(stem + "2", "rule b; match reduction; config"));
  ASSERT_OK_AND_ASSIGN(
      const std::string text,
      UserRulesAsText({.tuning_spec = absl::StrCat(stem, "2,", stem, "1"),
                       .tuning_rules = "rule c; match attention; config"}));
  ASSERT_OK_AND_ASSIGN(const TuningSpec spec,
                       ReadUserRules({.tuning_rules = text}));
  std::string names;
  for (const TuningRule& rule : spec.rules) names += rule.name;
  EXPECT_EQ(names, "bac");
  EXPECT_EQ(*UserRulesAsText({}), "");
  EXPECT_TRUE(FailsWith(UserRulesAsText({.tuning_spec = stem}), "cannot read"));
}

TEST(VerifySpecTest, RejectsARuleThatCouldRunNothing) {
  const std::string deep =
      Rule("contraction", "tile_m=128 tile_n=128 reduction_tile=64 stages=5");
  EXPECT_OK(Verify(deep, "h100"));
  EXPECT_TRUE(FailsWith(
      Verify(Rule("contraction left=f16 right=f16",
                  "tile_m=128 tile_n=128 reduction_tile=64 stages=5"),
             "mi300x"),
      "a.spec:2: error: tuning rule 'r' cannot run on mi300x: it needs 163840 "
      "bytes of shared memory, but mi300x allows 65536"));
  const std::pair<std::string, std::string> cases[] = {
      {Rule("contraction", "intrinsic=mfma"), "has no intrinsic 'mfma'"},
      {Rule("contraction left=f64", "intrinsic=mma_16x8x16_f16"), "takes f16"},
      {Rule("attention", "library"), "none for attention"},
      {Rule("reduction", "tile_m=64 tile_n=32"), "2048 threads"},
      {Rule("reduction", "tile_m=2 tile_n=2"), "a subgroup of h100 has 32"},
      {Rule("reduction", "tile_n=48"), "Write 32 or 64"},
      {Rule("reduction", "stages=2"), "Delete 'stages=2'"},
      {Rule("reduction sku=h1000", ""), "unknown SKU 'h1000'"},
      {Rule("reduction architecture=sm90", ""), "unknown architecture"},
      {Rule("reduction architecture=sm_90a", ""), "unknown architecture"},
      {Rule("reduction architecture=gfx94", ""), "unknown architecture"},
      {Rule("reduction architecture=hosts", ""), "unknown architecture"},
      {Rule("reduction architecture=sm_90 sku=mi300x", ""), "is for no GPU"}};
  for (const auto& [text, message] : cases) {
    EXPECT_TRUE(FailsWith(Verify(text, "h100"), message));
  }
}

TEST(VerifySpecTest, AcceptsASplitWhoseGridFitsOnlySmallResults) {
  EXPECT_OK(Verify(
      Rule("contraction k=65536..", "tile_m=16 tile_n=16 split=256"), "h100"));
}

TEST(VerifySpecTest, LeavesRulesForOtherTargetsAlone) {
  EXPECT_OK(
      Verify(Rule("contraction architecture=sm_120,gfx90a,gfx1100,host-warp64",
                  "split=65536"),
             "h100"));
  const std::string rule = Rule("contraction architecture=sm_90", "library");
  EXPECT_OK(Verify(rule, "mi300x"));
  EXPECT_TRUE(
      FailsWith(Verify(Rule("contraction", "library"), "mi300x"), "has none"));
}

TEST(DefaultRulesTest, EachGpuHasSomeAndCanRunThem) {
  for (const std::string_view name : TargetNames()) {
    const Target target = *FindTarget(name);
    const TuningSpec spec = DefaultRules(target);
    EXPECT_EQ(spec.rules.empty(), name == "host");
    EXPECT_OK(VerifySpec(spec, target));
    for (const TuningRule& rule : spec.rules) {
      const KernelProblem problem = {.left = kBF16,
                                     .right = kBF16,
                                     .m = rule.matcher.m.least,
                                     .n = rule.matcher.n.least,
                                     .k = rule.matcher.k.least};
      EXPECT_EQ(CompleteConfig(problem, {}, target).value(),
                CompleteConfig(problem, rule.config, target).value())
          << rule.name;
    }
  }
}

TEST(DefaultRulesTest, TwoSkusOfOneArchitectureDiffer) {
  const KernelProblem problem = {
      .left = kF16, .right = kF16, .m = 1024, .n = 1024, .k = 1024};
  EXPECT_EQ(CompleteConfig(problem, {}, *FindTarget("mi300x"))->tile_m, 64);
  EXPECT_EQ(CompleteConfig(problem, {}, *FindTarget("mi308x"))->tile_m, 128);
}

TEST(CompleteConfigTest, TakesEmptyProblemsOfEveryKind) {
  using enum KernelProblem::Kind;
  for (const std::string_view name : TargetNames()) {
    const Target target = *FindTarget(name);
    for (const auto kind : {kContraction, kAttention, kReduction}) {
      for (const auto size : {&KernelProblem::batch, &KernelProblem::m,
                              &KernelProblem::n, &KernelProblem::k}) {
        KernelProblem problem = {kind, kF16, kF16, kF32, 1, 300, 500, 64, 64};
        problem.*size = 0;
        EXPECT_OK(CompleteConfig(problem, {}, target));
        EXPECT_FALSE(CandidateConfigs(problem, target).empty());
      }
    }
  }
}

TEST(CompleteConfigTest, RejectsSizesThatNoSpecCouldHold) {
  const Target h100 = *FindTarget("h100");
  const KernelProblem problem = {.m = 300, .n = 500, .k = 64};
  EXPECT_TRUE(FailsWith(CompleteConfig(problem, {.split = -1}, h100),
                        "'split' is '-1'"));
  EXPECT_TRUE(
      FailsWith(CompleteConfig(problem, {.tile_m = int64_t{1} << 62}, h100),
                "up to 65536"));
}

TEST(CandidateConfigsTest, StartWithTheCompilersChoiceAndAllRun) {
  using enum KernelProblem::Kind;
  for (const std::string_view name : TargetNames()) {
    const Target target = *FindTarget(name);
    for (const auto kind : {kContraction, kAttention, kReduction}) {
      const KernelProblem problem = {kind, kF16, kF16, kF32, 1,
                                     300,  500,  64,   64};
      const std::vector<LoweringConfig> configs =
          CandidateConfigs(problem, target);
      ASSERT_GT(configs.size(), 1);
      EXPECT_EQ(configs[0], CompleteConfig(problem, {}, target).value());
      EXPECT_EQ(configs[1].library,
                kind == kContraction && target.library_workspace_bytes > 0);
      for (const LoweringConfig& config : configs) {
        EXPECT_OK(CompleteConfig(problem, config, target));
      }
    }
  }
}

}  // namespace
}  // namespace xla_gpu
