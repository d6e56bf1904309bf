#include "passes/canonical/note_entry_spaces.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "hlo/patterns/transfers.h"
#include "hlo/text/value_parser.h"

namespace xla_gpu {
namespace {

// The parameters as a tuple, and the result, in `entry_computation_layout`.
std::pair<Shape, Shape> DeclaredSignature(const Module& module) {
  const std::string_view layout = module.annotation("entry_computation_layout");
  if (!absl::StrContains(layout, "S(")) return {};
  const SourceText source("", std::string(layout));
  Scanner in(source);
  in.Expect("{");
  Shape parameters = ReadShape(in);
  in.Expect("->");
  return {std::move(parameters), ReadShape(in)};
}

// A dump may give the space of an array in either shape.
std::vector<MemorySpace> SpacesOf(const Shape& shape, const Shape& declared) {
  const std::vector<Shape> leaves = shape.Leaves();
  const std::vector<Shape> others =
      declared == shape ? declared.Leaves() : leaves;
  std::vector<MemorySpace> spaces;
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (!leaves[i].is_array()) continue;
    spaces.push_back(
        std::max(leaves[i].memory_space(), others[i].memory_space()));
  }
  return spaces;
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  const Computation& entry = *module.entry();
  std::vector<Shape> parameters;
  for (const Instruction* x : entry.parameters()) {
    parameters.push_back(x->shape());
  }
  const auto [declared_parameters, declared_result] = DeclaredSignature(module);
  return NoteEntrySpaces(
      SpacesOf(Shape::Tuple(std::move(parameters)), declared_parameters),
      SpacesOf(entry.root()->shape(), declared_result), module);
}

}  // namespace

const Pass kNoteEntrySpacesPass = {
    "note-entry-spaces", "Record the memory spaces of arguments and results",
    Run};

}  // namespace xla_gpu
