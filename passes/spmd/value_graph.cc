#include "passes/spmd/value_graph.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/evaluator/support.h"
#include "hlo/sharding/marks.h"

namespace xla_gpu::spmd {
namespace {

using enum Opcode;

// Any part of it can be made anywhere, so it need not tie its users together.
bool IsFreeToMake(const Instruction& x) {
  return x.opcode() == kIota || x.opcode() == kConstant ||
         (x.opcode() == kBroadcast && x.dimensions().empty());
}

Link::Kind KindOf(const Instruction& x) {
  switch (x.opcode()) {
    case kBroadcast:
      if (x.shape().element_count() == x.operand(0)->shape().element_count()) {
        return Link::Kind::kSameElements;
      }
      // What is repeated along minor dimensions, as labels are, has the batch.
      return x.dimensions()[0] == 0 ? Link::Kind::kComputation
                                    : Link::Kind::kBroadcast;
    case kConvolution:
    case kDot:
    case kGather:
    case kReduce:
    case kScatter:
      return Link::Kind::kComputation;
    default:
      return Link::Kind::kSameElements;
  }
}

class GraphBuilder {
 public:
  GraphBuilder(const GivenShardings& given, PassContext& context)
      : given_(given), mesh_(given.mesh()), context_(context) {}

  absl::StatusOr<ValueGraph> Build(const Computation& entry) && {
    RETURN_IF_ERROR(AddComputation(entry, nullptr));
    const Instruction& root = *entry.root();
    graph_.results = Follow(root.shape(), Use(root));
    Seed(root, graph_.results);
    return std::move(graph_);
  }

 private:
  ValueIds NewValues(const Shape& shape) {
    ValueIds ids;
    for (const Shape& leaf : shape.Leaves()) {
      ids.push_back(graph_.values.size());
      graph_.values.push_back(
          {leaf, Placement::Whole(leaf), AllDims(leaf.rank())});
    }
    return ids;
  }

  const ValueIds& Use(const Instruction& x) {
    const ValueIds& ids = graph_[x].values;
    for (const ValueId id : ids) ++graph_.values[id].uses;
    return ids;
  }

  void Tie(std::span<const ValueId> from, std::span<const ValueId> to) {
    for (size_t i = 0; i < from.size(); ++i) {
      const Value& source = graph_.values[from[i]];
      graph_.values[to[i]].is_manual |= source.is_manual;
      if (source.shape.rank() == 0) continue;
      graph_.links.push_back({.map = ElementwiseFactors(source.shape.dims(), 2),
                              .values = {from[i], to[i]}});
    }
  }

  // New values for the same elements.
  ValueIds Follow(const Shape& shape, const ValueIds& from) {
    ValueIds to = NewValues(shape);
    Tie(from, to);
    return to;
  }

  // Applies the annotation of `x`.
  void Seed(const Instruction& x, const ValueIds& ids) {
    const std::span<const Given> all = given_.Of(x);
    for (size_t i = 0; i < std::min(all.size(), ids.size()); ++i) {
      const Given& given = all[i];
      Value& value = graph_.values[ids[i]];
      if (given.sharding.group >= 0) JoinGroup(given.sharding.group, ids[i]);
      if (!given.is_known()) continue;
      value.placement = EvenPart(given.placement, value.shape, mesh_);
      value.barred = given.manual;
      value.is_manual = given.is_manual();
      value.open = given.sharding.kind == Sharding::Kind::kManual
                       ? Dims()
                       : OpenDimsOf(x);
      if (value.placement != given.placement) {
        context_.remarks.push_back(
            {x.location(),
             absl::StrCat(value.shape.ToString(),
                          " is divided among fewer devices than ",
                          given.sharding.ToString(),
                          " asks, since the tiles would be uneven")});
      }
    }
  }

  void JoinGroup(int64_t group, ValueId id) {
    const ValueId last =
        std::exchange(groups_.try_emplace(group, id).first->second, id);
    if (graph_.values[last].shape.dims() == graph_.values[id].shape.dims()) {
      Tie({&last, 1}, {&id, 1});
    }
  }

  // `input` is null for the entry.
  absl::Status AddComputation(const Computation& computation,
                              const ValueIds* input) {
    for (const Instruction* x : computation.instructions()) {
      Node& node = graph_.nodes[x];
      if (x->opcode() == kParameter && input != nullptr) {
        node.values = *input;
      } else if (x->opcode() == kTuple) {
        for (const Instruction* operand : x->operands()) {
          const ValueIds& ids = graph_[*operand].values;
          node.values.insert(node.values.end(), ids.begin(), ids.end());
        }
      } else if (x->opcode() == kGetTupleElement) {
        const Instruction& tuple = *x->operand(0);
        const auto first =
            graph_[tuple].values.begin() +
            tuple.shape().FirstLeafOf(x->attrs<TupleIndexAttrs>().index);
        node.values.assign(first, first + x->shape().leaf_count());
      } else {
        RETURN_IF_ERROR(AddOperation(*x, node));
      }
    }
    return absl::OkStatus();
  }

  absl::Status AddOperation(const Instruction& x, Node& node) {
    RETURN_IF_ERROR(CheckSupported(x));
    if (x.opcode() == kWhile) return AddLoop(x, node);
    if (x.opcode() == kConditional) return AddConditional(x, node);
    node.values = NewValues(x.shape());
    bool is_manual = x.opcode() == kPartitionId;
    ValueIds operands;
    for (const Instruction* operand : x.operands()) {
      for (const ValueId id : Use(*operand)) {
        operands.push_back(id);
        // A token may have passed through a manual computation and left it.
        const Value& value = graph_.values[id];
        is_manual |= value.is_manual && value.shape.is_array();
      }
    }
    for (const ValueId id : node.values) {
      graph_.values[id].is_manual = is_manual;
      if (IsFreeToMake(x)) graph_.values[id].open.clear();
    }
    Seed(x, node.values);
    if (IsCallOf(kFullToShardTarget, x) || IsCallOf(kShardToFullTarget, x)) {
      return AddBoundary(x, node);
    }
    if (IsPassage(x)) {
      Tie(graph_[*x.operand(0)].values, node.values);
    } else if (std::optional<FactorMap> map =
                   IsFreeToMake(x) ? std::nullopt : FactorsOf(x)) {
      node.link = graph_.links.size();
      graph_.links.push_back(
          {KindOf(x), *std::move(map), Join(operands, node.values)});
    }
    return absl::OkStatus();
  }

