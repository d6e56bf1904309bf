#ifndef XLA_GPU_TESTS_RANDOM_PROGRAM_STEPS_H_
#define XLA_GPU_TESTS_RANDOM_PROGRAM_STEPS_H_

#include <cstdint>
#include <vector>

#include "tests/random_program/scope.h"

// A step adds one operation to a scope, with whatever prepares its operands.

namespace xla_gpu::random_program {

// The most times that the evaluator should run a combiner or a multiply-add.
inline constexpr int64_t kMaxWork = 1200000;

// One of those below.
void AddAnyStep(Scope& scope);

// Uses element-wise operations alone if `x` and all in `scope` are scalars.
Value AddElementwiseOn(Scope& scope, Value x);
void AddElementwise(Scope& scope);
void AddBitcastConvert(Scope& scope);
void AddMap(Scope& scope);
void AddScale(Scope& scope);

void AddRandomBits(Scope& scope);
void AddRng(Scope& scope);

void AddBatchNorm(Scope& scope);
void AddCholesky(Scope& scope);
void AddFft(Scope& scope);
void AddMathFunction(Scope& scope);
void AddTriangularSolve(Scope& scope);

void AddBroadcast(Scope& scope);
void AddConcatenate(Scope& scope);
void AddDynamicSlice(Scope& scope);
void AddDynamicUpdateSlice(Scope& scope);
void AddEmptySlice(Scope& scope);
void AddGather(Scope& scope);
void AddPad(Scope& scope);
void AddReshape(Scope& scope);
void AddReverse(Scope& scope);
void AddScatter(Scope& scope);
void AddSlice(Scope& scope);
void AddTranspose(Scope& scope);

void AddConvolution(Scope& scope);
void AddDot(Scope& scope);
void AddReduce(Scope& scope);
void AddReduceWindow(Scope& scope);
void AddSelectAndScatter(Scope& scope);
void AddSort(Scope& scope);
void AddTopK(Scope& scope);

void AddCall(Scope& scope);
void AddCollective(Scope& scope);
void AddConditional(Scope& scope);
void AddPlumbing(Scope& scope);
void AddRarePlumbing(Scope& scope);
void AddWhile(Scope& scope);

// An operation that commutes and gives the same bits however it is grouped.
struct Fold {
  Opcode opcode;
  Value input;   // Tamed as far as the operation needs.
  double bound;  // Of a result from at least one element.
};
// For folding up to `count` elements of `input`.
Fold ChooseFold(Scope& scope, Value input, int64_t count);
// The combiner that applies each of `folds` to its own pair of scalars.
Computation* FoldComputation(Scope& scope, const std::vector<Fold>& folds);

// Writes a window of random size into `whole`. `start`, if not null, is an
// s32[] that places it along one dimension.
Value Updated(Scope& scope, Value whole, Instruction* start);

// How many products of reals add up to one part of a product.
inline int RealProducts(ElementType type) { return IsComplex(type) ? 2 : 1; }

}  // namespace xla_gpu::random_program

#endif  // XLA_GPU_TESTS_RANDOM_PROGRAM_STEPS_H_
