#include "xla_gpu/group_session.h"

#include <chrono>
#include <cstdint>
#include <memory>
#include <new>
#include <vector>

#include "base/test_macros.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/allocator.h"
#include "runtime/host/host_device.h"

namespace xla_gpu {
namespace {

using ::testing::HasSubstr;

TEST(GroupSessionTest, AnExceptionInAStepFailsTheGroup) {
  constexpr std::chrono::seconds kTimeout(60);
  ASSERT_OK_AND_ASSIGN(const auto device, OpenHostDevice());
  ASSERT_OK_AND_ASSIGN(const auto first, device->CreateStream());
  ASSERT_OK_AND_ASSIGN(const auto second, device->CreateStream());
  Allocator allocator(*device);
  const std::vector<GroupMember> members = {
      {0, 2, kTimeout, first.get(), &allocator},
      {1, 2, kTimeout, second.get(), &allocator}};
  Peers peers({.size = 2, .ranks = {0, 1}}, kTimeout);
  ASSERT_OK_AND_ASSIGN(const auto threads, RankThreads::Start(2));
  ASSERT_OK_AND_ASSIGN(const auto session,
                       GroupSession::Connect(members, peers, *threads));

  const absl::Status status =
      session->RunStep("loading", *threads, [](int64_t index) {
        if (index == 1) throw std::bad_alloc();
        return absl::OkStatus();
      });
  EXPECT_THAT(status.message(), HasSubstr("rank 1"));
  EXPECT_THAT(status.message(), HasSubstr("out of memory on the host"));
  EXPECT_FALSE(session->CheckHealth().ok());
}

}  // namespace
}  // namespace xla_gpu
