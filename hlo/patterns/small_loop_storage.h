#ifndef XLA_GPU_HLO_PATTERNS_SMALL_LOOP_STORAGE_H_
#define XLA_GPU_HLO_PATTERNS_SMALL_LOOP_STORAGE_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/computation.h"

namespace xla_gpu {

// What one routine of a small loop keeps in places.
struct LoopStorage {
  enum class Role : uint8_t {
    kUnused,
    kInline,  // Computed where it is needed.
    kView,    // Stands for arrays that its operands have in places.
    kStored,  // A parameter, or the result of a step.
  };
  std::vector<Role> roles;  // By instruction id.
  int64_t widest = 1;
};

// Stores what threads must compute together, what would else be computed twice,
// and what must be read before it is overwritten. An error says why the routine
// does not suit one block.
absl::StatusOr<LoopStorage> ChooseLoopStorage(const Computation& routine);

// Whether each element comes from its operands' at the same row-major position.
bool ReadsInStep(const Instruction& instruction);

// The error "%name (shape) <problem>".
absl::Status Unsuited(const Instruction& instruction, std::string_view problem);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_PATTERNS_SMALL_LOOP_STORAGE_H_
