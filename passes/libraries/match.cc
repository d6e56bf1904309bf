#include "passes/libraries/match.h"

#include <algorithm>
#include <iterator>
#include <unordered_map>
#include <utility>

#include "hlo/patterns/contraction.h"
#include "hlo/patterns/problems.h"
#include "hlo/patterns/reshapes.h"
#include "target/lowering_config.h"

namespace xla_gpu {
namespace {

std::vector<ArrayPlace*> PlacesOf(MatmulProblem& problem) {
  std::vector places = {&problem.left.place, &problem.right.place,
                        &problem.result.place};
  for (auto* matrix :
       {&problem.addend, &problem.bias, &problem.activation_input}) {
    if (*matrix) places.push_back(&(*matrix)->place);
  }
  for (auto* scalar : {&problem.left_scale, &problem.right_scale,
                       &problem.result_scale, &problem.amax}) {
    if (*scalar) places.push_back(&**scalar);
  }
  return places;
}

std::vector<ArrayPlace*> PlacesOf(ConvolutionProblem& problem) {
  return {&problem.input.place, &problem.filter.place, &problem.output.place};
}

}  // namespace

absl::StatusOr<LibraryMatch> MatchProduct(Instruction& product) {
  if (product.shape().element_count() == 0 ||
      product.operand(0)->shape().element_count() == 0 ||
      product.operand(1)->shape().element_count() == 0) {
    return absl::UnimplementedError("an array is empty");
  }
  return product.opcode() == Opcode::kDot ? MatchMatmul(product)
                                          : MatchConvolution(product);
}

bool AllowsTf32(const Instruction& product) {
  return (product.opcode() == Opcode::kConvolution || IsMatrixDot(product)) &&
         ProblemOfProduct(product).allows_tf32;
}

std::vector<Instruction*> ProductsIn(const Computation& computation) {
  std::vector<Instruction*> products;
  std::ranges::copy_if(computation.instructions(), std::back_inserter(products),
                       [](const Instruction* x) { return IsProduct(*x); });
  return products;
}

std::optional<LibraryWork> MatchWholeFusion(const Instruction& fusion) {
  const std::vector<Instruction*> products = ProductsIn(*fusion.callee());
  if (products.size() != 1) return std::nullopt;
  absl::StatusOr<LibraryMatch> match = MatchProduct(*products[0]);
  if (!match.ok()) return std::nullopt;

  std::unordered_map<int64_t, int64_t> buffer_of_id;
  for (const Instruction* input : match->inputs) {
    if (input->opcode() != Opcode::kParameter) return std::nullopt;
    buffer_of_id[input->id()] = input->attrs<ParameterAttrs>().number;
  }
  Instruction* root = fusion.callee()->root();
  std::vector<Instruction*> outputs = {root};
  if (root->opcode() == Opcode::kTuple) {
    outputs.assign(root->operands().begin(), root->operands().end());
  }
  int64_t next_buffer = fusion.operand_count();
  for (Instruction*& output : outputs) {
    output = BeforeReshapes(output);
    buffer_of_id[output->id()] = next_buffer++;
  }
  if (!std::ranges::is_permutation(outputs, match->outputs)) {
    return std::nullopt;
  }
  for (ArrayPlace* place :
       std::visit([](auto& work) { return PlacesOf(work); }, match->work)) {
    place->buffer = buffer_of_id.at(place->buffer);
  }
  return std::move(match->work);
}

bool AsksForLibrary(const Instruction& instruction) {
  const std::string_view text = ConfigTextOf(instruction);
  return !text.empty() && ParseConfig(text).value_or(LoweringConfig{}).library;
}

}  // namespace xla_gpu
