#ifndef XLA_GPU_PASSES_MEMORY_VALUE_FLOW_H_
#define XLA_GPU_PASSES_MEMORY_VALUE_FLOW_H_

#include <cstdint>
#include <span>
#include <vector>

#include "hlo/computation.h"

namespace xla_gpu {

// Whether its value is among the constants that each device is given.
bool IsConstantOfDevice(const Instruction& instruction);

// Which arrays the instructions of a routine make, pass on and read. Tuples,
// reshapes, barriers and what a loop leaves untouched only pass arrays on, and
// so do not count as reading them. So does a done: its start does the work.
// Times are places in the instruction order.
class ValueFlow {
 public:
  struct Value {
    const Instruction* producer = nullptr;
    int64_t leaf = 0;  // Of the producer's result.
    int64_t bytes = 0;
    int64_t made_at = 0;       // -1 for inputs.
    int64_t last_read_at = 0;  // Past the end for outputs.
    // The first in its chain of in-place updates, which all share a buffer.
    int64_t origin = 0;
  };

  // Says that an instruction's leaf `result` overwrites one of its operands'.
  struct Update {
    int64_t operand = 0;
    int64_t operand_leaf = 0;
    int64_t result = 0;
    int64_t old_value = 0;  // The number of what is overwritten.
  };

  explicit ValueFlow(const Computation& computation);

  // The inputs come first, in their order.
  std::span<const Value> values() const { return values_; }
  const Value& value(int64_t number) const { return values_[number]; }
  int64_t input_count() const { return input_count_; }
  std::span<const int64_t> outputs() const { return ValuesOf(root_); }

  // One for each leaf of the instruction's result.
  std::span<const int64_t> ValuesOf(const Instruction& instruction) const {
    return leaves_[instruction.id()];
  }
  // The same, but of a start only those that its done gives.
  std::span<const int64_t> ResultsOf(const Instruction& instruction) const;
  // One for each leaf of each operand; none if it only passes them on.
  std::vector<int64_t> ReadsOf(const Instruction& instruction) const;
  std::span<const Update> UpdatesOf(const Instruction& instruction) const {
    return updates_[instruction.id()];
  }

  // When the last value in the chain that starts at `origin` is last read.
  int64_t ChainEnd(int64_t origin) const {
    return values_[chain_last_[origin]].last_read_at;
  }
  // Whether `value` can be written where the chain from `origin` was: that is
  // dead by then, or each element is read only to compute its replacement.
  bool CanFollow(int64_t origin, int64_t value) const;

 private:
  void Trace(const Instruction& instruction, int64_t time);
  void TraceStart(const Instruction& start, int64_t result_index, int64_t time);
  int64_t AddValue(const Instruction& producer, int64_t leaf, int64_t bytes,
                   int64_t time);

  const Instruction& root_;
  std::vector<Value> values_;
  std::vector<int64_t> chain_last_;  // By origin.
  int64_t input_count_ = 0;
  std::vector<std::vector<int64_t>> leaves_;  // By instruction id.
  std::vector<std::vector<Update>> updates_;  // Likewise.
};

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_MEMORY_VALUE_FLOW_H_
