#include "hlo/stablehlo/entry.h"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "hlo/require.h"
#include "hlo/stablehlo/shardings.h"

namespace xla_gpu::stablehlo {
namespace {

// An argument or a result.
struct Port {
  const Attribute* Find(std::string_view name) const {
    return attributes == nullptr ? nullptr : attributes->Find(name);
  }

  Shape shape;
  const Attribute* attributes = nullptr;
  bool is_aliased = false;
};

void AttachAttributes(const Attribute* list, std::vector<Port>& ports) {
  if (list == nullptr) return;
  for (size_t i = 0; i < std::min(ports.size(), list->items.size()); ++i) {
    ports[i].attributes = list->items[i];
  }
}

// Puts each port's memory space into its shape.
absl::Status ReadPlacement(std::string_view what, std::span<Port> ports) {
  for (int64_t i = 0; i < std::ssize(ports); ++i) {
    if (const Attribute* layout = ports[i].Find("mhlo.layout_mode")) {
      Dims minor_to_major = AllDims(ports[i].shape.rank());
      std::ranges::reverse(minor_to_major);
      if (layout->text != "default" && layout->text != "auto" &&
          layout->text !=
              absl::StrCat("{", absl::StrJoin(minor_to_major, ","), "}")) {
        return absl::UnimplementedError(absl::StrCat(
            what, " ", i, " asks for the layout ", Excerpt(layout->text),
            ", but only row-major layouts are supported. Leave the layout "
            "open, or transpose the array."));
      }
    }
    const Attribute* memory = ports[i].Find("mhlo.memory_kind");
    if (memory == nullptr || memory->text == "device") continue;
    if (memory->text != "pinned_host") {
      return absl::UnimplementedError(absl::StrCat(
          what, " ", i, " asks for the memory kind '", Excerpt(memory->text),
          "'. Use 'device' or 'pinned_host'."));
    }
    if (ports[i].shape.is_array()) {
      ports[i].shape = ports[i].shape.InSpace(MemorySpace::kPinnedHost);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<OpenSharding>> ShardingOf(const Port& port,
                                                       Translator& translator) {
  const Attribute* given = FindSharding(port.attributes);
  if (given == nullptr || !IsSharded(translator)) return std::nullopt;
  return ReadSharding(translator, *given, port.shape);
}

// A sharding with open dimensions is a constraint on a port that has none.
absl::Status PlaceArguments(std::span<const Port> ports,
                            Translator& translator) {
  Computation& entry = *translator.module().entry();
  for (Instruction* parameter : entry.parameters()) {
    const Port& port = ports[parameter->attrs<ParameterAttrs>().number];
    ASSIGN_OR_RETURN(const auto given, ShardingOf(port, translator));
    if (given && given->open.empty()) {
      parameter->SetAnnotation(kShardingAnnotation, given->sharding.ToString());
    } else if (given) {
      entry.ReplaceUses(parameter,
                        Constrain(HloBuilder(*parameter), parameter, *given));
    }
    parameter->set_shape(port.shape);
  }
  return absl::OkStatus();
}

absl::Status PlaceResults(std::span<const Port> ports, Translator& translator) {
  Computation& entry = *translator.module().entry();
  Instruction* root = entry.root();
  HloBuilder builder(*root);
  Values values = Unpack(builder, root, ports.size());
  std::vector<Shape> shapes;
  Sharding all = Sharding::Tuple({});
  bool is_sharded = false;
  // A result is on the device unless it says otherwise, wherever it comes from.
  bool is_moved = false;
  for (size_t i = 0; i < ports.size(); ++i) {
    const Shape& shape = shapes.emplace_back(ports[i].shape);
    is_moved |= shape.memory_space() != values[i]->shape().memory_space();
    ASSIGN_OR_RETURN(const auto given, ShardingOf(ports[i], translator));
    Sharding exact = {Sharding::Kind::kUnknown};
    if (given && given->open.empty()) {
      exact = given->sharding;
      is_sharded = true;
    } else if (given) {
      values[i] = Constrain(builder, values[i], *given);
    }
    all.leaves.insert(all.leaves.end(), exact.leaves.begin(),
                      exact.leaves.end());
    all.leaves.resize(
        all.leaves.size() + shape.leaf_count() - exact.leaves.size(), exact);
  }
  if (ports.size() != 1) {
    root->SetOperands(values);
    root->set_shape(Shape::Tuple(std::move(shapes)));
  } else if (is_sharded || is_moved ||
             !values[0]->annotation(kShardingAnnotation).empty()) {
    // What the root says is about the result, and not about its operation.
    root = builder.Add(Opcode::kCopy, shapes[0], values);
  } else {
    root = values[0];
  }
  if (is_sharded) {
    root->SetAnnotation(
        kShardingAnnotation,
        (root->shape().is_tuple() ? all : all.leaves[0]).ToString());
  }
  entry.set_root(root);
  return absl::OkStatus();
}

class Aliaser {
 public:
  Aliaser(std::vector<Port> arguments, std::vector<Port> results)
      : arguments_(std::move(arguments)), results_(std::move(results)) {}

  absl::StatusOr<std::vector<InputOutputAlias>> Run() && {
    for (int64_t i = 0; i < std::ssize(arguments_); ++i) {
      if (const Attribute* output = arguments_[i].Find("tf.aliasing_output")) {
        REQUIRE(output->integer >= 0 && output->integer < std::ssize(results_),
                "argument ", i, " aliases result ", output->integer,
                ", but there are only ", std::ssize(results_), ".");
        Add(i, output->integer);
      }
    }
    MatchDonors([](const Shape& shape) {
      return shape.ToString(/*with_layout=*/true);
    });
    MatchDonors([](const Shape& shape) {
      return absl::StrCat(shape.byte_size(), " in ",
                          static_cast<int>(shape.memory_space()));
    });
    return std::move(aliases_);
  }

 private:
  void Add(int64_t argument, int64_t result) {
    arguments_[argument].is_aliased = results_[result].is_aliased = true;
    aliases_.push_back(
        {.output_index = results_.size() == 1 ? Dims() : Dims{result},
         .parameter = argument});
  }

  // Gives each donor that is left the first free result with the same key.
  void MatchDonors(std::string (*key_of)(const Shape&)) {
    std::unordered_map<std::string, std::deque<int64_t>> free;
    for (int64_t i = 0; i < std::ssize(results_); ++i) {
      if (!results_[i].is_aliased && results_[i].shape.is_array()) {
        free[key_of(results_[i].shape)].push_back(i);
      }
    }
    for (int64_t i = 0; i < std::ssize(arguments_); ++i) {
      const Port& argument = arguments_[i];
      const Attribute* donor = argument.Find("jax.buffer_donor");
      if (donor == nullptr || donor->integer == 0 || argument.is_aliased ||
          !argument.shape.is_array()) {
        continue;
      }
      std::deque<int64_t>& candidates = free[key_of(argument.shape)];
      if (candidates.empty()) continue;
      Add(i, candidates.front());
      candidates.pop_front();
    }
  }

  std::vector<Port> arguments_;
  std::vector<Port> results_;
  std::vector<InputOutputAlias> aliases_;
};

}  // namespace

absl::Status ApplyEntryAttributes(const Operation& function,
                                  Translator& translator) {
  Module& module = translator.module();
  std::vector<Port> arguments;
  for (const Instruction* parameter : module.entry()->parameters()) {
    arguments.push_back({parameter->shape()});
  }
  const Shape& root = module.entry()->root()->shape();
  std::vector<Port> results(
      function.regions[0].operations.back().operands.size());
  for (size_t i = 0; i < results.size(); ++i) {
    results[i].shape = results.size() == 1 ? root : root.elements()[i];
  }
  AttachAttributes(function.Find("arg_attrs"), arguments);
  AttachAttributes(function.Find("res_attrs"), results);
  RETURN_IF_ERROR(ReadPlacement("argument", arguments));
  RETURN_IF_ERROR(ReadPlacement("result", results));
  RETURN_IF_ERROR(PlaceArguments(arguments, translator));
  RETURN_IF_ERROR(PlaceResults(results, translator));
  module.entry()->SortTopologically();
  ASSIGN_OR_RETURN(std::vector<InputOutputAlias> aliases,
                   Aliaser(std::move(arguments), std::move(results)).Run());
  module.set_aliases(std::move(aliases));
  return absl::OkStatus();
}

}  // namespace xla_gpu::stablehlo
