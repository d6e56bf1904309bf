#ifndef XLA_GPU_BASE_TEST_MACROS_H_
#define XLA_GPU_BASE_TEST_MACROS_H_

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "gtest/gtest.h"

namespace xla_gpu {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Whether `result`, a Status or StatusOr, is an error that mentions `text`.
template <typename T>
testing::AssertionResult FailsWith(const T& result, std::string_view text) {
  const absl::Status status = StatusOf(result);
  if (!status.ok() && status.message().find(text) != std::string_view::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "expected an error that mentions \""
                                     << text << "\", got " << status;
}

}  // namespace xla_gpu

#define EXPECT_OK(expression) \
  EXPECT_EQ(::xla_gpu::StatusOf(expression), absl::OkStatus())
#define ASSERT_OK(expression) \
  ASSERT_EQ(::xla_gpu::StatusOf(expression), absl::OkStatus())

#define ASSERT_OK_AND_ASSIGN(target, expression)                           \
  XLA_GPU_ASSERT_OK_AND_ASSIGN(XLA_GPU_JOIN(status_or_, __LINE__), target, \
                               expression)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define XLA_GPU_ASSERT_OK_AND_ASSIGN(holder, target, expression) \
  auto holder = (expression);                                    \
  ASSERT_TRUE(holder.ok()) << holder.status();                   \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)

#endif  // XLA_GPU_BASE_TEST_MACROS_H_
