#include "passes/loops/slice_offset.h"

#include <utility>
#include <vector>

#include "hlo/evaluator/evaluator.h"
#include "hlo/patterns/trip_count.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

// Bounds the instructions that one start is followed through.
constexpr int kMostSteps = 1024;

std::optional<Literal> ScalarOnTrip(Site site, const Trip& trip,
                                    int& steps_left) {
  site = SourceOf(std::move(site), steps_left);
  const Instruction& x = *site.instruction;
  const Shape& shape = ShapeOf(site);
  if (steps_left < 0 || shape.element_count() != 1) return std::nullopt;
  if (trip.loop != nullptr && &x == trip.loop->callee(1)->parameter(0)) {
    const std::optional<Counter> counter = MatchCounter(*trip.loop, site.leaf);
    if (!counter || !counter->start) return std::nullopt;
    return Literal::IntScalar(counter->type, counter->After(trip.number));
  }
  if (x.opcode() == Opcode::kConstant) return x.literal().Leaves()[site.leaf];
  if (!IsElementwise(x.opcode())) return std::nullopt;
  std::vector<Literal> operands;
  for (int64_t i = 0; i < x.operand_count(); ++i) {
    const std::optional<Literal> value =
        ScalarOnTrip(site.Operand(i), trip, steps_left);
    if (!value) return std::nullopt;
    operands.push_back(value->Reshaped(x.operand(i)->shape()));
  }
  absl::StatusOr<Literal> value = Evaluate(x, operands);
  return value.ok() ? std::optional(*std::move(value)) : std::nullopt;
}

std::optional<int64_t> StartOnTrip(const Site& slice, int64_t d,
                                   const Trip& trip) {
  const Instruction& x = *slice.instruction;
  if (x.opcode() == Opcode::kSlice) return x.attrs<SliceAttrs>().slice[d].start;
  const int64_t room = x.operand(0)->shape().dim(d) - WindowShape(x).dim(d);
  if (room == 0) return 0;
  int steps_left = kMostSteps;
  const int64_t first_start = x.operand_count() - x.shape().rank();
  const std::optional<Literal> start =
      ScalarOnTrip(slice.Operand(first_start + d), trip, steps_left);
  if (!start) return std::nullopt;
  return ClampedStart(*start, room);
}

}  // namespace

const Shape& WindowShape(const Instruction& slice) {
  return slice.opcode() == Opcode::kDynamicUpdateSlice
             ? slice.operand(1)->shape()
             : slice.shape();
}

bool IsContiguous(const Instruction& slice) {
  const Shape& window = WindowShape(slice);
  bool is_partial = false;
  for (int64_t d = window.rank() - 1; d >= 0; --d) {
    const bool is_strided = slice.opcode() == Opcode::kSlice &&
                            slice.attrs<SliceAttrs>().slice[d].stride != 1;
    if (window.dim(d) > 1 && (is_partial || is_strided)) return false;
    is_partial |= window.dim(d) < slice.operand(0)->shape().dim(d);
  }
  return true;
}

std::optional<int64_t> SliceOffset(const Site& slice, const Trip& trip) {
  const Shape& array = slice.instruction->operand(0)->shape();
  int64_t position = 0;
  for (int64_t d = 0; d < array.rank(); ++d) {
    const std::optional<int64_t> start = StartOnTrip(slice, d, trip);
    if (!start) return std::nullopt;
    position = position * array.dim(d) + *start;
  }
  return position * ByteWidth(array.type());
}

}  // namespace xla_gpu
