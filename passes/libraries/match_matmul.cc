#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "hlo/patterns/dot_side.h"
#include "hlo/patterns/reshapes.h"
#include "hlo/patterns/scalars.h"
#include "passes/libraries/gelu.h"
#include "passes/libraries/match.h"
#include "passes/libraries/quantization.h"
#include "passes/libraries/strided_view.h"
#include "passes/libraries/uses.h"
#include "target/libraries/support.h"

namespace xla_gpu {
namespace {

constexpr int kLongestEpilogue = 16;

bool IsPositiveZero(Instruction* x) {
  const double value = ConstantBehind(x).value_or(1);
  return value == 0 && !std::signbit(value);
}

// One way to read or write a batch of matrices.
struct Source {
  Instruction* base;
  MatrixBatch matrix;
};

MatrixBatch Placed(const Instruction& base, const StridedView& view) {
  const ElementType type = base.shape().type();
  return {{base.id(), view.offset() * ByteWidth(type)}, type};
}

// `view` has the dimensions [batch, rows, columns].
std::optional<Source> AsMatrices(Instruction& base,
                                 const std::optional<StridedView>& view,
                                 int64_t rows, int64_t columns) {
  const std::optional<Dims> strides = view ? view->Strides() : std::nullopt;
  if (!view || !strides || (*strides)[0] < 0) return std::nullopt;
  MatrixBatch matrix = Placed(base, *view);
  matrix.batch_stride = (*strides)[0];
  int64_t between = (*strides)[1];
  int64_t within = (*strides)[2];
  if (columns > 1 && within != 1) {
    matrix.is_column_major = true;
    std::swap(rows, columns);
    std::swap(between, within);
  }
  matrix.leading = rows == 1 ? columns : between;
  if ((columns > 1 && within != 1) || matrix.leading < columns) {
    return std::nullopt;
  }
  return Source{&base, matrix};
}

// One row for all rows, or one column for all columns.
std::optional<Source> AsBias(Instruction& base,
                             const std::optional<StridedView>& view) {
  if (!view) return std::nullopt;
  MatrixBatch vector = Placed(base, *view);
  vector.is_column_major = view->Strides() == Dims{0, 1, 0};
  if (!vector.is_column_major && view->Strides() != Dims{0, 0, 1}) {
    return std::nullopt;
  }
  return Source{&base, vector};
}

// `order` lists the dimensions of `operand` that make up `sizes`.
std::vector<Source> FactorSources(Instruction& operand, const Dims& order,
                                  const Dims& sizes) {
  std::vector<Source> sources;
  for (const auto& [base, view] : ViewsOf(operand)) {
    if (const auto source =
            AsMatrices(*base, view.Transposed(order).Reshaped(sizes), sizes[1],
                       sizes[2])) {
      sources.push_back(*source);
    }
  }
  return sources;
}

// The same work on the transposes of all the matrices.
MatmulProblem Transposed(MatmulProblem problem) {
  std::swap(problem.m, problem.n);
  std::swap(problem.left, problem.right);
  std::swap(problem.left_scale, problem.right_scale);
  for (MatrixBatch* matrix : {&problem.left, &problem.right, &problem.result}) {
    matrix->is_column_major ^= true;
  }
  for (auto* matrix :
       {&problem.addend, &problem.bias, &problem.activation_input}) {
    if (*matrix) (*matrix)->is_column_major ^= true;
  }
  return problem;
}

MatmulProblem WithRowMajorResult(const MatmulProblem& problem) {
  return problem.result.is_column_major ? Transposed(problem) : problem;
}

// Takes in what follows a dot, a step at a time.
class EpilogueWalk {
 public:
  // `problem` has its sizes and its factors.
  EpilogueWalk(Instruction& dot, const MatmulProblem& problem,
               std::vector<Instruction*> inputs)
      : problem_(problem),
        inputs_(std::move(inputs)),
        value_(&dot),
        path_({problem.batch, problem.m, problem.n}) {}

