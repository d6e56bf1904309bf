#ifndef XLA_GPU_CODEGEN_EMITTERS_SORTING_SORT_PROBLEM_H_
#define XLA_GPU_CODEGEN_EMITTERS_SORTING_SORT_PROBLEM_H_

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "codegen/emitters/fusion_emitter.h"
#include "hlo/patterns/sort_keys.h"

// Sorts move elements as *bits*: the unsigned integer of the same size.

namespace xla_gpu {

// One of the arrays that every kernel of a fusion takes.
struct FusionArray {
  enum class Kind : uint8_t { kNone, kOperand, kOutput, kScratch };

  static FusionArray NewScratch(FusionEmitter& fusion, ElementType type,
                                int64_t count) {
    return {Kind::kScratch, fusion.AddScratch(type, count)};
  }

  bool exists() const { return kind != Kind::kNone; }
  // As an array of bits.
  Array In(const FusionKernel& kernel) const;

  Kind kind = Kind::kNone;
  int64_t number = 0;
};

// A kernel that zeroes the `count` elements of `array`.
int AddClearingKernel(FusionEmitter& fusion, const FusionArray& array,
                      int64_t count);

// One of the arrays that are put in order together.
struct SortColumn {
  // For `operand`, within a fusion, whose minor dimension is sorted.
  static SortColumn Of(const Instruction& operand);

  // The bits of element `i` of the row that starts at `row_start`.
  Value Load(FusionKernel& kernel, const Index& row_start,
             const Index& i) const;

  ElementType type = ElementType::kPred;
  // Its elements are in memory, or are their places in the row, or are
  // computed.
  FusionArray stored;
  bool is_place = false;
  const Instruction* computed = nullptr;

  bool is_compared = false;
  FusionArray result;
};

// Contiguous rows to sort stably, each by itself.
struct SortProblem {
  // The bits of each compared column, and empty values for the others.
  Values LoadCompared(FusionKernel& kernel, const Index& row_start,
                      const Index& i) const;
  // Key `number` of an element with these `compared` bits, as a u32 or u64
  // whose ascending order is the order wanted.
  Value OrderedKey(KernelBuilder& b, size_t number,
                   const Values& compared) const;
  // The comparator's answer. These hold the bits of the compared columns alone.
  Value Compare(KernelBuilder& b, const Values& first,
                const Values& second) const;

  int64_t rows = 1;
  int64_t length = 0;
  int64_t kept = 0;  // How many of each row's first elements the results hold.
  std::vector<SortColumn> columns;
  std::vector<SortKey> keys;  // Empty if only the comparator knows the order.
  const Computation* comparator = nullptr;
};

ElementType OrderedKeyType(const SortKey& key);
// The `bits` of a value of `key` as a number that ascends in the order wanted.
Value ToOrderedKey(const SortKey& key, const Value& bits);
// The reverse, for a key in total order.
Value FromOrderedKey(const SortKey& key, const Value& ordered);

// Whether `a` is below `b`, where the first value of each matters most.
Value IsLexicographicallyLess(std::span<const Value> a,
                              std::span<const Value> b);

// All scratch arrays come before all kernels. So a plan adds the first, and
// returns what adds and launches the second.
using EmitKernels = std::function<void()>;

// By whichever of the ways below suits the problem and the target.
EmitKernels PlanSort(FusionEmitter& fusion, const SortProblem& problem);

// The longest rows that each of these two sorts in one kernel; 0 if it cannot.
int64_t LongestRowForNetwork(const Target& target, const SortProblem& problem);
int64_t LongestRowForOneMerge(const Target& target, const SortProblem& problem);

// Sorts that take several kernels need `kept` to be `length`.
EmitKernels PlanSortingNetwork(FusionEmitter& fusion,
                               const SortProblem& problem);
EmitKernels PlanMergeSort(FusionEmitter& fusion, const SortProblem& problem);
EmitKernels PlanRadixSort(FusionEmitter& fusion, const SortProblem& problem);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_EMITTERS_SORTING_SORT_PROBLEM_H_
