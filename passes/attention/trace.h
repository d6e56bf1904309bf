#ifndef XLA_GPU_PASSES_ATTENTION_TRACE_H_
#define XLA_GPU_PASSES_ATTENTION_TRACE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "hlo/computation.h"
#include "passes/attention/arrangement.h"

// Follows a product through its users, to see whether they make attention.

namespace xla_gpu {

// What an instruction that depends on the first product holds.
enum class Role : uint8_t {
  // One for each query and key:
  kScore,    // Any element-wise function of the product.
  kShifted,  // The scores, less something for each query.
  kWeight,   // The exponentials of those, scaled or set to zero.
  // Smaller:
  kRow,     // One for each query.
  kResult,  // The second product, or an element-wise function of it.
};

struct Traced {
  Role role = Role::kScore;
  Arrangement arrangement;
  // The first instruction with the same numbers, before moves and widening.
  const Instruction* origin = nullptr;
};

// An operand of one of the products.
struct AttentionFactor {
  Instruction* array = nullptr;
  Arrangement arrangement;
};

struct AttentionTrace {
  // Null if `x` is not a member.
  const Traced* Find(const Instruction* x) const;

  int64_t batch = 1;
  int64_t query_count = 1;
  int64_t key_count = 1;
  int64_t key_width = 1;
  int64_t value_width = 1;
  AttentionFactor queries;
  AttentionFactor keys;
  AttentionFactor values;

  // Operands before users, so the first product comes first.
  std::vector<Instruction*> members;
  std::unordered_map<const Instruction*, Traced> traced;
  const Instruction* scores = nullptr;  // The origin of what the maximum is of.
  const Instruction* second_product = nullptr;
  // The members that other instructions need.
  std::vector<Instruction*> results;
  // Why it cannot be one kernel; empty if it can.
  std::string obstacle;
};

// Empty unless `product`, a dot, leads through a softmax to another.
// `positions` has the place of each instruction in a topological order, by id.
std::optional<AttentionTrace> TraceAttention(
    Instruction& product, std::span<const int64_t> positions);

// Whether `x` only moves the elements of its operand about, keeping them all.
bool OnlyMoves(const Instruction& x);
// Whether `x` is element-wise, and takes an instruction or two.
bool IsCheap(const Instruction& x);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_ATTENTION_TRACE_H_
