#include "passes/spmd/routine_partitioner.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "hlo/evaluator/support.h"
#include "hlo/sharding/marks.h"
#include "passes/spmd/division.h"
#include "passes/spmd/local_operation.h"

namespace xla_gpu::spmd {
namespace {

using enum Opcode;

// A branch that takes `input` and gives nothing of use in the shape `result`.
Computation* AddIdleBranch(Module& module, const Shape& input,
                           const Shape& result, Location location) {
  Computation* branch = module.AddComputation("on_other_devices");
  HloBuilder b(*branch, location);
  b.Parameter(input);
  branch->set_root(b.Zeros(result));
  return branch;
}

// Whether the operation could not use some axis of its operand `i`, whatever
// the other arrays are like.
bool HasUnusableAxis(const FactorMap& map, int64_t i, const Placement& plan,
                     const Mesh& mesh) {
  const FactorAxes axes = Project(map, i, plan, mesh);
  size_t usable = 0;
  for (size_t f = 0; f < axes.size(); ++f) {
    if (map.factors[f].role != Factor::Role::kWhole &&
        mesh.SizeOf(axes[f]) <= map.factors[f].max_ranges) {
      usable += axes[f].size();
    }
  }
  return usable < plan.TiledAxes().size();
}

}  // namespace

RoutinePartitioner::RoutinePartitioner(const Plan& plan,
                                       const Computation& original)
    : plan_(plan),
      graph_(plan.graph),
      mesh_(plan.given.mesh()),
      original_(original),
      resharder_(mesh_, *original.parent()->AddComputation(original.name())),
      shares_(graph_, resharder_) {}

void RoutinePartitioner::AddInstructions() {
  for (const Instruction* x : original_.instructions()) {
    if (x->opcode() == kParameter || OnlyRegroups(*x)) continue;
    resharder_.set_location(x->location());
    Add(*x, graph_[*x]);
  }
  resharder_.set_location(original_.root()->location());
}

RoutinePartitioner::Placements RoutinePartitioner::Planned(
    const ValueIds& ids) const {
  Placements placements;
  placements.reserve(ids.size());
  for (const ValueId id : ids)
    placements.push_back(graph_.values[id].placement);
  return placements;
}

RoutinePartitioner::Placements RoutinePartitioner::Whole(
    const ValueIds& ids) const {
  Placements placements;
  placements.reserve(ids.size());
  for (const ValueId id : ids) {
    placements.push_back(Placement::Whole(graph_.values[id].shape));
  }
  return placements;
}

Instruction* RoutinePartitioner::Get(const Instruction& x,
                                     const Placements& placements) {
  const ValueIds& ids = graph_[x].values;
  if (const auto tuple = whole_tuples_.find(&x);
      tuple != whole_tuples_.end() && placements == Whole(ids)) {
    return tuple->second;
  }
  std::vector<Instruction*> leaves(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    leaves[i] = shares_.Get(ids[i], placements[i]);
  }
  return resharder_.builder().FromLeaves(x.shape(), leaves);
}

void RoutinePartitioner::Define(const ValueIds& ids, Instruction* local,
                                std::span<const Placement> placements) {
  const std::vector<Instruction*> leaves = resharder_.builder().Leaves(local);
  for (size_t i = 0; i < ids.size(); ++i) {
    shares_.Define(ids[i], {leaves[i], placements[i]});
  }
}

void RoutinePartitioner::Add(const Instruction& x, const Node& node) {
  if (node.link) return AddDivided(x, node, graph_.links[*node.link]);
  if (node.boundary) return AddBoundary(x, node, *node.boundary);
  if (x.opcode() == kWhile) return AddLoop(x, node);
  if (x.opcode() == kConditional) return AddConditional(x, node);
  if (IsPassage(x)) return AddPassage(x, node);
  AddUndivided(x, node);
}

void RoutinePartitioner::AddDivided(const Instruction& x, const Node& node,
                                    const Link& link) {
  TryToAccumulate(x);
  const Division division = Divide(x, link, graph_, shares_, mesh_);
  std::vector<Instruction*> operands(x.operand_count());
  for (size_t i = 0; i < operands.size(); ++i) {
    const ValueId id = link.values[i];
    if (HasUnusableAxis(link.map, i, graph_.values[id].placement, mesh_) &&
        shares_.CostOf(id, division.arrays[i]) > 0) {
      RemarkOnGathering(x, id, "cannot be divided as that is");
    }
    operands[i] = shares_.Get(id, division.arrays[i]);
  }
  Define(node.values,
         AddLocalOperation(x, division, std::move(operands), resharder_),
         std::span(division.arrays).subspan(x.operand_count()));
}

void RoutinePartitioner::AddUndivided(const Instruction& x, const Node& node) {
  std::vector<Instruction*> operands;
  for (const Instruction* operand : x.operands()) {
    const ValueIds& ids = graph_[*operand].values;
    // A sink keeps its operands alive in any form.
    if (IsSinkCustomCall(x)) {
      operands.push_back(Get(*operand, Planned(ids)));
      continue;
    }
    for (const ValueId id : ids) {
      if (!shares_.FirstPlacement(id).TiledAxes().empty()) {
        RemarkOnGathering(x, id, "cannot be divided");
      }
    }
    operands.push_back(Get(*operand, Whole(ids)));
  }
  const std::optional<int64_t> caller = SoleCaller(x);
  Instruction* local =
      caller ? AddCallOn(*caller, x, std::move(operands))
             : AddLocalCopy(x, x.shape(), std::move(operands), x.attributes(),
                            resharder_.computation());
  if (x.shape().is_tuple()) whole_tuples_[&x] = local;
  Define(node.values, local, Whole(node.values));
}

void RoutinePartitioner::AddPassage(const Instruction& x, const Node& node) {
  const Placements placements = Planned(node.values);
  Instruction* local = Get(*x.operand(0), placements);
  if (!IsCallOf(kConstraintTarget, x)) {
    std::vector<Instruction*> operands = {local};
    for (const Instruction* other : x.operands().subspan(1)) {
      operands.push_back(Get(*other, Planned(graph_[*other].values)));
    }
    local = AddLocalCopy(x, local->shape(), std::move(operands), x.attributes(),
                         resharder_.computation());
  }
  Define(node.values, local, placements);
}

// Nothing moves at the boundary itself: a tile is only seen under other axes.
void RoutinePartitioner::AddBoundary(const Instruction& x, const Node& node,
                                     const Placement& manual) {
  const bool enters = IsCallOf(kFullToShardTarget, x);
  const ValueId operand = graph_[*x.operand(0)].values[0];
  const Placement& planned =
      graph_.values[enters ? node.values[0] : operand].placement;
  Placement inside = Placement::Whole(x.shape());
  if (mesh_.AreIndependent(Join(manual.AllAxes(), planned.TiledAxes()))) {
    inside.dims = planned.dims;
  }
  Placement outside = manual;
  for (size_t d = 0; d < inside.dims.size(); ++d) {
    outside.dims[d] = Join(manual.dims[d], inside.dims[d]);
  }
  shares_.Define(node.values[0],
                 {shares_.Get(operand, enters ? outside : inside),
                  enters ? inside : outside});
}

void RoutinePartitioner::AddUpToRoot(const Placements& input) {
  const Instruction& parameter = *original_.parameter(0);
  std::vector<Shape> tiles = parameter.shape().Leaves();
  for (size_t i = 0; i < tiles.size(); ++i) {
    tiles[i] = TileShape(tiles[i], input[i], mesh_);
  }
  resharder_.set_location(parameter.location());
  Define(graph_[parameter].values,
         resharder_.computation().AddParameter(
             WithLeaves(parameter.shape(), tiles), parameter.name(),
             parameter.location()),
         input);
  AddInstructions();
}

Computation* RoutinePartitioner::Finish(const Placements& output) {
  resharder_.computation().set_root(Get(*original_.root(), output));
  return &resharder_.computation();
}

void RoutinePartitioner::TryToAccumulate(const Instruction& add) {
  const auto found = accumulators_.find(&add);
  if (found == accumulators_.end()) return;
  const Placement& total = shares_.FirstPlacement(found->second.total);
  const Placement& term = shares_.FirstPlacement(found->second.term);
  if (total.partial.empty() && term.combiner == kAdd &&
      term.dims == total.dims) {
    shares_.RegardAsPartial(found->second.total, term.partial);
  }
}

void RoutinePartitioner::AddLoop(const Instruction& x, const Node& node) {
  Placements state = Planned(node.values);
  RoutinePartitioner condition(plan_, *x.callee(0));
  condition.AddUpToRoot(state);
  RoutinePartitioner body(plan_, *x.callee(1));
  body.accumulators_ = FindAccumulators(x, graph_);
  body.AddUpToRoot(state);
  for (const auto& [add, accumulator] : body.accumulators_) {
    state[accumulator.leaf] = body.shares_.FirstPlacement(accumulator.total);
  }
  Instruction* start = Get(*x.operand(0), state);
  Instruction* loop = AddLocalCopy(x, start->shape(), {start}, x.attributes(),
                                   resharder_.computation());
  loop->set_callee(0, condition.Finish({Placement()}));
  loop->set_callee(1, body.Finish(state));
  Define(node.values, loop, state);
}

void RoutinePartitioner::AddConditional(const Instruction& x,
                                        const Node& node) {
  const Placements results = Planned(node.values);
  std::vector<Instruction*> operands = {Get(*x.operand(0), {Placement()})};
  std::vector<Computation*> branches;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Placements input = Planned(node.inputs[i]);
    operands.push_back(Get(*x.operand(i + 1), input));
    RoutinePartitioner branch(plan_, *x.callee(i));
    branch.AddUpToRoot(input);
    branches.push_back(branch.Finish(results));
  }
  Instruction* conditional =
      AddLocalCopy(x, branches[0]->root()->shape(), std::move(operands),
                   x.attributes(), resharder_.computation());
  for (size_t i = 0; i < branches.size(); ++i) {
    conditional->set_callee(i, branches[i]);
  }
  Define(node.values, conditional, results);
}

