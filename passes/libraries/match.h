#ifndef XLA_GPU_PASSES_LIBRARIES_MATCH_H_
#define XLA_GPU_PASSES_LIBRARIES_MATCH_H_

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/computation.h"
#include "target/libraries/problems.h"

namespace xla_gpu {

// What one call of a library can do round a product.
struct LibraryMatch {
  // In place of the numbers of buffers it has the ids of these instructions.
  LibraryWork work;
  // The first two are what the product's operands are views of.
  std::vector<Instruction*> inputs;
  std::vector<Instruction*> outputs;  // The main result first.
};

// These take in as much as they can, or say why the library is no use.
absl::StatusOr<LibraryMatch> MatchMatmul(Instruction& dot);
absl::StatusOr<LibraryMatch> MatchConvolution(Instruction& convolution);
absl::StatusOr<LibraryMatch> MatchProduct(Instruction& product);

// Whether its precision lets it round factors of f32, whatever the options say.
bool AllowsTf32(const Instruction& product);

// The dots and convolutions in `computation`.
std::vector<Instruction*> ProductsIn(const Computation& computation);

// The call that does all that `fusion` does, if there is one. Its buffers are
// the operands and then the outputs.
std::optional<LibraryWork> MatchWholeFusion(const Instruction& fusion);

// Whether its config has the word `library`.
bool AsksForLibrary(const Instruction& instruction);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_LIBRARIES_MATCH_H_
