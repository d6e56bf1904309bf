#include "passes/spmd/entry.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "hlo/sharding/marks.h"
#include "hlo/verifier.h"
#include "passes/spmd/local_operation.h"

namespace xla_gpu::spmd {
namespace {

// The leaves of an argument, or of the result.
struct Port {
  std::vector<Sharding> shardings;
  std::vector<Placement> placements;
  std::vector<Shape> tiles;
};

class EntryPartitioner {
 public:
  EntryPartitioner(const Plan& plan, Module& module)
      : plan_(plan),
        mesh_(plan.given.mesh()),
        module_(module),
        original_(*module.entry()),
        routine_(plan, original_),
        resharder_(routine_.resharder()) {}

  void Run() {
    std::vector<Sharding> arguments;
    for (const Instruction* parameter : original_.parameters()) {
      const Port port = AddParameter(*parameter);
      arguments.insert(arguments.end(), port.shardings.begin(),
                       port.shardings.end());
    }
    routine_.AddInstructions();
    Port results = AddRoot(*original_.root());
    module_.set_entry(&resharder_.computation());
    SetEntryShardings(std::move(arguments), std::move(results.shardings),
                      module_);
  }

 private:
  // `is_binding` says whether the annotation of `x` is about the port itself.
  Port PortOf(const Instruction& x, const ValueIds& ids,
              bool is_binding) const {
    Port port;
    for (size_t i = 0; i < ids.size(); ++i) {
      const Value& value = plan_.graph.values[ids[i]];
      const Given* given = is_binding ? plan_.given.Find(x, i) : nullptr;
      const Placement& placement = port.placements.emplace_back(
          given ? given->placement : plan_.given.Expressible(value.placement));
      port.shardings.push_back(given ? given->sharding
                                     : ToSharding(placement, mesh_));
      port.shardings.back().group = -1;
      port.tiles.push_back(TileShape(value.shape, placement, mesh_));
    }
    return port;
  }

  static void Annotate(const Port& port, Instruction& x) {
    x.SetAnnotation(kShardingAnnotation,
                    (x.shape().is_tuple() ? Sharding::Tuple(port.shardings)
                                          : port.shardings[0])
                        .ToString());
  }

  bool IsEven(const Placement& placement, const Shape& shape) const {
    return EvenPart(placement, shape, mesh_) == placement;
  }

  Port AddParameter(const Instruction& x) {
    const ValueIds& ids = plan_.graph[x].values;
    Port port = PortOf(x, ids, /*is_binding=*/true);
    resharder_.set_location(x.location());
    Instruction* parameter =
        AddLocalCopy(x, WithLeaves(x.shape(), port.tiles), {}, x.attributes(),
                     resharder_.computation());
    Annotate(port, *parameter);
    const std::vector<Instruction*> leaves =
        resharder_.builder().Leaves(parameter);
    for (size_t i = 0; i < ids.size(); ++i) {
      const Shape& shape = plan_.graph.values[ids[i]].shape;
      Share share = {leaves[i], port.placements[i]};
      if (port.shardings[i].kind == Sharding::Kind::kMaximal) {
        share.local =
            resharder_.BroadcastFrom(port.shardings[i].devices[0], share.local);
      } else if (!IsEven(share.placement, shape)) {
        const Placement whole = Placement::Whole(shape);
        share = {resharder_.builder().PadTo(resharder_.Reshard(share, whole),
                                            shape.dims()),
                 whole};
      }
      routine_.shares().Define(ids[i], std::move(share));
    }
    return port;
  }

  Instruction* GetResult(ValueId id, const Placement& placement,
                         const Shape& tile) {
    const Shape& shape = plan_.graph.values[id].shape;
    if (IsEven(placement, shape)) return routine_.shares().Get(id, placement);
    Dims padded = tile.dims();
    for (size_t d = 0; d < padded.size(); ++d) {
      padded[d] *= mesh_.SizeOf(placement.dims[d]);
    }
    const Placement whole = Placement::Whole(shape);
    Instruction* all = routine_.shares().Get(id, whole);
    return resharder_.Reshard({resharder_.builder().PadTo(all, padded), whole},
                              placement);
  }

  Port AddRoot(const Instruction& x) {
    Port port = PortOf(x, plan_.graph.results,
                       /*is_binding=*/!IsCallOf(kConstraintTarget, x));
    std::vector<Instruction*> leaves(port.tiles.size());
    for (size_t i = 0; i < leaves.size(); ++i) {
      leaves[i] = GetResult(plan_.graph[x].values[i], port.placements[i],
                            port.tiles[i]);
    }
    // The root's shape says in which memory the results are.
    HloBuilder b = resharder_.builder();
    Instruction* root = b.FromLeaves(x.shape(), leaves);
    const Shape shape = WithLeaves(x.shape(), port.tiles);
    if (shape.is_array() &&
        (root->opcode() == Opcode::kParameter ||
         root->shape().memory_space() != shape.memory_space())) {
      root = b.Copy(root);
    }
    root->set_shape(shape);
    Annotate(port, *root);
    resharder_.computation().set_root(root);
    return port;
  }

  const Plan& plan_;
  const Mesh& mesh_;
  Module& module_;
  const Computation& original_;
  RoutinePartitioner routine_;
  Resharder& resharder_;
};

void DropAliasesOfUnlikeTiles(Module& module) {
  const Computation& entry = *module.entry();
  std::vector<InputOutputAlias> aliases = module.aliases();
  std::erase_if(aliases, [&](const InputOutputAlias& alias) {
    const Shape& argument = entry.parameter(alias.parameter)->shape();
    return LeafAt(argument, alias.parameter_index)->byte_size() !=
           LeafAt(entry.root()->shape(), alias.output_index)->byte_size();
  });
  module.set_aliases(std::move(aliases));
}

}  // namespace

void PartitionEntry(const Plan& plan, Module& module) {
  EntryPartitioner(plan, module).Run();
  DropAliasesOfUnlikeTiles(module);
}

absl::Status RecordEntryShardings(Sharding::Kind otherwise, Module& module) {
  const auto append = [&](const Instruction& x,
                          std::vector<Sharding>& all) -> absl::Status {
    ASSIGN_OR_RETURN(std::vector<Sharding> leaves, ShardingsOf(x, otherwise));
    leaves.resize(x.shape().leaf_count());
    for (Sharding& leaf : leaves) {
      if (leaf.kind == Sharding::Kind::kUnknown) leaf = {otherwise};
      all.push_back(std::move(leaf));
    }
    return absl::OkStatus();
  };
  std::vector<Sharding> arguments;
  for (const Instruction* parameter : module.entry()->parameters()) {
    RETURN_IF_ERROR(append(*parameter, arguments));
  }
  std::vector<Sharding> results;
  RETURN_IF_ERROR(append(*module.entry()->root(), results));
  SetEntryShardings(std::move(arguments), std::move(results), module);
  return absl::OkStatus();
}

}  // namespace xla_gpu::spmd
