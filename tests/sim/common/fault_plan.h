#ifndef XLA_GPU_TESTS_SIM_COMMON_FAULT_PLAN_H_
#define XLA_GPU_TESTS_SIM_COMMON_FAULT_PLAN_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace xla_gpu::sim {

// Counts calls to a driver, and picks the one that is to fail.
class FaultPlan {
 public:
  // Picks call `number` from now, counting from 1: among all calls, or among
  // those called `name`. 0 picks none.
  void FailCall(int64_t number, std::string_view name = {}) {
    remaining_ = number;
    name_ = name;
    failed_call_.clear();
  }

  // Counts a call, and returns whether it is the one.
  bool ShouldFail(std::string_view name) {
    ++calls_;
    if (remaining_ <= 0 || (!name_.empty() && name != name_)) return false;
    if (--remaining_ > 0) return false;
    failed_call_ = name;
    return true;
  }

  int64_t calls() const { return calls_; }
  // Empty until the picked call has come.
  const std::string& failed_call() const { return failed_call_; }

 private:
  int64_t calls_ = 0;
  int64_t remaining_ = 0;
  std::string name_;
  std::string failed_call_;
};

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_COMMON_FAULT_PLAN_H_
