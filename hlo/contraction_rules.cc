// The verifier's rules for operations that combine or select many elements.

#include <algorithm>
#include <functional>
#include <vector>

#include "base/status_macros.h"
#include "hlo/computation.h"
#include "hlo/operation_rules.h"

namespace xla_gpu {
namespace {

using Operands = std::span<Instruction* const>;

// An array of `dims` for each of `like`, with its element type.
std::vector<Shape> ArraysLike(Operands like, const Dims& dims) {
  std::vector<Shape> shapes;
  for (const Instruction* x : like) {
    shapes.emplace_back(x->shape().type(), dims);
  }
  return shapes;
}

Shape OneOrTuple(std::vector<Shape> shapes) {
  return shapes.size() == 1 ? shapes[0] : Shape::Tuple(std::move(shapes));
}

absl::Status CheckSameDims(Operands arrays) {
  for (const Instruction* x : arrays) {
    REQUIRE(x->shape().dims() == arrays[0]->shape().dims(), arrays[0]->shape(),
            " and ", x->shape(), " must have the same dimensions.");
  }
  return absl::OkStatus();
}

// That `combiner` merges two sets of elements of `inputs` into one.
absl::Status CheckCombiner(const Computation& combiner, Operands inputs) {
  const std::vector<Shape> scalars = ArraysLike(inputs, {});
  std::vector<Shape> parameters = scalars;
  parameters.insert(parameters.end(), scalars.begin(), scalars.end());
  return CheckSignature(combiner, parameters, OneOrTuple(scalars));
}

absl::Status CheckInit(const Shape& init, const Shape& input) {
  REQUIRE(init == Shape::Scalar(input.type()), "the initial value for ", input,
          " must be ", Shape::Scalar(input.type()), ", but is ", init, ".");
  return absl::OkStatus();
}

// For reduce and reduce-window.
absl::Status CheckInputsAndInits(const Instruction& x) {
  REQUIRE(x.operand_count() % 2 == 0,
          "it needs one initial value for each input.");
  const Operands inputs = x.operands().first(x.operand_count() / 2);
  RETURN_IF_ERROR(CheckSameDims(inputs));
  for (size_t i = 0; i < inputs.size(); ++i) {
    RETURN_IF_ERROR(
        CheckInit(x.operand(inputs.size() + i)->shape(), inputs[i]->shape()));
  }
  return CheckCombiner(*x.callee(), inputs);
}

// Replaces the sizes in `dims` with the number of places that `window` takes.
absl::Status SlideWindow(const Window& window, Dims& dims) {
  constexpr int64_t kMax = Shape::kMaxBytes;
  REQUIRE(window.size() == dims.size(), "the window must have ",
          std::ssize(dims), " dimensions, but has ", std::ssize(window), ".");
  int64_t elements = 1;
  for (int64_t d = 0; d < std::ssize(dims); ++d) {
    const WindowDim& w = window[d];
    REQUIRE(std::min({w.size, w.stride, w.lhs_dilate, w.rhs_dilate}) > 0,
            "the window's size, stride and dilations must be positive in "
            "dimension ",
            d, ".");
    REQUIRE(w.size <= kMax / elements && w.rhs_dilate <= kMax / w.size &&
                w.lhs_dilate <= kMax / std::max<int64_t>(dims[d], 1) &&
                std::min(w.pad_low, w.pad_high) >= -kMax &&
                std::max({w.pad_low, w.pad_high, w.stride}) <= kMax,
            "the window is too large in dimension ", d, ".");
    elements *= w.size;
    const auto dilated = [](int64_t n, int64_t by) {
      return n == 0 ? 0 : (n - 1) * by + 1;
    };
    const int64_t base =
        dilated(dims[d], w.lhs_dilate) + w.pad_low + w.pad_high;
    const int64_t extent = dilated(w.size, w.rhs_dilate);
    dims[d] = extent > base ? 0 : (base - extent) / w.stride + 1;
  }
  return absl::OkStatus();
}

absl::Status CheckPrecisions(const std::vector<Precision>& precisions) {
  REQUIRE(precisions.empty() || precisions.size() == 2,
          "operand_precision must have two entries.");
  return absl::OkStatus();
}

absl::Status CheckLabels(std::string_view name, const Dims& labels,
                         const Shape& shape) {
  REQUIRE(std::ssize(labels) == shape.rank(),
          "dim_labels must have one label for each dimension of the ", name,
          ", ", shape, ".");
  return CheckDimensionList("dim_labels", labels, shape.rank());
}

// What gather and scatter share: windows of an operand, started by indices.
struct IndexedWindows {
  struct List {
    std::string_view name;
    const Dims& dims;
  };
  const Shape& operand;
  const Shape& indices;
  int64_t index_vector_dim;
  List window;  // Of the result or the updates.
  List collapsed;
  List index_map;
  List operand_batching;
  List indices_batching;

