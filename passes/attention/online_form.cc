#include "passes/attention/online_form.h"

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "hlo/builder.h"
#include "hlo/module.h"
#include "hlo/patterns/heroes.h"
#include "passes/attention/inputs.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

using enum ElementType;
using enum Opcode;
using Use = FusionInputs::Use;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// With no more queries than this, one block reads the keys and values, once.
constexpr int64_t kQueriesOfOneBlock = 128;

// What stands for a member in the body.
struct Rebuilt {
  // Scores, rows and results have a `value`. For weights it is the f32 part
  // that varies along the row.
  Instruction* value = nullptr;
  // Of shifted scores and of weights: the rest, in f32, for each row.
  Instruction* at_peak = nullptr;
  // Of weights: where no select has set them to zero. Null for everywhere.
  Instruction* is_kept = nullptr;
};

class BodyBuilder {
 public:
  BodyBuilder(const AttentionTrace& trace, Computation& body)
      : trace_(trace),
        product_(*trace.members[0]),
        body_(body),
        b_(body, product_.location()),
        inputs_(body),
        batch_{Axis::kBatch, trace.batch},
        queries_{Axis::kQuery, trace.query_count},
        keys_{Axis::kKey, trace.key_count} {
    for (const Instruction* member : trace.members) {
      b_ = HloBuilder(body, member->location());
      rebuilt_[member] = Rebuild(*member);
    }
    std::vector<Instruction*> results;
    results.reserve(trace.results.size());
    for (const Instruction* x : trace.results) {
      results.push_back(trace.Find(x)->arrangement.FromAxes(
          b_, rebuilt_[x].value, x->shape().dims()));
    }
    body.set_root(results.size() == 1 ? results[0] : b_.Tuple(results));
  }

  const std::vector<Instruction*>& operands() const {
    return inputs_.operands();
  }

 private:
  Rebuilt Rebuild(const Instruction& x) {
    if (&x == &product_) return {FirstProduct()};
    if (x.opcode() == kDot) return {SecondProduct(x)};
    if (x.opcode() == kReduce) return {Reduction(x)};
    if (!IsElementwise(x.opcode())) return rebuilt_[x.operand(0)];
    switch (trace_.Find(&x)->role) {
      case Role::kShifted:
        return Shifted(x);
      case Role::kWeight:
        return Weights(x);
      default:
        return {Elementwise(x)};
    }
  }

  std::vector<Extent> ExtentsOf(Role role) const {
    if (role == Role::kRow) return {batch_, queries_};
    if (role != Role::kResult) return {batch_, queries_, keys_};
    return {batch_, queries_, {Axis::kFeature, trace_.value_width}};
  }

  Dims DimsOf(Role role) const {
    Dims dims;
    for (const Extent& extent : ExtentsOf(role)) dims.push_back(extent.size);
    return dims;
  }

  // Operand `i` of `x`, which is element-wise, in the dimensions of `role`.
  Instruction* Operand(const Instruction& x, int64_t i, Role role) {
    Instruction* operand = x.operand(i);
    if (const Traced* traced = trace_.Find(operand)) {
      Instruction* value = rebuilt_[operand].value;
      return traced->role == Role::kRow
                 ? b_.Broadcast(value, DimsOf(role), {0, 1})
                 : value;
    }
    if (const Literal* value = SplatValue(*operand)) {
      return b_.Splat(*value, DimsOf(role));
    }
    Instruction* inner =
        inputs_.Import(operand, role < Role::kRow ? Use::kScores : Use::kOnce);
    if (operand->shape().rank() == 0) {
      return b_.Broadcast(inner, DimsOf(role), {});
    }
    return trace_.Find(&x)->arrangement.ToAxes(b_, inner, ExtentsOf(role));
  }

  Instruction* Elementwise(const Instruction& x) {
    const Role role = trace_.Find(&x)->role;
    std::vector<Instruction*> operands;
    operands.reserve(x.operand_count());
    for (int64_t i = 0; i < x.operand_count(); ++i) {
      operands.push_back(Operand(x, i, role));
    }
    Instruction* clone = body_.AddClone(x, std::move(operands));
    clone->set_shape(Shape(x.shape().type(), DimsOf(role)));
    return clone;
  }

