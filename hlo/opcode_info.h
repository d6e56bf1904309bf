#ifndef XLA_GPU_HLO_OPCODE_INFO_H_
#define XLA_GPU_HLO_OPCODE_INFO_H_

#include <string_view>

#include "hlo/attributes.h"
#include "hlo/opcode.h"

namespace xla_gpu {

// The attributes that name an operation's callees; empty where there is none.
struct CalleeNames {
  std::string_view first;
  std::string_view second;
  std::string_view list;  // Any number in braces, in place of the other two.
};

// A row of the table from which the parser, printer and verifier work.
struct OpcodeInfo {
  static constexpr int kAnyCount = -1;

  enum Trait : unsigned {
    // Element-wise on these types.
    kOnPred = 1 << 0,
    kOnIntegers = 1 << 1,
    kOnFloats = 1 << 2,
    kOnComplex = 1 << 3,
    kCommutative = 1 << 4,
    kSideEffect = 1 << 5,
    kTextOnly = 1 << 6,  // Parses and prints, and cannot run.
  };

  // Whether it has any of `wanted`.
  bool Has(unsigned wanted) const { return (traits & wanted) != 0; }

  Opcode opcode;
  std::string_view name;
  int operand_count;
  unsigned traits = 0;
  Attributes (*default_attributes)() = [] { return Attributes(); };
  CalleeNames callees;
};

const OpcodeInfo& InfoOf(Opcode opcode);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_OPCODE_INFO_H_
