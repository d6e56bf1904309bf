#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "tests/group/group_fixture.h"

namespace xla_gpu {
namespace {

class FaultsTest : public GroupTest {
 protected:
  // Whether the first `ranks` run out of time in `body`, and say `text`.
  static testing::AssertionResult TimesOut(std::string_view body, int64_t ms,
                                           std::string_view text,
                                           int ranks = kRanks) {
    const auto group = OpenGroup({.collective_timeout_ms = ms});
    const auto executable =
        group.ok() ? CompileBody(*group, body) : group.status();
    if (!executable.ok())
      return testing::AssertionFailure() << executable.status();
    auto outcomes = RunOnOnes(*group, *executable);
    outcomes.resize(ranks);
    if (!absl::IsDeadlineExceeded(outcomes[0].status()))
      return testing::AssertionFailure() << outcomes[0].status();
    return AllFailWith(outcomes, text);
  }
};

TEST_P(FaultsTest, BadArgumentsOfOneRankLaunchAndDonateNothing) {
  ASSERT_OK_AND_ASSIGN(const Group group, OpenGroup());
  std::string text = ModuleForRanks(kSum);
  text.insert(text.find('\n'),
              ", input_output_alias={ {}: (0, {}, may-alias) }");
  ASSERT_OK_AND_ASSIGN(const auto module, ParseModule(text));
  ASSERT_OK_AND_ASSIGN(const auto executable, group.Compile(*module));
  ASSERT_OK_AND_ASSIGN(const BufferLists good, UploadToAll(group, 1));
  const std::vector<RunOptions> donate(kRanks, {.donate = {0}});
  BufferLists bad = good;
  bad[2].clear();
  EXPECT_TRUE(FailsWith(executable.Run(bad, donate),
                        "rank 2 failed: test takes 1 arguments"));
  EXPECT_TRUE(FailsWith(executable.Run({good[0]}), "a list for each client"));
  for (const auto& list : good) EXPECT_FALSE(list[0].is_donated());

  ASSERT_OK(executable.Run(good, donate));
  for (const auto& list : good) EXPECT_TRUE(list[0].is_donated());
  EXPECT_TRUE(AllAre(RunOnOnes(group, executable), 4));
}

TEST_P(FaultsTest, ARankWithoutMemoryLeavesTheGroupUsable) {
  ASSERT_OK_AND_ASSIGN(auto clients, OpenClients(GetParam(), {{0, 1, 2}}));
  ASSERT_OK_AND_ASSIGN(
      const auto small,
      OpenClients(GetParam(), {{3}}, {.memory_limit = 16 << 20}));
  clients.push_back(small[0]);
  ASSERT_OK_AND_ASSIGN(const Group group, Group::Create(clients));
  ASSERT_OK_AND_ASSIGN(const auto large, CompileBody(group, R"(
    x = f32[2] parameter(0)
    sum = f32[2] all-reduce(x), replica_groups={}, to_apply=add_f32
    ROOT wide = f32[2,2200000] broadcast(sum), dimensions={0})"));
  const auto outcomes = RunOnOnes(group, large);
  EXPECT_TRUE(AllFailWith(outcomes, "rank 3 failed: out of memory"));
  EXPECT_TRUE(absl::IsResourceExhausted(outcomes[0].status()));
  ASSERT_OK_AND_ASSIGN(const auto sum, CompileBody(group, kSum));
  EXPECT_TRUE(AllAre(RunOnOnes(group, sum), 4));
}

TEST_P(FaultsTest, AFailingCustomCallFailsAllAndTheGroupRecovers) {
  ASSERT_OK_AND_ASSIGN(const Group group, OpenGroup());
  ASSERT_OK_AND_ASSIGN(const auto sum, CompileBody(group, kSum));
  ASSERT_OK_AND_ASSIGN(const auto visit, CompileBody(group, kSumWithVisit));
  ASSERT_OK_AND_ASSIGN(const BufferLists ones, UploadToAll(group, 1));
  ASSERT_OK_AND_ASSIGN(const BufferLists earlier, sum.Run(ones));
  OnVisit([](int rank) {
    return rank == 1 ? absl::NotFoundError("no luck") : absl::OkStatus();
  });
  const auto outcomes = RunOnOnes(group, visit);
  EXPECT_TRUE(AllFailWith(outcomes, "rank 1 failed"));
  EXPECT_TRUE(AllFailWith(outcomes, "no luck"));
  EXPECT_OK(earlier[1][0].Download());

  ASSERT_OK_AND_ASSIGN(const auto module, ParseModule(ModuleWithEntry(
                                              "x = f32[2] parameter(0)\n"
                                              "ROOT y = f32[2] negate(x)")));
  ASSERT_OK_AND_ASSIGN(const auto alone, group.clients()[0].Compile(*module));
  ASSERT_OK_AND_ASSIGN(const auto negated, alone.Run(ones[0]));
  EXPECT_OK(negated[0].Download());

  OnVisit([](int) { return absl::OkStatus(); });
  EXPECT_TRUE(AllAre(RunOnOnes(group, visit), 16));
  EXPECT_TRUE(AllAre(RunOnOnes(group, sum), 4));
}

TEST_P(FaultsTest, AnExceptionOnOneRankFailsAllAndTheGroupRecovers) {
  ASSERT_OK_AND_ASSIGN(const Group group, OpenGroup());
  ASSERT_OK_AND_ASSIGN(const auto visit, CompileBody(group, kSumWithVisit));
  // The first runs on the caller's thread, and the others on the group's.
  for (const int thrower : {0, 2}) {
    OnVisit([thrower](int rank) {
      if (rank == thrower) throw std::runtime_error("no luck");
      return absl::OkStatus();
    });
    EXPECT_TRUE(AllFailWith(RunOnOnes(group, visit), "no luck"));
  }
  OnVisit([](int) { return absl::OkStatus(); });
  EXPECT_TRUE(AllAre(RunOnOnes(group, visit), 16));
}

// The others wait in a loop that the host drives.
TEST_P(FaultsTest, NamesTheRankThatIsLate) {
  constexpr std::string_view kBody = R"(
    more {
      x = f32[] parameter(0)
      limit = f32[] constant(100)
      ROOT more = pred[] compare(x, limit), direction=LT
    }
    step {
      x = f32[] parameter(0)
      ROOT sum = f32[] all-reduce(x), replica_groups={}, to_apply=add_f32
    }
    ---
    x = f32[2] parameter(0)
    rank = u32[] replica-id()
    visited = f32[2] custom-call(x, rank), custom_call_target="visit"
    one = f32[1] slice(visited), slice={[0:1]}
    start = f32[] reshape(one)
    ROOT end = f32[] while(start), condition=more, body=step)";
  EXPECT_TRUE(WithSomeTimeLimit([&](int64_t ms) {
    OnVisit([ms](int rank) {
      if (rank == 2)
        std::this_thread::sleep_for(std::chrono::milliseconds(2 * ms));
      return absl::OkStatus();
    });
    return TimesOut(kBody, ms, "rank 2 is late");
  }));
}

TEST_P(FaultsTest, NamesTheRankThatSkipsACollective) {
  constexpr std::string_view kBody = R"(
    share {
      x = f32[2] parameter(0)
      ROOT sum = f32[2] all-reduce(x), replica_groups={}, to_apply=add_f32
    }
    keep {
      x = f32[2] parameter(0)
      ROOT y = f32[2] negate(x)
    }
    ---
    x = f32[2] parameter(0)
    rank = u32[] replica-id()
    three = u32[] constant(3)
    shares = pred[] compare(rank, three), direction=LT
    ROOT y = f32[2] conditional(shares, x, x), true_computation=share,
        false_computation=keep)";
  EXPECT_TRUE(WithSomeTimeLimit([&](int64_t ms) {
    return TimesOut(
        kBody, ms,
        GetParam() == "cuda" ? "rank 3 had finished" : "rank 3 is late",
        /*ranks=*/3);
  }));
}

TEST_P(FaultsTest, ACustomCallCannotUseAGroup) {
  ASSERT_OK_AND_ASSIGN(const Group group, OpenGroup());
  ASSERT_OK_AND_ASSIGN(const auto visit, CompileBody(group, kSumWithVisit));
  OnVisit([&](int) { return visit.Run(BufferLists(kRanks)).status(); });
  EXPECT_TRUE(AllFailWith(RunOnOnes(group, visit), "cannot use a group"));
}

INSTANTIATE_ON_TEST_DEVICES(FaultsTest);

}  // namespace
}  // namespace xla_gpu