  // The one type of all four factors.
  ElementType FactorType() const {
    const ElementType type = product_.operand(0)->shape().type();
    const Instruction& second = *trace_.second_product;
    for (const Instruction* factor :
         {product_.operand(1), second.operand(0), second.operand(1)}) {
      if (factor->shape().type() != type) return kF32;
    }
    return type;
  }

  // Keys or values. If many blocks read them, and their features lie apart, it
  // pays to transpose them first.
  Instruction* Tiled(const AttentionFactor& factor, int64_t width) {
    const Extent extents[] = {batch_, keys_, {Axis::kFeature, width}};
    const Arrangement& arrangement = factor.arrangement;
    HloBuilder outer(product_);
    Instruction* inner =
        trace_.query_count <= kQueriesOfOneBlock ||
                AreNeighboursInMemory(factor.array,
                                      arrangement.StepAlong(Axis::kFeature))
            ? arrangement.ToAxes(b_, inputs_.Import(factor.array, Use::kTiles),
                                 extents)
            : inputs_.AsParameter(
                  arrangement.ToAxes(outer, factor.array, extents));
    return b_.Convert(inner, FactorType());
  }

  // A precision is about factors of f32. Narrower ones are exact in any.
  static std::vector<Precision> PrecisionOf(const Instruction& dot) {
    const bool is_narrow = dot.operand(0)->shape().type() != kF32 &&
                           dot.operand(1)->shape().type() != kF32;
    return is_narrow ? std::vector<Precision>()
                     : dot.attrs<DotAttrs>().operand_precision;
  }

  Instruction* FirstProduct() {
    const Extent extents[] = {
        batch_, queries_, {Axis::kFeature, trace_.key_width}};
    Instruction* queries = b_.Convert(
        trace_.queries.arrangement.ToAxes(
            b_, inputs_.Import(trace_.queries.array, Use::kOnce), extents),
        FactorType());
    Instruction* keys = Tiled(trace_.keys, trace_.key_width);
    return b_.Add(kDot, Shape(product_.shape().type(), DimsOf(Role::kScore)),
                  {queries, keys},
                  DotAttrs{{0}, {2}, {0}, {2}, PrecisionOf(product_)});
  }

  Instruction* SecondProduct(const Instruction& x) {
    const Rebuilt weights =
        rebuilt_[x.operand(trace_.Find(x.operand(0)) != nullptr ? 0 : 1)];
    Instruction* values = Tiled(trace_.values, trace_.value_width);
    Instruction* mixed =
        b_.Add(kDot, Shape(kF32, DimsOf(Role::kResult)),
               {b_.Convert(weights.value, FactorType()), values},
               DotAttrs{{0}, {2}, {0}, {1}, PrecisionOf(x)});
    return b_.Convert(Scaled(mixed, weights), x.shape().type());
  }

  // Completes a sum over `weights`. A row that selects have emptied stays 0,
  // though the rest of its weights be NaN.
  Instruction* Scaled(Instruction* sum, const Rebuilt& weights) {
    const Dims dims = sum->shape().dims();
    Instruction* scaled =
        b_.Binary(kMultiply, sum, b_.Broadcast(weights.at_peak, dims, {0, 1}));
    if (weights.is_kept == nullptr) return scaled;
    Instruction* any = AlongKeys(kOr, weights.is_kept);
    return b_.Select(b_.Broadcast(any, dims, {0, 1}), scaled, sum);
  }

  Instruction* AlongKeys(Opcode opcode, Instruction* x) {
    Instruction*& reduce = reductions_[{opcode, x->id()}];
    if (reduce != nullptr) return reduce;
    const ElementType type = x->shape().type();
    Instruction* identity =
        b_.Constant(opcode == kMaximum ? Literal::FloatScalar(type, -kInfinity)
                                       : Literal(Shape::Scalar(type)));
    return reduce = b_.Reduce({x}, {identity}, {2},
                              b_.BinaryComputation(opcode, type));
  }