  Dims BatchSizes() const {
    return Pick(indices.dims(), OtherDims(indices.rank(), {index_vector_dim}));
  }
  Dims OperandWindowDims() const {
    return OtherDims(operand.rank(), collapsed.dims, operand_batching.dims);
  }

  // The sizes of the result or the updates.
  Dims Interleave(const Dims& window_sizes) const {
    const Dims batch = BatchSizes();
    const int64_t rank = batch.size() + window_sizes.size();
    return Pick(
        Join(window_sizes, batch),
        InversePermutation(Join(window.dims, OtherDims(rank, window.dims))));
  }

  absl::Status Check() const {
    REQUIRE(IsInteger(indices.type()), "the indices must be integers, but are ",
            indices, ".");
    REQUIRE(index_vector_dim >= 0 && index_vector_dim <= indices.rank(),
            "index_vector_dim=", index_vector_dim,
            " must be between 0 and the rank of ", indices, ".");
    const int64_t length =
        index_vector_dim < indices.rank() ? indices.dim(index_vector_dim) : 1;
    REQUIRE(std::ssize(index_map.dims) == length, index_map.name, " ",
            index_map.dims, " must have one entry for each of the ", length,
            " parts of an index.");
    RETURN_IF_ERROR(CheckDimensionList(operand_batching.name,
                                       operand_batching.dims, operand.rank()));
    for (const List& list : {collapsed, index_map}) {
      RETURN_IF_ERROR(CheckDimensionList(list.name, list.dims, operand.rank()));
      REQUIRE(std::ranges::find_first_of(list.dims, operand_batching.dims) ==
                  list.dims.end(),
              list.name, " and ", operand_batching.name,
              " must not share a dimension.");
    }
    RETURN_IF_ERROR(CheckDimensionList(indices_batching.name,
                                       indices_batching.dims, indices.rank()));
    REQUIRE(std::ranges::count(indices_batching.dims, index_vector_dim) == 0,
            indices_batching.name, " must not include index_vector_dim.");
    REQUIRE(Pick(operand.dims(), operand_batching.dims) ==
                Pick(indices.dims(), indices_batching.dims),
            operand_batching.name, " of ", operand, " and ",
            indices_batching.name, " of ", indices,
            " must have the same sizes.");
    const int64_t window_rank = OperandWindowDims().size();
    REQUIRE(std::ssize(window.dims) == window_rank, window.name, " ",
            window.dims, " must have ", window_rank,
            " entries: one for each dimension of ", operand, " outside ",
            collapsed.name, " and ", operand_batching.name, ".");
    REQUIRE(std::ranges::is_sorted(window.dims), window.name, " ", window.dims,
            " must be ascending.");
    return CheckDimensionList(window.name, window.dims,
                              window_rank + BatchSizes().size());
  }
};

}  // namespace

absl::Status CheckDot(const Instruction& dot) {
  const auto& a = dot.attrs<DotAttrs>();
  const Shape& lhs = dot.operand(0)->shape();
  const Shape& rhs = dot.operand(1)->shape();
  RETURN_IF_ERROR(CheckPrecisions(a.operand_precision));
  const Dims lhs_paired = Join(a.lhs_batch_dims, a.lhs_contracting_dims);
  const Dims rhs_paired = Join(a.rhs_batch_dims, a.rhs_contracting_dims);
  RETURN_IF_ERROR(CheckDimensionList("the lhs batch and contracting dimensions",
                                     lhs_paired, lhs.rank()));
  RETURN_IF_ERROR(CheckDimensionList("the rhs batch and contracting dimensions",
                                     rhs_paired, rhs.rank()));
  const Dims batch = Pick(lhs.dims(), a.lhs_batch_dims);
  REQUIRE(batch == Pick(rhs.dims(), a.rhs_batch_dims), "the batch dimensions ",
          a.lhs_batch_dims, " of ", lhs, " and ", a.rhs_batch_dims, " of ", rhs,
          " must have the same sizes.");
  REQUIRE(Pick(lhs.dims(), lhs_paired) == Pick(rhs.dims(), rhs_paired),
          "the contracting dimensions ", a.lhs_contracting_dims, " of ", lhs,
          " and ", a.rhs_contracting_dims, " of ", rhs,
          " must have the same sizes.");
  return CheckResult(
      dot, dot.shape().type(),
      Join(batch, Pick(lhs.dims(), OtherDims(lhs.rank(), lhs_paired)),
           Pick(rhs.dims(), OtherDims(rhs.rank(), rhs_paired))));
}

absl::Status CheckConvolution(const Instruction& convolution) {
  const auto& a = convolution.attrs<ConvolutionAttrs>();
  const ConvolutionLabels& labels = a.dim_labels;
  const Shape& input = convolution.operand(0)->shape();
  const Shape& kernel = convolution.operand(1)->shape();
  const Dims output_labels =
      Join({labels.output_batch, labels.output_feature}, labels.output_spatial);
  RETURN_IF_ERROR(CheckPrecisions(a.operand_precision));
  RETURN_IF_ERROR(CheckLabels(
      "input",
      Join({labels.input_batch, labels.input_feature}, labels.input_spatial),
      input));
  RETURN_IF_ERROR(CheckLabels(
      "kernel",
      Join({labels.kernel_input_feature, labels.kernel_output_feature},
           labels.kernel_spatial),
      kernel));
  RETURN_IF_ERROR(CheckLabels("result", output_labels, convolution.shape()));
  REQUIRE(input.rank() == kernel.rank() &&
              input.rank() == convolution.shape().rank(),
          "the input, the kernel and the result must have the same rank.");

  Dims spatial = Pick(input.dims(), labels.input_spatial);
  RETURN_IF_ERROR(SlideWindow(a.window, spatial));
  const Dims kernel_sizes = Pick(kernel.dims(), labels.kernel_spatial);
  REQUIRE(std::ranges::equal(a.window, kernel_sizes, {}, &WindowDim::size),
          "the window's size must be the kernel's, ", kernel_sizes, ".");

  const int64_t feature_groups = a.feature_group_count;
  const int64_t batch_groups = a.batch_group_count;
  REQUIRE(std::min(feature_groups, batch_groups) == 1,
          "feature_group_count and batch_group_count must be positive, and one "
          "of them 1.");
  const int64_t features = input.dim(labels.input_feature);
  const int64_t batch = input.dim(labels.input_batch);
  const int64_t outputs = kernel.dim(labels.kernel_output_feature);
  REQUIRE(
      features % feature_groups == 0 &&
          features / feature_groups == kernel.dim(labels.kernel_input_feature),
      "the input's ", features, " features must be feature_group_count (",
      feature_groups, ") times the kernel's ",
      kernel.dim(labels.kernel_input_feature), ".");
  REQUIRE(batch % batch_groups == 0, "the batch of ", batch,
          " must be a multiple of batch_group_count, ", batch_groups, ".");
  REQUIRE(outputs % (feature_groups * batch_groups) == 0, "the kernel's ",
          outputs, " output features must be a multiple of the ",
          feature_groups * batch_groups, " groups.");
  return CheckResult(convolution, convolution.shape().type(),
                     Pick(Join({batch / batch_groups, outputs}, spatial),
                          InversePermutation(output_labels)));
}

absl::Status CheckGather(const Instruction& gather) {
  const auto& a = gather.attrs<GatherAttrs>();
  const Shape& operand = gather.operand(0)->shape();
  const IndexedWindows windows = {
      operand,
      gather.operand(1)->shape(),
      a.index_vector_dim,
      {"offset_dims", a.offset_dims},
      {"collapsed_slice_dims", a.collapsed_slice_dims},
      {"start_index_map", a.start_index_map},
      {"operand_batching_dims", a.operand_batching_dims},
      {"start_indices_batching_dims", a.start_indices_batching_dims}};
  RETURN_IF_ERROR(windows.Check());
  REQUIRE(std::ranges::equal(a.slice_sizes, operand.dims(),
                             [](int64_t size, int64_t whole) {
                               return size >= 0 && size <= whole;
                             }),
          "slice_sizes ", a.slice_sizes, " must fit in ", operand, ".");
  RETURN_IF_ERROR(CheckResult(
      gather, operand.type(),
      windows.Interleave(Pick(a.slice_sizes, windows.OperandWindowDims()))));
  for (int64_t d : Join(a.collapsed_slice_dims, a.operand_batching_dims)) {
    // An empty slice has no element to give.
    REQUIRE(a.slice_sizes[d] == 1 ||
                (a.slice_sizes[d] == 0 && gather.shape().element_count() == 0),
            "slice_sizes must be 1 in dimension ", d,
            ", which is collapsed or batching.");
  }
  return absl::OkStatus();
}

absl::Status CheckScatter(const Instruction& scatter) {
  const auto& a = scatter.attrs<ScatterAttrs>();
  const int64_t count = scatter.operand_count() / 2;
  REQUIRE(count > 0 && scatter.operand_count() % 2 == 1,
          "it needs inputs, indices, and one array of updates for each input.");
  const Operands inputs = scatter.operands().first(count);
  const Operands updates = scatter.operands().last(count);
  RETURN_IF_ERROR(CheckSameDims(inputs));
  const Shape& operand = inputs[0]->shape();
  const IndexedWindows windows = {
      operand,
      scatter.operand(count)->shape(),
      a.index_vector_dim,
      {"update_window_dims", a.update_window_dims},
      {"inserted_window_dims", a.inserted_window_dims},
      {"scatter_dims_to_operand_dims", a.scatter_dims_to_operand_dims},
      {"input_batching_dims", a.input_batching_dims},
      {"scatter_indices_batching_dims", a.scatter_indices_batching_dims}};
  RETURN_IF_ERROR(windows.Check());
  const Shape& update = updates[0]->shape();
  const int64_t rank =
      a.update_window_dims.size() + windows.BatchSizes().size();
  REQUIRE(update.rank() == rank, "the updates must have rank ", rank,
          ", but are ", update, ".");
  const Dims sizes = Pick(update.dims(), a.update_window_dims);
  REQUIRE(std::ranges::equal(sizes,
                             Pick(operand.dims(), windows.OperandWindowDims()),
                             std::less_equal()),
          "an update window of ", sizes, " does not fit in ", operand, ".");
  const std::vector<Shape> wanted =
      ArraysLike(inputs, windows.Interleave(sizes));
  for (int64_t i = 0; i < count; ++i) {
    REQUIRE(updates[i]->shape() == wanted[i], "the updates must be ", wanted[i],
            ", but are ", updates[i]->shape(), ".");
  }
  RETURN_IF_ERROR(CheckCombiner(*scatter.callee(), inputs));
  return CheckResult(scatter, OneOrTuple(ArraysLike(inputs, operand.dims())));
}

absl::Status CheckMap(const Instruction& map) {
  const Shape& first = map.operand(0)->shape();
  RETURN_IF_ERROR(CheckSameDims(map.operands()));
  REQUIRE(map.dimensions().empty() || map.dimensions() == AllDims(first.rank()),
          "dimensions must list all dimensions in order.");
  RETURN_IF_ERROR(CheckResult(map, map.shape().type(), first.dims()));
  return CheckSignature(*map.callee(), ArraysLike(map.operands(), {}),
                        Shape::Scalar(map.shape().type()));
}

absl::Status CheckReduce(const Instruction& reduce) {
  RETURN_IF_ERROR(CheckInputsAndInits(reduce));
  const Shape& input = reduce.operand(0)->shape();
  RETURN_IF_ERROR(
      CheckDimensionList("dimensions", reduce.dimensions(), input.rank()));
  const Dims kept =
      Pick(input.dims(), OtherDims(input.rank(), reduce.dimensions()));
  return CheckResult(
      reduce, OneOrTuple(ArraysLike(
                  reduce.operands().first(reduce.operand_count() / 2), kept)));
}

absl::Status CheckReduceWindow(const Instruction& reduce) {
  RETURN_IF_ERROR(CheckInputsAndInits(reduce));
  Dims dims = reduce.operand(0)->shape().dims();
  RETURN_IF_ERROR(SlideWindow(reduce.attrs<WindowAttrs>().window, dims));
  return CheckResult(
      reduce, OneOrTuple(ArraysLike(
                  reduce.operands().first(reduce.operand_count() / 2), dims)));
}

absl::Status CheckSelectAndScatter(const Instruction& scatter) {
  const Shape& operand = scatter.operand(0)->shape();
  const Shape& source = scatter.operand(1)->shape();
  RETURN_IF_ERROR(CheckInit(scatter.operand(2)->shape(), operand));
  Dims dims = operand.dims();
  RETURN_IF_ERROR(SlideWindow(scatter.attrs<WindowAttrs>().window, dims));
  REQUIRE(source == Shape(operand.type(), dims), "the source must be ",
          Shape(operand.type(), dims), ", one element for each window, but is ",
          source, ".");
  const std::vector<Shape> pair(2, Shape::Scalar(operand.type()));
  RETURN_IF_ERROR(CheckSignature(*scatter.callee(0), pair,
                                 Shape::Scalar(ElementType::kPred)));
  RETURN_IF_ERROR(CheckSignature(*scatter.callee(1), pair, pair[0]));
  return CheckResult(scatter, operand);
}

absl::Status CheckSort(const Instruction& sort) {
  const Dims& dimensions = sort.attrs<SortAttrs>().dimensions;
  const Shape& first = sort.operand(0)->shape();
  RETURN_IF_ERROR(CheckSameDims(sort.operands()));
  REQUIRE(dimensions.size() == 1, "dimensions must have one entry.");
  RETURN_IF_ERROR(CheckDimensionList("dimensions", dimensions, first.rank()));
  std::vector<Shape> parameters;
  for (const Shape& scalar : ArraysLike(sort.operands(), {})) {
    parameters.insert(parameters.end(), 2, scalar);
  }
  RETURN_IF_ERROR(CheckSignature(*sort.callee(), parameters,
                                 Shape::Scalar(ElementType::kPred)));
  return CheckResult(sort,
                     OneOrTuple(ArraysLike(sort.operands(), first.dims())));
}

absl::Status CheckTopK(const Instruction& x) {
  const Shape& from = OperandShape(x);
  const int64_t k = x.attrs<TopKAttrs>().k;
  REQUIRE(from.rank() > 0 && k >= 0 && k <= from.dims().back(), "k=", k,
          " must be between 0 and the size of the last dimension of ", from,
          ".");
  Dims dims = from.dims();
  dims.back() = k;
  return CheckResult(x, Shape::Tuple({Shape(from.type(), dims),
                                      Shape(ElementType::kS32, dims)}));
}

}  // namespace xla_gpu
