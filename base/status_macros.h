#ifndef XLA_GPU_BASE_STATUS_MACROS_H_
#define XLA_GPU_BASE_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"

// Returns from the enclosing function if `expression`, a Status, is an error.
#define RETURN_IF_ERROR(expression)                                     \
  do {                                                                  \
    if (absl::Status macro_status = (expression); !macro_status.ok()) { \
      return macro_status;                                              \
    }                                                                   \
  } while (false)

// Moves the value of `expression`, a StatusOr, into `target`, which may be a
// declaration. Returns its status from the enclosing function if it has none.
#define ASSIGN_OR_RETURN(target, expression)                           \
  XLA_GPU_ASSIGN_OR_RETURN(XLA_GPU_JOIN(status_or_, __LINE__), target, \
                           expression)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define XLA_GPU_ASSIGN_OR_RETURN(holder, target, expression) \
  auto holder = (expression);                                \
  if (!holder.ok()) return std::move(holder).status();       \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)

#define XLA_GPU_JOIN(a, b) XLA_GPU_JOIN_EXPANDED(a, b)
#define XLA_GPU_JOIN_EXPANDED(a, b) a##b

#endif  // XLA_GPU_BASE_STATUS_MACROS_H_
