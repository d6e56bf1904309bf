#ifndef XLA_GPU_HLO_PATTERNS_CONTRACTION_H_
#define XLA_GPU_HLO_PATTERNS_CONTRACTION_H_

#include <optional>
#include <vector>

#include "base/kernel_problem.h"
#include "hlo/computation.h"

// Dots and convolutions, seen as [batch, m, k] x [batch, k, n].

namespace xla_gpu {

// How many dots one kernel may compute.
inline constexpr int kMostProducts = 3;

// Says how a dot may round its factors, such as `dot_bf16_bf16_f32`.
inline constexpr char kAlgorithmAnnotation[] = "algorithm";
// The 16-bit type that this lets `dot` round both factors to, if any.
std::optional<ElementType> RoundingTypeOf(const Instruction& dot);

// A dot or a convolution, of any form.
bool IsProduct(const Instruction& x);

// Whether `dot` is in the form that canonicalize-dot leaves.
bool IsMatrixDot(const Instruction& dot);
// Whether it is such a dot, or a convolution that is worth tiles.
bool IsCanonicalProduct(const Instruction& instruction);

// The products of a fusion whose hero is one. Several are dots that are alike
// and have one left factor.
std::vector<const Instruction*> ProductsOf(const Instruction& fusion);

// Whether one kernel could compute both, if they had one left factor. They must
// also ask for the same config.
bool AreAlikeDots(const Instruction& a, const Instruction& b);

// Of a canonical product alone.
KernelProblem ProblemOfProduct(const Instruction& product);
// Of a fusion whose hero is a product.
KernelProblem ContractionProblemOf(const Instruction& fusion);

// Whether `x` only picks elements of its first operand.
bool MovesElements(const Instruction& x);

// The dimensions that make up a convolution's m and its k. Both follow the
// order of the input, so that a tile reads that in runs.
struct ConvolutionAxes {
  explicit ConvolutionAxes(const Instruction& convolution);

  Dims rows;   // Of the output: the batch and the positions.
  Dims depth;  // Of the filter: the window and a group's input features.
};

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_PATTERNS_CONTRACTION_H_
