// The rules for products, transforms and other linear algebra.

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "hlo/attribute_fields.h"
#include "hlo/operation_rules.h"
#include "hlo/stablehlo/rules.h"

namespace xla_gpu::stablehlo {
namespace {

using enum Opcode;

// Empty if both are the default, which is how HLO text reads back.
std::vector<Precision> ReadPrecisions(Site& site) {
  std::vector<Precision> precisions;
  for (const Attribute* item : site.Items("precision_config")) {
    precisions.push_back(static_cast<Precision>(site.ChoiceIn(
        item, "precision_config", {"DEFAULT", "HIGH", "HIGHEST"})));
  }
  if (AreAllDefault(precisions)) precisions.clear();
  return precisions;
}

absl::StatusOr<Values> Dot(Site& site) {
  return site.Finish(
      DotAttrs{.lhs_contracting_dims = {site.operand(0)->shape().rank() - 1},
               .rhs_contracting_dims = {0},
               .operand_precision = ReadPrecisions(site)});
}

// An algorithm of one pass rounds the operands to its types. One of several
// passes stands in for full precision, and gets that.
absl::StatusOr<Values> DotWithAlgorithm(Site& site, DotAttrs attrs) {
  const bool is_one_pass = site.Integer("num_primitive_operations", 1) == 1;
  HloBuilder builder = site.builder();
  Values operands = site.operands();
  attrs.operand_precision.assign(2, Precision::kHighest);
  for (int i = 0; i < 2 && is_one_pass; ++i) {
    const Attribute* name =
        site.Find(i == 0 ? "lhs_precision_type" : "rhs_precision_type");
    REQUIRE(name != nullptr, "its algorithm needs a type for each operand.");
    if (name->text == "tf32") {
      attrs.operand_precision.clear();
      continue;
    }
    const Type type = ElementTypeNamed(name->text);
    if (!type.problem.empty()) return absl::UnimplementedError(type.problem);
    operands[i] = builder.Convert(operands[i], type.shape.type());
  }
  const Attribute* accumulation = site.Find("accumulation_type");
  Shape shape = site.shape();
  if (accumulation != nullptr && accumulation->text == "f64") {
    shape = shape.WithType(ElementType::kF64);
  }
  ASSIGN_OR_RETURN(Instruction * dot, site.Add(kDot, shape, std::move(operands),
                                               std::move(attrs)));
  return Values{builder.Convert(dot, site.shape().type())};
}

absl::StatusOr<Values> DotGeneral(Site& site) {
  DotAttrs attrs = {site.Integers("lhs_batching_dimensions", Dims()),
                    site.Integers("lhs_contracting_dimensions", Dims()),
                    site.Integers("rhs_batching_dimensions", Dims()),
                    site.Integers("rhs_contracting_dimensions", Dims()),
                    ReadPrecisions(site)};
  if (site.Find("lhs_precision_type") != nullptr) {
    return DotWithAlgorithm(site, std::move(attrs));
  }
  return site.Finish(std::move(attrs));
}

// An array with a letter for each dimension.
struct Labelled {
  Instruction* array = nullptr;
  std::string letters;
};

Dims PlacesOf(std::string_view letters, std::string_view among) {
  Dims places;
  for (const char letter : letters) {
    places.push_back(static_cast<int64_t>(among.find(letter)));
  }
  return places;
}

std::string Filter(std::string_view letters, std::string_view among,
                   bool keep) {
  std::string result(letters);
  std::erase_if(result,
                [&](char c) { return absl::StrContains(among, c) != keep; });
  return result;
}

// Sums over the dimensions whose letters are not `needed`.
absl::StatusOr<Labelled> SumUnused(Site& site, Instruction* x,
                                   std::string_view letters,
                                   std::string_view needed) {
  REQUIRE(x->shape().is_array() && std::ssize(letters) == x->shape().rank() &&
              PlacesOf(letters, letters) == AllDims(letters.size()),
          "einsum_config must have a different letter for each dimension of ",
          x->shape(), ".");
  const Dims unused = PlacesOf(Filter(letters, needed, false), letters);
  if (!unused.empty()) {
    HloBuilder builder = site.builder();
    const ElementType type = x->shape().type();
    x = builder.Reduce({x}, {builder.Zeros(Shape::Scalar(type))}, unused,
                       builder.BinaryComputation(kAdd, type));
  }
  return Labelled{x, Filter(letters, needed, true)};
}

absl::StatusOr<Labelled> Contract(Site& site, const Labelled& lhs,
                                  const Labelled& rhs,
                                  std::string_view output) {
  const std::string shared = Filter(lhs.letters, rhs.letters, true);
  const std::string batch = Filter(shared, output, true);
  const std::string summed = Filter(shared, output, false);
  const std::string of_lhs = batch + Filter(lhs.letters, shared, false);
  const std::string of_rhs = Filter(rhs.letters, shared, false);
  const Dims dims =
      Join(Pick(lhs.array->shape().dims(), PlacesOf(of_lhs, lhs.letters)),
           Pick(rhs.array->shape().dims(), PlacesOf(of_rhs, rhs.letters)));
  ASSIGN_OR_RETURN(
      Instruction * dot,
      site.Add(
          kDot, Shape(site.shape().type(), dims), {lhs.array, rhs.array},
          DotAttrs{PlacesOf(batch, lhs.letters), PlacesOf(summed, lhs.letters),
                   PlacesOf(batch, rhs.letters),
                   PlacesOf(summed, rhs.letters)}));
  return Labelled{dot, of_lhs + of_rhs};
}

absl::StatusOr<Values> Einsum(Site& site) {
  const std::string_view config = site.String("einsum_config");
  const std::vector<std::string_view> sides = absl::StrSplit(config, "->");
  const std::vector<std::string_view> inputs = absl::StrSplit(sides[0], ',');
  REQUIRE(sides.size() == 2 && inputs.size() == site.operands().size() &&
              config.size() < 4 * Shape::kMaxRank,
          "einsum_config must be like \"ab,bc->ac\".");
  const std::string output(sides[1]);
  const std::string other(inputs.size() == 2 ? inputs[1] : "");
  ASSIGN_OR_RETURN(Labelled result,
                   SumUnused(site, site.operand(0), inputs[0], output + other));
  if (inputs.size() == 2) {
    ASSIGN_OR_RETURN(const Labelled rhs, SumUnused(site, site.operand(1), other,
                                                   output + result.letters));
    ASSIGN_OR_RETURN(result, Contract(site, result, rhs, output));
  }
  return site.Finish(kTranspose, {result.array},
                     DimensionsAttrs{PlacesOf(output, result.letters)});
}

absl::StatusOr<Values> Convolution(Site& site) {
  const Shape& kernel = site.operand(1)->shape();
  // HLO has no empty window. Each sum over one is zero.
  if (kernel.is_array() && kernel.element_count() == 0) {
    return Values{site.builder().Zeros(site.shape())};
  }
  ConvolutionLabels labels = {site.Integer("input_batch_dimension"),
                              site.Integer("input_feature_dimension"),
                              site.Integers("input_spatial_dimensions"),
                              site.Integer("kernel_input_feature_dimension"),
                              site.Integer("kernel_output_feature_dimension"),
                              site.Integers("kernel_spatial_dimensions"),
                              site.Integer("output_batch_dimension"),
                              site.Integer("output_feature_dimension"),
                              site.Integers("output_spatial_dimensions")};
  RETURN_IF_ERROR(CheckDimensionList("the kernel's spatial dimensions",
                                     labels.kernel_spatial, kernel.rank()));
  // HLO text has one digit for each.
  REQUIRE(labels.kernel_spatial.size() <= 10,
          "it may have at most 10 spatial dimensions.");
  ASSIGN_OR_RETURN(
      Window window,
      ReadWindow(site, Pick(kernel.dims(), labels.kernel_spatial),
                 site.operands().size() == 2 ? site.Integers("padding", Dims())
                                             : site.ConstantOperand(2),
                 {"lhs_dilation", "rhs_dilation"}));
  return site.Finish(kConvolution, {site.operand(0), site.operand(1)},
                     ConvolutionAttrs{std::move(window), std::move(labels),
                                      site.Integer("feature_group_count", 1),
                                      site.Integer("batch_group_count", 1),
                                      ReadPrecisions(site)});
}

absl::StatusOr<Values> BatchNorm(Site& site) {
  return site.Finish(
      BatchNormAttrs{site.Float("epsilon"), site.Integer("feature_index")});
}

absl::StatusOr<Values> Cholesky(Site& site) {
  return site.Finish(CholeskyAttrs{site.Flag("lower")});
}

absl::StatusOr<Values> Fft(Site& site) {
  return site.Finish(FftAttrs{
      site.Choice<FftType>("fft_type", {"FFT", "IFFT", "RFFT", "IRFFT"}),
      site.Integers("fft_length")});
}

absl::StatusOr<Values> TriangularSolve(Site& site) {
  return site.Finish(TriangularSolveAttrs{
      site.Flag("left_side"), site.Flag("lower"), site.Flag("unit_diagonal"),
      site.Choice<Transposition>("transpose_a",
                                 {"NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"})});
}

constexpr Rule kRules[] = {
    {"stablehlo.batch_norm_grad", BatchNorm, 5, kBatchNormGrad, 3},
    {"stablehlo.batch_norm_inference", BatchNorm, 5, kBatchNormInference},
    {"stablehlo.batch_norm_training", BatchNorm, 3, kBatchNormTraining, 3},
    {"stablehlo.cholesky", Cholesky, 1, kCholesky},
    {"stablehlo.convolution", Convolution, 2},
    {"stablehlo.dot", Dot, 2, kDot},
    {"stablehlo.dot_general", DotGeneral, 2, kDot},
    {"stablehlo.dynamic_conv", Convolution, 3},
    {"stablehlo.einsum", Einsum, 2},
    {"stablehlo.fft", Fft, 1, kFft},
    {"stablehlo.triangular_solve", TriangularSolve, 2, kTriangularSolve},
    {"stablehlo.unary_einsum", Einsum},
};

}  // namespace

std::span<const Rule> ContractionRules() { return kRules; }

absl::StatusOr<Window> ReadWindow(Site& site, const Dims& sizes,
                                  const Dims& padding, WindowNames names) {
  const size_t rank = sizes.size();
  const Dims ones(rank, 1);
  const Dims strides = site.Integers("window_strides", ones);
  const Dims lhs_dilation = site.Integers(names.lhs_dilation, ones);
  const Dims rhs_dilation = site.Integers(names.rhs_dilation, ones);
  const Dims reversal = site.Integers("window_reversal", Dims(rank));
  REQUIRE(strides.size() == rank && lhs_dilation.size() == rank &&
              rhs_dilation.size() == rank && reversal.size() == rank &&
              (padding.empty() || padding.size() == 2 * rank),
          "the window's strides, padding, dilations and reversal must have one "
          "entry for each of its ",
          std::ssize(sizes), " dimensions.");
  Window window(rank);
  for (size_t d = 0; d < rank; ++d) {
    window[d] = {.size = sizes[d],
                 .stride = strides[d],
                 .pad_low = padding.empty() ? 0 : padding[2 * d],
                 .pad_high = padding.empty() ? 0 : padding[2 * d + 1],
                 .lhs_dilate = lhs_dilation[d],
                 .rhs_dilate = rhs_dilation[d],
                 .rhs_reversal = reversal[d] != 0};
  }
  return window;
}

}  // namespace xla_gpu::stablehlo
