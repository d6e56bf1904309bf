// Scatter, in place and with no atomics. Updates to one element are applied in
// the order of their indices, so any combiner gives the evaluator's bits.
//
// The updates are seen as rows. A row goes to one place along the indexed
// dimensions, and its columns cover the window in the others. Two rows then hit
// either the same elements or none in common.

#include <algorithm>
#include <numeric>

#include "base/integer_math.h"
#include "codegen/emitters/fusion_emitter.h"
#include "codegen/emitters/sorting_network.h"

namespace xla_gpu {
namespace {

// Up to here, applying rows one after another beats sorting them.
constexpr int64_t kMostSerialRows = 32;
// From here, a window that may overlap others is worth a launch of its own.
constexpr int64_t kLeastWindowToLaunch = 16384;

class ScatterEmitter {
 public:
  ScatterEmitter(FusionEmitter& fusion, const Instruction& scatter)
      : fusion_(fusion),
        scatter_(scatter),
        attrs_(scatter.attrs<ScatterAttrs>()),
        sizes_(scatter.operand(0)->shape().dims()),
        updates_(scatter.operands().last(InPlaceOperandCount(scatter))),
        update_sizes_(updates_[0]->shape().dims()),
        batch_dims_(OtherDims(update_sizes_.size(), attrs_.update_window_dims)),
        window_dims_(OtherDims(sizes_.size(), attrs_.inserted_window_dims)),
        window_(sizes_.size(), 1) {
    for (size_t i = 0; i < window_dims_.size(); ++i) {
      window_[window_dims_[i]] = update_sizes_[attrs_.update_window_dims[i]];
    }
    // A window that spans its dimension can start in one place only.
    for (int64_t d = 0; d < sizes_.size(); ++d) {
      const bool moves =
          std::ranges::count(attrs_.scatter_dims_to_operand_dims, d) != 0 &&
          window_[d] < sizes_[d];
      (moves ? moving_dims_ : fixed_dims_).push_back(d);
    }
    index_count_ = Product(Pick(update_sizes_, batch_dims_));
    rows_ = index_count_ * Product(Pick(window_, moving_dims_));
    columns_ = Product(Pick(window_, fixed_dims_));
    destinations_ = Product(Pick(sizes_, moving_dims_));
  }

  void Emit() {
    if (index_count_ == 1 || (attrs_.unique_indices && rows_ == index_count_)) {
      LaunchOverColumns(
          rows_, [&](FusionKernel& kernel, const Index& row,
                     const Index& column) { ApplyRow(kernel, row, column); });
    } else if (rows_ / index_count_ >= kLeastWindowToLaunch) {
      LaunchForEachIndex();
    } else if (rows_ <= kMostSerialRows) {
      LaunchOverColumns(
          1, [&](FusionKernel& kernel, const Index&, const Index& column) {
            kernel.b.For(rows_, [&](const Index& row) {
              ApplyRow(kernel, row, column);
            });
          });
    } else {
      SortRows();
      LaunchOverColumns(
          rows_, [&](FusionKernel& kernel, const Index& first,
                     const Index& column) { ApplyRun(kernel, first, column); });
    }
  }

 private:
  void LaunchOverColumns(
      int64_t rows,
      absl::FunctionRef<void(FusionKernel&, const Index&, const Index&)>
          visit) {
    fusion_.Launch(
        fusion_.AddLoopKernel(rows * columns_, fusion_.LanesFor(columns_),
                              [&](FusionKernel& kernel, const Index& at) {
                                visit(kernel, at / columns_, at % columns_);
                              }));
  }

  void LaunchForEachIndex() {
    const int64_t window_rows = rows_ / index_count_;
    const int number = fusion_.AddLoopKernel(
        window_rows * columns_, fusion_.LanesFor(columns_),
        [&](FusionKernel& kernel, const Index& at) {
          const Index index =
              kernel.b.AsIndex(kernel.b.ScalarArgument(0), index_count_);
          ApplyRow(kernel, index * window_rows + at / columns_, at % columns_);
        },
        /*scalar_count=*/1);
    for (int64_t index = 0; index < index_count_; ++index) {
      fusion_.Launch(number, {index});
    }
  }

  Coordinates BatchOf(const Index& row) const {
    return Delinearize(row / (rows_ / index_count_),
                       Pick(update_sizes_, batch_dims_));
  }

  Coordinates OffsetOf(const Index& row) const {
    return Put(
        Coordinates(sizes_.size()), moving_dims_,
        Delinearize(row % (rows_ / index_count_), Pick(window_, moving_dims_)));
  }

  Coordinates WithColumn(const Coordinates& place, const Index& column) const {
    return Put(place, fixed_dims_,
               Delinearize(column, Pick(window_, fixed_dims_)));
  }