  absl::Status AddLoop(const Instruction& loop, Node& node) {
    node.values = Follow(loop.shape(), Use(*loop.operand(0)));
    Seed(loop, node.values);
    for (const Computation* callee : loop.callees()) {
      RETURN_IF_ERROR(AddComputation(*callee, &node.values));
    }
    Use(*loop.callee(0)->root());
    Tie(Use(*loop.callee(1)->root()), node.values);
    return absl::OkStatus();
  }

  absl::Status AddConditional(const Instruction& conditional, Node& node) {
    Use(*conditional.operand(0));
    node.values = NewValues(conditional.shape());
    Seed(conditional, node.values);
    for (size_t i = 0; i < conditional.callees().size(); ++i) {
      const Instruction& operand = *conditional.operand(i + 1);
      node.inputs.push_back(Follow(operand.shape(), Use(operand)));
      RETURN_IF_ERROR(
          AddComputation(*conditional.callee(i), &node.inputs.back()));
      Tie(Use(*conditional.callee(i)->root()), node.values);
    }
    return absl::OkStatus();
  }

  // The major axes of each dimension that make `inner` a tile of `outer`.
  std::optional<Placement> ManualPart(const Instruction& outer,
                                      const Instruction& inner) const {
    const Shape& whole = outer.shape();
    const Shape& tile = inner.shape();
    if (!whole.is_array() || !tile.is_array() || whole.type() != tile.type() ||
        whole.rank() != tile.rank()) {
      return std::nullopt;
    }
    const Given* outside = given_.Find(outer);
    Placement manual = outside ? outside->placement : Placement::Whole(whole);
    for (int64_t d = 0; d < whole.rank(); ++d) {
      Axes& axes = manual.dims[d];
      while (whole.dim(d) % mesh_.SizeOf(axes) != 0 ||
             whole.dim(d) / mesh_.SizeOf(axes) != tile.dim(d)) {
        if (axes.empty()) return std::nullopt;
        axes.pop_back();
      }
    }
    if (const Given* inside = given_.Find(inner);
        inside != nullptr && !inside->manual.empty()) {
      std::erase_if(manual.partial,
                    [&](Axis axis) { return !Contains(inside->manual, axis); });
    }
    return manual;
  }

  absl::Status AddBoundary(const Instruction& x, Node& node) {
    if (x.operand_count() != 1) {
      return ErrorAt(
          x, absl::StrCat("%", x.name(), " has ", x.operand_count(),
                          " operands, but the boundary of a manual computation "
                          "takes one. Give each array a call of its own."));
    }
    const bool enters = IsCallOf(kFullToShardTarget, x);
    const Instruction& outer = enters ? *x.operand(0) : x;
    const Instruction& inner = enters ? x : *x.operand(0);
    if (x.shape().is_token() && x.operand(0)->shape().is_token()) {
      node.boundary.emplace();
      return absl::OkStatus();
    }
    node.boundary = ManualPart(outer, inner);
    if (!node.boundary) {
      return ErrorAt(
          x,
          absl::StrCat(inner.shape().ToString(), " is no tile of ",
                       outer.shape().ToString(), " under the sharding of %",
                       outer.name(), ". Give that one a sharding that fits."));
    }
    const ValueId outside = graph_[outer].values[0];
    const ValueId inside = graph_[inner].values[0];
    if (given_.Find(x) == nullptr)
      graph_.values[node.values[0]].is_manual = enters;
    const Given* given = given_.Find(inner);
    if (given == nullptr || given->manual.empty()) {
      if (enters) graph_.values[inside].open.clear();
      return absl::OkStatus();
    }
    // Shardings pass through what the manual axes leave of each dimension.
    FactorMap map = ElementwiseFactors(inner.shape().dims(), 2);
    for (int64_t d = 0; d < inner.shape().rank(); ++d) {
      map.arrays[0][d] = {std::ssize(map.factors), d};
      map.factors.push_back({mesh_.SizeOf(node.boundary->dims[d])});
    }
    graph_.links.push_back(
        {.map = std::move(map), .values = {outside, inside}});
    return absl::OkStatus();
  }

  const GivenShardings& given_;
  const Mesh& mesh_;
  PassContext& context_;
  ValueGraph graph_;
  // The latest member of each sharding group.
  std::map<int64_t, ValueId> groups_;
};

}  // namespace

absl::StatusOr<ValueGraph> BuildValueGraph(const Module& module,
                                           const GivenShardings& given,
                                           PassContext& context) {
  return GraphBuilder(given, context).Build(*module.entry());
}

bool OnlyRegroups(const Instruction& x) {
  return x.opcode() == kTuple || x.opcode() == kGetTupleElement;
}

bool IsPassage(const Instruction& x) {
  if (x.opcode() == kCopy || BuiltinCallOf(x) == BuiltinCall::kIdentity) {
    return !x.shape().is_array() || x.shape().element_count() == 0;
  }
  return x.opcode() == kOptBarrier || x.opcode() == kAddDependency ||
         x.opcode() == kDomain;
}

}  // namespace xla_gpu::spmd
