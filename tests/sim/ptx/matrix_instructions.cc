// `mma` and `ldmatrix`. The fragments follow the PTX ISA's formulas, and share
// nothing with the compiler's tables.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>

#include "base/float_codec.h"
#include "tests/sim/ptx/float_elements.h"
#include "tests/sim/ptx/resolver.h"
#include "tests/sim/ptx/statement.h"

namespace xla_gpu::sim {
namespace {

using enum ElementType;

constexpr int kMostRows = 16;
constexpr int kColumns = 8;
constexpr int kMostDepth = 32;

bool RequireWholeWarp(const Instruction& in, Warp& warp, LaneMask lanes) {
  if (lanes == kAllLanes) return true;
  warp.block->Fail(in, warp, std::countr_one(lanes),
                   "the instruction needs the whole warp, but this thread does "
                   "not reach it");
  return false;
}

const Slot* OperandList(const Instruction& in, const Warp& warp) {
  return warp.block->program.operand_lists.data() + in.target;
}

// The element in the low bits of `word`. The hardware ignores what an f32 has
// beyond TF32.
double FactorValue(Type type, uint32_t word) {
  if (!type.is_float()) return static_cast<int64_t>(Extender(type)(word));
  if (type.format == kF32) return std::bit_cast<float>(word & kTf32Bits);
  if (type.format == kBF16) return std::bit_cast<float>(word << 16);
  return DecodeFloat(type.format, word & Extender(type).mask);
}

// `count` is m and `variant` is k. `type` is that of A, and `source_type` of B.
struct MmaShape {
  explicit MmaShape(const Instruction& in)
      : per_register(32 / in.type.bits),
        row_halves(in.count / 8),
        b_registers(in.variant / (4 * per_register)),
        a_registers(row_halves * b_registers),
        c_registers(2 * row_halves) {}

