#include "codegen/emitters/sorting/sort_problem.h"

#include <algorithm>

#include "codegen/elements/combiner.h"
#include "codegen/kernel/float_formats.h"
#include "codegen/kernel/words.h"
#include "hlo/patterns/reshapes.h"

namespace xla_gpu {
namespace {

using enum ElementType;

int64_t AllOnes(int bits) { return ~uint64_t{0} >> (64 - bits); }
int64_t TopBit(int bits) { return uint64_t{1} << (bits - 1); }

// All ones if the top bit of the key in `x` is set, and else zero.
Value SpreadTopBit(const SortKey& key, const Value& x) {
  const int width = BitWidth(x.type);
  const Value top =
      Cast(x << (width - key.bits), IntegerType(width, /*is_signed=*/true));
  return Cast(top >> (width - 1), x.type);
}

// What to flip in a float: its sign, and if it is `negative` its magnitude.
Value FloatFlips(const SortKey& key, const Value& negative) {
  return (negative | TopBit(key.bits)) & AllOnes(key.bits);
}

// Where NaN has the bits of -0, it is the lowest. Rotating the magnitudes of
// the negative floats by a `step` of -1 makes it the greatest of those.
Value RotateNegatives(const SortKey& key, const Value& x, int step) {
  if (FormatOf(key.type).specials !=
      FloatFormat::Specials::kNanIsNegativeZero) {
    return x;
  }
  return Select(x < TopBit(key.bits), x,
                ((x + step) & AllOnes(key.bits)) | TopBit(key.bits));
}

bool IsTwosComplement(const SortKey& key) {
  return IsSignedInteger(key.type) && key.bits == BitWidth(key.type);
}

}  // namespace

Array FusionArray::In(const FusionKernel& kernel) const {
  return BitsOf(kind == Kind::kOperand  ? kernel.operands[number]
                : kind == Kind::kOutput ? kernel.outputs[number].array
                                        : kernel.scratch[number]);
}

int AddClearingKernel(FusionEmitter& fusion, const FusionArray& array,
                      int64_t count) {
  return fusion.AddLoopKernel(
      count, 1, [&](FusionKernel& kernel, const Index& at) {
        const Array words = array.In(kernel);
        kernel.b.Store(words, at, kernel.b.Int(words.type, 0));
      });
}

SortColumn SortColumn::Of(const Instruction& operand) {
  SortColumn column{.type = operand.shape().type()};
  const Instruction* source = BeforeReshapes(&operand);
  if (source->opcode() == Opcode::kParameter) {
    column.stored = {FusionArray::Kind::kOperand,
                     source->attrs<ParameterAttrs>().number};
  } else if (CountsAlong(operand, operand.shape().rank() - 1)) {
    column.is_place = true;
  } else {
    column.computed = &operand;
  }
  return column;
}

Value SortColumn::Load(FusionKernel& kernel, const Index& row_start,
                       const Index& i) const {
  if (stored.exists()) return kernel.b.Load(stored.In(kernel), row_start + i);
  if (is_place) return Cast(kernel.b.Compute(i), BitsType(type));
  return Widen(ToBits(kernel.elements.Emit(computed, row_start + i), type),
               i.lanes());
}

Values SortProblem::LoadCompared(FusionKernel& kernel, const Index& row_start,
                                 const Index& i) const {
  Values compared(columns.size());
  for (size_t c = 0; c < columns.size(); ++c) {
    if (columns[c].is_compared) {
      compared[c] = columns[c].Load(kernel, row_start, i);
    }
  }
  return compared;
}

Value SortProblem::OrderedKey(KernelBuilder& b, size_t number,
                              const Values& compared) const {
  const SortKey& key = keys[number];
  if (key.operand >= 0) return ToOrderedKey(key, compared[key.operand]);
  ElementEmitter elements(b, *comparator,
                          std::ranges::max(compared, {}, &Value::lanes).lanes);
  for (size_t c = 0; c < columns.size(); ++c) {
    if (compared[c].empty()) continue;
    elements.Bind(comparator->parameter(2 * c),
                  Values{FromBits(compared[c], columns[c].type)});
  }
  return ToOrderedKey(key, ToBits(elements.Emit(key.value, 0), key.type));
}

Value SortProblem::Compare(KernelBuilder& b, const Values& first,
                           const Values& second) const {
  Values arguments(2 * columns.size());
  for (size_t c = 0, next = 0; c < columns.size(); ++c) {
    if (!columns[c].is_compared) continue;
    arguments[2 * c] = FromBits(first[next], columns[c].type);
    arguments[2 * c + 1] = FromBits(second[next++], columns[c].type);
  }
  return Call(b, *comparator, arguments)[0];
}

ElementType OrderedKeyType(const SortKey& key) {
  return key.bits > 32 ? kU64 : kU32;
}

Value ToOrderedKey(const SortKey& key, const Value& bits) {
  Value x = Cast(bits, OrderedKeyType(key));
  if (IsFloat(key.type)) {
    x = RotateNegatives(key, x, -1) ^ FloatFlips(key, SpreadTopBit(key, x));
  }
  if (IsTwosComplement(key)) x = x ^ TopBit(key.bits);
  if (key.is_partial_order) {
    const Value number = FromBits(bits, key.type);
    x = Select(~IsNan(number), Select(number != 0, x, TopBit(key.bits)),
               AllOnes(key.bits));
  }
  return key.descending ? x ^ AllOnes(key.bits) : x;
}

Value FromOrderedKey(const SortKey& key, const Value& ordered) {
  Value x = key.descending ? ordered ^ AllOnes(key.bits) : ordered;
  if (IsTwosComplement(key)) x = x ^ TopBit(key.bits);
  if (IsFloat(key.type)) {
    x = RotateNegatives(key, x ^ FloatFlips(key, ~SpreadTopBit(key, x)), 1);
  }
  return Cast(x, BitsType(key.type));
}

Value IsLexicographicallyLess(std::span<const Value> a,
                              std::span<const Value> b) {
  Value less = a.back() < b.back();
  for (size_t i = a.size() - 1; i-- > 0;) {
    less = (a[i] < b[i]) | ((a[i] == b[i]) & less);
  }
  return less;
}

}  // namespace xla_gpu
