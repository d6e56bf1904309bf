#ifndef XLA_GPU_XLA_GPU_XLA_GPU_H_
#define XLA_GPU_XLA_GPU_XLA_GPU_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/literal.h"
#include "hlo/module.h"
#include "runtime/counters.h"
#include "xla_gpu/options.h"

// The public API: parse, open a device, compile, upload, run, download. See
// examples/quickstart.cc.
//
// `Client`, `Executable` and `Buffer` are handles. Copies refer to the same
// thing, which lives until the last of them goes, in whatever order. Any number
// of threads may use them, except that a buffer has no other use while it is
// being donated. The work of one client runs in the order of the calls.

namespace xla_gpu {

// Reads and verifies HLO text. Errors read "file:line:column: error: ...", and
// warnings of the same form are appended to `warnings`.
absl::StatusOr<std::unique_ptr<Module>> ParseModule(
    std::string text, std::string_view file_name = "<text>",
    std::vector<std::string>* warnings = nullptr);

// The same for a file; "-" is the standard input.
absl::StatusOr<std::unique_ptr<Module>> ReadModule(
    const std::string& path, std::vector<std::string>* warnings = nullptr);

// An immutable array on a device.
class Buffer {
 public:
  const Shape& shape() const;
  // Whether a result has taken its memory over, which ends its use.
  bool is_donated() const;

  // Waits until the array has been computed, and copies it to the host.
  absl::StatusOr<Literal> Download() const;

 private:
  friend class Client;
  friend class Executable;
  struct State;

  explicit Buffer(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

struct RunOptions {
  // The positions of arguments that the caller can do without. Each one that
  // the module aliases with a result becomes that result, which saves a copy.
  std::vector<int64_t> donate;
  // If set, receives what the call took.
  Counters* counters = nullptr;
};

// A compiled module, loaded on a client's device. Its arguments and results are
// arrays: tuples are flattened, depth first, and tokens are left out.
class Executable {
 public:
  struct Info {
    std::vector<Shape> argument_shapes;
    std::vector<Shape> result_shapes;
    double compile_seconds = 0;
    int64_t kernels = 0;       // Distinct ones.
    int64_t launch_sites = 0;  // A loop body counts once.
    int64_t temporary_bytes = 0;
    // Where the compiler declined a fast path, and why.
    std::vector<std::string> remarks;
  };

  const Info& info() const;

  // May return before the results are ready; using them waits. Running out of
  // memory is `ResourceExhausted`, and leaves the client and arguments usable.
  absl::StatusOr<std::vector<Buffer>> Run(const std::vector<Buffer>& arguments,
                                          const RunOptions& options = {}) const;

 private:
  friend class Client;
  struct State;

  explicit Executable(std::shared_ptr<State> state)
      : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

// One device and its memory.
class Client {
 public:
  // If "auto" passes over a GPU that cannot be used, `warnings` gets the
  // reason.
  static absl::StatusOr<Client> Open(
      const Options& options = {},
      std::vector<std::string>* warnings = nullptr);

  // For people: "NVIDIA H100 (sm_90, 79.2 GiB)".
  std::string DescribeDevice() const;
  MemoryStats memory_stats() const;

  absl::StatusOr<Executable> Compile(const Module& module) const;
  absl::StatusOr<Buffer> Upload(const Literal& array) const;

  // Waits for all calls made so far.
  absl::Status Synchronize() const;

 private:
  friend class Buffer;
  friend class Executable;
  struct State;

  explicit Client(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_XLA_GPU_H_
