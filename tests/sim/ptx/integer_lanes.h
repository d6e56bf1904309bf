#ifndef XLA_GPU_TESTS_SIM_PTX_INTEGER_LANES_H_
#define XLA_GPU_TESTS_SIM_PTX_INTEGER_LANES_H_

#include <cstdint>
#include <string_view>

#include "tests/sim/ptx/program.h"
#include "tests/sim/ptx/statement.h"
#include "tests/sim/ptx/warp.h"

// Integer operations that work lane by lane. One handler serves all the widths
// of an operation, by extending its sources to 64 bits.
namespace xla_gpu::sim {

// One lane's sources, as they lie in the registers, and how to read them.
struct Lane {
  bool is_signed() const { return extend.sign != 0; }
  // Orders as unsigned numbers do, whatever the type.
  uint64_t Key(uint64_t value) const {
    return (value & extend.mask) ^ extend.sign;
  }

  Extender extend;
  uint32_t bits;
  int variant;
  uint64_t a, b, c, d;
};

template <uint64_t (*kCompute)(Lane)>
void Map(const Instruction& in, Warp& warp, LaneMask lanes) {
  const Extender extend(in.type);
  const uint32_t bits = in.type.bits;
  const int variant = in.variant;
  uint64_t* result = warp.Write(in.operands[0]);
  const uint64_t *a = warp.Read(in.operands[1]), *b = warp.Read(in.operands[2]),
                 *c = warp.Read(in.operands[3]), *d = warp.Read(in.operands[4]);
  ForEachLaneFast(lanes, [=](int i) {
    result[i] = kCompute({extend, bits, variant, a[i], b[i], c[i], d[i]});
  });
}

// Decodes an instruction that has no modifiers besides its type.
template <uint64_t (*kCompute)(Lane), int kSources>
void Plain(Statement& s) {
  s.Bind(std::string_view("dssss", 1 + kSources), Map<kCompute>);
}

inline uint64_t LowBits(uint32_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}
inline uint32_t Low32(uint64_t value) { return value; }
inline int64_t Signed(uint64_t value) { return value; }

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_PTX_INTEGER_LANES_H_
