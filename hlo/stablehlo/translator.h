#ifndef XLA_GPU_HLO_STABLEHLO_TRANSLATOR_H_
#define XLA_GPU_HLO_STABLEHLO_TRANSLATOR_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hlo/builder.h"
#include "hlo/module.h"
#include "hlo/source_text.h"
#include "hlo/stablehlo/meshes.h"
#include "hlo/stablehlo/origins.h"
#include "hlo/stablehlo/program.h"
#include "hlo/text/expansion.h"

namespace xla_gpu::stablehlo {

using Values = std::vector<Instruction*>;

// A computation that is being built, and the values that it has so far.
struct Scope {
  Computation& computation;
  std::unordered_map<ValueId, Instruction*> values;
  int repeats = 0;  // Operations of other scopes that it has done again.
};

// Walks the functions and regions of a program, and has each operation's rule
// add its instructions. A function becomes a computation when first called.
//
// A computation cannot see the values of another. So a constant is made afresh
// in each that uses it, and the rules for loops and branches pass in what else
// their regions capture. A combiner can be passed nothing, but it repeats the
// few operations on constants that it may have come to share with its caller.
class Translator {
 public:
  Translator(const Program& program, SourceText& source, Module& module)
      : program_(program),
        origins_(source),
        module_(module),
        definitions_(program.value_count()) {}

  const Program& program() const { return program_; }
  Module& module() const { return module_; }
  Origins& origins() { return origins_; }
  Meshes& meshes() { return meshes_; }
  // Those of the manual computations around what is being translated.
  ManualAxes& manual_axes() { return manual_axes_; }

  absl::Status AddFunction(const Operation& function);
  absl::StatusOr<Computation*> Function(std::string_view name);
  // A new computation whose parameters are the region's arguments, and whose
  // root is its one result or a tuple of them.
  absl::StatusOr<Computation*> ComputationOf(const Region& region,
                                             std::string_view name);
  // Adds the region's operations to `scope`, and returns its results.
  absl::StatusOr<Values> Inline(const Region& region,
                                std::span<Instruction* const> arguments,
                                Scope& scope);
  // What `regions` use from outside, but for constants, in the order of use.
  std::vector<ValueId> Captures(std::span<const Region> regions) const;
  absl::StatusOr<Values> Lookup(std::span<const ValueId> values, Scope& scope);

  // The text of a custom call's attributes. A module may have only so much.
  absl::StatusOr<std::string> ConfigText(const Attribute& attribute);
  // Likewise, of the lists that each use of a shared attribute expands to.
  absl::Status CountDeviceLists(int64_t bytes);

  // Gives `error` a place and a subject, unless an inner operation has.
  absl::Status At(const Place& place, std::string_view subject,
                  const absl::Status& error);

 private:
  struct FunctionEntry {
    const Operation* operation = nullptr;
    bool is_started = false;
    // Its shardings mean different things in different manual computations.
    std::map<ManualAxes, Computation*> computations;
  };

  absl::Status Translate(const Operation& operation, Scope& scope);
  absl::Status CheckResults(const Operation& operation,
                            const Values& results) const;
  absl::Status CheckConstant(const Operation& operation) const;
  bool IsConstant(ValueId value) const;
  // Gives `scope` a value that is defined outside it.
  absl::Status Remake(ValueId value, Scope& scope);

  const Program& program_;
  Origins origins_;
  Meshes meshes_;
  ManualAxes manual_axes_;
  Module& module_;
  std::unordered_map<std::string_view, FunctionEntry> functions_;
  // By `ValueId`. Null until translated, and for an argument.
  std::vector<const Operation*> definitions_;
  int depth_ = 0;
  int64_t config_bytes_ = 0;
  Expansion expansion_;
  bool error_has_place_ = false;
};

// The one value, or a tuple of any other number.
Instruction* Pack(HloBuilder builder, Values values);
// The reverse, given that number.
Values Unpack(HloBuilder builder, Instruction* packed, int64_t count);
// A tensor attribute. Equal elements become a broadcast, and take no memory.
Instruction* AddTensor(HloBuilder builder, const Attribute& tensor);

}  // namespace xla_gpu::stablehlo

#endif  // XLA_GPU_HLO_STABLEHLO_TRANSLATOR_H_
