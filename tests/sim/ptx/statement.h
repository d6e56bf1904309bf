#ifndef XLA_GPU_TESTS_SIM_PTX_STATEMENT_H_
#define XLA_GPU_TESTS_SIM_PTX_STATEMENT_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tests/sim/ptx/program.h"

namespace xla_gpu::sim {

// `name` has no leading dot.
std::optional<Type> ParseType(std::string_view name);

struct Literal {
  // The bits that an instruction of `type` sees.
  uint64_t As(Type type) const;

  uint64_t bits = 0;
  int float_bits = 0;  // 32 or 64; 0 for an integer.
};

struct Value {
  bool is_register = false;
  bool is_negated = false;
  Slot slot = kSink;
  Type type;                      // Of a register.
  Literal literal;                // A number, or the address of a variable.
  Space space = Space::kGeneric;  // Of a variable.
};

struct Operand {
  enum class Form : uint8_t { kSingle, kPair, kVector, kAddress };
  Form form = Form::kSingle;
  std::vector<Value> values;
  int64_t offset = 0;  // Of an address.
};

class ConstantPool {
 public:
  explicit ConstantPool(Program& program) : program_(program) {}
  Slot Get(uint64_t bits);

 private:
  Program& program_;
  std::unordered_map<uint64_t, Slot> slots_;
};

// One instruction's text on its way to an `Instruction`. Decoders take the
// modifiers that they understand, so any that is left over is an error. The
// first error stays, and later calls do no harm.
class Statement {
 public:
  Statement(std::string_view mnemonic, std::vector<Operand> operands,
            ConstantPool& constants, std::vector<Slot>& operand_lists);

  std::string_view opcode() const { return opcode_; }
  const std::vector<Operand>& operands() const { return operands_; }
  Instruction& instruction() { return instruction_; }
  bool HasFloatType() const;

  bool Take(std::string_view modifier);
  // The position in `modifiers` of the one that was taken, or -1.
  int TakeOneOf(std::initializer_list<std::string_view> modifiers);
  int RequireOneOf(std::initializer_list<std::string_view> modifiers);
  // The one of `modifiers` that is written first; empty if there is none.
  std::string_view TakeFirstOf(
      std::initializer_list<std::string_view> modifiers);
  Type TakeType();

  // Fills the instruction's operands in order, one for each letter:
  //   d, s  a result or a source         P, p  the same for predicates
  //   q     the predicate after `|` in the operand before, if there is one
  //   _     nothing
  void Bind(std::string_view pattern, Handler handler);
  // Binds the `setp` operands and modifiers that `WriteComparison` reads.
  void BindComparison(Handler handler);
  // Binds `value` to the instruction's operand `position`, as `letter` says.
  void BindValue(int position, char letter, const Value& value);
  void BindConstant(int position, uint64_t bits);
  // Adds the `count` values of operand `number` to the instruction's list.
  void BindList(size_t number, char letter, size_t count, Type type);
  // Binds the address that is operand `number`, less its offset, which it
  // returns.
  int64_t BindAddress(int position, size_t number);

  void Require(bool condition, std::string_view complaint);
  // Empty if all was understood.
  std::string Finish();

 private:
  std::string_view opcode_;
  std::vector<std::string_view> modifiers_;
  std::vector<Operand> operands_;
  ConstantPool& constants_;
  std::vector<Slot>& operand_lists_;
  Instruction instruction_;
  Type literal_type_;
  std::string error_;
};

// Each returns false, and leaves `statement` alone, if it is another family's.
bool DecodeBitInstruction(Statement& statement);
bool DecodeConversionInstruction(Statement& statement);
bool DecodeFloatInstruction(Statement& statement);
bool DecodeIntegerInstruction(Statement& statement);
bool DecodeMatrixInstruction(Statement& statement);
bool DecodeCopyInstruction(Statement& statement);
bool DecodeMemoryInstruction(Statement& statement);
bool DecodeWarpInstruction(Statement& statement);

// Calls `cudaGraphSetConditional`. Operands 0 and 1 are the offsets of its
// arguments in local memory.
void SetConditional(const Instruction& in, Warp& warp, LaneMask lanes);

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_PTX_STATEMENT_H_
