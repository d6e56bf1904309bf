#ifndef XLA_GPU_XLA_GPU_C_API_HANDLES_H_
#define XLA_GPU_XLA_GPU_C_API_HANDLES_H_

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "xla_gpu/c_api/c_api.h"
#include "xla_gpu/xla_gpu.h"

// A struct of the C API is the base of a handle, which owns what the struct
// points to. Handles are therefore neither copied nor moved.

namespace xla_gpu {

class StringList {
 public:
  explicit StringList(std::vector<std::string> strings);
  StringList(const StringList&) = delete;
  StringList& operator=(const StringList&) = delete;

  XlaGpuStrings view() const { return {pointers_.data(), pointers_.size()}; }

 private:
  std::vector<std::string> strings_;
  std::vector<const char*> pointers_;
};

// Copies of strings that end in a zero and stay where they are.
class StringPool {
 public:
  const char* Keep(std::string_view text) {
    return strings_.emplace_back(text).c_str();
  }

 private:
  std::deque<std::string> strings_;
};

// Handles, and an array of pointers to their structs.
template <typename Struct, typename Handle>
class HandleList {
 public:
  template <typename... Arguments>
  void Add(Arguments&&... arguments) {
    pointers_.push_back(
        &handles_.emplace_back(std::forward<Arguments>(arguments)...));
  }

  const Struct* const* data() const { return pointers_.data(); }
  size_t size() const { return pointers_.size(); }

 private:
  std::deque<Handle> handles_;
  std::vector<const Struct*> pointers_;
};

struct ModuleHandle : XlaGpuModule {
  ModuleHandle(std::unique_ptr<Module> read, std::vector<std::string> warned);

  const std::unique_ptr<Module> module;
  const StringList warning_list;
};

const Module& Unwrap(const XlaGpuModule* module);

const XlaGpuBytes* MakeBytes(std::string bytes);

XlaGpuStats StatsOf(const Executable::Info& info);

// Runs `body`, and returns its error or null. No exception may reach C, so
// each is an error too.
const XlaGpuError* Attempt(absl::FunctionRef<absl::Status()> body);

absl::StatusOr<Options> WithOptions(Options options,
                                    std::span<const XlaGpuOption> changes);

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_C_API_HANDLES_H_
