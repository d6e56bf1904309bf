#include "hlo/patterns/attention.h"

#include "hlo/attribute_fields.h"
#include "hlo/patterns/heroes.h"

namespace xla_gpu {
namespace {

bool IsBatchOfMatrices(const Instruction& dot, int64_t right_contracting) {
  const auto& attrs = dot.attrs<DotAttrs>();
  return dot.operand(0)->shape().rank() == 3 &&
         dot.operand(1)->shape().rank() == 3 &&
         attrs.lhs_batch_dims == Dims{0} && attrs.rhs_batch_dims == Dims{0} &&
         attrs.lhs_contracting_dims == Dims{2} &&
         attrs.rhs_contracting_dims == Dims{right_contracting};
}

void AddReduction(const Instruction& reduce, Attention& attention) {
  if (reduce.operand(0)->shape().dims() != attention.product->shape().dims() ||
      reduce.dimensions() != Dims{2}) {
    return;
  }
  const std::optional<Opcode> combiner = PlainCombiner(*reduce.callee());
  if (combiner == Opcode::kMaximum) attention.peaks = &reduce;
  if (combiner == Opcode::kAdd) attention.totals.push_back(&reduce);
  if (combiner == Opcode::kOr) attention.flags.push_back(&reduce);
}

// Whether `x` is exp(scores - broadcast(select(is-finite(peaks), ...))).
bool IsPowers(const Instruction* x, const Instruction& peaks) {
  for (const auto& [opcode, next] :
       {std::pair(Opcode::kExponential, 0), std::pair(Opcode::kSubtract, 1),
        std::pair(Opcode::kBroadcast, 0), std::pair(Opcode::kSelect, 0),
        std::pair(Opcode::kIsFinite, 0)}) {
    if (x->opcode() != opcode) return false;
    x = x->operand(next);
  }
  return x == &peaks;
}

bool HasDefaultPrecision(const Instruction& dot) {
  return AreAllDefault(dot.attrs<DotAttrs>().operand_precision);
}

}  // namespace

std::optional<Attention> MatchAttention(const Instruction& instruction) {
  if (instruction.opcode() != Opcode::kFusion) return std::nullopt;
  Attention attention;
  for (const Instruction* x : instruction.callee()->instructions()) {
    if (x->opcode() == Opcode::kBitcast) return std::nullopt;
    if (x->opcode() == Opcode::kDot) {
      (attention.product == nullptr ? attention.product : attention.mixed) = x;
    } else if (x->opcode() == Opcode::kReduce && attention.product != nullptr) {
      AddReduction(*x, attention);
    } else if (attention.powers == nullptr && attention.peaks != nullptr &&
               IsPowers(x, *attention.peaks)) {
      attention.powers = x;
    }
  }
  if (attention.powers == nullptr || attention.mixed == nullptr ||
      !IsBatchOfMatrices(*attention.product, 2) ||
      !IsBatchOfMatrices(*attention.mixed, 1)) {
    return std::nullopt;
  }
  attention.scores = attention.peaks->operand(0);
  return attention;
}

std::optional<KernelProblem> AttentionProblemOf(const Instruction& fusion) {
  const std::optional<Attention> attention = MatchAttention(fusion);
  if (!attention) return std::nullopt;
  const Shape& queries = attention->queries()->shape();
  const Shape& values = attention->values()->shape();
  return KernelProblem{
      .kind = KernelProblem::Kind::kAttention,
      .left = queries.type(),
      .right = values.type(),
      .result = fusion.shape().Leaves()[0].type(),
      .batch = queries.dim(0),
      .m = queries.dim(1),
      .n = values.dim(1),
      .k = queries.dim(2),
      .value_width = values.dim(2),
      .right_k_is_minor = true,
      .allows_tf32 = HasDefaultPrecision(*attention->product) &&
                     HasDefaultPrecision(*attention->mixed)};
}

}  // namespace xla_gpu
