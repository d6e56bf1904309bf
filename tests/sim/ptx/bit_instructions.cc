// Shifts, and the instructions that count, find and rearrange bits.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <iterator>
#include <string_view>

#include "tests/sim/ptx/integer_lanes.h"
#include "tests/sim/ptx/statement.h"

namespace xla_gpu::sim {
namespace {

uint64_t ShiftLeft(Lane x) { return Low32(x.b) >= 64 ? 0 : x.a << Low32(x.b); }
uint64_t ShiftRight(Lane x) {
  if (x.is_signed()) return Signed(x.extend(x.a)) >> std::min(Low32(x.b), 63u);
  return Low32(x.b) >= 64 ? 0 : x.extend(x.a) >> Low32(x.b);
}

// The variant's low bit is 0 for `.clamp` and 1 for `.wrap`.
uint32_t Amount(Lane x, uint64_t amount) {
  return (x.variant & 1) != 0 ? amount & 31 : std::min(Low32(amount), 32u);
}
uint64_t FunnelShift(Lane x) {
  const uint64_t pair = x.b << 32 | Low32(x.a);
  return x.variant < 2 ? pair << Amount(x, x.c) >> 32 : pair >> Amount(x, x.c);
}
uint64_t BitMask(Lane x) { return LowBits(Amount(x, x.b)) << Amount(x, x.a); }
uint64_t ExtendLowBits(Lane x) {
  const uint32_t count = Amount(x, x.b);
  const bool is_negative =
      x.is_signed() && count > 0 && (x.a >> (count - 1) & 1) != 0;
  return is_negative ? x.a | ~LowBits(count) : x.a & LowBits(count);
}

uint64_t CountOnes(Lane x) { return std::popcount(x.a & x.extend.mask); }
uint64_t CountLeadingZeros(Lane x) {
  return x.bits - std::bit_width(x.a & x.extend.mask);
}
uint64_t Reverse(Lane x) {
  return __builtin_bitreverse64(x.a) >> (64 - x.bits);
}
uint64_t FindTopBit(Lane x) {
  const uint64_t value =
      ((x.a & x.extend.sign) != 0 ? ~x.a : x.a) & x.extend.mask;
  if (value == 0) return 0xffffffff;
  return x.variant != 0 ? x.bits - std::bit_width(value)
                        : std::bit_width(value) - 1;
}

uint64_t ExtractField(Lane x) {
  const uint32_t length = x.c & 0xff;
  if (length == 0) return 0;
  x.b &= 0xff;
  const uint64_t field = ShiftRight(x);
  const bool is_negative =
      x.is_signed() && (field >> std::min(length - 1, 63u) & 1) != 0;
  return is_negative ? field | ~LowBits(length) : field & LowBits(length);
}
uint64_t InsertField(Lane x) {
  const uint32_t position = x.c & 0xff;
  if (position >= x.bits) return x.b;
  const uint64_t field = LowBits(x.d & 0xff) << position;
  return (x.b & ~field) | (x.a << position & field);
}

uint64_t LookUpLogic(Lane x) {
  uint64_t result = 0;
  for (int row = 0; row < 8; ++row) {
    if ((x.d >> row & 1) == 0) continue;
    result |= ((row & 4) != 0 ? x.a : ~x.a) & ((row & 2) != 0 ? x.b : ~x.b) &
              ((row & 1) != 0 ? x.c : ~x.c);
  }
  return result;
}

uint64_t PermuteBytes(Lane x) {
  // The selectors that the modes f4e, b4e, rc8, ecl, ecr and rc16 stand for.
  static constexpr uint16_t kModes[6][4] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  const uint64_t bytes = x.b << 32 | Low32(x.a);
  uint64_t selectors = x.variant == 0 ? x.c : kModes[x.variant - 1][x.c & 3];
  uint64_t result = 0;
  for (int shift = 0; shift < 32; shift += 8, selectors >>= 4) {
    const uint64_t byte = bytes >> (selectors & 7) * 8 & 0xff;
    result |= ((selectors & 8) != 0 ? (byte >> 7) * 0xff : byte) << shift;
  }
  return result;
}

void DecodeFindTopBit(Statement& s) {
  s.instruction().variant = s.Take("shiftamt");
  s.Bind("ds", Map<FindTopBit>);
}

void DecodePermute(Statement& s) {
  s.instruction().variant =
      1 + s.TakeOneOf({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  s.Bind("dsss", Map<PermuteBytes>);
}

void DecodeWithAmount(Statement& s) {
  s.instruction().variant = s.RequireOneOf({"clamp", "wrap"});
  if (s.opcode() != "shf") {
    return s.Bind("dss",
                  s.opcode() == "bmsk" ? Map<BitMask> : Map<ExtendLowBits>);
  }
  s.instruction().variant += 2 * s.RequireOneOf({"l", "r"});
  s.Bind("dsss", Map<FunnelShift>);
}

struct Form {
  std::string_view opcode;
  void (*decode)(Statement&);
};

constexpr Form kForms[] = {
    {"shl", Plain<ShiftLeft, 2>},
    {"shr", Plain<ShiftRight, 2>},
    {"shf", DecodeWithAmount},
    {"bmsk", DecodeWithAmount},
    {"szext", DecodeWithAmount},
    {"bfind", DecodeFindTopBit},
    {"prmt", DecodePermute},
    {"popc", Plain<CountOnes, 1>},
    {"clz", Plain<CountLeadingZeros, 1>},
    {"brev", Plain<Reverse, 1>},
    {"bfe", Plain<ExtractField, 3>},
    {"bfi", Plain<InsertField, 4>},
    {"lop3", Plain<LookUpLogic, 4>},
};

}  // namespace

bool DecodeBitInstruction(Statement& statement) {
  const Form* form =
      std::ranges::find(kForms, statement.opcode(), &Form::opcode);
  if (form == std::end(kForms)) return false;
  const Type type = statement.instruction().type = statement.TakeType();
  statement.Require(type.is_integer() && type.packed == 1, "unsupported type");
  form->decode(statement);
  return true;
}

}  // namespace xla_gpu::sim