  int per_register;
  int row_halves;
  int b_registers;
  int a_registers;
  int c_registers;
};

// Sums are exact, and then rounded once. A GPU's may differ in the last bits.
uint64_t Accumulate(const Instruction& in, uint32_t old, double product) {
  if (!in.type.is_float()) {
    const int64_t sum =
        static_cast<int32_t>(old) + static_cast<int64_t>(product);
    return in.saturates ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
  }
  return std::bit_cast<uint32_t>(
      static_cast<float>(std::bit_cast<float>(old) + product));
}

void Multiply(const Instruction& in, Warp& warp, LaneMask lanes) {
  if (!RequireWholeWarp(in, warp, lanes)) return;
  const MmaShape shape(in);
  const Slot* d = OperandList(in, warp);
  const Slot* a = d + shape.c_registers;
  const Slot* b = a + shape.a_registers;
  const Slot* c = b + shape.b_registers;
  double left[kMostRows][kMostDepth], right[kColumns][kMostDepth];
  for (int lane = 0; lane < kLanes; ++lane) {
    const int group = lane >> 2, member = lane % 4;
    const auto unpack = [&](Slot slot, Type type, double* line, int stretch) {
      const uint32_t word = warp.Read(slot)[lane];
      for (int i = 0; i < shape.per_register; ++i) {
        line[(4 * stretch + member) * shape.per_register + i] =
            FactorValue(type, word >> i * type.bits);
      }
    };
    for (int r = 0; r < shape.a_registers; ++r) {
      unpack(a[r], in.type, left[group + 8 * (r % shape.row_halves)],
             r / shape.row_halves);
    }
    for (int r = 0; r < shape.b_registers; ++r) {
      unpack(b[r], in.source_type, right[group], r);
    }
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    std::array<uint64_t, 4> sums;
    for (int r = 0; r < shape.c_registers; ++r) {
      const int row = (lane >> 2) + 8 * (r / 2), column = lane % 4 * 2 + r % 2;
      double product = -0.0;
      for (int k = 0; k < in.variant; ++k) {
        product += left[row][k] * right[column][k];
      }
      sums[r] = Accumulate(in, warp.Read(c[r])[lane], product);
    }
    for (int r = 0; r < shape.c_registers; ++r) {
      warp.Write(d[r])[lane] = sums[r];
    }
  }
}

// The variant is the number of matrices.
template <bool kTransposes>
void LoadMatrices(const Instruction& in, Warp& warp, LaneMask lanes) {
  if (!RequireWholeWarp(in, warp, lanes)) return;
  Resolver rows(in, warp, Access::kRead);
  if (!rows.Resolve(kAllLanes >> (kLanes - 8 * in.variant))) return;
  for (int matrix = 0; matrix < in.variant; ++matrix) {
    const auto element = [&](int row, int column) {
      if (kTransposes) std::swap(row, column);
      return LoadBits(rows.bytes(8 * matrix + row) + 2 * column, 2);
    };
    uint64_t* result = warp.Write(OperandList(in, warp)[matrix]);
    for (int lane = 0; lane < kLanes; ++lane) {
      const int row = lane >> 2, column = lane % 4 * 2;
      result[lane] = element(row, column) | element(row, column + 1) << 16;
    }
  }
}

Type TakeFactorType(Statement& s) {
  const std::string_view name =
      s.TakeFirstOf({"f16", "bf16", "tf32", "e4m3", "e5m2", "s8", "u8"});
  if (name == "tf32") return {Type::Kind::kFloat, 32, 1, kF32};
  if (name == "e4m3") return {Type::Kind::kFloat, 8, 1, kF8E4M3FN};
  if (name == "e5m2") return {Type::Kind::kFloat, 8, 1, kF8E5M2};
  s.Require(!name.empty(), "expected the types of the factors");
  return ParseType(name).value_or(Type{.bits = 32});
}

void DecodeMultiply(Statement& s) {
  Instruction& in = s.instruction();
  constexpr uint8_t kDepths[] = {4, 8, 16, 32, 16};
  const int shape_number =
      s.RequireOneOf({"m16n8k4", "m16n8k8", "m16n8k16", "m16n8k32", "m8n8k16"});
  in.count = shape_number == 4 ? 8 : 16;
  in.variant = kDepths[shape_number];
  s.RequireOneOf({"row"});
  s.RequireOneOf({"col"});
  in.type = TakeFactorType(s);
  in.source_type = TakeFactorType(s);
  const std::string_view sum_name = in.type.is_float() ? "f32" : "s32";
  s.RequireOneOf({sum_name});
  s.RequireOneOf({sum_name});
  if (!in.type.is_float()) in.saturates = s.Take("satfinite");
  const MmaShape shape(in);
  s.Require(
      in.type.bits == in.source_type.bits &&
          in.type.is_float() == in.source_type.is_float() &&
          (in.type.bits == 8 || in.type.format == in.source_type.format) &&
          (shape.b_registers == 1 || shape.b_registers == 2) &&
          (in.count == 16 || !in.type.is_float()),
      "the shape and the types do not go together");
  const Type sum = ParseType(sum_name).value_or(Type{});
  s.BindList(0, 'd', shape.c_registers, sum);
  s.BindList(1, 's', shape.a_registers, {});
  s.BindList(2, 's', shape.b_registers, {});
  s.BindList(3, 's', shape.c_registers, sum);
  s.Require(s.operands().size() == 4, "too many operands");
  in.handler = Multiply;
}

void DecodeLoad(Statement& s) {
  Instruction& in = s.instruction();
  s.RequireOneOf({"m8n8"});
  s.RequireOneOf({"b16"});
  in.variant = 1 << s.RequireOneOf({"x1", "x2", "x4"});
  if (s.TakeOneOf({"shared", "shared::cta"}) >= 0) in.space = Space::kShared;
  s.BindList(0, 'd', in.variant, {});
  in.offset = s.BindAddress(kAddressOperand, 1);
  s.Require(s.operands().size() == 2, "too many operands");
  in.type = {.bits = 16};
  in.count = 8;
  in.handler = s.Take("trans") ? LoadMatrices<true> : LoadMatrices<false>;
}

}  // namespace

bool DecodeMatrixInstruction(Statement& s) {
  if (s.opcode() == "mma") {
    DecodeMultiply(s);
  } else if (s.opcode() == "ldmatrix") {
    DecodeLoad(s);
  } else {
    return false;
  }
  s.RequireOneOf({"sync"});
  s.RequireOneOf({"aligned"});
  return true;
}

}  // namespace xla_gpu::sim
