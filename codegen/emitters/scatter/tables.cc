// A scatter into a small output, with a combiner that commutes.
//
// A block takes one batch, and holds several copies of its output in shared
// memory. Each element of a copy belongs to one thread, which applies a fixed
// share of the rows in order, so nothing collides and nothing needs sorting.

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <vector>

#include "base/integer_math.h"
#include "codegen/emitters/scatter/rows.h"

namespace xla_gpu {
namespace {

constexpr int kRowsPerGroup = 4;
// Large tables leave room for few warps, so each must have many loads in
// flight. Small ones need fewer registers to leave room for many.
constexpr int kGroupsInFlightAlone = 8;
constexpr int kGroupsInFlight = 2;
constexpr int kClearedAtOnce = 4;

// The work of one block.
class Batch {
 public:
  Batch(FusionKernel& kernel, const ScatterRows& rows, int tables)
      : kernel_(kernel),
        b_(kernel.b),
        rows_(rows),
        shape_(rows.shape()),
        combine_(rows.scatter()),
        tables_(tables),
        first_destination_(b_.block() * shape_.destinations),
        totals_(b_.Shared(combine_.types()[0],
                          shape_.destinations * b_.threads())) {}

  void Clear() {
    const int64_t count = shape_.destinations * b_.threads();
    b_.ForAcrossBlock(count, std::gcd(count, kClearedAtOnce),
                      [&](const Index& i) {
                        b_.Store(totals_, i, combine_.Identity(b_, 0));
                      });
    b_.Barrier();
  }

  void ApplyRows() {
    const int64_t turns = CeilDiv(shape_.rows, tables_ * kRowsPerGroup);
    const int64_t in_flight =
        std::min<int64_t>(turns, b_.threads() < b_.target().threads_per_block &&
                                         shape_.rows % kRowsPerGroup == 0
                                     ? kGroupsInFlightAlone
                                     : kGroupsInFlight);
    b_.For(CeilDiv(turns, in_flight), [&](const Index& round) {
      std::vector<RowSource::Row> loaded;
      b_.Unrolled(in_flight, [&](const Index& i) {
        const Index group =
            (round * in_flight + i) * tables_ + b_.thread() / shape_.columns;
        std::ranges::move(
            rows_.LoadGroup(kernel_, b_.block() * shape_.rows, shape_.rows,
                            group, kRowsPerGroup, b_.thread() % shape_.columns),
            std::back_inserter(loaded));
      });
      for (const RowSource::Row& row : loaded) ApplyRow(row);
    });
    b_.Barrier();
  }

  // Each destination starts at another table, and so in another bank.
  void AddTablesToOutput() {
    b_.ForAcrossBlock(
        shape_.destinations * shape_.columns, 1, [&](const Index& element) {
          const Index destination = element / shape_.columns;
          const Index column = element % shape_.columns;
          const Index position =
              rows_.Position(first_destination_ + destination, column);
          Variables total(LoadOutputs(kernel_, position));
          b_.For(tables_, [&](const Index& i) {
            const Index owner =
                (destination + i) % tables_ * shape_.columns + column;
            total.Set(combine_(
                total.Get(),
                {b_.Load(totals_, destination * b_.threads() + owner)}));
          });
          StoreOutputs(kernel_, position,
                       combine_.Finish(b_.target(), total.Get()));
        });
  }

 private:
  // A dropped row leaves the last destination as it is, which needs no branch.
  void ApplyRow(const RowSource::Row& row) {
    const Value& destination = row.destination;
    const Value within = Min(
        destination - Cast(b_.Compute(first_destination_), destination.type),
        shape_.destinations - 1);
    const Index at =
        b_.AsIndex(within, shape_.destinations) * b_.threads() + b_.thread();
    const Values old = {b_.Load(totals_, at)};
    b_.Store(totals_, at,
             Select(destination < rows_.nowhere(), combine_(old, row.updates),
                    old)[0]);
  }

  FusionKernel& kernel_;
  KernelBuilder& b_;
  const ScatterRows& rows_;
  const ScatterShape& shape_;
  AssociativeCombiner combine_;
  int64_t tables_;
  Index first_destination_;
  Array totals_;  // By destination and thread.
};

}  // namespace

void EmitScatterTables(FusionEmitter& fusion, const ScatterRows& rows) {
  const int tables = FitTables(rows.scatter(), BlockLimits(fusion.target()))
                         .value_or(Tables())
                         .count;
  fusion.Launch(fusion.AddKernel(rows.shape().batches, tables * rows.columns(),
                                 [&](FusionKernel& kernel) {
                                   Batch batch(kernel, rows, tables);
                                   batch.Clear();
                                   batch.ApplyRows();
                                   batch.AddTablesToOutput();
                                 }));
}

}  // namespace xla_gpu
