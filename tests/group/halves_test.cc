// Groups whose ranks 0 and 2 know of 1 and 3 only through a store.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/substitute.h"
#include "tests/group/folder_store.h"
#include "tests/group/group_fixture.h"

namespace xla_gpu {
namespace {

std::string NewFolder() {
  std::string folder = testing::TempDir() + "/store-XXXXXX";
  EXPECT_NE(mkdtemp(folder.data()), nullptr);
  return folder;
}

absl::StatusOr<Group> OpenHalf(std::string_view device, int64_t half,
                               const std::string& folder,
                               int64_t timeout_ms = 60'000) {
  const std::vector<int64_t> ranks = {half, half + 2};
  Options options;
  options.collective_timeout_ms = timeout_ms;
  ASSIGN_OR_RETURN(auto clients, OpenClients(device, ranks, options));
  return Group::Create(
      clients,
      {kRanks, ranks, std::make_shared<FolderStore>(folder), "halves"});
}

// Each half is a thread, so that they can share simulated GPUs.
class HalvesTest : public GroupTest {
 protected:
  static void OnBoth(const std::function<void(int, const Group&)>& test,
                     int64_t timeout_ms = 60'000) {
    const std::string folder = NewFolder();
    const auto run = [&](int half) {
      ASSERT_OK_AND_ASSIGN(const Group group,
                           OpenHalf(GetParam(), half, folder, timeout_ms));
      test(half, group);
    };
    const std::future<void> other = std::async(std::launch::async, run, 1);
    run(0);
    other.wait();
  }
};

TEST_P(HalvesTest, SurviveDifferentProgramsAndABadFirstRun) {
  OnBoth([](int half, const Group& group) {
    EXPECT_TRUE(FailsWith(CompileBody(group, half == 0 ? kSum : R"(
      x = f32[2] parameter(0)
      ROOT y = f32[2] all-reduce(x), replica_groups={}, to_apply=max_f32)"),
                          "the same calls in the same order"));
    ASSERT_OK_AND_ASSIGN(const auto sum, CompileBody(group, kSum));
    ASSERT_OK_AND_ASSIGN(BufferLists arguments, UploadToAll(group, 1));
    if (half == 1) arguments[1].clear();
    EXPECT_TRUE(FailsWith(sum.Run(arguments), "rank 3 failed"));
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(AllAre(RunOnOnes(group, sum), 4));
  });
}

TEST_P(HalvesTest, RefuseTheSameCollectivesInAnotherOrder) {
  constexpr std::string_view kBody = R"(
      x = s32[2] parameter(0)
      a = s32[2] all-reduce(x), replica_groups={}, to_apply=add_s32
      b = s32[2] all-reduce(a), replica_groups={{0,1},{2,3}}, to_apply=add_s32
      c = s32[2] all-reduce(b), replica_groups=$0, to_apply=add_s32
      ROOT d = s32[2] all-reduce(c), replica_groups=$1, to_apply=add_s32)";
  const std::string first = absl::Substitute(kBody, "{}", "{{0,1},{2,3}}");
  const std::string second = absl::Substitute(kBody, "{{0,1},{2,3}}", "{}");
  OnBoth([&](int half, const Group& group) {
    EXPECT_TRUE(FailsWith(CompileBody(group, half == 0 ? first : second),
                          "the same calls in the same order"));
    EXPECT_OK(CompileBody(group, first));
  });
}

TEST_P(HalvesTest, HearOfAFailureAndStayFailed) {
  OnVisit([](int rank) {
    return rank == 3 ? absl::NotFoundError("no luck") : absl::OkStatus();
  });
  OnBoth([](int, const Group& group) {
    ASSERT_OK_AND_ASSIGN(const auto visit, CompileBody(group, kSumWithVisit));
    EXPECT_TRUE(AllFailWith(RunOnOnes(group, visit), "rank 3 failed"));
    EXPECT_TRUE(AllFailWith(RunOnOnes(group, visit), "rank 3 failed"));
  });
}

TEST_P(HalvesTest, HearOfALaterRefusal) {
  std::promise<void> has_summed;
  OnBoth([&](int half, const Group& group) {
    ASSERT_OK_AND_ASSIGN(const auto sum, CompileBody(group, kSum));
    EXPECT_TRUE(AllAre(RunOnOnes(group, sum), 4));
    if (half == 0) {
      has_summed.set_value();
      EXPECT_TRUE(AllFailWith(RunOnOnes(group, sum), "rank 1 failed"));
    } else {
      has_summed.get_future().wait();
      EXPECT_TRUE(FailsWith(sum.Run(BufferLists(2)), "rank 1 failed"));
    }
  });
}

TEST_P(HalvesTest, NameTheHalfThatStopsCalling) {
  const auto call = [](int half, const absl::StatusOr<GroupExecutable>& sum,
                       const Group& group) {
    if (!sum.ok()) return testing::AssertionFailure() << sum.status();
    const testing::AssertionResult summed = AllAre(RunOnOnes(group, *sum), 4);
    if (half == 1 || !summed) return summed;
    return AllFailWith(RunOnOnes(group, *sum), GetParam() == "cuda"
                                                   ? "ranks 1, 3 are late"
                                                   : "rank 1 is late");
  };
  EXPECT_TRUE(WithSomeTimeLimit([&](int64_t ms) {
    std::promise<testing::AssertionResult> promise;
    const std::shared_future<testing::AssertionResult> named =
        promise.get_future();
    const auto test = [&](int half, const Group& group) {
      const auto sum = CompileBody(group, kSum);
      const testing::AssertionResult outcome = call(half, sum, group);
      if (half == 0) promise.set_value(outcome);
      named.wait();
    };
    OnBoth(test, ms);
    return named.get();
  }));
}

TEST_P(HalvesTest, NameAHalfThatNeverComes) {
  ASSERT_OK_AND_ASSIGN(const Group group,
                       OpenHalf(GetParam(), 0, NewFolder(), /*timeout_ms=*/20));
  EXPECT_TRUE(FailsWith(CompileBody(group, kSum), "rank 1 did not come"));
}

INSTANTIATE_ON_TEST_DEVICES(HalvesTest);

constexpr const char* kFolderVariable = "XLA_GPU_TEST_STORE";

// This program runs the same test again as the second half, which sums once and
// is then killed.
TEST(ProcessesTest, SumOnTheHostAndNoticeADeath) {
  const char* inherited = std::getenv(kFolderVariable);
  const std::string folder = inherited != nullptr ? inherited : NewFolder();
  pid_t child = 0;
  if (inherited == nullptr) {
    std::string program = "/proc/self/exe";
    std::string filter = "--gtest_filter=ProcessesTest.*";
    std::string variable = kFolderVariable + ("=" + folder);
    char* const arguments[] = {program.data(), filter.data(), nullptr};
    char* const environment[] = {variable.data(), nullptr};
    ASSERT_EQ(posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments,
                          environment),
              0);
  }
  ASSERT_OK_AND_ASSIGN(const Group group,
                       OpenHalf("host", inherited != nullptr, folder));
  OnVisit([](int) { return absl::OkStatus(); });
  ASSERT_OK_AND_ASSIGN(const auto visit, CompileBody(group, kSumWithVisit));
  EXPECT_TRUE(AllAre(RunOnOnes(group, visit), 16));
  if (inherited != nullptr) std::raise(HasFailure() ? SIGTERM : SIGKILL);

  EXPECT_TRUE(AllFailWith(RunOnOnes(group, visit), "rank 1 is gone"));
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WTERMSIG(status), SIGKILL);
}

}  // namespace
}  // namespace xla_gpu
