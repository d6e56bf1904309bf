#include "tests/random_program/steps.h"

#include <cstdint>

namespace xla_gpu::random_program {
namespace {

enum class Need : uint8_t {
  kNothing,
  kRoomToNest,
  // The rest need the full repertoire.
  kFull,
  kEntry,     // Only the entry has inexact results.
  kLockstep,  // Devices may take different branches and numbers of trips.
};

struct Step {
  void (*add)(Scope&);
  int weight;
  Need need = Need::kNothing;
};

constexpr Step kSteps[] = {
    {AddElementwise, 36},
    {AddBitcastConvert, 2},
    {AddMap, 1},
    {AddRandomBits, 1},
    {AddBroadcast, 5},
    {AddConcatenate, 4},
    {AddDynamicSlice, 3},
    {AddDynamicUpdateSlice, 4},
    {AddGather, 5},
    {AddPad, 4},
    {AddReshape, 5},
    {AddReverse, 2},
    {AddScatter, 5},
    {AddSlice, 4},
    {AddTranspose, 6},
    {AddConvolution, 3},
    {AddDot, 6},
    {AddReduce, 12},
    {AddReduceWindow, 5},
    {AddSelectAndScatter, 2},
    {AddSort, 3},
    {AddTopK, 2},
    {AddPlumbing, 3},
    {AddCall, 3, Need::kRoomToNest},
    {AddConditional, 3, Need::kRoomToNest},
    {AddWhile, 5, Need::kRoomToNest},
    {AddBatchNorm, 2, Need::kFull},
    {AddCholesky, 1, Need::kFull},
    {AddEmptySlice, 4, Need::kFull},
    {AddRarePlumbing, 2, Need::kFull},
    {AddRng, 1, Need::kFull},
    {AddScale, 1, Need::kFull},
    {AddTriangularSolve, 1, Need::kFull},
    {AddFft, 2, Need::kEntry},
    {AddMathFunction, 14, Need::kEntry},
    {AddCollective, 3, Need::kLockstep},
};
constexpr int kMaxNesting = 2;

int WeightOf(const Step& step, const Scope& scope) {
  if (step.need == Need::kNothing) return step.weight;
  if (step.need == Need::kRoomToNest) {
    return scope.depth() < kMaxNesting ? step.weight : 0;
  }
  if (!scope.is_full()) return 0;
  if (step.need == Need::kFull) return step.weight;
  if (step.need == Need::kEntry) return scope.depth() == 0 ? step.weight : 0;
  if (scope.device_count() == 1) return step.weight;
  // Collectives are what a program on several devices is for.
  return scope.depth() == 0 ? 12 * step.weight : 0;
}

}  // namespace

void AddAnyStep(Scope& scope) {
  int total = 0;
  for (const Step& step : kSteps) total += WeightOf(step, scope);
  int64_t roll = scope.dice().Between(0, total - 1);
  for (const Step& step : kSteps) {
    roll -= WeightOf(step, scope);
    if (roll < 0) return step.add(scope);
  }
}

}  // namespace xla_gpu::random_program
