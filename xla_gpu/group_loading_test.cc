#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "thunks/control_thunks.h"
#include "thunks/library_thunk.h"
#include "xla_gpu/group_states.h"

namespace xla_gpu {
namespace {

// The name of each collective, and the number of its problem.
using Calls = std::vector<std::pair<std::string, int64_t>>;

std::string IdentifyLoopOf(const Calls& calls) {
  Program program = {.name = "step",
                     .library_problems = {{Library::kCollectives, "sum"},
                                          {Library::kCollectives, "max"}}};
  ThunkSequence body;
  for (const auto& [name, problem] : calls) {
    body.push_back(std::make_unique<LibraryThunk>(
        name, Library::kCollectives, problem, std::vector<BufferUse>()));
  }
  program.thunks.push_back(std::make_unique<WhileThunk>(
      "loop", BufferSlice(), ThunkSequence(), std::move(body)));
  return IdentifyProgram(program);
}

TEST(IdentifyProgramTest, TellsApartSchedulesOfEqualCollectives) {
  const std::string first = IdentifyLoopOf({{"a", 0}, {"b", 0}});
  EXPECT_EQ(first, IdentifyLoopOf({{"a", 0}, {"b", 0}}));
  EXPECT_NE(first, IdentifyLoopOf({{"b", 0}, {"a", 0}}));
}

TEST(IdentifyProgramTest, TellsApartOrdersOfProblemsUnderEqualNames) {
  EXPECT_NE(IdentifyLoopOf({{"a", 0}, {"b", 1}, {"c", 0}}),
            IdentifyLoopOf({{"a", 0}, {"b", 1}, {"c", 1}}));
}

}  // namespace
}  // namespace xla_gpu
