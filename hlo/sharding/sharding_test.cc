#include "hlo/sharding/sharding.h"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/test_macros.h"
#include "gtest/gtest.h"
#include "hlo/sharding/marks.h"
#include "hlo/text/parser.h"
#include "hlo/text/printer.h"

namespace xla_gpu {
namespace {

std::string Reprinted(std::string_view text) {
  const absl::StatusOr<Sharding> sharding = ParseSharding(text);
  return sharding.ok() ? sharding->ToString() : sharding.status().ToString();
}

TEST(ShardingTest, PrintsWhatItRead) {
  for (std::string_view text :
       {"{replicated}", "{manual}", "{unreduced}", "{maximal device=3}",
        "{unknown shard_as 2}", "{devices=[2,2]<=[4]}",
        "{devices=[4,2]<=[2,4]T(1,0)}", "{devices=[2,2,3]<=[2,3,2]T(0,2,1)}",
        "{devices=[2,2]3,1,0,2}", "{devices=[3,2]0,2,1,3,4,5}",
        "{devices=[2,1,2]<=[4] last_tile_dim_replicate}",
        "{devices=[1,2,2]<=[4] last_tile_dims={manual, replicated}}",
        "{devices=[2,2]<=[4] last_tile_dims={unreduced}}", "{}",
        "{{replicated}, {devices=[2]<=[2]}}"}) {
    EXPECT_EQ(Reprinted(text), text);
  }
}

TEST(ShardingTest, PrintsTheSimplestForm) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {"{devices=[2,2]0,2,1,3}", "{devices=[2,2]<=[2,2]T(1,0)}"},
      {"{devices=[2,2]<=[2,2]T (1,0)}", "{devices=[2,2]<=[2,2]T(1,0)}"},
      {"{devices=[2,2]<=[2,2] T(1,0)}", "{devices=[2,2]<=[2,2]T(1,0)}"},
      {"{devices=[1,4]<=[4] last_tile_dim_replicate}", "{replicated}"},
      {"{devices=[1,4]<=[4] last_tile_dims={manual}}", "{manual}"},
      {"{devices=[1,2,2]<=[4] last_tile_dims={replicated, manual}}",
       "{devices=[1,2,2]<=[2,2]T(1,0) last_tile_dims={manual, replicated}}"},
      {R"({{manual metadata={op_name="}"}}, /*index=1*/{replicated}})",
       "{{manual}, {replicated}}"}};
  for (const auto& [text, simplest] : kCases) {
    EXPECT_EQ(Reprinted(text), simplest);
  }
}

TEST(ShardingTest, SaysWhatIsWrongWithText) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {"{tiled}", "expected replicated, maximal, manual or devices="},
      {"{devices=[2,2]0,1,2}", "each of the devices below 4 once"},
      {"{devices=[2]0,0}", "each of the devices below 2 once"},
      {"{devices=[0]<=[0]}", "positive sizes"},
      {"{devices=[99999,99999]<=[4]}", "at most 65536 devices"},
      {"{devices=[4]<=[2,2]T(1,1)}", "each dimension before it once"},
      {"{devices=[2]<=[2] last_tile_dims={manual, manual}}", "fewer sizes"},
      {"{maximal device=-1}", "the number of a device"},
      {"{{{replicated}}}", "expected replicated"},
      {"{replicated", "the text ends"}};
  for (const auto& [text, message] : kCases) {
    EXPECT_TRUE(FailsWith(ParseSharding(text), message)) << text;
  }
}

TEST(ShardingTest, MustSuitItsValue) {
  ASSERT_OK_AND_ASSIGN(const Sharding rows,
                       ParseSharding("{devices=[4,1]<=[4]}"));
  const Shape matrix(ElementType::kF32, {10, 3});
  EXPECT_EQ(rows.TileShape(matrix).dims(), (Dims{3, 3}));
  EXPECT_OK(LeafShardings(rows, Shape::Tuple({matrix, matrix}), 4));
  EXPECT_TRUE(FailsWith(LeafShardings(rows, matrix, 2),
                        "it is for 4 devices, but the module has 2"));
  EXPECT_TRUE(FailsWith(LeafShardings(rows, Shape(ElementType::kF32, {4}), 4),
                        "tiles for 2 dimensions"));
  EXPECT_TRUE(FailsWith(LeafShardings(Sharding::Tuple({rows, rows}), matrix, 4),
                        "it has 2 parts"));
}

TEST(ShardingTest, OneForAllLeavesOfATupleIsBounded) {
  ASSERT_OK_AND_ASSIGN(const Sharding all,
                       ParseSharding("{devices=[65536]<=[65536]}"));
  const std::vector<Shape> leaves(20000, Shape(ElementType::kF32, {8}));
  EXPECT_TRUE(FailsWith(LeafShardings(all, Shape::Tuple(leaves), 65536),
                        "more than 1 GiB"));
}

TEST(ShardingTest, TheEntrysShardingsSurvivePrinting) {
  ASSERT_OK_AND_ASSIGN(const auto module,
                       ParseHlo("ENTRY main { x = f32[2] parameter(0) }"));
  EXPECT_FALSE(HasEntryShardings(*module));
  SetEntryShardings({Sharding::Tiled({2}, 1, 1, {1, 0})}, {Sharding()},
                    *module);
  ASSERT_OK_AND_ASSIGN(const auto parsed, ParseHlo(PrintHlo(*module)));
  EXPECT_EQ(EntryShardingsOf(*parsed).arguments,
            std::vector<std::string>{"{devices=[2]1,0}"});
  EXPECT_EQ(EntryShardingsOf(*parsed).results,
            std::vector<std::string>{"{replicated}"});
}

}  // namespace
}  // namespace xla_gpu