  bool Advance() {
    if (IsLibraryFp8(value_->shape().type())) return false;
    if (TakeGelu() || TakeQuantization()) return true;
    const std::optional<Consumer> use = SoleConsumerOf(*value_);
    if (!use || !Take(*use)) return false;
    value_ = use->user;
    return true;
  }

  // The call that ends where the walk is.
  absl::StatusOr<LibraryMatch> Finish() const {
    const std::optional<Source> result = Written(*value_);
    if (!result || (IsLibraryFp8(result->matrix.type) && !saturates_)) {
      return absl::UnimplementedError("it cannot write such a result");
    }
    MatmulProblem problem = problem_;
    problem.result = result->matrix;
    RETURN_IF_ERROR(CheckSupported(WithRowMajorResult(problem)));
    std::vector<Instruction*> inputs = inputs_;
    RETURN_IF_ERROR(Choose(biases_, &MatmulProblem::bias, problem, inputs));
    RETURN_IF_ERROR(Choose(addends_, &MatmulProblem::addend, problem, inputs));
    std::vector outputs = {value_};
    if (side_output_ != nullptr) outputs.push_back(side_output_);
    return LibraryMatch{WithRowMajorResult(problem), inputs, outputs};
  }

 private:
  // Which source will do depends on the result's type, so this comes last.
  static absl::Status Choose(const std::vector<Source>& sources,
                             std::optional<MatrixBatch> MatmulProblem::* member,
                             MatmulProblem& problem,
                             std::vector<Instruction*>& inputs) {
    absl::Status status;
    for (const Source& source : sources) {
      problem.*member = source.matrix;
      status = CheckSupported(WithRowMajorResult(problem));
      if (!status.ok()) continue;
      inputs.push_back(source.base);
      break;
    }
    return status;
  }

  std::optional<Source> Written(Instruction& x) const {
    return AsMatrices(x, path_.PullBack(StridedView(x.shape().dims())),
                      problem_.m, problem_.n);
  }

  ArrayPlace ReadScalar(Instruction* scalar) {
    return {inputs_.emplace_back(scalar)->id()};
  }

  bool IsLinear() const { return problem_.activation == Activation::kNone; }

  bool Take(const Consumer& use) {
    const ElementType type = use.user->shape().type();
    switch (use.user->opcode()) {
      case Opcode::kTranspose:
        path_.Follow(*use.user);
        return true;
      case Opcode::kConvert:
        return value_->shape().type() == ElementType::kF32 &&
               (type == ElementType::kF16 || type == ElementType::kBF16);
      case Opcode::kMultiply:
        return IsLinear() && biases_.empty() && addends_.empty() &&
               TakeFactor(use.other());
      case Opcode::kAdd:
      case Opcode::kSubtract:
        return IsLinear() && TakeTerm(use);
      case Opcode::kMaximum:
        if (!IsLinear() || !IsPositiveZero(use.other())) return false;
        problem_.activation = Activation::kRelu;
        return true;
      default:
        return false;
    }
  }

  bool TakeFactor(Instruction* factor) {
    if (const std::optional<double> constant = ConstantBehind(factor)) {
      problem_.alpha *= *constant;
      return true;
    }
    Instruction* scalar = ScalarBehind(factor);
    if (scalar == nullptr || scalar->shape().type() != ElementType::kF32 ||
        problem_.right_scale) {
      return false;
    }
    (problem_.left_scale ? problem_.right_scale : problem_.left_scale) =
        ReadScalar(scalar);
    return true;
  }

  bool TakeTerm(const Consumer& use) {
    Instruction* term = use.other();
    const bool adds = use.user->opcode() == Opcode::kAdd;
    if (adds && biases_.empty()) {
      for (const auto& [base, view] : ViewsOf(*term)) {
        const auto source = AsBias(*base, path_.PullBack(view));
        if (source) biases_.push_back(*source);
      }
      if (!biases_.empty()) return true;
    }
    if (!addends_.empty()) return false;
    problem_.beta = !adds && use.operand == 0 ? -1 : 1;
    if (!adds && use.operand == 1) {
      if (!biases_.empty()) return false;
      problem_.alpha = -problem_.alpha;
    }
    for (const auto& [base, view] : ViewsOf(*WithoutFactor(term))) {
      const auto source =
          AsMatrices(*base, path_.PullBack(view), problem_.m, problem_.n);
      if (source) addends_.push_back(*source);
    }
    return !addends_.empty();
  }

