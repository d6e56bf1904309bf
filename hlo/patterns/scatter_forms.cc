#include "hlo/patterns/scatter_forms.h"

#include <algorithm>
#include <limits>

#include "base/integer_math.h"

namespace xla_gpu {
namespace {

// From here, a window that may overlap others is worth a launch of its own,
constexpr int64_t kLeastWindowToLaunch = 16384;
// if there are no more than this many.
constexpr int64_t kMostWindowsToLaunch = 256;
// A tile's totals of this many operands fit in shared memory.
constexpr size_t kMostOperandsInTiles = 16;
// Longer rows cost far more to move than to sort.
constexpr int64_t kMostNarrowColumns = 8;
// Applying a row to a table takes as long as clearing and reading this many.
constexpr int64_t kDestinationsPerStep = 4;
// The rows that make a thread of `kTables` worth starting.
constexpr int64_t kFewestTableSteps = 16;

bool Contains(const Dims& dims, int64_t d) {
  return std::ranges::count(dims, d) != 0;
}

// Dumps do the arithmetic of narrow floats in f32.
const Instruction* SkipCopyOrWidening(const Instruction* x, ElementType type) {
  const auto is_narrow_or_f32 = [&](const Instruction* y) {
    return y->shape().type() == type || y->shape().type() == ElementType::kF32;
  };
  while (x->opcode() == Opcode::kCopy ||
         (x->opcode() == Opcode::kConvert && IsFloat(type) &&
          BitWidth(type) < 32 && is_narrow_or_f32(x) &&
          is_narrow_or_f32(x->operand(0)))) {
    x = x->operand(0);
  }
  return x;
}

std::optional<Opcode> AssociativeOperation(const Instruction* result,
                                           const Instruction* current,
                                           const Instruction* update) {
  using enum Opcode;
  const ElementType type = current->shape().type();
  result = SkipCopyOrWidening(result, type);
  if (result == update) return kCopy;
  if (result->operand_count() != 2) return std::nullopt;
  const Instruction* left = SkipCopyOrWidening(result->operand(0), type);
  const Instruction* right = SkipCopyOrWidening(result->operand(1), type);
  if (!(left == current && right == update) &&
      !(left == update && right == current)) {
    return std::nullopt;
  }
  const bool is_pred = type == ElementType::kPred;
  switch (result->opcode()) {
    case kAdd:
    case kMaximum:
      return is_pred ? kOr : result->opcode();
    case kMinimum:
    case kMultiply:
      return is_pred ? kAnd : result->opcode();
    case kAnd:
    case kOr:
    case kXor:
      return result->opcode();
    default:
      return std::nullopt;
  }
}

std::optional<Literal> FloatIdentity(Opcode operation, ElementType type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (FormatOf(type).specials != FloatFormat::Specials::kIeee) {
    return std::nullopt;
  }
  switch (operation) {
    case Opcode::kAdd:
      return Literal::FloatScalar(type, -0.0);
    case Opcode::kMultiply:
      return Literal::FloatScalar(type, 1);
    case Opcode::kMaximum:
      return Literal::FloatScalar(type, -kInfinity);
    default:
      return Literal::FloatScalar(type, kInfinity);
  }
}

bool HasAtomic(Opcode operation, ElementType type) {
  return IsInteger(type) && BitWidth(type) >= 32 &&
         operation != Opcode::kCopy && operation != Opcode::kMultiply;
}

// Whether equal index vectors are sure to be adjacent. JAX passes on what its
// caller promises of one array, even where it crosses that with another: in
// `x.at[sorted, ::2]`, a repeated row gives (0,0) (0,2) (0,0) (0,2).
bool AreIndicesSorted(const Instruction& scatter, const ScatterShape& shape) {
  const auto& attrs = scatter.attrs<ScatterAttrs>();
  const Dims sizes = Pick(UpdatesOf(scatter)[0]->shape().dims(),
                          Pick(shape.update_index_dims, shape.index_order));
  const auto axes = std::count_if(sizes.begin() + std::ssize(shape.batch_dims),
                                  sizes.end(), [](int64_t n) { return n > 1; });
  return attrs.indices_are_sorted &&
         (attrs.scatter_dims_to_operand_dims.size() <= 1 || axes <= 1);
}

}  // namespace

std::span<Instruction* const> TargetsOf(const Instruction& scatter) {
  return scatter.operands().first(scatter.operand_count() / 2);
}
Instruction* IndicesOf(const Instruction& scatter) {
  return scatter.operand(scatter.operand_count() / 2);
}
std::span<Instruction* const> UpdatesOf(const Instruction& scatter) {
  return scatter.operands().last(scatter.operand_count() / 2);
}

ScatterShape::ScatterShape(const Instruction& scatter)
    : sizes(scatter.operand(0)->shape().dims()), window(sizes.size(), 1) {
  const auto& attrs = scatter.attrs<ScatterAttrs>();
  const Dims& update_sizes = scatter.operands().back()->shape().dims();
  update_window_dims = attrs.update_window_dims;
  update_index_dims = OtherDims(update_sizes.size(), update_window_dims);
  window_dims = OtherDims(sizes.size(), attrs.inserted_window_dims,
                          attrs.input_batching_dims);
  for (size_t i = 0; i < window_dims.size(); ++i) {
    window[window_dims[i]] = update_sizes[update_window_dims[i]];
  }
  for (int64_t d = 0; d < sizes.size(); ++d) {
    const auto batching = std::ranges::find(attrs.input_batching_dims, d);
    if (batching != attrs.input_batching_dims.end()) {
      const int64_t of_indices =
          attrs
              .scatter_indices_batching_dims[batching -
                                             attrs.input_batching_dims.begin()];
      batch_dims.push_back(d);
      index_order.push_back(of_indices -
                            (of_indices > attrs.index_vector_dim ? 1 : 0));
      continue;
    }
    // A window that spans its dimension can start in one place only.
    const bool moves =
        Contains(attrs.scatter_dims_to_operand_dims, d) && window[d] < sizes[d];
    (moves ? moving_dims : fixed_dims).push_back(d);
  }
  const Dims others = OtherDims(update_index_dims.size(), index_order);
  index_order = Join(index_order, others);
  batches = Product(Pick(sizes, batch_dims));
  indices = Product(Pick(update_sizes, Pick(update_index_dims, others)));
  rows = indices * Product(Pick(window, moving_dims));
  destinations = Product(Pick(sizes, moving_dims));
  columns = Product(Pick(window, fixed_dims));
}

Dims ScatterShape::UpdateOrder() const {
  Dims moving;
  Dims fixed;
  for (size_t i = 0; i < window_dims.size(); ++i) {
    (Contains(moving_dims, window_dims[i]) ? moving : fixed)
        .push_back(update_window_dims[i]);
  }
  return Join(Pick(update_index_dims, index_order), moving, fixed);
}

bool HasDisjointRows(const Instruction& scatter) {
  const ScatterShape shape(scatter);
  // The flag speaks of where windows start, and those may still overlap.
  return shape.indices == 1 || (scatter.attrs<ScatterAttrs>().unique_indices &&
                                shape.rows_per_index() == 1);
}

std::optional<std::vector<Opcode>> AssociativeOperations(
    const Computation& combiner) {
  const size_t count = combiner.parameters().size() / 2;
  const Instruction* root = combiner.root();
  const bool is_tuple = root->opcode() == Opcode::kTuple;
  if (root->shape().is_tuple() && !is_tuple) return std::nullopt;
  std::vector<Opcode> operations;
  for (size_t i = 0; i < count; ++i) {
    const std::optional<Opcode> operation = AssociativeOperation(
        is_tuple ? root->operand(i) : root, combiner.parameter(i),
        combiner.parameter(count + i));
    if (!operation) return std::nullopt;
    operations.push_back(*operation);
  }
  return operations;
}

std::optional<Literal> IdentityOf(Opcode operation, ElementType type) {
  if (operation == Opcode::kCopy || !IsComputable(type)) return std::nullopt;
  if (IsFloat(type)) return FloatIdentity(operation, type);
  const uint64_t ones =
      type == ElementType::kPred ? 1 : ~uint64_t{0} >> (64 - BitWidth(type));
  const uint64_t highest = IsSignedInteger(type) ? ones >> 1 : ones;
  uint64_t bits = 0;
  if (operation == Opcode::kMultiply) bits = 1;
  if (operation == Opcode::kAnd) bits = ones;
  if (operation == Opcode::kMinimum) bits = highest;
  if (operation == Opcode::kMaximum) bits = ones ^ highest;
  Literal identity(Shape::Scalar(type));
  identity.SetBits(0, bits);
  return identity;
}

std::optional<Tables> FitTables(const Instruction& scatter,
                                const BlockLimits& limits) {
  const auto operations = AssociativeOperations(*scatter.callee());
  const ElementType type = AccumulatorType(scatter.operand(0)->shape().type());
  if (!operations || operations->size() != 1 ||
      !IdentityOf(operations->front(), type)) {
    return std::nullopt;
  }
  const ScatterShape shape(scatter);
  const int64_t columns_that_fit = PowerOfTwoAtMost(
      limits.shared_bytes / ByteWidth(type) / shape.destinations);
  if (shape.columns > kMostNarrowColumns ||
      columns_that_fit < limits.warp_size) {
    return std::nullopt;
  }
  const int64_t steps = CeilDiv(shape.destinations, kDestinationsPerStep);
  const int64_t fewest = limits.warp_size / shape.columns;
  const int64_t most =
      std::min<int64_t>(limits.threads, columns_that_fit) / shape.columns;
  const int64_t worthwhile_steps = std::max(steps, kFewestTableSteps);
  const int64_t count =
      PowerOfTwoAtMost(std::clamp(shape.rows / worthwhile_steps, fewest, most));
  if (shape.rows < count * steps) return std::nullopt;
  return Tables{.count = static_cast<int>(count),
                .worthwhile_rows = count * worthwhile_steps};
}

std::optional<ScatterMethod> MethodOf(const Instruction& scatter,
                                      const BlockLimits& limits) {
  const ScatterShape shape(scatter);
  if (HasDisjointRows(scatter)) return ScatterMethod::kAtOnce;
  // A processor that runs a thread to a block is faster in a plain loop than in
  // anything below.
  if (shape.rows <= kMostSerialRows || limits.threads == 1) {
    return ScatterMethod::kRowByRow;
  }
  const auto operations = AssociativeOperations(*scatter.callee());
  if (operations && operations->size() == 1 &&
      HasAtomic(operations->front(), scatter.operand(0)->shape().type())) {
    return ScatterMethod::kAtomic;
  }
  if (shape.rows_per_index() >= kLeastWindowToLaunch &&
      shape.indices <= kMostWindowsToLaunch) {
    return ScatterMethod::kByIndex;
  }
  if (AreIndicesSorted(scatter, shape) && shape.rows_per_index() == 1) {
    return operations && operations->size() <= kMostOperandsInTiles
               ? ScatterMethod::kRuns
               : ScatterMethod::kRunsInOrder;
  }
  if (FitTables(scatter, limits)) return ScatterMethod::kTables;
  return std::nullopt;
}

bool FillsTargets(const Instruction& scatter, const BlockLimits& limits) {
  const auto is_constant = [](const Instruction* target) {
    return target->opcode() == Opcode::kBroadcast &&
           target->operand(0)->opcode() == Opcode::kConstant &&
           target->operand(0)->shape().element_count() == 1;
  };
  return scatter.opcode() == Opcode::kScatter &&
         std::ranges::all_of(TargetsOf(scatter), is_constant) &&
         ScatterShape(scatter).columns > kMostNarrowColumns &&
         MethodOf(scatter, limits) == ScatterMethod::kRuns;
}

}  // namespace xla_gpu
