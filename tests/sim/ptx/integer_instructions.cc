// Integer arithmetic, logic, predicates and moves.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <vector>

#include "tests/sim/ptx/integer_lanes.h"
#include "tests/sim/ptx/statement.h"
#include "tests/sim/ptx/warp.h"

namespace xla_gpu::sim {
namespace {

// Applies `kCompute` to each half of `s16x2` or `u16x2` values.
template <uint64_t (*kCompute)(Lane)>
uint64_t Halves(Lane x) {
  const uint64_t low = kCompute(x) & 0xffff;
  x.a >>= 16;
  x.b >>= 16;
  return low | kCompute(x) << 16;
}

uint64_t Saturate32(int64_t value) {
  return std::clamp<int64_t>(value, INT32_MIN, INT32_MAX);
}

uint64_t Move(Lane x) { return x.a; }
uint64_t Add(Lane x) { return x.a + x.b; }
uint64_t Subtract(Lane x) { return x.a - x.b; }
uint64_t AddSaturating(Lane x) {
  return Saturate32(x.extend(x.a) + x.extend(x.b));
}
uint64_t SubtractSaturating(Lane x) {
  return Saturate32(x.extend(x.a) - x.extend(x.b));
}
uint64_t Negate(Lane x) { return -x.a; }
uint64_t Absolute(Lane x) { return Signed(x.extend(x.a)) < 0 ? -x.a : x.a; }
uint64_t And(Lane x) { return x.a & x.b; }
uint64_t Or(Lane x) { return x.a | x.b; }
uint64_t Xor(Lane x) { return x.a ^ x.b; }
uint64_t Not(Lane x) { return ~x.a; }
uint64_t IsZero(Lane x) { return x.extend(x.a) == 0; }

// The variant says whether `.relu` was given.
uint64_t Rectify(Lane x, uint64_t value) {
  return x.variant != 0 && (value & x.extend.sign) != 0 ? 0 : value;
}
uint64_t Minimum(Lane x) {
  return Rectify(x, x.Key(x.a) < x.Key(x.b) ? x.a : x.b);
}
uint64_t Maximum(Lane x) {
  return Rectify(x, x.Key(x.a) > x.Key(x.b) ? x.a : x.b);
}
uint64_t AbsoluteDifference(Lane x) {
  return x.c + (x.Key(x.a) < x.Key(x.b) ? x.b - x.a : x.a - x.b);
}

// `mul` is `mad` with an addend of zero.
uint64_t MultiplyLow(Lane x) { return x.a * x.b + x.c; }
uint64_t MultiplyWide(Lane x) { return x.extend(x.a) * x.extend(x.b) + x.c; }
uint64_t MultiplyHigh(Lane x) {
  if (x.bits < 64) return (x.extend(x.a) * x.extend(x.b) >> x.bits) + x.c;
  const __uint128_t product = x.is_signed()
                                  ? __int128_t{Signed(x.a)} * Signed(x.b)
                                  : __uint128_t{x.a} * x.b;
  return static_cast<uint64_t>(product >> 64) + x.c;
}
uint64_t Multiply24(Lane x) {
  const Extender extend(
      Type{x.is_signed() ? Type::Kind::kSigned : Type::Kind::kUnsigned, 24});
  return (extend(x.a) * extend(x.b) >> (16 * x.variant)) + x.c;
}

// PTX leaves division by zero open; the hardware gives all ones.
uint64_t Divide(Lane x) {
  const uint64_t a = x.extend(x.a), b = x.extend(x.b);
  if (b == 0) return ~uint64_t{0};
  if (!x.is_signed()) return a / b;
  return Signed(b) == -1 ? -a : Signed(a) / Signed(b);
}
uint64_t Remainder(Lane x) {
  return x.extend(x.b) == 0 ? ~uint64_t{0} : x.a - Divide(x) * x.b;
}

// `dp4a` and `dp2a`. The variant is the first byte of the second source.
void DotProduct(const Instruction& in, Warp& warp, LaneMask lanes) {
  const uint8_t bits = 32 / in.count;
  const Extender left(Type{in.type.kind, bits}),
      right(Type{in.source_type.kind, 8});
  ForEachLane(lanes, [&](int i) {
    uint64_t sum = warp.Read(in.operands[3])[i];
    for (int k = 0; k < in.count; ++k) {
      sum += left(warp.Read(in.operands[1])[i] >> k * bits) *
             right(warp.Read(in.operands[2])[i] >> (k + in.variant) * 8);
    }
    warp.Write(in.operands[0])[i] = sum;
  });
}

enum CarryFlags : uint8_t {
  kReadsCarry = 1,
  kWritesCarry = 2,
  kSubtracts = 4,
  kMultiplies = 8,
  kTakesHigh = 16
};

void WithCarry(const Instruction& in, Warp& warp, LaneMask lanes) {
  const Extender extend(in.type);
  ForEachLane(lanes, [&](int i) {
    uint64_t a = warp.Read(in.operands[1])[i], b = warp.Read(in.operands[2])[i];
    if ((in.variant & kMultiplies) != 0) {
      const Lane factors = {extend, in.type.bits, 0, a, b, 0, 0};
      a = (in.variant & kTakesHigh) != 0 ? MultiplyHigh(factors)
                                         : MultiplyLow(factors);
      b = warp.Read(in.operands[3])[i];
    }
    uint64_t& carry = warp.Write(kCarry)[i];
    const __uint128_t term =
        __uint128_t{b & extend.mask} + (carry & in.variant & kReadsCarry);
    const __uint128_t sum =
        (a & extend.mask) + ((in.variant & kSubtracts) != 0 ? -term : term);
    if ((in.variant & kWritesCarry) != 0) carry = sum >> in.type.bits & 1;
    warp.Write(in.operands[0])[i] = sum;
  });
}

// The variant has a bit for each outcome that makes the result true.
void Compare(const Instruction& in, Warp& warp, LaneMask lanes) {
  const Extender extend(in.type);
  const uint64_t *a = warp.Read(in.operands[2]), *b = warp.Read(in.operands[3]);
  LaneMask less = 0, equal = 0;
  for (int i = kLanes - std::countl_zero(lanes) - 1; i >= 0; --i) {
    const uint64_t x = (a[i] & extend.mask) ^ extend.sign,
                   y = (b[i] & extend.mask) ^ extend.sign;
    less = less * 2 + (x < y);
    equal = equal * 2 + (x == y);
  }
  const LaneMask holds = ((in.variant & 1) != 0 ? less : 0) |
                         ((in.variant & 2) != 0 ? equal : 0) |
                         ((in.variant & 4) != 0 ? ~(less | equal) : 0);
  WriteComparison(in, warp, lanes, holds, ~holds);
}

void Select(const Instruction& in, Warp& warp, LaneMask lanes) {
  const LaneMask condition = warp.ReadPredicate(in, 3);
  uint64_t* result = warp.Write(in.operands[0]);
  const uint64_t *a = warp.Read(in.operands[1]), *b = warp.Read(in.operands[2]);
  ForEachLaneFast(
      lanes, [=](int i) { result[i] = (HasLane(condition, i) ? a : b)[i]; });
}

template <uint64_t (*kCompute)(Lane)>
void MapPredicates(const Instruction& in, Warp& warp, LaneMask lanes) {
  warp.WritePredicate(
      in.operands[0], lanes,
      kCompute({Extender(Type{}), 64, 0, warp.ReadPredicate(in, 1),
                warp.ReadPredicate(in, 2), 0, 0}));
}

void Pack(const Instruction& in, Warp& warp, LaneMask lanes) {
  const int bits = in.type.bits / in.count;
  ForEachLane(lanes, [&](int i) {
    uint64_t whole = 0;
    for (int k = 0; k < in.count; ++k) {
      whole |= (warp.Read(in.operands[k + 1])[i] & LowBits(bits)) << k * bits;
    }
    warp.Write(in.operands[0])[i] = whole;
  });
}

void Unpack(const Instruction& in, Warp& warp, LaneMask lanes) {
  const int bits = in.type.bits / in.count;
  ForEachLane(lanes, [&](int i) {
    const uint64_t whole = warp.Read(in.operands[0])[i];
    for (int k = 0; k < in.count; ++k) {
      warp.Write(in.operands[k + 1])[i] = whole >> k * bits;
    }
  });
}

void DecodeMove(Statement& s) {
  const std::vector<Operand>& operands = s.operands();
  const auto is_vector = [](const Operand& operand) {
    return operand.form == Operand::Form::kVector;
  };
  if (operands.size() != 2 ||
      is_vector(operands[0]) == is_vector(operands[1])) {
    return s.Bind("ds", Map<Move>);
  }
  const bool packs = is_vector(operands[1]);
  const std::vector<Value>& parts = operands[packs ? 1 : 0].values;
  if (parts.size() != 2 && parts.size() != 4) {
    return s.Require(false, "expected 2 or 4 elements");
  }
  s.instruction().count = parts.size();
  s.instruction().handler = packs ? Pack : Unpack;
  s.BindValue(0, packs ? 'd' : 's', operands[packs ? 0 : 1].values[0]);
  for (size_t k = 0; k < parts.size(); ++k) {
    s.BindValue(k + 1, packs ? 's' : 'd', parts[k]);
  }
}

void DecodeSum(Statement& s) {
  Instruction& in = s.instruction();
  const bool subtracts = s.opcode().starts_with("sub");
  const int carry = (s.opcode().ends_with('c') ? kReadsCarry : 0) |
                    (s.Take("cc") ? kWritesCarry : 0);
  if (carry != 0) {
    in.variant = carry | (subtracts ? kSubtracts : 0);
    s.Bind("dss", WithCarry);
  } else if (in.type.packed == 2) {
    s.Bind("dss", subtracts ? Map<Halves<Subtract>> : Map<Halves<Add>>);
  } else if (in.type.is_signed() && in.type.bits == 32 && s.Take("sat")) {
    s.Bind("dss", subtracts ? Map<SubtractSaturating> : Map<AddSaturating>);
  } else {
    s.Bind("dss", subtracts ? Map<Subtract> : Map<Add>);
  }
}

void DecodeProduct(Statement& s) {
  Instruction& in = s.instruction();
  const std::string_view pattern =
      s.opcode().starts_with("mad") ? "dsss" : "dss";
  s.BindConstant(3, 0);
  if (s.opcode().ends_with("24")) {
    in.variant = s.RequireOneOf({"lo", "hi"});
    return s.Bind(pattern, Map<Multiply24>);
  }
  if (s.opcode() != "mul") {
    in.variant = (s.opcode() == "madc" ? kReadsCarry : 0) |
                 (s.Take("cc") ? kWritesCarry : 0);
  }
  if (in.variant != 0) {
    in.variant |= kMultiplies | s.RequireOneOf({"lo", "hi"}) * kTakesHigh;
    return s.Bind(pattern, WithCarry);
  }
  constexpr Handler kParts[] = {Map<MultiplyLow>, Map<MultiplyHigh>,
                                Map<MultiplyWide>};
  s.Bind(pattern, kParts[s.RequireOneOf({"lo", "hi", "wide"})]);
}

void DecodeExtremum(Statement& s) {
  s.instruction().variant = s.Take("relu");
  if (s.instruction().type.packed == 2) {
    return s.Bind("dss", s.opcode() == "min" ? Map<Halves<Minimum>>
                                             : Map<Halves<Maximum>>);
  }
  s.Bind("dss", s.opcode() == "min" ? Map<Minimum> : Map<Maximum>);
}

void DecodeDotProduct(Statement& s) {
  Instruction& in = s.instruction();
  in.source_type = s.TakeType();
  in.count = s.opcode() == "dp4a" ? 4 : 2;
  if (in.count == 2) in.variant = 2 * s.RequireOneOf({"lo", "hi"});
  s.Bind("dsss", DotProduct);
}

void DecodeCompare(Statement& s) {
  constexpr uint8_t kOutcomes[] = {2, 5, 1, 3, 4, 6, 1, 3, 4, 6};
  s.instruction().variant = kOutcomes[s.RequireOneOf(
      {"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"})];
  s.BindComparison(Compare);
}

struct Form {
  std::string_view opcode;
  void (*decode)(Statement&);
  Handler on_predicates = nullptr;
};

constexpr Form kForms[] = {
    {"mov", DecodeMove, MapPredicates<Move>},
    {"not", Plain<Not, 1>, MapPredicates<Not>},
    {"and", Plain<And, 2>, MapPredicates<And>},
    {"or", Plain<Or, 2>, MapPredicates<Or>},
    {"xor", Plain<Xor, 2>, MapPredicates<Xor>},
    {"selp", [](Statement& s) { s.Bind("dssp", Select); }},
    {"setp", DecodeCompare},
    {"add", DecodeSum},
    {"addc", DecodeSum},
    {"sub", DecodeSum},
    {"subc", DecodeSum},
    {"mul", DecodeProduct},
    {"mad", DecodeProduct},
    {"madc", DecodeProduct},
    {"mul24", DecodeProduct},
    {"mad24", DecodeProduct},
    {"min", DecodeExtremum},
    {"max", DecodeExtremum},
    {"dp2a", DecodeDotProduct},
    {"dp4a", DecodeDotProduct},
    {"div", Plain<Divide, 2>},
    {"rem", Plain<Remainder, 2>},
    {"neg", Plain<Negate, 1>},
    {"abs", Plain<Absolute, 1>},
    {"cnot", Plain<IsZero, 1>},
    {"sad", Plain<AbsoluteDifference, 3>},
};

}  // namespace

bool DecodeIntegerInstruction(Statement& statement) {
  const std::string_view opcode = statement.opcode();
  const Form* form = std::ranges::find(kForms, opcode, &Form::opcode);
  if (form == std::end(kForms)) return false;
  const Type type = statement.instruction().type = statement.TakeType();
  if (type.is_predicate() && form->on_predicates != nullptr) {
    statement.Bind(opcode == "mov" || opcode == "not" ? "Pp" : "Ppp",
                   form->on_predicates);
    return true;
  }
  const bool only_moves = opcode == "mov" || opcode == "selp";
  const bool may_pack =
      form->decode == DecodeSum || form->decode == DecodeExtremum;
  statement.Require(
      only_moves || (type.is_integer() && (type.packed == 1 || may_pack)),
      "unsupported type");
  form->decode(statement);
  return true;
}

}  // namespace xla_gpu::sim