  // The row's place among the moving dimensions, or `destinations_` if any of
  // its window is out of range.
  Value DestinationOf(FusionKernel& kernel, const Index& row) const {
    KernelBuilder& b = kernel.b;
    Coordinates place = OffsetOf(row);
    Value fits;
    for (size_t i = 0; i < attrs_.scatter_dims_to_operand_dims.size(); ++i) {
      const int64_t d = attrs_.scatter_dims_to_operand_dims[i];
      const Value start =
          EmitIndexComponent(kernel.elements, scatter_.operand(updates_.size()),
                             attrs_.index_vector_dim, BatchOf(row), i);
      const Index clamped = b.Clamped(start, sizes_[d] - window_[d]);
      fits = Both(fits, Cast(b.Compute(clamped), ElementType::kS64) ==
                            Cast(start, ElementType::kS64));
      place[d] = place[d] + clamped;
    }
    const Index destination =
        Linearize(Take(place, moving_dims_), Pick(sizes_, moving_dims_));
    return Select(fits,
                  Cast(b.Compute(destination), TypeToCount(destinations_)),
                  destinations_);
  }

  Values Combine(FusionKernel& kernel, Values current, const Index& row,
                 const Index& column) const {
    Coordinates at =
        Put(Coordinates(update_sizes_.size()), batch_dims_, BatchOf(row));
    at = Put(at, attrs_.update_window_dims,
             Take(WithColumn(OffsetOf(row), column), window_dims_));
    for (const Instruction* update : updates_) {
      current.push_back(kernel.elements.EmitAt(update, at));
    }
    return Call(kernel.b, *scatter_.callee(), current);
  }

  // Replaces the elements at `destination` with what `update` makes of them.
  void Modify(FusionKernel& kernel, const Value& destination,
              const Index& column,
              absl::FunctionRef<Values(const Values&)> update) const {
    KernelBuilder& b = kernel.b;
    b.If(destination < destinations_, [&] {
      const Coordinates moving = Delinearize(
          b.AsIndex(destination, destinations_), Pick(sizes_, moving_dims_));
      const Index at = Linearize(
          WithColumn(Put(Coordinates(sizes_.size()), moving_dims_, moving),
                     column),
          sizes_);
      Values values;
      for (const FusionKernel::Output& output : kernel.outputs) {
        values.push_back(b.Load(output.array, at));
      }
      values = update(values);
      for (size_t i = 0; i < values.size(); ++i) {
        b.Store(kernel.outputs[i].array, at, values[i]);
      }
    });
  }

  void ApplyRow(FusionKernel& kernel, const Index& row,
                const Index& column) const {
    Modify(kernel, DestinationOf(kernel, row), column,
           [&](const Values& current) {
             return Combine(kernel, current, row, column);
           });
  }

  // Leaves the sorted destinations, and the row of each, in scratch.
  void SortRows() {
    sorted_destinations_ =
        fusion_.AddScratch(TypeToCount(destinations_), rows_);
    sorted_rows_ = fusion_.AddScratch(TypeToCount(rows_), rows_);
    EmitSortingNetwork(
        fusion_,
        {.length = rows_,
         .key_types = {TypeToCount(destinations_)},
         .load =
             [&](FusionKernel& kernel, const Index&, const Index& row) {
               return Values{DestinationOf(kernel, row)};
             },
         .precedes = [](KernelBuilder&, const Values& a,
                        const Values& b) { return a[0] < b[0]; },
         .store =
             [&](FusionKernel& kernel, const Index&, const Index& i,
                 const Values& keys, const Index& row) {
               kernel.b.Store(kernel.scratch[sorted_destinations_], i, keys[0]);
               kernel.b.Store(kernel.scratch[sorted_rows_], i,
                              Cast(kernel.b.Compute(row), TypeToCount(rows_)));
             }});
  }

  // The thread at the `first` of a run of equal destinations applies all of it.
  void ApplyRun(FusionKernel& kernel, const Index& first,
                const Index& column) const {
    KernelBuilder& b = kernel.b;
    const auto destination_at = [&](const Index& i) {
      return b.Load(kernel.scratch[sorted_destinations_], Confine(i, rows_));
    };
    const Value destination = destination_at(first);
    b.If(
        (b.Compute(first) == 0) | (destination_at(first - 1) != destination),
        [&] {
          Modify(kernel, destination, column, [&](const Values& current) {
            Variables totals(current);
            Variables next({Cast(b.Compute(first), TypeToCount(rows_))});
            b.While(
                [&] {
                  const Value i = next.Get()[0];
                  return (i < rows_) & (destination_at(b.AsIndex(
                                            i, rows_ + 1)) == destination);
                },
                [&] {
                  const Value i = next.Get()[0];
                  const Index row = b.AsIndex(
                      b.Load(kernel.scratch[sorted_rows_], b.AsIndex(i, rows_)),
                      rows_);
                  totals.Set(Combine(kernel, totals.Get(), row, column));
                  next.Set({i + 1});
                });
            return totals.Get();
          });
        });
  }

  FusionEmitter& fusion_;
  const Instruction& scatter_;
  const ScatterAttrs& attrs_;
  const Dims& sizes_;
  std::span<Instruction* const> updates_;
  const Dims& update_sizes_;
  Dims batch_dims_;   // Of the updates.
  Dims window_dims_;  // Of the operand, as are those below.
  Dims window_;       // A size for each dimension.
  Dims moving_dims_;
  Dims fixed_dims_;
  int64_t index_count_;
  int64_t rows_;
  int64_t columns_;
  int64_t destinations_;
  int sorted_destinations_ = 0;
  int sorted_rows_ = 0;
};

}  // namespace

void EmitScatter(FusionEmitter& fusion, const Instruction& scatter) {
  ScatterEmitter(fusion, scatter).Emit();
}

}  // namespace xla_gpu
