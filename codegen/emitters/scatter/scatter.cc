// Scatter, in place. This file picks the method, and holds those that apply
// updates in the order of their indices, and so suit any combiner.

#include <algorithm>
#include <cstdint>

#include "base/integer_math.h"
#include "codegen/emitters/fusion_emitter.h"
#include "codegen/emitters/scatter/rows.h"

namespace xla_gpu {
namespace {

// Where a thread is a whole block, it takes at least this much of each row, to
// keep to cache lines of its own and let the prefetcher work.
constexpr int64_t kLeastStretchBytes = 1024;

// A thread for each vector of `count` rows.
int AddKernelOverRows(
    FusionEmitter& fusion, const ScatterRows& rows, int64_t count,
    absl::FunctionRef<void(FusionKernel&, const Index&, const Index&)> visit,
    int scalar_count = 0) {
  return fusion.AddLoopKernel(
      count * rows.columns(), fusion.LanesFor(rows.columns()),
      [&](FusionKernel& kernel, const Index& at) {
        visit(kernel, at / rows.columns(), at % rows.columns());
      },
      scalar_count);
}

void EmitAtOnce(FusionEmitter& fusion, const ScatterRows& rows) {
  fusion.Launch(AddKernelOverRows(
      fusion, rows, rows.count(),
      [&](FusionKernel& kernel, const Index& row, const Index& column) {
        ApplyRow(kernel, rows, row, column);
      }));
}

void EmitByIndex(FusionEmitter& fusion, const ScatterRows& rows) {
  const ScatterShape& shape = rows.shape();
  const int64_t window = shape.rows_per_index();
  const int number = AddKernelOverRows(
      fusion, rows, shape.batches * window,
      [&](FusionKernel& kernel, const Index& i, const Index& column) {
        const Index index =
            kernel.b.AsIndex(kernel.b.ScalarArgument(0), shape.indices);
        ApplyRow(kernel, rows,
                 i / window * shape.rows + index * window + i % window, column);
      },
      /*scalar_count=*/1);
  for (int64_t index = 0; index < shape.indices; ++index) {
    fusion.Launch(number, {index});
  }
}

// The adjacent vectors of a row that one thread of `kRowByRow` takes.
int64_t StretchOf(const Target& target, const ScatterShape& shape,
                  int64_t vectors) {
  if (target.threads_per_block > 1) return 1;
  const int64_t stretches =
      std::clamp<int64_t>(vectors * target.vector_bytes / kLeastStretchBytes, 1,
                          CeilDiv(target.blocks_to_fill, shape.batches));
  return CeilDiv(vectors, stretches);
}

// Keeps the last result at hand, so that a run of equal destinations does not
// wait for its own stores.
void ApplyRowsToColumn(FusionKernel& kernel, const ScatterRows& rows,
                       const Index& batch, const Index& column) {
  KernelBuilder& b = kernel.b;
  Values zeros;
  for (const FusionKernel::Output& output : kernel.outputs) {
    zeros.push_back(b.FromBits(output.array.type, 0));
  }
  Variables current(zeros, column.lanes());
  Variables last({b.Int(TypeToCount(rows.nowhere()), rows.nowhere())});
  b.For(rows.shape().rows, [&](const Index& i) {
    const Index row = batch * rows.shape().rows + i;
    const Value destination = rows.Destination(kernel, row);
    b.If(destination < rows.nowhere(), [&] {
      const Index at = rows.Position(b, destination, column);
      b.If(destination != last.Get()[0],
           [&] { current.Set(LoadOutputs(kernel, at)); });
      current.Set(CombineRow(kernel, rows, current.Get(), row, column));
      StoreOutputs(kernel, at, current.Get());
      last.Set({destination});
    });
  });
}

void ApplyRowsToStretch(FusionKernel& kernel, const ScatterRows& rows,
                        const Index& batch, const Index& first_vector,
                        int64_t stretch, int lanes) {
  KernelBuilder& b = kernel.b;
  b.For(rows.shape().rows, [&](const Index& i) {
    const Index row = batch * rows.shape().rows + i;
    const Value destination = rows.Destination(kernel, row);
    b.If(destination < rows.nowhere(), [&] {
      b.For(stretch, [&](const Index& step) {
        b.IfBelow(first_vector + step, rows.columns() / lanes,
                  [&](const Index& vector) {
                    ApplyAt(kernel, rows, destination, row,
                            b.Lanes(vector, lanes));
                  });
      });
    });
  });
}

void EmitRowByRow(FusionEmitter& fusion, const ScatterRows& rows) {
  const ScatterShape& shape = rows.shape();
  const int lanes = fusion.LanesFor(shape.columns);
  const int64_t vectors = shape.columns / lanes;
  const int64_t stretch = StretchOf(fusion.target(), shape, vectors);
  const int64_t stretches = CeilDiv(vectors, stretch);
  fusion.Launch(fusion.AddLoopKernel(
      shape.batches * stretches, 1, [&](FusionKernel& kernel, const Index& at) {
        const Index batch = at / stretches;
        const Index first = at % stretches * stretch;
        if (stretch == 1) {
          ApplyRowsToColumn(kernel, rows, batch, kernel.b.Lanes(first, lanes));
        } else {
          ApplyRowsToStretch(kernel, rows, batch, first, stretch, lanes);
        }
      }));
}

// The thread at the `first` of a run of equal destinations applies all of it.
void ApplyRun(FusionKernel& kernel, const ScatterRows& rows, const Index& first,
              const Index& column) {
  KernelBuilder& b = kernel.b;
  const int64_t count = rows.count();
  const auto destination_at = [&](const Index& row) {
    return rows.Destination(kernel, Confine(row, count));
  };
  const Value destination = destination_at(first);
  const Value starts =
      (b.Compute(first) == 0) | (destination_at(first - 1) != destination);
  b.If(starts & (destination < rows.nowhere()), [&] {
    const Index at = rows.Position(b, destination, column);
    Variables totals(LoadOutputs(kernel, at));
    Variables next({Cast(b.Compute(first), TypeToCount(count))});
    b.While(
        [&] {
          const Value row = next.Get()[0];
          return (row < count) &
                 (destination_at(b.AsIndex(row, count + 1)) == destination);
        },
        [&] {
          const Value row = next.Get()[0];
          totals.Set(CombineRow(kernel, rows, totals.Get(),
                                b.AsIndex(row, count), column));
          next.Set({row + 1});
        });
    StoreOutputs(kernel, at, totals.Get());
  });
}

void EmitRunsInOrder(FusionEmitter& fusion, const ScatterRows& rows) {
  fusion.Launch(AddKernelOverRows(
      fusion, rows, rows.count(),
      [&](FusionKernel& kernel, const Index& row, const Index& column) {
        ApplyRun(kernel, rows, row, column);
      }));
}

}  // namespace

void EmitScatter(FusionEmitter& fusion, const Instruction& scatter) {
  const ScatterRows rows(scatter);
  switch (MethodOf(scatter, BlockLimits(fusion.target()))
              .value_or(ScatterMethod::kRowByRow)) {
    case ScatterMethod::kAtOnce:
      return EmitAtOnce(fusion, rows);
    case ScatterMethod::kRowByRow:
      return EmitRowByRow(fusion, rows);
    case ScatterMethod::kByIndex:
      return EmitByIndex(fusion, rows);
    case ScatterMethod::kAtomic:
      return EmitScatterAtomics(fusion, rows);
    case ScatterMethod::kTables:
      return EmitScatterTables(fusion, rows);
    case ScatterMethod::kRuns:
      return EmitScatterRuns(fusion, rows);
    case ScatterMethod::kRunsInOrder:
      return EmitRunsInOrder(fusion, rows);
  }
}

}  // namespace xla_gpu
