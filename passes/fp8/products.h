#ifndef XLA_GPU_PASSES_FP8_PRODUCTS_H_
#define XLA_GPU_PASSES_FP8_PRODUCTS_H_

#include <string_view>

#include "absl/status/status.h"
#include "hlo/builder.h"
#include "passes/pass.h"

// What the FP8 passes share.

namespace xla_gpu {

// Any float of 8 bits that kernels compute with, on matrix units or not.
bool IsFp8(ElementType type);

// Whether `target` has a matrix instruction for factors of `type`.
bool HasIntrinsicFor(ElementType type, const Target& target);
// A dot or a convolution that may sum in f32.
bool IsFloatProduct(const Instruction& x);
// One whose factors are both FP8.
bool IsFp8Product(const Instruction& x);
// A dot that has no tiles to reuse, and so will be a reduction.
bool IsMatrixVector(const Instruction& product, const Target& target);

// `product` on other factors, with f32 sums.
Instruction* SumsOf(HloBuilder& builder, const Instruction& product,
                    Instruction* left, Instruction* right);

// A remark, or under `strict_fp8` an error. `reason` ends with the remedy.
absl::Status ReportWidening(const Instruction& product, std::string_view reason,
                            PassContext& context);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_FP8_PRODUCTS_H_
