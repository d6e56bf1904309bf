#ifndef XLA_GPU_CODEGEN_KERNEL_CACHE_H_
#define XLA_GPU_CODEGEN_KERNEL_CACHE_H_

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "codegen/emitters/fusion_emitter.h"
#include "codegen/lowering/lowering.h"
#include "target/target.h"

namespace xla_gpu {

// Compiled kernels in a folder that any number of processes share. A file for
// each fusion has its plan and names the file of its code object.
//
// Files appear whole, by renaming, and carry a digest of their name and their
// contents. One that is missing, damaged, or from another build or another
// ptxas is not found, and a failure to write one costs only the next
// compilation's time.
class KernelCache {
 public:
  struct Entry {
    FusionPlan plan;
    std::string code_name;
  };

  // Creates the folder if need be.
  static absl::StatusOr<KernelCache> Open(const std::string& folder,
                                          const Target& target, Effort effort);

  // `key` is equal for fusions that get the same kernels.
  std::optional<Entry> Find(std::string_view key) const;
  void Add(std::string_view key, const Entry& entry) const;

  std::optional<CodeObject> FindCode(const std::string& name) const;
  // Returns its name.
  std::string AddCode(const CodeObject& code) const;

 private:
  KernelCache(std::string folder, std::string compiler)
      : folder_(std::move(folder)), compiler_(std::move(compiler)) {}

  std::string NameOf(std::string_view key) const;
  std::optional<std::string> Read(const std::string& name) const;
  void Write(const std::string& name, std::string_view contents) const;

  std::string folder_;
  std::string compiler_;  // All that decides the code, but for the fusion.
};

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_KERNEL_CACHE_H_