  // Moves a constant factor of `term` into beta.
  Instruction* WithoutFactor(Instruction* term) {
    const Instruction& scaled = *BeforeReshapes(term);
    if (scaled.opcode() != Opcode::kMultiply) return term;
    for (const int64_t i : {0, 1}) {
      if (const auto constant = ConstantBehind(scaled.operand(i))) {
        problem_.beta *= *constant;
        return scaled.operand(1 - i);
      }
    }
    return term;
  }

  bool TakeGelu() {
    const auto gelu = IsLinear() ? MatchGelu(*value_) : std::nullopt;
    if (!gelu) return false;
    if (gelu->input_is_needed) {
      const std::optional<Source> input = Written(*value_);
      if (!input) return false;
      problem_.activation_input = input->matrix;
      side_output_ = value_;
    }
    problem_.activation = Activation::kGelu;
    value_ = gelu->result;
    return true;
  }

  bool TakeQuantization() {
    if (!IsLibraryFp8(problem_.left.type)) return false;
    const std::optional<Quantization> found = MatchQuantization(*value_);
    if (!found || !found->HasPlainScalars()) return false;
    if (found->scale) problem_.result_scale = ReadScalar(found->scale->scalar);
    if (found->amax != nullptr) {
      problem_.amax = ArrayPlace{found->amax->id()};
      side_output_ = found->amax;
    }
    value_ = found->result;
    saturates_ = true;
    return true;
  }

  MatmulProblem problem_;  // In the dot's orientation, without bias or addend.
  std::vector<Instruction*> inputs_;
  std::vector<Source> biases_;
  std::vector<Source> addends_;
  Instruction* value_;
  Instruction* side_output_ = nullptr;
  bool saturates_ = false;
  ResultPath path_;
};

// A step that the library cannot end on may lead to one that it can.
absl::StatusOr<LibraryMatch> LongestCall(EpilogueWalk walk) {
  absl::StatusOr<LibraryMatch> longest = walk.Finish();
  for (int i = 0; longest.ok() && i < kLongestEpilogue && walk.Advance(); ++i) {
    if (auto longer = walk.Finish(); longer.ok()) longest = std::move(longer);
  }
  return longest;
}

}  // namespace

absl::StatusOr<LibraryMatch> MatchMatmul(Instruction& dot) {
  const DotSide lhs(dot, 0);
  const DotSide rhs(dot, 1);
  MatmulProblem problem{.batch = lhs.SizeOf(lhs.batch),
                        .m = lhs.SizeOf(lhs.free),
                        .n = rhs.SizeOf(rhs.free),
                        .k = lhs.SizeOf(lhs.contracting)};
  const std::vector<Source> lefts =
      FactorSources(*lhs.array, Join(lhs.batch, lhs.free, lhs.contracting),
                    {problem.batch, problem.m, problem.k});
  const std::vector<Source> rights =
      FactorSources(*rhs.array, Join(rhs.batch, rhs.contracting, rhs.free),
                    {problem.batch, problem.k, problem.n});
  absl::StatusOr<LibraryMatch> match =
      absl::UnimplementedError("strides cannot describe a factor");
  for (const Source& left : lefts) {
    for (const Source& right : rights) {
      problem.left = left.matrix;
      problem.right = right.matrix;
      problem.allows_tf32 =
          left.matrix.type == ElementType::kF32 && AllowsTf32(dot);
      match = LongestCall({dot, problem, {left.base, right.base}});
      if (match.ok()) return match;
    }
  }
  return match;
}

}  // namespace xla_gpu
