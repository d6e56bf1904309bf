// Tiled matrix products, for dots and convolutions alike.
//
// A block owns a tile of the result and walks along the depth. At each step it
// stages a tile of either operand in shared memory, computing fused producers
// on the way, and each thread adds outer products to a patch in its registers.

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "base/integer_math.h"
#include "codegen/elements/windows.h"
#include "codegen/emitters/fusion_emitter.h"
#include "codegen/kernel/float_formats.h"

namespace xla_gpu {
namespace {

// One factor, as [batch, outer, depth]; `outer` is the result's row or column.
struct Factor {
  int64_t outer = 0;
  bool depth_is_minor = false;  // In memory.
  std::function<Value(ElementEmitter&, const Index& batch, const Index& outer,
                      const Index& step)>
      emit;
};

struct MatrixProduct {
  int64_t batches = 1;
  int64_t depth = 0;
  Factor left;
  Factor right;
  std::function<Index(const Index& batch, const Index& row,
                      const Index& column)>
      position;
};

// How far apart in memory two elements of `operand` are that lie `step` apart
// in its own order, looking through the producers that are fused into it.
int64_t StrideInMemory(const Instruction* operand, int64_t step) {
  while (operand->operand_count() > 0) {
    const Instruction* source = operand->operand(0);
    if (operand->opcode() == Opcode::kTranspose) {
      const Coordinates place = Delinearize(step, operand->shape().dims());
      step = Linearize(Put(place, operand->dimensions(), place),
                       source->shape().dims())
                 .constant();
    } else if (source->shape().element_count() !=
               operand->shape().element_count()) {
      break;
    }
    operand = source;
  }
  return step;
}

// The dot is [batch, rows, depth] x [batch, depth, columns].
MatrixProduct DescribeDot(const Instruction& dot) {
  const Instruction* left = dot.operand(0);
  const Instruction* right = dot.operand(1);
  const int64_t depth = left->shape().dim(2);
  const int64_t columns = right->shape().dim(2);
  return {.batches = dot.shape().dim(0),
          .depth = depth,
          .left = {left->shape().dim(1),
                   StrideInMemory(left, 1) < StrideInMemory(left, depth),
                   [left](ElementEmitter& elements, const Index& batch,
                          const Index& row, const Index& step) {
                     return elements.EmitAt(left, {batch, row, step});
                   }},
          .right = {columns,
                    StrideInMemory(right, columns) < StrideInMemory(right, 1),
                    [right](ElementEmitter& elements, const Index& batch,
                            const Index& column, const Index& step) {
                      return elements.EmitAt(right, {batch, step, column});
                    }},
          .position = [&dot](const Index& batch, const Index& row,
                             const Index& column) {
            return Linearize(Coordinates{batch, row, column},
                             dot.shape().dims());
          }};
}

MatrixProduct DescribeConvolution(const Instruction& convolution) {
  const ConvolutionAsProduct view(convolution);
  const ConvolutionLabels& labels =
      convolution.attrs<ConvolutionAttrs>().dim_labels;
  const int64_t minor = convolution.shape().rank() - 1;
  return {.batches = view.groups(),
          .depth = view.depth(),
          .left = {view.rows(), labels.input_feature == minor,
                   [view](ElementEmitter& elements, const Index& group,
                          const Index& row, const Index& step) {
                     return view.Input(elements, group, row, step);
                   }},
          .right = {view.columns(), labels.kernel_output_feature != minor,
                    [view](ElementEmitter& elements, const Index& group,
                           const Index& column, const Index& step) {
                      return view.Filter(elements, group, step, column);
                    }},
          .position = [view](const Index& group, const Index& row,
                             const Index& column) {
            return view.OutputPosition(group, row, column);
          }};
}

// One side of the result's tile: `threads` threads, each with `vectors` of
// `lanes` elements, interleaved so that shared memory is read with no conflict.
struct TileSide {
  int64_t threads = 1;
  int64_t vectors = 1;
  int lanes = 1;

