#ifndef XLA_GPU_TESTS_HARNESS_H_
#define XLA_GPU_TESTS_HARNESS_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "hlo/literal.h"
#include "xla_gpu/xla_gpu.h"

namespace xla_gpu {

// A test on the device that its parameter names: "host", "warp32" or "warp64"
// for the checking mode, or "cuda".
class EndToEndTest : public testing::TestWithParam<std::string> {
 protected:
  static absl::StatusOr<Client> OpenClient(uint64_t seed = 0);

  // `count` seeds, other ones for each device, unless XLA_GPU_TEST_SEEDS gives
  // a range as FIRST,END.
  static std::vector<uint64_t> Seeds(int count);

  // Compiles and runs `module`, donating the arguments if told to.
  static absl::StatusOr<Literal> Run(const Module& module,
                                     std::span<const Literal> arguments,
                                     uint64_t seed = 0, bool donate = false);
  // The same with a client for each list of arguments. Not for "cuda".
  static absl::StatusOr<std::vector<Literal>> RunOnGroup(
      const Module& module, std::span<const std::vector<Literal>> arguments,
      uint64_t seed);

  // Whether `hlo` gives the evaluator's bits when its arguments are seeded
  // integers of either sign, which keep sums exact in any order.
  static absl::Status MatchesExactly(std::string_view hlo);
  // The same on given arguments, which are donated if `seed` is even.
  static absl::Status MatchesExactly(const Module& module,
                                     std::span<const Literal> arguments,
                                     uint64_t seed);
  // Whether it agrees up to rounding on seeded real numbers.
  static absl::Status MatchesClosely(std::string_view hlo);
};

// A buffer for each array within `values`.
absl::StatusOr<std::vector<Buffer>> UploadArrays(
    const Client& client, std::span<const Literal> values);
// A value of `shape` from a buffer for each of its arrays.
absl::StatusOr<Literal> DownloadArrays(const Shape& shape,
                                       std::span<const Buffer> buffers);
// Both, round a call whose arrays make up a value of the shape `result`.
absl::StatusOr<Literal> RunExecutable(const Client& client,
                                      const Executable& executable,
                                      std::span<const Literal> arguments,
                                      const Shape& result);

// The devices for this test program: those in XLA_GPU_TEST_DEVICES, separated
// by commas, or else the host's three.
std::vector<std::string> TestDevices();

// A module whose entry is `body`, beside the combiners `add_T`, `max_T`,
// `last_T` and the comparators `less_T`, `at_least_T` that it mentions, where
// `T` is an element type. What comes before "---" in `body` goes outside the
// entry.
std::string ModuleWithEntry(std::string_view body);

}  // namespace xla_gpu

#define INSTANTIATE_ON_TEST_DEVICES(suite)                              \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::ValuesIn(TestDevices()), \
                           [](const auto& info) { return info.param; })

#endif  // XLA_GPU_TESTS_HARNESS_H_
