#ifndef XLA_GPU_TESTS_SIM_PTX_NAMES_H_
#define XLA_GPU_TESTS_SIM_PTX_NAMES_H_

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tests/sim/ptx/program.h"
#include "tests/sim/ptx/statement.h"
#include "tests/sim/ptx/syntax.h"

namespace xla_gpu::sim {

// What the names in a kernel, and in the functions inlined into it, stand for.
// Registers and variables get their places in `program`. Errors go to `reader`.
class Names {
 public:
  using Values = std::unordered_map<std::string_view, Value>;

  Names(Reader& reader, const ModuleScope& module, Program& program)
      : reader_(reader), module_(module), program_(program) {}

  // A callee sees its parameters, and nothing of its caller.
  void EnterFunction(Values parameters);
  void LeaveFunction() { functions_.pop_back(); }

  void OpenScope() { functions_.back().emplace_back(); }
  void CloseScope() { functions_.back().pop_back(); }
  bool IsInBody() const { return functions_.back().size() > 1; }

  // A new variable, in parameter, shared or local space. It has no name yet.
  Value Allocate(const Declaration& declaration, Space space);

  // These declare in the innermost scope.
  void DeclareVariable(const Declaration& declaration);
  void DeclareRegister(std::string_view name, Type type);
  // `%r<8>`.
  void DeclareRegisters(std::string_view stem, Type type, uint32_t count);
  void DeclareLabel(std::string_view name, uint32_t label);

  Value Find(std::string_view name);
  uint32_t FindLabel(std::string_view name);

 private:
  struct RegisterRange {
    Type type;
    uint32_t count = 0;
  };
  struct Scope {
    Values values;
    std::unordered_map<std::string_view, RegisterRange> ranges;
    std::unordered_map<std::string_view, uint32_t> labels;
  };

  Scope& innermost() { return functions_.back().back(); }
  Value NewRegister(Type type);
  Value FindOutside(std::string_view name);

  Reader& reader_;
  const ModuleScope& module_;
  Program& program_;
  std::vector<std::vector<Scope>> functions_;
  Values outer_values_;
  // By the place of their declarations in the text.
  std::unordered_map<const char*, Value> shared_values_;
};

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_PTX_NAMES_H_