  int64_t size() const { return threads * vectors * lanes; }
};

struct Tiling {
  Tiling(const Target& target, const MatrixProduct& product, ElementType type) {
    const int widest = std::min(target.vector_bytes / ByteWidth(type),
                                target.vector_bytes / 4);
    if (target.threads_per_block == 1) {
      // Twelve vectors of sums fill a CPU's registers; deep tiles stay in its
      // cache.
      rows.vectors =
          CeilDiv(product.left.outer, CeilDiv(product.left.outer, 6));
      columns.lanes =
          std::min<int64_t>(widest, PowerOfTwoAtLeast(product.right.outer));
      columns.vectors = product.right.outer > widest ? 2 : 1;
      depth = product.depth <= 256
                  ? product.depth
                  : RoundUp(CeilDiv(product.depth, CeilDiv(product.depth, 256)),
                            16);
      return;
    }
    columns.threads = 16;
    rows.threads = target.threads_per_block / columns.threads;
    rows.lanes = std::min<int64_t>(
        widest, PowerOfTwoAtLeast(CeilDiv(product.left.outer, rows.threads)));
    columns.lanes = std::min<int64_t>(
        widest,
        PowerOfTwoAtLeast(CeilDiv(product.right.outer, columns.threads)));
    // A larger tile reuses more of what it loads, as long as the device is
    // full.
    if (product.left.outer > rows.size() &&
        Blocks(product) >= target.blocks_to_fill) {
      rows.vectors = 2;
    }
    if (product.right.outer > columns.size() &&
        Blocks(product) >= target.blocks_to_fill) {
      columns.vectors = 2;
    }
    depth = std::min<int64_t>(16, PowerOfTwoAtLeast(product.depth));
  }

  // Rows vary fastest, so that neighbouring blocks share the right factor.
  Dims Grid(const MatrixProduct& product) const {
    return {product.batches, CeilDiv(product.right.outer, columns.size()),
            CeilDiv(product.left.outer, rows.size())};
  }
  int64_t Blocks(const MatrixProduct& product) const {
    return Product(Grid(product));
  }

  TileSide rows;
  TileSide columns;
  int64_t depth = 1;
};

// One factor's tile in shared memory, and one thread's share of it.
class StagedFactor {
 public:
  StagedFactor(FusionKernel& kernel, const Factor& factor, const TileSide& side,
               int64_t depth, ElementType type, const Index& tile,
               const Index& thread)
      : kernel_(kernel),
        b_(kernel.b),
        factor_(factor),
        side_(side),
        depth_(depth),
        first_(tile * side.size()),
        thread_(thread) {
    // Elements that are read one at a time may as well stay in memory's order.
    if (side.lanes == 1 && factor.depth_is_minor && b_.threads() == 1) {
      outer_stride_ = depth;
    } else {
      // Padding spreads transposing stores over the banks.
      step_stride_ =
          side.size() +
          (factor.depth_is_minor && b_.threads() > 1 ? side.lanes : 0);
    }
    tile_ = b_.Shared(
        type, std::max(outer_stride_ * side.size(), step_stride_ * depth));
  }

  // Fills the tile from `first_step` on, with zeros past `total_depth`.
  void Stage(const FusionEmitter& fusion, const Index& batch,
             const Index& first_step, int64_t total_depth) {
    const bool along_depth = factor_.depth_is_minor;
    const int64_t minor = along_depth ? depth_ : side_.size();
    const int64_t count = depth_ * side_.size();
    const int64_t per_thread =
        b_.threads() == 1 ? minor : CeilDiv(count, b_.threads());
    const int lanes =
        fusion.LanesFor(std::gcd(std::gcd(minor, per_thread),
                                 along_depth ? total_depth : factor_.outer));
    const auto stage = [&](const Index& major, const Index& along_minor) {
      const Index& outer = along_depth ? major : along_minor;
      const Index& step = along_depth ? along_minor : major;
      const Value element = factor_.emit(
          kernel_.elements, batch, Confine(first_ + outer, factor_.outer),
          Confine(first_step + step, total_depth));
      b_.Store(tile_, Slot(outer, step),
               Select(b_.InRange(first_step + step, total_depth),
                      Cast(element, tile_.type), 0));
    };
    if (b_.threads() > 1) {
      b_.ForAcrossBlock(count, lanes, [&](const Index& element) {
        stage(element / minor, element % minor);
      });
    } else {
      b_.For(count / minor, [&](const Index& major) {
        b_.ForAcrossBlock(minor, lanes,
                          [&](const Index& along) { stage(major, along); });
      });
    }
  }

  Values Read(const Index& step) const {
    Values vectors;
    for (int64_t i = 0; i < side_.vectors; ++i) {
      vectors.push_back(
          b_.Load(tile_, Slot(b_.Lanes(Vector(i), side_.lanes), step)));
    }
    return vectors;
  }

  // The result's row or column for the first lane of the thread's vector `i`.
  Index Start(const Index& i) const { return first_ + Vector(i) * side_.lanes; }

