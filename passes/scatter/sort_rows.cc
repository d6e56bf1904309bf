#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "base/integer_math.h"
#include "hlo/module.h"
#include "passes/building.h"
#include "passes/scatter/expansions.h"
#include "passes/scatter/row_form.h"

namespace xla_gpu {
namespace {

// Kernels load this many adjacent keys at once if the rows are a multiple.
constexpr int64_t kRowMultiple = 8;
// A row this small is sorted along with its key: fetching it afterwards would
// move a whole sector.
constexpr int64_t kMostCarriedBytes = 8;

// Orders by the low `bits` of the first operand. The mask tells the sort that
// it need look at no others.
Computation* KeyOrder(const Instruction& scatter,
                      const std::vector<Instruction*>& operands, int bits) {
  Computation* order = AddComparator(scatter, "by_key", operands);
  HloBuilder b(*order, scatter.location());
  Instruction* mask = b.Constant(Literal::IntScalar(operands[0]->shape().type(),
                                                    (uint64_t{1} << bits) - 1));
  order->set_root(b.Compare(Comparison::kLt,
                            b.Binary(Opcode::kAnd, order->parameter(0), mask),
                            b.Binary(Opcode::kAnd, order->parameter(1), mask)));
  return order;
}

// Sorts `keys`, which are at most `largest`, and `payloads` with them.
std::vector<Instruction*> SortByKey(RowForm& form, Instruction* keys,
                                    int64_t largest,
                                    std::vector<Instruction*> payloads) {
  HloBuilder& b = form.builder();
  const int bits = std::bit_width(static_cast<uint64_t>(largest));
  if (bits <= 16) keys = b.Convert(keys, ElementType::kU16);
  std::vector<Instruction*> operands = std::move(payloads);
  operands.insert(operands.begin(), keys);
  return StableSort(b, operands, 1, KeyOrder(form.scatter(), operands, bits));
}

// What each operand's combiner does nothing with, if all have such a value.
std::vector<Literal> Identities(const Instruction& scatter) {
  std::vector<Literal> identities;
  for (const Opcode operation : AssociativeOperations(*scatter.callee())
                                    .value_or(std::vector<Opcode>())) {
    std::optional<Literal> identity = IdentityOf(
        operation, scatter.operand(std::ssize(identities))->shape().type());
    if (!identity) return {};
    identities.push_back(*std::move(identity));
  }
  return identities;
}

Instruction* SortScalars(RowForm& form, int64_t rows) {
  HloBuilder& b = form.builder();
  Instruction* keys = form.Keys(rows);
  const Dims dims = keys->shape().dims();
  std::vector<Instruction*> updates = form.Updates(rows);
  for (Instruction*& x : updates) x = b.Reshape(x, dims);

  // If the other keys just fill their bytes, that of dropped rows would cost
  // the sort a whole pass. Those become updates that change nothing instead.
  int64_t largest = form.shape().destinations;
  const std::vector<Literal> identities = Identities(form.scatter());
  if ((largest == 1 << 8 || largest == 1 << 16 || largest == 1 << 24) &&
      !identities.empty()) {
    Instruction* kept =
        b.Compare(Comparison::kLt, keys, form.Like(keys, largest));
    for (size_t i = 0; i < updates.size(); ++i) {
      updates[i] = b.Select(kept, updates[i], b.Splat(identities[i], dims));
    }
    keys = b.Binary(Opcode::kMinimum, keys, form.Like(keys, --largest));
  }
  const std::vector<Instruction*> sorted =
      SortByKey(form, keys, largest, std::move(updates));
  return form.ScatterSorted(sorted[0], {sorted.begin() + 1, sorted.end()});
}

// The gather will be fused into the scatter's kernel, so no update is copied.
Instruction* SortRowNumbers(RowForm& form, int64_t rows) {
  HloBuilder& b = form.builder();
  const ScatterShape& shape = form.shape();
  const Shape numbers(
      shape.batches * rows <= std::numeric_limits<int32_t>::max()
          ? ElementType::kS32
          : ElementType::kS64,
      {shape.batches, rows});
  const std::vector<Instruction*> sorted = SortByKey(
      form, form.Keys(rows), shape.destinations, {b.Iota(numbers, 1)});
  Instruction* order = sorted[1];
  if (shape.batches > 1) {
    Instruction* batch = b.Iota(Shape(numbers.type(), {shape.batches}), 0);
    Instruction* first =
        b.Binary(Opcode::kMultiply, batch, form.Like(batch, shape.rows));
    order =
        b.Binary(Opcode::kAdd, order, b.Broadcast(first, numbers.dims(), {0}));
  }
  return form.ScatterSorted(sorted[0], form.GatherUpdates(order));
}

}  // namespace

Instruction* SortRows(const Instruction& scatter) {
  RowForm form(scatter);
  const int64_t rows = RoundUp(form.shape().rows, kRowMultiple);
  int64_t bytes = 0;
  for (const Instruction* updates : UpdatesOf(scatter)) {
    bytes += ByteWidth(updates->shape().type());
  }
  return form.shape().columns == 1 && bytes <= kMostCarriedBytes
             ? SortScalars(form, rows)
             : SortRowNumbers(form, rows);
}

}  // namespace xla_gpu
