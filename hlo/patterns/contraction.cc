#include "hlo/patterns/contraction.h"

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/integer_math.h"
#include "hlo/attribute_fields.h"
#include "hlo/patterns/heroes.h"
#include "hlo/patterns/problems.h"

namespace xla_gpu {
namespace {

// How many producers of a factor to look through.
constexpr int kLongestChain = 32;
constexpr int64_t kVectorBytes = 16;

// Where the element at `position` of `transpose` lies in its operand.
int64_t BeforeTranspose(const Instruction& transpose, int64_t position) {
  const Dims strides = RowMajorStrides(transpose.operand(0)->shape().dims());
  int64_t before = 0;
  for (int64_t d = transpose.shape().rank() - 1; d >= 0; --d) {
    const int64_t size = std::max<int64_t>(transpose.shape().dim(d), 1);
    before += position % size * strides[transpose.dimensions()[d]];
    position /= size;
  }
  return before;
}

// How far apart in memory two elements of `factor` are that lie `step` apart in
// its own order, looking through the producers that can be fused into it.
int64_t StrideInMemory(const Instruction* factor, int64_t step) {
  for (int i = 0; i < kLongestChain && factor->operand_count() > 0; ++i) {
    if (factor->opcode() == Opcode::kTranspose) {
      step = BeforeTranspose(*factor, step);
    } else if (factor->opcode() != Opcode::kReshape &&
               !IsElementwise(factor->opcode())) {
      break;
    }
    factor = factor->operand(0);
  }
  return step;
}

// Whether `factor` is a parameter's elements, `run` of them side by side.
bool IsPlain(const Instruction* factor, int64_t run) {
  for (int i = 0; i < kLongestChain && MovesElements(*factor); ++i) {
    factor = factor->operand(0);
  }
  return factor->opcode() == Opcode::kParameter &&
         run * ByteWidth(factor->shape().type()) % kVectorBytes == 0;
}

void DescribeDot(const Instruction& dot, KernelProblem& problem) {
  const Instruction* left = dot.operand(0);
  const Instruction* right = dot.operand(1);
  problem.batch = dot.shape().dim(0);
  problem.m = dot.shape().dim(1);
  problem.n = dot.shape().dim(2);
  problem.k = left->shape().dim(2);
  problem.left_k_is_minor =
      problem.m == 1 ||
      StrideInMemory(left, 1) < StrideInMemory(left, problem.k);
  problem.right_k_is_minor =
      problem.n == 1 ||
      StrideInMemory(right, problem.n) < StrideInMemory(right, 1);
  problem.allows_tf32 = AreAllDefault(dot.attrs<DotAttrs>().operand_precision);
  problem.has_plain_factors =
      IsPlain(left, problem.left_k_is_minor ? problem.k : problem.m) &&
      IsPlain(right, problem.right_k_is_minor ? problem.k : problem.n);
}

void DescribeConvolution(const Instruction& convolution,
                         KernelProblem& problem) {
  const auto& attrs = convolution.attrs<ConvolutionAttrs>();
  const ConvolutionLabels& labels = attrs.dim_labels;
  const ConvolutionAxes axes(convolution);
  const Shape& output = convolution.shape();
  const Shape& filter = convolution.operand(1)->shape();
  problem.is_convolution = true;
  problem.batch = attrs.feature_group_count;
  problem.m = Product(Pick(output.dims(), axes.rows));
  problem.n = output.dim(labels.output_feature) / problem.batch;
  problem.k = Product(Pick(filter.dims(), axes.depth));
  problem.allows_tf32 = AreAllDefault(attrs.operand_precision);

  const int64_t minor = output.rank() - 1;
  const int64_t along_rows = output.dim(axes.rows.back());
  const int64_t along_depth = filter.dim(axes.depth.back());
  // Both the window and its position move along a spatial dimension.
  const bool is_spatial =
      labels.input_feature != minor && labels.input_batch != minor;
  problem.left_k_is_minor =
      is_spatial ? along_depth > along_rows : labels.input_feature == minor;
  problem.right_k_is_minor = labels.kernel_output_feature != minor;
  problem.has_plain_factors =
      !is_spatial &&
      IsPlain(convolution.operand(0),
              problem.left_k_is_minor ? along_depth : along_rows) &&
      IsPlain(convolution.operand(1),
              problem.right_k_is_minor ? along_depth : problem.n);
}

// `dims`, which go with `input_dims`, in the order of those.
Dims InOrderOf(const Dims& input_dims, const Dims& dims) {
  Dims order = AllDims(dims.size());
  std::ranges::sort(order, {}, [&](int64_t i) { return input_dims[i]; });
  return Pick(dims, order);
}

}  // namespace

std::optional<ElementType> RoundingTypeOf(const Instruction& dot) {
  const std::string_view algorithm = dot.annotation(kAlgorithmAnnotation);
  if (algorithm == "dot_bf16_bf16_f32" || algorithm == "dot_bf16_bf16_bf16") {
    return ElementType::kBF16;
  }
  if (algorithm == "dot_f16_f16_f32" || algorithm == "dot_f16_f16_f16") {
    return ElementType::kF16;
  }
  return std::nullopt;
}

bool IsProduct(const Instruction& x) {
  return x.opcode() == Opcode::kDot || x.opcode() == Opcode::kConvolution;
}

bool IsMatrixDot(const Instruction& dot) {
  if (dot.opcode() != Opcode::kDot) return false;
  const auto& attrs = dot.attrs<DotAttrs>();
  return attrs == DotAttrs{{0}, {2}, {0}, {1}, attrs.operand_precision} &&
         dot.operand(0)->shape().rank() == 3 &&
         dot.operand(1)->shape().rank() == 3;
}

bool IsCanonicalProduct(const Instruction& instruction) {
  return HeroOf(instruction) == Hero::kProduct &&
         (instruction.opcode() != Opcode::kDot || IsMatrixDot(instruction));
}

std::vector<const Instruction*> ProductsOf(const Instruction& fusion) {
  std::vector<const Instruction*> products;
  for (const Instruction* x : fusion.callee()->instructions()) {
    if (HeroOf(*x) == Hero::kProduct) products.push_back(x);
  }
  return products;
}

bool AreAlikeDots(const Instruction& a, const Instruction& b) {
  if (!IsMatrixDot(a) || !IsMatrixDot(b) ||
      ConfigTextOf(a) != ConfigTextOf(b)) {
    return false;
  }
  KernelProblem first = ProblemOfProduct(a);
  const KernelProblem second = ProblemOfProduct(b);
  first.has_plain_factors = second.has_plain_factors;
  return first == second;
}

KernelProblem ProblemOfProduct(const Instruction& product) {
  KernelProblem problem{.left = product.operand(0)->shape().type(),
                        .right = product.operand(1)->shape().type(),
                        .result = product.shape().type()};
  if (product.opcode() == Opcode::kDot) {
    DescribeDot(product, problem);
  } else {
    DescribeConvolution(product, problem);
  }
  problem.allows_tf32 &=
      problem.left == ElementType::kF32 || problem.right == ElementType::kF32;
  return problem;
}

KernelProblem ContractionProblemOf(const Instruction& fusion) {
  const std::vector<const Instruction*> products = ProductsOf(fusion);
  KernelProblem problem = ProblemOfProduct(*products[0]);
  problem.products = products.size();
  for (const Instruction* product : products) {
    problem.has_plain_factors &= ProblemOfProduct(*product).has_plain_factors;
  }
  return problem;
}

bool MovesElements(const Instruction& x) {
  switch (x.opcode()) {
    case Opcode::kBroadcast:
    case Opcode::kCopy:
    case Opcode::kDynamicSlice:
    case Opcode::kGather:
    case Opcode::kReshape:
    case Opcode::kReverse:
    case Opcode::kSlice:
    case Opcode::kTranspose:
      return true;
    default:
      return false;
  }
}

ConvolutionAxes::ConvolutionAxes(const Instruction& convolution) {
  const ConvolutionLabels& labels =
      convolution.attrs<ConvolutionAttrs>().dim_labels;
  rows = InOrderOf(Join({labels.input_batch}, labels.input_spatial),
                   Join({labels.output_batch}, labels.output_spatial));
  depth = InOrderOf(Join({labels.input_feature}, labels.input_spatial),
                    Join({labels.kernel_input_feature}, labels.kernel_spatial));
}

}  // namespace xla_gpu
