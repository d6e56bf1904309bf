#include "codegen/emitters/attention/query_block.h"

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

#include "base/integer_math.h"
#include "codegen/emitters/attention/views.h"
#include "codegen/kernel/float_formats.h"

namespace xla_gpu {
namespace {

using enum ElementType;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// The keys and values of so many heads stay in a GPU's cache together.
constexpr int64_t kMostHeadsInFlight = 8;

// The difference comes first: scaled apart, two scores of a large mask value
// would overflow, or not cancel.
Value ExpOfDifference(const KernelBuilder& b, const Value& x, const Value& y) {
  if (b.threads() == 1) return Math("exp", x - y);  // Of all lanes at once.
  return FastExp2((x - y) * FloatLike(x, std::numbers::log2e));
}

}  // namespace

int64_t QueryBlock::Count(const KernelProblem& problem,
                          const AttentionTiling& tiling) {
  return problem.batch * CeilDiv(problem.m, tiling.queries);
}

QueryBlock::QueryBlock(FusionKernel& kernel, const Attention& attention,
                       const KernelProblem& problem,
                       const AttentionTiling& tiling)
    : kernel(kernel),
      b(kernel.b),
      attention(attention),
      problem(problem),
      tiling(tiling),
      masks(attention),
      plain_elements_(kernel.elements) {
  // Under a causal mask the last queries have the most work. Starting with
  // those, of several heads, leaves the light blocks to even out the end.
  int64_t heads = b.threads() == 1 ? 1 : kMostHeadsInFlight;
  while (problem.batch % heads != 0) --heads;
  const int64_t tiles = CeilDiv(problem.m, tiling.queries);
  const Coordinates place =
      Delinearize(b.block(), Dims{problem.batch / heads, tiles, heads});
  batch = place[0] * heads + place[2];
  first_query =
      b.AsIndex(b.Compute(tiles - 1 - place[1]), tiles) * tiling.queries;

  for (const Mask& mask : masks.all) {
    if (mask.is_read_elsewhere) continue;
    plain_elements_.Bind(
        mask.array, Values{mask.is_added() ? b.FromBits(kF32, 0)
                                           : b.Int(kPred, !mask.is_reversed)});
  }
  FindOutputs();
}

void QueryBlock::FindOutputs() {
  // 2 for what follows from the second product, and 1 from the rows alone.
  const Computation& body = *attention.product->parent();
  std::vector<int> ranks(body.id_limit());
  for (const auto* reductions : {&attention.totals, &attention.flags}) {
    for (const Instruction* x : *reductions) ranks[x->id()] = 1;
  }
  ranks[attention.peaks->id()] = 1;
  ranks[attention.mixed->id()] = 2;
  std::vector<const Instruction*> sources(body.id_limit());
  for (const Instruction* x : body.instructions()) {
    if (ranks[x->id()] > 0) continue;
    for (const Instruction* operand : x->operands()) {
      if (ranks[operand->id()] <= ranks[x->id()]) continue;
      ranks[x->id()] = ranks[operand->id()];
      sources[x->id()] = operand;
    }
  }
  for (const FusionKernel::Output& output : kernel.outputs) {
    Output& found =
        outputs_.emplace_back(&output, ranks[output.instruction->id()] == 2);
    for (const Instruction* x = output.instruction; x != nullptr;
         x = sources[x->id()]) {
      if (x->opcode() == Opcode::kTranspose) found.transposes.push_back(x);
    }
    std::ranges::reverse(found.transposes);
  }
}

Index QueryBlock::ScoreAt(const Index& query, const Index& key) const {
  return Linearize(Coordinates{batch, Confine(first_query + query, problem.m),
                               Confine(key, problem.n)},
                   attention.product->shape().dims());
}

Value QueryBlock::Score(const Value& sum, const Index& query, const Index& key,
                        bool is_plain) {
  ElementEmitter& elements = is_plain ? plain_elements_ : kernel.elements;
  elements.Bind(
      attention.product,
      Values{Convert(sum, attention.product->shape().type(), b.target())});
  const Value score =
      Widen(elements.Emit(attention.scores, ScoreAt(query, key)), sum.lanes);
  return Select(is_plain ? Value() : b.InRange(key, problem.n), score,
                FloatLike(score, -kInfinity));
}

QueryBlock::Row QueryBlock::EmptyRow() const {
  Row row(1 + attention.totals.size() + attention.flags.size(),
          b.FromBits(kF32, 0));
  row[0] = FloatLike(row[0], -kInfinity);
  return row;
}

QueryBlock::Shift QueryBlock::Raise(Row& row, const Value& peak) const {
  const Value old = std::exchange(row[0], Max(row[0], peak));
  // Neither is ever NaN, which would spoil sums that selects keep at 0.
  const Shift shift = {
      Select(IsFinite(row[0]), row[0], 0),
      Select(row[0] > old, ExpOfDifference(b, old, row[0]), 1)};
  for (size_t i = 1; i <= attention.totals.size(); ++i) {
    row[i] = row[i] * shift.rescale;
  }
  return shift;
}

Value QueryBlock::Weigh(Row& row, const Value& score, const Shift& shift,
                        const Index& query, const Index& key) {
  ElementEmitter& elements = kernel.elements;
  const Index at = ScoreAt(query, key);
  const Value power = ExpOfDifference(b, score, shift.amount);
  elements.Bind(attention.powers, Values{power});
  // Past the last key, a position may repeat one whose values are known.
  const auto emit = [&](const Instruction* x) {
    if (x == attention.powers) return power;
    return Select(b.InRange(key, problem.n), Cast(elements.Emit(x, at), kF32),
                  0);
  };
  auto total = row.begin() + 1;
  for (const auto* reductions : {&attention.totals, &attention.flags}) {
    for (const Instruction* reduce : *reductions) {
      *total = *total + emit(reduce->operand(0));
      ++total;
    }
  }
  // The caller rounds it, and a matrix instruction takes two at a time.
  const Instruction* weights = attention.weights();
  if (weights->opcode() == Opcode::kConvert) weights = weights->operand(0);
  return Widen(emit(weights), score.lanes);
}

Value QueryBlock::NeedsHiddenScores(const Row& row) const {
  return ~(IsFinite(row[0]) & (row[0] > FloatLike(row[0], masks.ceiling / 2)));
}

void QueryBlock::FinishRow(const Index& query, const Row& row,
                           absl::FunctionRef<void(const Index&)> body) {
  auto next = row.begin();
  kernel.elements.Bind(attention.peaks, Values{*next++});
  for (const Instruction* total : attention.totals) {
    kernel.elements.Bind(total, Values{*next++});
  }
  for (const Instruction* flag : attention.flags) {
    kernel.elements.Bind(flag, Values{*next++ > 0});
  }
  b.IfBelow(first_query + query, problem.m, body);
}

void QueryBlock::WriteRow(const Index& query) {
  Write(/*has_features=*/false, batch * problem.m + query);
}

void QueryBlock::WriteFeatures(const Index& query, const Index& first,
                               const Value& sums) {
  if (first.min() >= problem.value_width) return;
  kernel.elements.Bind(attention.mixed, Values{sums});
  b.IfBelow(first / sums.lanes, problem.value_width / sums.lanes,
            [&](const Index& vector) {
              Write(/*has_features=*/true,
                    (batch * problem.m + query) * problem.value_width +
                        b.Lanes(vector, sums.lanes));
            });
}

// All are computed first, since they may overwrite what they are computed from.
void QueryBlock::Write(bool has_features, const Index& at) {
  std::vector<std::pair<Index, Value>> elements;
  for (const Output& output : outputs_) {
    if (output.has_features != has_features) continue;
    Index position = at;
    for (const Instruction* transpose : output.transposes) {
      position = PositionAfter(*transpose, position);
    }
    elements.emplace_back(
        position, kernel.elements.Emit(output.output->instruction, position));
  }
  auto next = elements.begin();
  for (const Output& output : outputs_) {
    if (output.has_features != has_features) continue;
    b.Store(output.output->array, next->first, next->second);
    ++next;
  }
}

}  // namespace xla_gpu
