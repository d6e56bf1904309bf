#include "passes/spmd/resharder.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "hlo/collectives.h"
#include "hlo/math/array.h"
#include "hlo/sharding/all_to_all.h"
#include "passes/spmd/partial_results.h"

namespace xla_gpu::spmd {
namespace {

using enum ElementType;
using enum Opcode;

using math::Array;

// The axes that `wanted` has after `axes`; none unless it starts with those.
Axes Missing(const Axes& axes, const Axes& wanted) {
  if (!StartsWith(wanted, axes)) return {};
  return {wanted.begin() + axes.size(), wanted.end()};
}

// The axes that must go before `axes` can grow into `wanted`.
Axes Surplus(const Axes& axes, const Axes& wanted) {
  return {axes.begin() + CommonStart(axes, wanted), axes.end()};
}

Axes Without(Axes axes, const Axes& unwanted) {
  std::erase_if(axes, [&](Axis axis) { return Contains(unwanted, axis); });
  return axes;
}

// The partial axes of `from` that are not so in `to`.
Axes ToCombine(const Placement& from, const Placement& to) {
  return Without(from.partial,
                 from.combiner == to.combiner ? to.partial : Axes());
}

Shape WithDim(const Shape& shape, int64_t d, int64_t size) {
  Dims dims = shape.dims();
  dims[d] = size;
  return Shape(shape.type(), std::move(dims));
}

}  // namespace

Instruction* Resharder::Reshard(Share share, const Placement& to) {
  if (share.placement == to) return share.local;
  if (const Shape& tile = share.local->shape(); tile.element_count() == 0) {
    Dims dims = tile.dims();
    for (size_t d = 0; d < dims.size(); ++d) {
      dims[d] = dims[d] * mesh_.SizeOf(share.placement.dims[d]) /
                mesh_.SizeOf(to.dims[d]);
    }
    return builder().Zeros(Shape(tile.type(), dims));
  }
  while (TrySlice(share, to) || TryReduceScatter(share, to) ||
         TryAllReduce(share, to) || TrySpread(share, to) ||
         TryPermute(share, to) || TryAllToAll(share, to) ||
         TryAllGather(share, to)) {
  }
  return OnFirstOnly(share.local, Without(to.partial, share.placement.partial),
                     to.combiner);
}

bool Resharder::TrySlice(Share& share, const Placement& to) {
  Placement cuts = Placement::Whole(share.local->shape());
  for (size_t d = 0; d < to.dims.size(); ++d) {
    for (const Axis axis : Missing(share.placement.dims[d], to.dims[d])) {
      if (!mesh_.AreIndependent(Join(share.placement.AllAxes(), {axis}))) break;
      share.placement.dims[d].push_back(axis);
      cuts.dims[d].push_back(axis);
    }
  }
  if (cuts.TiledAxes().empty()) return false;
  share.local = Slice(share.local, cuts);
  return true;
}

Instruction* Resharder::Slice(Instruction* x, const Placement& cuts) {
  HloBuilder b = builder();
  const Shape tile(x->shape().type(),
                   TileShape(x->shape(), cuts, mesh_).dims());
  // These keep the forms that later passes know.
  if (x->opcode() == kBroadcast && x->dimensions().empty()) {
    return b.Broadcast(x->operand(0), tile.dims(), {});
  }
  if (x->opcode() == kIota) {
    const int64_t d = x->attrs<IotaAttrs>().iota_dimension;
    if (cuts.dims[d].empty()) return b.Iota(tile, d);
    const Array offset(b, Offset(cuts.dims[d], tile.dim(d)));
    const Array within(b, b.Iota(tile.WithType(offset.type()), d));
    return Convert(within + offset, tile.type()).instruction();
  }
  std::vector<Instruction*> operands = {x};
  AppendStarts(x->shape(), tile, cuts, operands);
  return b.Add(kDynamicSlice, tile, std::move(operands),
               DynamicSliceAttrs{tile.dims()});
}

void Resharder::AppendStarts(const Shape& whole, const Shape& tile,
                             const Placement& cuts,
                             std::vector<Instruction*>& operands) {
  const ElementType type =
      whole.element_count() > std::numeric_limits<int32_t>::max() ? kS64 : kS32;
  for (int64_t d = 0; d < tile.rank(); ++d) {
    operands.push_back(
        builder().Convert(Offset(cuts.dims[d], tile.dim(d)), type));
  }
}

bool Resharder::TryReduceScatter(Share& share, const Placement& to) {
  Placement& from = share.placement;
  for (size_t d = 0; d < to.dims.size(); ++d) {
    Axes along = Missing(from.dims[d], to.dims[d]);
    along.erase(std::ranges::find_if(
                    along, [&](Axis a) { return !Contains(from.partial, a); }),
                along.end());
    if (along.empty()) continue;
    const Shape& tile = share.local->shape();
    share.local = builder().Add(
        kReduceScatter, WithDim(tile, d, tile.dim(d) / mesh_.SizeOf(along)),
        {share.local}, Among(along, from.AllAxes(), {static_cast<int64_t>(d)}),
        {Combiner(share)});
    from.dims[d] = Join(from.dims[d], along);
    from.partial = Without(from.partial, along);
    return true;
  }
  return false;
}

bool Resharder::TryAllReduce(Share& share, const Placement& to) {
  Placement& from = share.placement;
  const Axes along = ToCombine(from, to);
  if (along.empty()) return false;
  const Shape& tile = share.local->shape();
  share.local =
      builder().Add(kAllReduce, tile.WithType(tile.type()), {share.local},
                    Among(along, from.AllAxes(), {}), {Combiner(share)});
  from.partial = Without(from.partial, along);
  return true;
}

// A tile among zeros is a term of the whole.
bool Resharder::TrySpread(Share& share, const Placement& to) {
  if (to.combiner != kAdd) return false;
  Placement& from = share.placement;
  const Shape& tile = share.local->shape();
  for (size_t d = 0; d < to.dims.size(); ++d) {
    const Axes along = Surplus(from.dims[d], to.dims[d]);
    if (along.empty() || !Without(along, to.partial).empty()) continue;
    const Shape whole = WithDim(tile, d, tile.dim(d) * mesh_.SizeOf(along));
    Placement cuts = Placement::Whole(whole);
    cuts.dims[d] = along;
    std::vector<Instruction*> operands = {
        builder().Splat(Neutral(kAdd, tile.type()), whole.dims()), share.local};
    AppendStarts(whole, tile, cuts, operands);
    share.local =
        builder().Add(kDynamicUpdateSlice, whole, std::move(operands));
    from.dims[d] = Without(from.dims[d], along);
    from.partial = Join(from.partial, along);
    std::ranges::sort(from.partial);
    from.combiner = kAdd;
    return true;
  }
  return false;
}

bool Resharder::TryPermute(Share& share, const Placement& to) {
  Placement& from = share.placement;
  const auto size_of = [&](const Axes& axes) { return mesh_.SizeOf(axes); };
  if (from.dims == to.dims ||
      !std::ranges::equal(from.dims, to.dims, {}, size_of, size_of)) {
    return false;
  }
  const Axes held = from.TiledAxes();
  const Axes moving = Join(held, Without(to.TiledAxes(), held));
  if (!mesh_.AreIndependent(Join(moving, from.partial))) return false;
  const Dims has = mesh_.Positions(held);
  const Dims wants = mesh_.Positions(to.TiledAxes());
  std::vector<Dims> pairs;
  for (Dims& sources : mesh_.Groups(moving, from.partial)) {
    // In order of their tiles, and those that have what they want first.
    Dims targets = sources;
    std::ranges::sort(sources, {}, [&](int64_t p) {
      return std::tuple(has[p], has[p] != wants[p], p);
    });
    std::ranges::sort(targets, {}, [&](int64_t p) {
      return std::tuple(wants[p], has[p] != wants[p], p);
    });
    for (size_t i = 0; i < sources.size(); ++i) {
      pairs.push_back({sources[i], targets[i]});
    }
  }
  std::ranges::sort(pairs);
  const Shape& tile = share.local->shape();
  share.local = builder().Add(
      kCollectivePermute, tile.WithType(tile.type()), {share.local},
      CollectiveAttrs{.channel_id = 1, .source_target_pairs = {pairs}});
  from.dims = to.dims;
  return true;
}

bool Resharder::TryAllToAll(Share& share, const Placement& to) {
  Placement& from = share.placement;
  for (size_t join = 0; join < to.dims.size(); ++join) {
    for (Axes along = Surplus(from.dims[join], to.dims[join]); !along.empty();
         along.erase(along.begin())) {
      for (size_t split = 0; split < to.dims.size(); ++split) {
        if (!StartsWith(Missing(from.dims[split], to.dims[split]), along)) {
          continue;
        }
        HloBuilder b = builder();
        share.local =
            TradePieces(b, share.local, split, join, mesh_.SizeOf(along),
                        Among(along, from.AllAxes(), {}));
        from.dims[join] = Without(from.dims[join], along);
        from.dims[split] = Join(from.dims[split], along);
        return true;
      }
    }
  }
  return false;
}

bool Resharder::TryAllGather(Share& share, const Placement& to) {
  Placement& from = share.placement;
  const Axes wanted = to.TiledAxes();
  // The axes that no dimension wants go first, as the rest may then be traded.
  for (const bool only_unwanted : {true, false}) {
    for (size_t d = 0; d < to.dims.size(); ++d) {
      Axes along = Surplus(from.dims[d], to.dims[d]);
      while (only_unwanted && Without(along, wanted) != along) {
        along.erase(along.begin());
      }
      if (along.empty()) continue;
      share.local = AllGather(share.local, d, along, from.AllAxes());
      from.dims[d] = Without(from.dims[d], along);
      return true;
    }
  }
  return false;
}

Instruction* Resharder::AllGather(Instruction* x, int64_t dimension,
                                  const Axes& along, const Axes& fixed) {
  const int64_t size = x->shape().dim(dimension) * mesh_.SizeOf(along);
  return builder().Add(kAllGather, WithDim(x->shape(), dimension, size), {x},
                       Among(along, fixed, {dimension}));
}

Instruction* Resharder::OnFirstOnly(Instruction* x, const Axes& axes,
                                    Opcode combiner) {
  if (axes.empty() || IsHarmlessToRepeat(*x, combiner)) return x;
  HloBuilder b = builder();
  const Array neutral(b, b.Constant(Neutral(combiner, x->shape().type())));
  return Select(Array(b, Offset(axes, 1)) == 0, Array(b, x), neutral)
      .instruction();
}

Instruction* Resharder::PartitionId() {
  if (partition_id_ == nullptr) {
    partition_id_ = builder().Add(kPartitionId, Shape::Scalar(kU32), {});
  }
  return partition_id_;
}

Instruction* Resharder::Offset(const Axes& axes, int64_t step) {
  Instruction*& offset = offsets_[{axes, axes.empty() ? 0 : step}];
  if (offset != nullptr) return offset;
  HloBuilder b = builder();
  if (axes.empty()) return offset = b.Constant(Literal::IntScalar(kS32, 0));
  const ElementType type =
      step * mesh_.SizeOf(axes) > std::numeric_limits<int32_t>::max() ? kS64
                                                                      : kS32;
  const Dims positions = mesh_.Positions(axes);
  Literal table(Shape(type, {mesh_.partitions()}));
  for (int64_t p = 0; p < mesh_.partitions(); ++p) {
    table.SetBits(p, positions[p] * step);
  }
  return offset = b.Reshape(b.Add(kDynamicSlice, Shape(type, {1}),
                                  {b.Constant(std::move(table)), PartitionId()},
                                  DynamicSliceAttrs{{1}}),
                            {});
}

Instruction* Resharder::IsPartition(int64_t partition) {
  return (Array(builder(), PartitionId()) == partition).instruction();
}

Instruction* Resharder::BroadcastFrom(int64_t partition, Instruction* x) {
  if (x->shape().byte_size() == 0) return x;
  const Dims group =
      Join({partition}, OtherDims(mesh_.partitions(), {partition}));
  return builder().Add(kCollectiveBroadcast,
                       x->shape().WithType(x->shape().type()), {x},
                       AmongRanks(Ranks({group})));
}

std::vector<Dims> Resharder::Ranks(const std::vector<Dims>& groups) const {
  std::vector<Dims> ranks;
  for (int64_t r = 0; r < computation_.parent()->replica_count(); ++r) {
    for (const Dims& group : groups) {
      for (int64_t& id : ranks.emplace_back(group))
        id += r * mesh_.partitions();
    }
  }
  return ranks;
}

CollectiveAttrs Resharder::Among(const Axes& along, Axes used,
                                 Dims dimensions) const {
  return AmongRanks(Ranks(mesh_.Groups(along, Without(std::move(used), along))),
                    std::move(dimensions));
}

Computation* Resharder::Combiner(const Share& share) {
  const Opcode opcode = share.placement.combiner;
  const ElementType type = share.local->shape().type();
  Computation*& combiner = combiners_[{opcode, type}];
  if (combiner == nullptr) combiner = builder().BinaryComputation(opcode, type);
  return combiner;
}

}  // namespace xla_gpu::spmd
