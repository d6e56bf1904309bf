#include "passes/canonical/canonicalize_convolution.h"

#include <algorithm>
#include <utility>

#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

// Batch group g feeds the same output features as feature group g would. So
// the group moves from the top of the batch to the top of the features.
Instruction* BatchGroupsToFeatures(HloBuilder& builder, Instruction* input,
                                   const ConvolutionAttrs& attrs) {
  const int64_t batch = attrs.dim_labels.input_batch;
  const int64_t feature = attrs.dim_labels.input_feature;
  Dims dims = input->shape().dims();
  dims[batch] /= attrs.batch_group_count;
  Dims split = dims;
  split.insert(split.begin() + batch, attrs.batch_group_count);
  Dims permutation = OtherDims(split.size(), {batch});
  permutation.insert(permutation.begin() + feature, batch);
  dims[feature] *= attrs.batch_group_count;
  return builder.Reshape(
      builder.Transpose(builder.Reshape(input, split), permutation), dims);
}

Instruction* AsDot(HloBuilder& builder, Instruction* input, Instruction* kernel,
                   const ConvolutionAttrs& attrs, const Shape& result) {
  const ConvolutionLabels& labels = attrs.dim_labels;
  const bool depth_first =
      labels.kernel_input_feature < labels.kernel_output_feature;
  const int64_t depth = kernel->shape().dim(labels.kernel_input_feature);
  const int64_t features = kernel->shape().dim(labels.kernel_output_feature);
  Instruction* matrix = builder.Reshape(
      kernel, depth_first ? Dims{depth, features} : Dims{features, depth});

  // For each dimension of the dot, the one of the result that it becomes.
  Dims roles(input->shape().rank());
  roles[labels.input_batch] = labels.output_batch;
  for (size_t i = 0; i < labels.input_spatial.size(); ++i) {
    roles[labels.input_spatial[i]] = labels.output_spatial[i];
  }
  roles.erase(roles.begin() + labels.input_feature);
  roles.push_back(labels.output_feature);
  Instruction* dot = builder.Add(
      Opcode::kDot, Shape(result.type(), Pick(result.dims(), roles)),
      {input, matrix},
      DotAttrs{.lhs_contracting_dims = {labels.input_feature},
               .rhs_contracting_dims = {depth_first ? 0 : 1},
               .operand_precision = attrs.operand_precision});
  return builder.Transpose(dot, InversePermutation(roles));
}

Instruction* Canonicalize(Instruction& op) {
  if (op.opcode() != Opcode::kConvolution) return nullptr;
  HloBuilder builder(op);
  ConvolutionAttrs attrs = op.attrs<ConvolutionAttrs>();
  ElementType type = op.shape().type();
  Instruction* input = ConvertToClassOf(builder, op.operand(0), type);
  Instruction* kernel = ConvertToClassOf(builder, op.operand(1), type);
  if (type == ElementType::kPred) {
    // Any of the products is true if their count is not zero.
    type = ElementType::kS32;
    input = builder.Convert(input, type);
    kernel = builder.Convert(kernel, type);
  }

  if (attrs.batch_group_count > 1) {
    input = BatchGroupsToFeatures(builder, input, attrs);
    attrs.feature_group_count = std::exchange(attrs.batch_group_count, 1);
  }
  Dims reversed;
  for (size_t i = 0; i < attrs.window.size(); ++i) {
    if (std::exchange(attrs.window[i].rhs_reversal, false)) {
      reversed.push_back(attrs.dim_labels.kernel_spatial[i]);
    }
  }
  if (!reversed.empty()) {
    std::ranges::sort(reversed);
    kernel = builder.Add(Opcode::kReverse, kernel->shape(), {kernel},
                         DimensionsAttrs{reversed});
  }

  const Shape shape = op.shape().WithType(type);
  const bool is_pointwise =
      attrs.feature_group_count == 1 &&
      std::ranges::all_of(attrs.window, [](const WindowDim& window) {
        return window == WindowDim{.rhs_dilate = window.rhs_dilate};
      });
  if (!is_pointwise && input == op.operand(0) && kernel == op.operand(1) &&
      attrs == op.attrs<ConvolutionAttrs>()) {
    return nullptr;
  }
  return builder.Convert(
      is_pointwise
          ? AsDot(builder, input, kernel, attrs, shape)
          : builder.Add(Opcode::kConvolution, shape, {input, kernel}, attrs),
      op.shape().type());
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  return RewriteInstructions(module, Canonicalize);
}

}  // namespace

const Pass kCanonicalizeConvolutionPass = {
    "canonicalize-convolution",
    "Remove batch groups and reversal, and turn 1x1 convolutions into dots",
    Run};

}  // namespace xla_gpu
