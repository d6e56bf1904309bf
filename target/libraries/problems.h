#ifndef XLA_GPU_TARGET_LIBRARIES_PROBLEMS_H_
#define XLA_GPU_TARGET_LIBRARIES_PROBLEMS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "base/element_type.h"

// The work that cuBLASLt and cuDNN can be given, apart from any HLO and from
// their headers. The passes find these, and the runtime plans them.

namespace xla_gpu {

// All that the buffers of a call are promised.
inline constexpr int64_t kLibraryBufferAlignment = 32;

// Where an array starts.
struct ArrayPlace {
  int64_t buffer = 0;  // Among those of the call.
  int64_t offset = 0;  // In bytes.

  int64_t alignment() const;
};

// A batch of matrices whose rows, or else columns, are contiguous.
struct MatrixBatch {
  ArrayPlace place;
  ElementType type = ElementType::kF32;
  bool is_column_major = false;
  // In elements: between rows, or else columns, and between matrices.
  int64_t leading = 0;
  int64_t batch_stride = 0;

  // What its start, and that of each row or column, is a multiple of, in bytes.
  int64_t alignment() const;
};

enum class Activation : uint8_t { kNone, kRelu, kGelu };

//   scale = alpha * left_scale * right_scale
//   x = scale * (left . right) + beta * addend + bias
//   result = activation(x)
//
// An FP8 result is then multiplied by `result_scale`, and saturates.
struct MatmulProblem {
  int64_t batch = 1;
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
  MatrixBatch left;    // [m, k]
  MatrixBatch right;   // [k, n]
  MatrixBatch result;  // [m, n], row-major, as the rest are.
  std::optional<MatrixBatch> addend;
  std::optional<MatrixBatch> bias;  // One row, for all.
  double alpha = 1;
  double beta = 0;
  Activation activation = Activation::kNone;
  std::optional<MatrixBatch> activation_input;  // Gets x.
  bool allows_tf32 = false;

  // Scalars of f32, for FP8 alone. `amax` gets the largest magnitude of the
  // result before it is scaled.
  std::optional<ArrayPlace> left_scale;
  std::optional<ArrayPlace> right_scale;
  std::optional<ArrayPlace> result_scale;
  std::optional<ArrayPlace> amax;
};

// A cross-correlation of an input [N, C, ...] with a filter [K, C / groups,
// ...] to an output [N, K, ...], or one of its gradients. The arrays are dense.
struct ConvolutionProblem {
  // Which array is computed from the other two.
  enum class Kind : uint8_t { kForward, kInputGradient, kFilterGradient };
  struct Tensor {
    ArrayPlace place;
    std::vector<int64_t> sizes;
  };

  Kind kind = Kind::kForward;
  ElementType type = ElementType::kF32;
  // Whether the second dimension of each array is its last in memory.
  bool channels_last = true;
  Tensor input;
  Tensor filter;
  Tensor output;
  // For each spatial dimension. Both ends have the same padding.
  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
  std::vector<int64_t> padding;
  bool allows_tf32 = false;
};

using LibraryWork = std::variant<MatmulProblem, ConvolutionProblem>;

// The strides of a dense array of a convolution.
std::vector<int64_t> TensorStrides(const std::vector<int64_t>& sizes,
                                   bool channels_last);

// As a program stores them.
std::string Encode(const MatmulProblem& problem);
std::string Encode(const ConvolutionProblem& problem);
absl::StatusOr<MatmulProblem> DecodeMatmul(std::string_view bytes);
absl::StatusOr<ConvolutionProblem> DecodeConvolution(std::string_view bytes);

// One line, for people: "matmul bf16 64x128x32 NT bias relu".
std::string Summarize(const MatmulProblem& problem);
std::string Summarize(const ConvolutionProblem& problem);

}  // namespace xla_gpu

#endif  // XLA_GPU_TARGET_LIBRARIES_PROBLEMS_H_
