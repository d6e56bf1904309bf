#include "hlo/verifier.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/status_macros.h"
#include "hlo/operation_rules.h"

namespace xla_gpu {
namespace {

// The longest chain of calls from each computation that has passed.
using CallDepths = absl::flat_hash_map<const Computation*, int>;

// `seen` marks the instructions before this one; `depth` rises to its callees'.
absl::Status CheckPlace(const Instruction& x, const Computation& computation,
                        const std::vector<bool>& seen, const CallDepths& depths,
                        int& depth) {
  REQUIRE(x.parent() == &computation && !seen[x.id()],
          "it is listed twice, or in another computation.");
  for (const Instruction* operand : x.operands()) {
    REQUIRE(operand->parent() == &computation, "operand %", operand->name(),
            " belongs to another computation.");
    REQUIRE(seen[operand->id()], "operand %", operand->name(),
            " must come before it.");
  }
  for (const Computation* callee : x.callees()) {
    REQUIRE(callee != nullptr && callee->parent() == computation.parent(),
            "it calls a computation from outside the module.");
    const auto found = depths.find(callee);
    REQUIRE(found != depths.end(), "%", callee->name(),
            " ends up calling itself. Use a while loop instead.");
    depth = std::max(depth, found->second + 1);
    REQUIRE(depth <= Module::kMaxCallDepth, "calls nest more than ",
            Module::kMaxCallDepth, " deep. Inline some of them.");
  }
  if (const auto* parameter = std::get_if<ParameterAttrs>(&x.attributes())) {
    REQUIRE(computation.parameter(parameter->number) == &x,
            "another parameter also has number ", parameter->number, ".");
    REQUIRE(parameter->number == 0 ||
                computation.parameter(parameter->number - 1) != nullptr,
            "there is no parameter ", parameter->number - 1,
            ". Number parameters from 0, without gaps.");
  }
  return absl::OkStatus();
}

absl::Status ModuleError(const Module& module, std::string_view message) {
  return absl::InvalidArgumentError(module.Describe({}, "error", message));
}

absl::Status CheckComputation(const Computation& computation,
                              CallDepths& depths) {
  std::vector<bool> seen(computation.id_limit());
  int depth = 0;
  for (const Instruction* x : computation.instructions()) {
    absl::Status status = CheckPlace(*x, computation, seen, depths, depth);
    if (status.ok()) status = CheckOperation(*x);
    if (!status.ok()) {
      return ErrorAt(*x, RuleError({OpcodeName(x->opcode()), " %", x->name(),
                                    ": ", status.message()})
                             .message());
    }
    seen[x->id()] = true;
  }
  const Instruction* root = computation.root();
  if (root == nullptr || root->parent() != &computation || !seen[root->id()]) {
    return ModuleError(
        *computation.parent(),
        "%" + computation.name() + " has no root among its instructions.");
  }
  depths[&computation] = depth;
  return absl::OkStatus();
}

absl::Status CheckAliases(const Module& module) {
  if (module.aliases().empty()) return absl::OkStatus();
  const Computation& entry = *module.entry();
  const Shape& result = entry.root()->shape();
  std::vector<bool> output_taken(result.leaf_count());
  std::vector<std::vector<bool>> input_taken(entry.parameters().size());
  for (const InputOutputAlias& alias : module.aliases()) {
    const Shape* output = LeafAt(result, alias.output_index);
    REQUIRE(output != nullptr, "the result has no array at ",
            alias.output_index, ".");
    REQUIRE(alias.parameter >= 0 &&
                alias.parameter < std::ssize(entry.parameters()),
            "there is no parameter ", alias.parameter, ".");
    const Shape& parameter = entry.parameter(alias.parameter)->shape();
    const Shape* input = LeafAt(parameter, alias.parameter_index);
    REQUIRE(input != nullptr, "parameter ", alias.parameter,
            " has no array at ", alias.parameter_index, ".");
    REQUIRE(input->byte_size() == output->byte_size(), "output ",
            alias.output_index, ", ", *output, ", and parameter ",
            alias.parameter, ", ", *input,
            ", must take the same number of bytes.");
    input_taken[alias.parameter].resize(parameter.leaf_count());
    auto input_is_taken = input_taken[alias.parameter][LeafNumber(
        parameter, alias.parameter_index)];
    auto output_is_taken = output_taken[LeafNumber(result, alias.output_index)];
    REQUIRE(!input_is_taken && !output_is_taken, "output ", alias.output_index,
            " or parameter ", alias.parameter, " is named twice.");
    input_is_taken = output_is_taken = true;
  }
  return absl::OkStatus();
}

}  // namespace

const Shape* LeafAt(const Shape& shape, const Dims& path) {
  const Shape* part = &shape;
  for (int64_t index : path) {
    if (index < 0 || index >= std::ssize(part->elements())) return nullptr;
    part = &part->elements()[index];
  }
  return part->is_tuple() ? nullptr : part;
}

absl::Status Verify(const Module& module) {
  if (module.entry() == nullptr || module.entry()->parent() != &module) {
    return ModuleError(module, "the module has no entry computation.");
  }
  CallDepths depths;
  for (const Computation* computation : module.Computations()) {
    RETURN_IF_ERROR(CheckComputation(*computation, depths));
  }
  if (const absl::Status status = CheckAliases(module); !status.ok()) {
    return ErrorAt(*module.entry()->root(),
                   "input_output_alias: " + std::string(status.message()));
  }
  return absl::OkStatus();
}

}  // namespace xla_gpu
