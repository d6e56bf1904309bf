#include "codegen/kernel/value.h"

#include <algorithm>
#include <limits>
#include <string>

#include "codegen/kernel/op_writer.h"

namespace xla_gpu {
namespace {

// The names of one operation for each class of type. Pred counts as unsigned.
struct OpNames {
  std::string_view on_floats;
  std::string_view on_signed;
  std::string_view on_unsigned = on_signed;

  std::string_view For(ElementType type) const {
    if (IsFloat(type)) return on_floats;
    return IsSignedInteger(type) ? on_signed : on_unsigned;
  }
};

Value Binary(const OpNames& names, const Value& a, const Operand& b) {
  return a.writer->Elementwise(names.For(a.type), a.type, {a, b.Like(a)});
}

Value Compare(const OpNames& predicates, const Value& a, const Operand& b) {
  return a.writer->Compare(predicates.For(a.type), a, b.Like(a));
}

Value Retyped(Value x, ElementType type) {
  x.type = type;
  return x;
}

}  // namespace

Value Operand::Like(const Value& other) const {
  if (!value_.empty()) return value_;
  if (IsFloat(other.type)) return FloatLike(other, number_);
  return other.writer->Int(other.type, number_, other.lanes);
}

Value FloatLike(const Value& other, double number) {
  return other.writer->Float(other.type, number, other.lanes);
}

Value operator+(const Value& a, const Operand& b) {
  return Binary({"arith.addf", "arith.addi"}, a, b);
}
Value operator-(const Value& a, const Operand& b) {
  return Binary({"arith.subf", "arith.subi"}, a, b);
}
Value operator*(const Value& a, const Operand& b) {
  return Binary({"arith.mulf", "arith.muli"}, a, b);
}
Value operator/(const Value& a, const Operand& b) {
  return Binary({"arith.divf", "arith.divsi", "arith.divui"}, a, b);
}
Value operator%(const Value& a, const Operand& b) {
  return Binary({"arith.remf", "arith.remsi", "arith.remui"}, a, b);
}
Value operator&(const Value& a, const Operand& b) {
  return Binary({"", "arith.andi"}, a, b);
}
Value operator|(const Value& a, const Operand& b) {
  return Binary({"", "arith.ori"}, a, b);
}
Value operator^(const Value& a, const Operand& b) {
  return Binary({"", "arith.xori"}, a, b);
}
Value operator<<(const Value& a, const Operand& b) {
  return Binary({"", "arith.shli"}, a, b);
}
Value operator>>(const Value& a, const Operand& b) {
  return Binary({"", "arith.shrsi", "arith.shrui"}, a, b);
}
Value operator-(const Value& a) {
  return IsFloat(a.type) ? a.writer->Elementwise("arith.negf", a.type, {a})
                         : Operand(0).Like(a) - a;
}
Value operator~(const Value& a) { return a ^ -1; }

Value operator==(const Value& a, const Operand& b) {
  return Compare({"oeq", "eq"}, a, b);
}
Value operator!=(const Value& a, const Operand& b) {
  return Compare({"une", "ne"}, a, b);
}
Value operator<(const Value& a, const Operand& b) {
  return Compare({"olt", "slt", "ult"}, a, b);
}
Value operator<=(const Value& a, const Operand& b) {
  return Compare({"ole", "sle", "ule"}, a, b);
}
Value operator>(const Value& a, const Operand& b) {
  return Compare({"ogt", "sgt", "ugt"}, a, b);
}
Value operator>=(const Value& a, const Operand& b) {
  return Compare({"oge", "sge", "uge"}, a, b);
}
Value IsNan(const Value& x) { return x.writer->Compare("uno", x, x); }

Value IsFinite(const Value& x) {
  return Math("absf", x) <
         FloatLike(x, std::numeric_limits<double>::infinity());
}

Value Min(const Value& a, const Operand& b) {
  return Binary({"arith.minimumf", "arith.minsi", "arith.minui"}, a, b);
}
Value Max(const Value& a, const Operand& b) {
  return Binary({"arith.maximumf", "arith.maxsi", "arith.maxui"}, a, b);
}

Value Select(const Value& condition, const Value& on_true,
             const Operand& on_false) {
  if (condition.empty()) return on_true;
  return condition.writer->Elementwise(
      "arith.select", on_true.type,
      {condition, on_true, on_false.Like(on_true)});
}

Values Select(const Value& condition, const Values& on_true,
              const Values& on_false) {
  Values chosen;
  for (size_t i = 0; i < on_true.size(); ++i) {
    chosen.push_back(Select(condition, on_true[i], on_false[i]));
  }
  return chosen;
}

Value Both(const Value& a, const Value& b) {
  if (a.empty()) return b;
  return b.empty() ? a : a & b;
}

Value MultiplyAdd(const Value& a, const Value& b, const Value& c) {
  return IsFloat(a.type) ? a.writer->Elementwise("math.fma", a.type, {a, b, c})
                         : a * b + c;
}

Value Math(std::string_view name, const Value& x) {
  return x.writer->Elementwise(std::string("math.").append(name), x.type, {x});
}

Value Math(std::string_view name, const Value& x, const Value& y) {
  return x.writer->Elementwise(std::string("math.").append(name), x.type,
                               {x, y});
}

Value FastExp2(const Value& x) {
  Values lanes;
  for (int lane = 0; lane < x.lanes; ++lane) {
    lanes.push_back(x.writer->FastExp2(LaneOf(x, lane)));
  }
  return FromLanes(lanes);
}

Value Cast(const Value& x, ElementType type) {
  if (x.type == type) return x;
  if (type == ElementType::kPred) return x != 0;
  const auto apply = [&](const OpNames& names) {
    return x.writer->Elementwise(names.For(x.type), type, {x});
  };
  const int from_bits = x.type == ElementType::kPred ? 1 : BitWidth(x.type);
  const bool widens = BitWidth(type) > from_bits;
  if (IsFloat(type)) {
    return apply({widens ? "arith.extf" : "arith.truncf", "arith.sitofp",
                  "arith.uitofp"});
  }
  if (IsFloat(x.type)) return x.writer->SaturateToInteger(x, type);
  if (BitWidth(type) == from_bits) return Retyped(x, type);
  return widens ? apply({"", "arith.extsi", "arith.extui"})
                : apply({"", "arith.trunci"});
}

Value Bitcast(const Value& x, ElementType type) {
  if (BitWidth(x.type) != BitWidth(type)) return x.writer->Regroup(x, type);
  if (IsFloat(x.type) == IsFloat(type)) return Retyped(x, type);
  return x.writer->Elementwise("arith.bitcast", type, {x});
}

Value AsSigned(const Value& x) {
  return Bitcast(x, IntegerType(BitWidth(x.type), /*is_signed=*/true));
}

Value AsUnsigned(const Value& x) {
  return Bitcast(x, IntegerType(BitWidth(x.type), /*is_signed=*/false));
}

Value Widen(const Value& x, int lanes) {
  return x.lanes >= lanes ? x : x.writer->Splat(x, lanes);
}

Value LaneOf(const Value& x, int lane) {
  return x.lanes == 1 ? x : x.writer->Extract(x, lane);
}

Values LaneOf(const Values& values, int lane) {
  Values result;
  for (const Value& value : values) result.push_back(LaneOf(value, lane));
  return result;
}

Value FromLanes(std::span<const Value> lanes) {
  return lanes.size() == 1 ? lanes[0] : lanes[0].writer->Pack(lanes);
}

Value AnyLane(const Value& condition) {
  Value any = LaneOf(condition, 0);
  for (int lane = 1; lane < condition.lanes; ++lane) {
    any = any | LaneOf(condition, lane);
  }
  return any;
}

}  // namespace xla_gpu
