#ifndef XLA_GPU_TESTS_SCATTER_FIXTURE_H_
#define XLA_GPU_TESTS_SCATTER_FIXTURE_H_

#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/status_macros.h"
#include "tests/harness.h"
#include "tests/scatter/problem.h"

namespace xla_gpu {

// Compiles once to run on many distributions.
class ScatterFixture : public EndToEndTest {
 protected:
  static absl::StatusOr<Executable> Compile(const Client& client,
                                            const ScatterProblem& problem) {
    ASSIGN_OR_RETURN(const auto module, ParseModule(problem.Hlo()));
    return client.Compile(*module);
  }

  // The results, as a tuple.
  static absl::StatusOr<Literal> Call(const Client& client,
                                      const Executable& executable,
                                      const std::vector<Literal>& arguments) {
    return RunExecutable(client, executable, arguments,
                         Shape::Tuple(executable.info().result_shapes));
  }
};

}  // namespace xla_gpu

#endif  // XLA_GPU_TESTS_SCATTER_FIXTURE_H_