  Instruction* Reduction(const Instruction& x) {
    const bool is_sum = trace_.Find(x.operand(0))->role == Role::kWeight;
    if (peaks_ == nullptr) StartSoftmax();
    const Rebuilt& input = rebuilt_[x.operand(0)];
    Instruction* rows = b_.Convert(
        is_sum ? Scaled(AlongKeys(kAdd, input.value), input) : peaks_,
        x.shape().type());
    const Literal& initial = *SplatValue(*x.operand(1));
    if (initial.GetDouble(0) == (is_sum ? 0 : -kInfinity)) return rows;
    return b_.Binary(is_sum ? kAdd : kMaximum, rows,
                     b_.Splat(initial, DimsOf(Role::kRow)));
  }

  void StartSoftmax() {
    Instruction* scores = b_.Convert(rebuilt_[trace_.scores].value, kF32);
    peaks_ = AlongKeys(kMaximum, scores);
    Instruction* shift = b_.Select(b_.Unary(kIsFinite, peaks_), peaks_,
                                   Zeros(DimsOf(Role::kRow)));
    powers_ =
        b_.Unary(kExponential,
                 b_.Binary(kSubtract, scores,
                           b_.Broadcast(shift, DimsOf(Role::kScore), {0, 1})));
  }

  Instruction* Zeros(const Dims& dims) {
    return b_.Splat(Literal::FloatScalar(kF32, 0), dims);
  }

  Rebuilt Shifted(const Instruction& x) {
    const Rebuilt& from = rebuilt_[x.operand(0)];
    if (x.opcode() == kConvert) return from;
    return {.at_peak = b_.Binary(
                kSubtract, from.at_peak != nullptr ? from.at_peak : peaks_,
                b_.Convert(rebuilt_[x.operand(1)].value, kF32))};
  }

  Rebuilt Weights(const Instruction& x) {
    const int64_t at = std::ranges::find_if(x.operands(),
                                            [&](const Instruction* operand) {
                                              const Traced* traced =
                                                  trace_.Find(operand);
                                              return traced != nullptr &&
                                                     traced->role != Role::kRow;
                                            }) -
                       x.operands().begin();
    Rebuilt weights = rebuilt_[x.operand(at)];
    if (x.opcode() == kConvert) return weights;
    if (x.opcode() == kExponential) {
      return {powers_, b_.Unary(kExponential, weights.at_peak)};
    }
    if (x.opcode() == kSelect) {
      Instruction* keeps = Operand(x, 0, Role::kWeight);
      if (at == 2) keeps = b_.Unary(kNot, keeps);
      weights.value =
          b_.Select(keeps, weights.value, Zeros(DimsOf(Role::kWeight)));
      weights.is_kept = weights.is_kept == nullptr
                            ? keeps
                            : b_.Binary(kAnd, weights.is_kept, keeps);
      return weights;
    }
    const Instruction& scale = *x.operand(1 - at);
    const bool is_by_row =
        trace_.Find(&scale) != nullptr || SplatValue(scale) != nullptr;
    Instruction*& part = is_by_row ? weights.at_peak : weights.value;
    part = b_.Binary(
        x.opcode(), part,
        b_.Convert(Operand(x, 1 - at, is_by_row ? Role::kRow : Role::kWeight),
                   kF32));
    return weights;
  }

  const AttentionTrace& trace_;
  const Instruction& product_;
  Computation& body_;
  HloBuilder b_;
  FusionInputs inputs_;
  Extent batch_;
  Extent queries_;
  Extent keys_;
  std::unordered_map<const Instruction*, Rebuilt> rebuilt_;
  std::map<std::pair<Opcode, int64_t>, Instruction*> reductions_;
  Instruction* peaks_ = nullptr;
  Instruction* powers_ = nullptr;
};

}  // namespace

Instruction* AddAttentionFusion(const AttentionTrace& trace) {
  const Instruction& product = *trace.members[0];
  Computation& outer = *product.parent();
  Computation* body = outer.parent()->AddComputation("fused_attention");
  const BodyBuilder builder(trace, *body);
  return outer.Add({.opcode = kFusion,
                    .shape = body->root()->shape(),
                    .operands = builder.operands(),
                    .attributes = FusionAttrs{FusionKind::kInput},
                    .callees = {body},
                    .name = "attention",
                    .location = product.location()});
}

}  // namespace xla_gpu
