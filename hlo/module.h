#ifndef XLA_GPU_HLO_MODULE_H_
#define XLA_GPU_HLO_MODULE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "hlo/computation.h"

namespace xla_gpu {

class SourceText;

// Says that a result may reuse the memory of an argument, if the caller
// donates it. Each index is a path through tuples to an array.
struct InputOutputAlias {
  Dims output_index;
  int64_t parameter = 0;
  Dims parameter_index;
  bool must_alias = false;
};

// A program: computations that call one another, one of them the entry.
class Module {
 public:
  // The verifier allows no longer chain of calls, so code may recurse on them.
  static constexpr int kMaxCallDepth = 200;

  explicit Module(std::string name);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  const std::string& name() const { return name_; }

  Computation* entry() const { return entry_; }
  void set_entry(Computation* entry) { entry_ = entry; }
  // All of them, callees before their callers.
  std::vector<Computation*> Computations() const;

  // An empty one. A suffix is added to `name` if it is taken.
  Computation* AddComputation(std::string_view name);
  // A copy of `original`, which shares its callees.
  Computation* CloneComputation(const Computation& original);
  // Destroys those that the entry never reaches. Returns whether there were
  // any.
  bool RemoveUnreachableComputations();

  const std::vector<InputOutputAlias>& aliases() const { return aliases_; }
  void set_aliases(std::vector<InputOutputAlias> aliases) {
    aliases_ = std::move(aliases);
  }

  // The header's attributes other than the aliases, as written.
  const std::vector<Annotation>& annotations() const { return annotations_; }
  // The text of the one called `name`; empty if there is none.
  std::string_view annotation(std::string_view name) const;
  void set_annotations(std::vector<Annotation> annotations) {
    annotations_ = std::move(annotations);
  }
  // The header's `replica_count` and `num_partitions`, or 1. The program runs
  // on their product of devices: replica r, partition p has the rank
  // r * partition_count() + p.
  int64_t replica_count() const;
  int64_t partition_count() const;
  int64_t device_count() const { return replica_count() * partition_count(); }
  // The sections from `FileNames` to `StackFrames`, which `metadata` refers to.
  const std::string& stack_frames() const { return stack_frames_; }
  void set_stack_frames(std::string text) { stack_frames_ = std::move(text); }

  // The text that locations refer to. Clones share it.
  const std::shared_ptr<const SourceText>& source() const { return source_; }
  void set_source(std::shared_ptr<const SourceText> source) {
    source_ = std::move(source);
  }

  std::unique_ptr<Module> Clone() const;

  // "file:line:column: severity: message", then the line of text and a caret.
  std::string Describe(Location location, std::string_view severity,
                       std::string_view message) const;

 private:
  std::string name_;
  Computation* entry_ = nullptr;
  std::vector<std::unique_ptr<Computation>> computations_;
  std::unique_ptr<NameSet> names_;
  std::vector<InputOutputAlias> aliases_;
  std::vector<Annotation> annotations_;
  std::string stack_frames_;
  std::shared_ptr<const SourceText> source_;
};

// The position among `shape.Leaves()` of the leaf at `path`, which is valid.
int64_t LeafNumber(const Shape& shape, const Dims& path);

// An error about `instruction` that shows its place in the source.
absl::Status ErrorAt(
    const Instruction& instruction, std::string_view message,
    absl::StatusCode code = absl::StatusCode::kInvalidArgument);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_MODULE_H_