 private:
  Index Vector(const Index& i) const { return thread_ + i * side_.threads; }
  Index Slot(const Index& outer, const Index& step) const {
    return outer * outer_stride_ + step * step_stride_;
  }

  FusionKernel& kernel_;
  KernelBuilder& b_;
  const Factor& factor_;
  const TileSide& side_;
  int64_t depth_;
  Index first_;
  Index thread_;
  int64_t outer_stride_ = 1;
  int64_t step_stride_ = 1;
  Array tile_;
};

// Runs the epilogue on the thread's `sums`, a vector for each of its rows and
// column vectors. It loops over the rows, to keep the code small.
void WriteResults(FusionKernel& kernel, const Instruction& hero,
                  const MatrixProduct& product, const Tiling& tiling,
                  const Index& batch, const StagedFactor& left,
                  const StagedFactor& right, const Values& sums) {
  KernelBuilder& b = kernel.b;
  const int lanes = tiling.columns.lanes;
  const int64_t rows = tiling.rows.vectors * tiling.rows.lanes;
  // Lanes that may straddle the result's edge are written one by one.
  const int written_lanes = product.right.outer % lanes == 0 ? lanes : 1;
  const int64_t per_row = tiling.columns.vectors * lanes / written_lanes;
  Values pieces;
  for (const Value& sum : sums) {
    for (int lane = 0; lane < lanes; lane += written_lanes) {
      pieces.push_back(written_lanes == 1 ? LaneOf(sum, lane) : sum);
    }
  }
  // Each trip takes the first row and moves the others up.
  Variables queue(pieces);
  b.For(rows, [&](const Index& i) {
    Values waiting = queue.Get();
    b.IfBelow(
        left.Start(i / tiling.rows.lanes) + i % tiling.rows.lanes,
        product.left.outer, [&](const Index& row) {
          for (int64_t j = 0; j < per_row; ++j) {
            const int64_t offset = j * written_lanes;
            const Index column = right.Start(offset / lanes) + offset % lanes;
            b.IfBelow(
                column / written_lanes, product.right.outer / written_lanes,
                [&](const Index& vector) {
                  kernel.elements.Bind(
                      &hero, Values{Convert(waiting[j], hero.shape().type(),
                                            b.target())});
                  kernel.WriteOutputs(
                      kernel.outputs,
                      product.position(batch, row,
                                       b.Lanes(vector, written_lanes)));
                });
          }
        });
    std::ranges::rotate(waiting, waiting.begin() + per_row);
    queue.Set(waiting);
  });
}

}  // namespace

void EmitProduct(FusionEmitter& fusion, const Instruction& hero) {
  const MatrixProduct product = hero.opcode() == Opcode::kDot
                                    ? DescribeDot(hero)
                                    : DescribeConvolution(hero);
  const ElementType type = SumType(hero);
  const Tiling tiling(fusion.target(), product, type);
  const TileSide& rows = tiling.rows;
  const TileSide& columns = tiling.columns;
  fusion.Launch(fusion.AddKernel(
      tiling.Blocks(product), rows.threads * columns.threads,
      [&](FusionKernel& kernel) {
        KernelBuilder& b = kernel.b;
        const Coordinates tile = Delinearize(b.block(), tiling.Grid(product));
        StagedFactor left(kernel, product.left, rows, tiling.depth, type,
                          tile[2], b.thread() / columns.threads);
        StagedFactor right(kernel, product.right, columns, tiling.depth, type,
                           tile[1], b.thread() % columns.threads);
        Variables sums(Values(rows.vectors * rows.lanes * columns.vectors,
                              b.FromBits(type, 0)),
                       columns.lanes);

        b.For(CeilDiv(product.depth, tiling.depth), [&](const Index& round) {
          left.Stage(fusion, tile[0], round * tiling.depth, product.depth);
          right.Stage(fusion, tile[0], round * tiling.depth, product.depth);
          b.Barrier();
          b.For(tiling.depth, [&](const Index& step) {
            const Values from_right = right.Read(step);
            Values patch = sums.Get();
            auto sum = patch.begin();
            for (const Value& from_left : left.Read(step)) {
              for (int lane = 0; lane < rows.lanes; ++lane) {
                const Value scale =
                    Widen(LaneOf(from_left, lane), columns.lanes);
                for (const Value& vector : from_right) {
                  *sum = MultiplyAdd(scale, vector, *sum);
                  ++sum;
                }
              }
            }
            sums.Set(patch);
          });
          b.Barrier();
        });
        WriteResults(kernel, hero, product, tiling, tile[0], left, right,
                     sums.Get());
      }));
}

}  // namespace xla_gpu
