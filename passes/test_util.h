#ifndef XLA_GPU_PASSES_TEST_UTIL_H_
#define XLA_GPU_PASSES_TEST_UTIL_H_

#include <string_view>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "passes/pass.h"
#include "target/target.h"

namespace xla_gpu {

// What pass tests compile for unless they say otherwise: an H100.
const Target& TestTarget();

// Runs `pass` and then dead-code elimination, and matches the printed module
// against the `// CHECK` lines of `hlo` with FileCheck.
testing::AssertionResult RewritesAsChecked(const Pass& pass,
                                           std::string_view hlo,
                                           const Target& target = TestTarget());

// Evaluates `hlo` on seeded arguments before and after `pass`. Floats may
// differ by rounding.
testing::AssertionResult PreservesResults(const Pass& pass,
                                          std::string_view hlo,
                                          const Target& target = TestTarget());

// Both of the above.
testing::AssertionResult RewritesCorrectly(const Pass& pass,
                                           std::string_view hlo,
                                           const Target& target = TestTarget());

// The same, for a rewrite that may not change even a rounding or a zero's sign.
testing::AssertionResult RewritesExactly(const Pass& pass, std::string_view hlo,
                                         const Target& target = TestTarget());

// Whether `pass` reports no change and makes none.
testing::AssertionResult LeavesUnchanged(const Pass& pass, std::string_view hlo,
                                         const Target& target = TestTarget());

// The outcome of running `pass` on `hlo`, for tests of its errors.
absl::Status PassStatus(const Pass& pass, std::string_view hlo,
                        const Target& target = TestTarget());

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_TEST_UTIL_H_