std::optional<int64_t> RoutinePartitioner::SoleCaller(
    const Instruction& x) const {
  if (!IsExternalCustomCall(x) || IsSinkCustomCall(x)) return std::nullopt;
  if (const Given* given = plan_.given.Find(x)) {
    if (given->sharding.kind != Sharding::Kind::kMaximal) return std::nullopt;
    return given->sharding.devices[0];
  }
  for (const Instruction* operand : x.operands()) {
    for (const ValueId id : graph_[*operand].values) {
      const Value& value = graph_.values[id];
      if (value.is_manual && value.shape.is_array()) return std::nullopt;
    }
  }
  return x.HasSideEffect() ? std::optional<int64_t>(0) : std::nullopt;
}

Instruction* RoutinePartitioner::AddCallOn(int64_t partition,
                                           const Instruction& call,
                                           std::vector<Instruction*> operands) {
  Module& module = *original_.parent();
  HloBuilder b = resharder_.builder();
  Instruction* input = b.Tuple(operands);
  Computation* branch = module.AddComputation("on_one_device");
  HloBuilder within(*branch, call.location());
  Instruction* parameter = within.Parameter(input->shape());
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i] = within.GetTupleElement(parameter, i);
  }
  branch->set_root(AddLocalCopy(call, call.shape(), std::move(operands),
                                call.attributes(), *branch));
  Computation* idle =
      AddIdleBranch(module, input->shape(), call.shape(), call.location());
  std::vector<Instruction*> leaves = b.Leaves(b.Add(
      kConditional, call.shape(),
      {resharder_.IsPartition(partition), input, input}, {}, {branch, idle}));
  for (Instruction*& leaf : leaves) {
    leaf = resharder_.BroadcastFrom(partition, leaf);
  }
  return b.FromLeaves(call.shape(), leaves);
}

void RoutinePartitioner::RemarkOnGathering(const Instruction& x,
                                           ValueId operand,
                                           std::string_view reason) {
  const Value& value = graph_.values[operand];
  if (value.shape.byte_size() == 0) return;
  plan_.context.remarks.push_back(
      {x.location(),
       absl::StrCat("the devices gather ", value.shape.ToString(), ", sharded ",
                    ToSharding(value.placement, mesh_).ToString(), ", since ",
                    OpcodeName(x.opcode()), " %", x.name(), " ", reason)});
}

}  // namespace xla_gpu::spmd
