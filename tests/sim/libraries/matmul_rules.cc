// The rules of cuBLASLt's manual for a product and its arguments.

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "tests/sim/libraries/matmul.h"

namespace xla_gpu::sim {
namespace {

using Rules = std::initializer_list<std::pair<bool, const char*>>;

std::string FirstBroken(Rules rules) {
  const auto* broken =
      std::ranges::find(rules, false, &Rules::value_type::first);
  return broken == rules.end() ? "" : broken->second;
}

bool IsFp8(cudaDataType type) {
  return type == CUDA_R_8F_E4M3 || type == CUDA_R_8F_E5M2;
}
bool IsHalf(cudaDataType type) {
  return type == CUDA_R_16F || type == CUDA_R_16BF;
}

bool IsAligned(const LtLayout& layout, int64_t bytes) {
  const int width = ByteWidthOf(layout.type);
  return layout.rows * width % bytes == 0 &&
         layout.leading * width % bytes == 0 &&
         layout.batch_stride * width % bytes == 0;
}

bool IsTn(const LtOperation& operation) {
  return operation.transpose_a == CUBLAS_OP_T &&
         operation.transpose_b == CUBLAS_OP_N;
}

std::string BrokenShapeRule(const LtProduct& product) {
  const auto& [operation, a, b, c, d] = product;
  const auto oriented = [](const LtLayout& layout, int32_t transposition) {
    return transposition == CUBLAS_OP_N
               ? std::pair(layout.rows, layout.columns)
               : std::pair(layout.columns, layout.rows);
  };
  const auto [m, k] = oriented(a, operation.transpose_a);
  const auto [depth, n] = oriented(b, operation.transpose_b);
  const auto all = [&](auto holds) {
    return holds(a) && holds(b) && holds(c) && holds(d);
  };
  return FirstBroken(
      {{k == depth && d.rows == m && d.columns == n && c.rows == m &&
            c.columns == n,
        "the sizes of op(A), op(B), C and D must agree"},
       {m > 0, "a product without rows is not simulated"},
       {all([](const LtLayout& x) { return x.leading >= x.rows; }),
        "a leading dimension is at least the number of rows"},
       {all([](const LtLayout& x) {
          return std::max(x.leading, x.columns) <= INT32_MAX;
        }),
        "sizes must fit in 32 bits"},
       {all([&](const LtLayout& x) { return x.batch == d.batch; }),
        "all four matrices have one batch count"},
       {d.batch == 1 || d.batch_stride >= d.rows,
        "the matrices of D must not overlap"}});
}

std::string BrokenFp8Rule(const LtProduct& product) {
  const auto& [operation, a, b, c, d] = product;
  const bool has_e5m2 = a.type == CUDA_R_8F_E5M2 || b.type == CUDA_R_8F_E5M2;
  const cudaDataType bias = c.type == CUDA_R_32F ? CUDA_R_16BF : c.type;
  return FirstBroken(
      {{IsFp8(a.type) && IsFp8(b.type) &&
            (a.type == CUDA_R_8F_E4M3 || b.type == CUDA_R_8F_E4M3),
        "FP8 factors are two of E4M3, or one of E4M3 and one of E5M2"},
       {operation.compute_type == CUBLAS_COMPUTE_32F &&
            operation.scale_type == CUDA_R_32F,
        "FP8 needs the compute and scale types 32F"},
       {IsTn(operation), "FP8 needs A transposed and B not"},
       {IsAligned(a, 16) && IsAligned(b, 16) && IsAligned(c, 16) &&
            IsAligned(d, 16),
        "FP8 needs columns and strides that are multiples of 16 bytes"},
       {IsFp8(d.type)
            ? IsHalf(c.type) && (d.type == CUDA_R_8F_E4M3 || has_e5m2)
            : c.type == d.type && (IsHalf(d.type) || d.type == CUDA_R_32F),
        "these types of C and D do not go with FP8 factors"},
       {!product.Has(CUBLASLT_EPILOGUE_BIAS) || product.BiasType() == bias,
        "the bias of an FP8 product has the type of C, or BF16 if that is F32"},
       {IsFp8(d.type) || (operation.d_scale == 0 && operation.amax == 0),
        "the scale of D and amax need an FP8 result"}});
}

bool AreListedTypes(const LtProduct& product) {
  const auto& [operation, a, b, c, d] = product;
  if (a.type != b.type || c.type != d.type) return false;
  switch (operation.compute_type) {
    case CUBLAS_COMPUTE_32I:
      return operation.scale_type == CUDA_R_32I && a.type == CUDA_R_8I &&
             d.type == CUDA_R_32I;
    case CUBLAS_COMPUTE_64F:
      return operation.scale_type == CUDA_R_64F && a.type == CUDA_R_64F &&
             d.type == CUDA_R_64F;
    case CUBLAS_COMPUTE_32F:
      if (IsHalf(a.type) && (d.type == a.type || d.type == CUDA_R_32F)) {
        return operation.scale_type == CUDA_R_32F;
      }
      [[fallthrough]];
    case CUBLAS_COMPUTE_32F_FAST_TF32:
      return operation.scale_type == CUDA_R_32F && a.type == CUDA_R_32F &&
             d.type == CUDA_R_32F;
    default:
      return false;
  }
}

std::string BrokenTypeRule(const LtProduct& product) {
  const auto& [operation, a, b, c, d] = product;
  if (IsFp8(a.type) || IsFp8(b.type)) return BrokenFp8Rule(product);
  return FirstBroken(
      {{AreListedTypes(product), "this combination of types is not listed"},
       {a.type != CUDA_R_8I ||
            (IsTn(operation) && IsAligned(a, 4) && IsAligned(b, 4) &&
             d.rows % 4 == 0 &&
             operation.epilogue == CUBLASLT_EPILOGUE_DEFAULT),
        "int8 needs A transposed and B not, multiples of 4, and no epilogue"},
       {product.BiasType() == d.type, "the bias has the type of D"},
       {(operation.a_scale | operation.b_scale | operation.d_scale |
         operation.amax | operation.fast_accumulation) == 0,
        "scales, amax and fast accumulation are for FP8"}});
}

std::string BrokenEpilogueRule(const LtProduct& product) {
  const LtOperation& operation = product.operation;
  constexpr uint32_t kSimulated[] = {
      CUBLASLT_EPILOGUE_DEFAULT,  CUBLASLT_EPILOGUE_BIAS,
      CUBLASLT_EPILOGUE_RELU,     CUBLASLT_EPILOGUE_RELU_BIAS,
      CUBLASLT_EPILOGUE_GELU,     CUBLASLT_EPILOGUE_GELU_BIAS,
      CUBLASLT_EPILOGUE_GELU_AUX, CUBLASLT_EPILOGUE_GELU_AUX_BIAS};
  return FirstBroken(
      {{std::ranges::count(kSimulated, operation.epilogue) == 1,
        "this epilogue is unknown, or not simulated"},
       {!product.Has(CUBLASLT_EPILOGUE_GELU_AUX) ||
            (operation.aux_leading >= product.d.rows &&
             operation.aux_leading % 8 == 0 &&
             operation.aux_batch_stride % 8 == 0),
        "the strides of GELU's auxiliary output are multiples of 8, and cover "
        "the rows of D"}});
}

}  // namespace

std::string BrokenRule(const LtProduct& product) {
  for (const auto check :
       {BrokenShapeRule, BrokenTypeRule, BrokenEpilogueRule}) {
    if (std::string rule = check(product); !rule.empty()) return rule;
  }
  return "";
}

std::string BrokenRule(const LtProduct& product, const LtArguments& arguments) {
  const LtOperation& operation = product.operation;
  const auto& [alpha, beta, a, b, c, d] = arguments;
  const auto is_bit = [](double value) { return value == 0 || value == 1; };
  return FirstBroken(
      {{a != 0 && b != 0 && d != 0 && (c != 0 || beta == 0),
        "a matrix is null"},
       {c != d || product.c == product.d, "in place, C and D have one layout"},
       {d != a && d != b, "D must not be a factor"},
       {!product.Has(CUBLASLT_EPILOGUE_BIAS) || operation.bias != 0,
        "the epilogue needs a bias"},
       {!product.Has(CUBLASLT_EPILOGUE_GELU_AUX) || operation.aux != 0,
        "the epilogue needs an auxiliary output"},
       {(operation.bias | operation.aux) % 16 == 0,
        "the bias and the auxiliary output are aligned to 16 bytes"},
       {(operation.a_scale | operation.b_scale | operation.d_scale |
         operation.amax) %
                4 ==
            0,
        "scales are aligned"},
       {!IsFp8(product.a.type) || (a | b | c | d) % 16 == 0,
        "FP8 needs matrices aligned to 16 bytes"},
       {product.a.type != CUDA_R_8I || (is_bit(alpha) && is_bit(beta)),
        "int8 takes only 0 and 1 for alpha and beta"}});
}

}  // namespace xla_gpu::sim
