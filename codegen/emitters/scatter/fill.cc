// Writes the constant that a scatter of sorted rows starts from, for
// `FillsTargets`. The destinations that some row goes to are left out, since
// the rows' kernel writes those without reading them.

#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/integer_math.h"
#include "codegen/emitters/scatter/rows.h"

namespace xla_gpu {
namespace {

// Enough to write for the time of a block's search not to show.
constexpr int64_t kElementsPerBlock = 16 << 10;
// With fewer rows than one in this many destinations, leaving out saves little.
constexpr int64_t kSparsest = 8;

// A binary search within the batch. Where dropped rows break the order it may
// miss a row, and the destination is then merely written twice.
Value IsHit(FusionKernel& kernel, const ScatterRows& rows,
            const Index& destination) {
  KernelBuilder& b = kernel.b;
  const ScatterShape& shape = rows.shape();
  const Value wanted =
      Cast(b.Compute(destination), TypeToCount(rows.nowhere()));
  const auto destination_at = [&](const Value& i) {
    return rows.Destination(kernel,
                            destination / shape.destinations * shape.rows +
                                b.AsIndex(i, shape.rows));
  };
  const ElementType type = TypeToCount(2 * shape.rows);
  const Value largest_step = b.Int(type, PowerOfTwoAtMost(shape.rows));
  Variables found({b.Int(type, 0)});
  b.For(std::bit_width(static_cast<uint64_t>(shape.rows)), [&](const Index& i) {
    const Value known = found.Get()[0];
    const Value next =
        Min(known + (largest_step >> Cast(b.Compute(i), type)), shape.rows - 1);
    found.Set({Select(destination_at(next) <= wanted, next, known)});
  });
  return destination_at(found.Get()[0]) == wanted;
}

void Fill(FusionKernel& kernel, const ScatterRows& rows, const Index& at) {
  StoreOutputs(kernel, at,
               kernel.elements.EmitEach(TargetsOf(rows.scatter()), 0));
}

// The block takes `count` destinations.
void FillUnlessHit(FusionKernel& kernel, const ScatterRows& rows, int64_t count,
                   int lanes) {
  KernelBuilder& b = kernel.b;
  const Index first = b.block() * count;
  const Array skips = b.Shared(ElementType::kPred, count);
  b.ForAcrossBlock(count, 1, [&](const Index& i) {
    b.Store(skips, i, IsHit(kernel, rows, Confine(first + i, rows.nowhere())));
  });
  b.Barrier();
  b.ForAcrossBlock(count * rows.columns(), lanes, [&](const Index& element) {
    const Index i = element / rows.columns();
    b.If(~b.Load(skips, i), [&] {
      b.IfBelow(first + i, rows.nowhere(), [&](const Index& destination) {
        Fill(kernel, rows,
             rows.Position(destination, element % rows.columns()));
      });
    });
  });
}

bool IsWorthSearching(const ScatterShape& shape) {
  return shape.batches * shape.destinations * shape.columns ==
             Product(shape.sizes) &&
         shape.fixed_dims.back() + 1 == shape.sizes.size() &&
         shape.columns <= kElementsPerBlock &&
         shape.rows >= shape.destinations / kSparsest;
}

}  // namespace

void EmitScatterFill(FusionEmitter& fusion, const ScatterRows& rows) {
  if (!IsWorthSearching(rows.shape())) {
    const int64_t count = Product(rows.shape().sizes);
    return fusion.Launch(
        fusion.AddLoopKernel(count, fusion.LanesFor(count),
                             [&](FusionKernel& kernel, const Index& at) {
                               Fill(kernel, rows, at);
                             }));
  }
  const int threads = fusion.target().threads_per_block;
  const int64_t count = std::min(
      {kElementsPerBlock / rows.columns(), int64_t{threads}, rows.nowhere()});
  fusion.Launch(fusion.AddKernel(
      CeilDiv(rows.nowhere(), count), threads, [&](FusionKernel& kernel) {
        FillUnlessHit(kernel, rows, count, fusion.LanesFor(rows.columns()));
      }));
}

}  // namespace xla_gpu
