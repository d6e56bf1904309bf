#include "codegen/emitters/attention/bounds.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "codegen/emitters/attention/views.h"
#include "codegen/kernel/float_formats.h"
#include "hlo/patterns/contraction.h"

namespace xla_gpu {
namespace {

using enum ElementType;
using enum Opcode;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// An f64 holds every integer of so many bits.
constexpr int kExactBits = 52;

Bounds Negated(const Bounds& x) { return {-x.high, -x.low}; }
Bounds Not(const Bounds& x) { return {-x.high + 1, -x.low + 1}; }
Bounds Truth(const Value& surely, const Value& perhaps) {
  return {Cast(surely, kF64), Cast(perhaps, kF64)};
}

Bounds Compare(Comparison direction, const Bounds& x, const Bounds& y) {
  switch (direction) {
    case Comparison::kLt:
      return Truth(x.high < y.low, x.low < y.high);
    case Comparison::kLe:
      return Truth(x.high <= y.low, x.low <= y.high);
    case Comparison::kGt:
      return Compare(Comparison::kLt, y, x);
    case Comparison::kGe:
      return Compare(Comparison::kLe, y, x);
    case Comparison::kNe:
      return Not(Compare(Comparison::kEq, x, y));
    case Comparison::kEq:
      break;
  }
  return Truth((x.high <= y.low) & (y.high <= x.low),
               (x.low <= y.high) & (y.low <= x.high));
}

Bounds Multiply(const Bounds& x, const Bounds& y) {
  const Value corners[] = {x.low * y.low, x.low * y.high, x.high * y.low,
                           x.high * y.high};
  return {Min(Min(corners[0], corners[1]), Min(corners[2], corners[3])),
          Max(Max(corners[0], corners[1]), Max(corners[2], corners[3]))};
}

Bounds Choose(const Bounds& condition, const Bounds& x, const Bounds& y) {
  const auto choose = [&](const Value& on_true, const Value& on_false,
                          const Value& either) {
    return Select(condition.low > 0, on_true,
                  Select(condition.high > 0, either, on_false));
  };
  return {choose(x.low, y.low, Min(x.low, y.low)),
          choose(x.high, y.high, Max(x.high, y.high))};
}

// Bounds cannot say that a float may be NaN, other than by being infinite. So
// whatever would make them finite again is for integers only.
bool IsFollowed(const Instruction& x) {
  const ElementType from = x.operands().back()->shape().type();
  switch (x.opcode()) {
    case kSelect:
      return true;
    case kConvert:
      return IsFloat(x.shape().type()) ||
             (IsInteger(x.shape().type()) && !IsFloat(from));
    case kAdd:
    case kMultiply:
    case kNegate:
    case kSubtract:
      return from != kPred;
    case kAbs:
    case kCompare:
    case kMaximum:
    case kMinimum:
      return !IsFloat(from);
    case kAnd:
    case kNot:
    case kOr:
      return from == kPred;
    default:
      return false;
  }
}

bool Mentions(const Index& index, const Index& atom) {
  return std::ranges::any_of(index.terms(), [&](const Index::Term& term) {
    return Index(term.atom) == atom || Mentions(term.atom->operand, atom);
  });
}

// Views make only quotients and remainders of an atom.
Index Substitute(const Index& index, const Index& atom, const Index& with) {
  Index result = index.constant();
  for (const auto [part, factor] : index.terms()) {
    Index term(part);
    if (term == atom) {
      term = with;
    } else if (Mentions(term, atom)) {
      const Index operand = Substitute(part->operand, atom, with);
      term = part->kind == Atom::Kind::kQuotient ? operand / part->divisor
                                                 : operand % part->divisor;
    }
    result = result + term * factor;
  }
  return result;
}

}  // namespace

Index BoundsEmitter::Span(const Index& first, int64_t count, int64_t size) {
  const Value low = Cast(b_.Compute(first), kS64);
  const Value high = Min(low + (count - 1), size - 1);
  // Being a new value, `high` makes an atom that is unlike any other.
  spans_.push_back(
      {b_.AsIndex(high, size), first, std::min(count, size), {low, high}});
  return spans_.back().index;
}

std::vector<const BoundsEmitter::SpanInfo*> BoundsEmitter::SpansIn(
    const Index& index) const {
  std::vector<const SpanInfo*> spans;
  for (const SpanInfo& span : spans_) {
    if (Mentions(index, span.index)) spans.push_back(&span);
  }
  return spans;
}

Bounds BoundsEmitter::OfIndex(const Index& index) {
  const Value constant = b_.Int(kS64, index.constant());
  Bounds sum = {constant, constant};
  for (const auto [atom, factor] : index.terms()) {
    const Bounds term = OfAtom(*atom);
    sum = {sum.low + (factor > 0 ? term.low : term.high) * factor,
           sum.high + (factor > 0 ? term.high : term.low) * factor};
  }
  return sum;
}

Bounds BoundsEmitter::OfAtom(const Atom& atom) {
  const Index whole(&atom);
  const std::vector<const SpanInfo*> spans = SpansIn(whole);
  if (spans.empty()) {
    const Value exact = Cast(b_.Compute(whole), kS64);
    return {exact, exact};
  }
  if (spans[0]->index == whole) return spans[0]->bounds;
  const Bounds x = OfIndex(atom.operand);
  const int64_t divisor = atom.divisor;
  if (atom.kind == Atom::Kind::kQuotient) {
    return {x.low / divisor, x.high / divisor};
  }
  const Value is_monotone = x.low / divisor == x.high / divisor;
  return {Select(is_monotone, x.low % divisor, 0),
          Select(is_monotone, x.high % divisor, divisor - 1)};
}

Bounds BoundsEmitter::Of(const Instruction& x, const Index& at) {
  Bounds& known = known_[{x.id(), at}];
  if (known.low.empty()) known = Derive(x, at);
  return known;
}

Bounds BoundsEmitter::Derive(const Instruction& x, const Index& at) {
  const ElementType type = x.shape().type();
  const std::vector<const SpanInfo*> spans = SpansIn(at);
  if (spans.empty()) {
    const Value exact = Cast(kernel_.elements.Emit(&x, at), kF64);
    return Fit({exact, exact}, type);
  }
  // A gather's positions are data, and no formula of the span.
  if (MovesElements(x) && x.opcode() != kGather) {
    return Of(*x.operand(0), PositionInOperand(kernel_, x, at));
  }
  if (x.opcode() == kIota && type != kPred) {
    const Bounds count = OfIndex(
        Delinearize(at, x.shape().dims())[x.attrs<IotaAttrs>().iota_dimension]);
    return Fit({Cast(count.low, kF64), Cast(count.high, kF64)}, type);
  }
  if (IsElementwise(x.opcode()) && IsFollowed(x)) {
    return Fit(OfElementwise(x, at), type);
  }
  if (spans.size() == 1) return Fit(Scan(x, at, *spans[0]), type);
  met_unknown_ = true;
  if (type == kPred) return {Number(0), Number(1)};
  return {Number(-kInfinity), Number(kInfinity)};
}

Bounds BoundsEmitter::OfElementwise(const Instruction& x, const Index& at) {
  std::vector<Bounds> operands;
  for (const Instruction* operand : x.operands()) {
    operands.push_back(Of(*operand, operand->shape().rank() == 0 ? 0 : at));
  }
  const Bounds& first = operands.front();
  const Bounds& last = operands.back();
  switch (x.opcode()) {
    case kAbs:
      return {Max(Max(first.low, -first.high), 0), Max(-first.low, first.high)};
    case kAdd:
      return {first.low + last.low, first.high + last.high};
    case kSubtract:
      return {first.low - last.high, first.high - last.low};
    case kMultiply:
      return Multiply(first, last);
    case kNegate:
      return Negated(first);
    case kAnd:
    case kMinimum:
      return {Min(first.low, last.low), Min(first.high, last.high)};
    case kOr:
    case kMaximum:
      return {Max(first.low, last.low), Max(first.high, last.high)};
    case kNot:
      return Not(first);
    case kCompare:
      return Compare(x.attrs<CompareAttrs>().direction, first, last);
    case kSelect:
      return Choose(first, operands[1], last);
    default:
      return first;  // A convert.
  }
}

Bounds BoundsEmitter::Scan(const Instruction& x, const Index& at,
                           const SpanInfo& span) {
  const auto element = [&](const Index& i) {
    const Index within = Confine(span.first + i, span.index.max() + 1);
    return kernel_.elements.Emit(&x, Substitute(at, span.index, within));
  };
  Variables found(Values(2, element(0)));
  b_.For(span.count, [&](const Index& i) {
    const Values old = found.Get();
    found.Set({Min(old[0], element(i)), Max(old[1], element(i))});
  });
  const Values ends = found.Get();
  return {Cast(ends[0], kF64), Cast(ends[1], kF64)};
}

Bounds BoundsEmitter::Fit(Bounds bounds, ElementType type) {
  if (type == kPred) return bounds;
  Value fits;
  if (IsFloat(type)) {
    for (Value* end : {&bounds.low, &bounds.high}) {
      *end = Cast(Convert(*end, type, b_.target()), kF64);
    }
    fits = bounds.low <= bounds.high;
  } else {
    // Integers that wrap may land anywhere.
    const bool is_signed = IsSignedInteger(type);
    const double end =
        std::ldexp(1, std::min(kExactBits, BitWidth(type) - is_signed));
    fits = (bounds.low >= Number(is_signed ? -end : 0)) &
           (bounds.high < Number(end));
  }
  return {Select(fits, bounds.low, Number(-kInfinity)),
          Select(fits, bounds.high, Number(kInfinity))};
}

Value BoundsEmitter::Number(double number) {
  return FloatLike(b_.FromBits(kF64, 0), number);
}

}  // namespace xla_gpu
