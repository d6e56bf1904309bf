#ifndef XLA_GPU_TESTS_SIM_PTX_PROGRAM_H_
#define XLA_GPU_TESTS_SIM_PTX_PROGRAM_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/element_type.h"

// A kernel after decoding: calls are inlined and every name is resolved.

namespace xla_gpu::sim {

inline constexpr int kLanes = 32;
using LaneMask = uint32_t;
inline constexpr LaneMask kAllLanes = ~LaneMask{0};

// A register or a constant, with 64 bits for each lane. The bits above a
// value's width are arbitrary. A predicate is a `LaneMask` in the first lane.
using Slot = uint32_t;
inline constexpr Slot kSink = 0;  // Takes the results that nothing reads.
inline constexpr Slot kCarry = 1;
inline constexpr Slot kFirstConstant = Slot{1} << 31;

struct Type {
  enum class Kind : uint8_t { kBits, kUnsigned, kSigned, kFloat, kPredicate };

  bool is_float() const { return kind == Kind::kFloat; }
  bool is_signed() const { return kind == Kind::kSigned; }
  bool is_predicate() const { return kind == Kind::kPredicate; }
  bool is_integer() const { return !is_float() && !is_predicate(); }
  int bytes() const { return bits * packed / 8; }

  Kind kind = Kind::kBits;
  uint8_t bits = 64;                       // Of one element.
  uint8_t packed = 1;                      // 2 for types such as `f16x2`.
  ElementType format = ElementType::kF64;  // Of floats.
};

// Extends the low bits of a register to the 64-bit value that they stand for.
struct Extender {
  explicit Extender(Type type)
      : mask(~uint64_t{0} >> (64 - type.bits)),
        sign(type.is_signed() ? uint64_t{1} << (type.bits - 1) : 0) {}
  uint64_t operator()(uint64_t bits) const {
    return ((bits & mask) ^ sign) - sign;
  }

  uint64_t mask;
  uint64_t sign;
};

enum class Space : uint8_t {
  kGeneric,
  kGlobal,
  kConst,
  kShared,
  kLocal,
  kParam
};

// Addresses say which variable they came from, so that running from one into
// its neighbour is seen. An address in shared, local or parameter space is
// `(index + 1) << kVariableShift` plus an offset. Its generic form also has the
// space in its top bits, which no address from the driver has.
inline constexpr int kVariableShift = 20;
inline constexpr int kModuleVariableShift = 32;
inline constexpr int kWindowShift = 56;
constexpr uint64_t Window(Space space) {
  return static_cast<uint64_t>(space) << kWindowShift;
}

struct Variable {
  std::string name;
  uint32_t begin = 0;  // In the storage of its space.
  uint32_t size = 0;
  bool is_dynamic = false;  // Shared memory whose size the launch gives.
};

// A `.global` or `.const` variable. Its address lies in the global window.
struct ModuleVariable {
  std::vector<std::byte> bytes;
  bool is_const = false;
};

enum class Rounding : uint8_t { kNearest, kZero, kDown, kUp };

enum class Control : uint8_t {
  kNone,
  kBranch,
  kIndexedBranch,
  kExit,
  kTrap,
  kBarrier,     // Waits for the block.
  kCollective,  // Waits for the lanes in its member mask.
};

// Where barriers and collectives keep the operands that the scheduler reads.
inline constexpr int kOfferedOperand = 2;
inline constexpr int kMembersOperand = 5;  // For a barrier, its number.

struct Instruction;
struct Warp;
using Handler = void (*)(const Instruction&, Warp&, LaneMask);

inline constexpr uint32_t kNowhere = ~uint32_t{0};

struct Instruction {
  Handler handler = nullptr;
  std::array<Slot, 6> operands = {};
  int64_t offset = 0;  // Added to an address.
  Slot guard = kSink;  // `kSink` for none.
  uint32_t line = 0;
  // A branch's destination or jump table, or the start of an operand list.
  uint32_t target = 0;
  uint32_t join = kNowhere;  // Where the lanes that a branch parts meet again.
  Type type;
  Type source_type;
  Control control = Control::kNone;
  Space space = Space::kGeneric;
  Rounding rounding = Rounding::kNearest;
  uint8_t variant = 0;  // Its meaning is the handler's.
  uint8_t count = 1;    // Elements of a vector.
  uint8_t negated = 0;  // A bit for each predicate operand written with `!`.
  bool is_guard_negated : 1 = false;
  bool has_short_address : 1 = false;
  bool is_strong : 1 = false;  // Atomic, volatile or with a memory order.
  bool polls : 1 = false;      // A strong load that may see another block.
  bool waits_for_producer : 1 = false;  // `griddepcontrol.wait`.
  bool is_aligned : 1 = false;
  bool flushes : 1 = false;
  bool saturates : 1 = false;
  bool stays_finite : 1 = false;
  bool rectifies : 1 = false;
};

enum class Special : uint8_t {
  kThread,
  kBlockSize,
  kBlock,
  kGridSize,
  kLane,
  kWarp,
  kLaneMaskEq,
  kLaneMaskLt,
  kLaneMaskLe,
  kLaneMaskGt,
  kLaneMaskGe,
  kDynamicSharedBytes,
};

struct SpecialRegister {
  Special which = Special::kThread;
  int axis = 0;
  Slot slot = kSink;
};

// The variables of one space.
struct Segment {
  std::vector<Variable> variables;
  uint32_t bytes = 0;
};

struct Program {
  std::string name;
  std::vector<Instruction> code;
  std::vector<std::vector<uint32_t>> jump_tables;
  std::vector<Slot> operand_lists;  // For instructions that have many.
  std::vector<uint64_t> constants;  // Each is repeated for every lane.
  std::vector<SpecialRegister> special_registers;
  Slot registers = kCarry + 1;
  Segment parameters;
  Segment shared;
  Segment local;
  // The narrowest access that may reach shared memory, in bytes, at most 4.
  int shared_granule = 4;
};

// Sets the `join` of each branch to its immediate post-dominator, so that
// reconvergence does not depend on how the code is laid out.
void FindJoins(Program& program);

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_PTX_PROGRAM_H_
