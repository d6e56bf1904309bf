#ifndef XLA_GPU_TESTS_SIM_NCCL_HOOKS_H_
#define XLA_GPU_TESTS_SIM_NCCL_HOOKS_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/sim/common/ask_stand_in.h"

// Lets a test steer and inspect the stand-in for NCCL or RCCL in its own
// process. Breaches of its rules go to the reports of the stand-in driver.

namespace xla_gpu::sim::nccl {

struct Settings {
  int version = 22703;
  // How long anything waits before that is reported as a hang.
  int64_t patience_ms = 600'000;
};

// One operation, as a rank asked for it.
struct Request {
  std::string text;  // "AllReduce sum f32[8] among 4"
  bool is_captured = false;
  bool is_registered = false;  // Whether its buffers are.

  bool operator==(const Request&) const = default;
};

// Thread-safe.
class Hooks {
 public:
  // Starts afresh. All handles become invalid.
  virtual void Reset(const Settings& settings) = 0;

  // Fails the next call named `name`, such as "ncclCommSplit", on `device`.
  virtual void FailCall(std::string_view name, int device) = 0;
  // Gives the communicators on `device` the error of a lost connection.
  virtual void Disconnect(int device) = 0;

  // By kind, such as "communicators"; empty if there are none.
  virtual std::map<std::string, int64_t> LiveResources() = 0;
  // Those of `device` since it was last asked for.
  virtual std::vector<Request> TakeRequests(int device) = 0;
  // How many kernels have run below the highest priority.
  virtual int64_t CountUnhurriedRuns() = 0;

 protected:
  ~Hooks() = default;
};

// Null unless `library` is the stand-in.
inline Hooks* FindHooks(const char* library = "libnccl.so.2") {
  return AskStandIn<Hooks>(library, "XlaGpuNcclHooks");
}

}  // namespace xla_gpu::sim::nccl

#endif  // XLA_GPU_TESTS_SIM_NCCL_HOOKS_H_
