#include "tests/sim/ptx/names.h"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/integer_math.h"
#include "tests/sim/ptx/special_registers.h"

namespace xla_gpu::sim {
namespace {

constexpr uint32_t kMaxSegmentBytes = 1 << (kVariableShift - 1);
constexpr size_t kMaxSharedVariables = (1 << (32 - kVariableShift)) - 2;

}  // namespace

void Names::EnterFunction(Values parameters) {
  functions_.emplace_back().push_back({std::move(parameters)});
}

void Names::DeclareVariable(const Declaration& declaration) {
  // However often a function is inlined, its shared variables exist once.
  auto [entry, is_new] = shared_values_.try_emplace(declaration.name.data());
  if (is_new || declaration.space != Space::kShared) {
    entry->second = Allocate(declaration, declaration.space);
  }
  innermost().values[declaration.name] = entry->second;
}

void Names::DeclareRegister(std::string_view name, Type type) {
  innermost().values[name] = NewRegister(type);
}

void Names::DeclareRegisters(std::string_view stem, Type type, uint32_t count) {
  innermost().ranges[stem] = {type, count};
}

void Names::DeclareLabel(std::string_view name, uint32_t label) {
  innermost().labels[name] = label;
}

Value Names::Allocate(const Declaration& declaration, Space space) {
  Segment& segment = space == Space::kShared  ? program_.shared
                     : space == Space::kLocal ? program_.local
                                              : program_.parameters;
  const int64_t begin = RoundUp(segment.bytes, declaration.alignment);
  if (begin + declaration.size > kMaxSegmentBytes ||
      program_.shared.variables.size() > kMaxSharedVariables) {
    reader_.Fail("there is no room for", declaration.name);
  }
  const bool is_dynamic = space == Space::kShared && declaration.size == 0;
  segment.variables.push_back({std::string(declaration.name),
                               static_cast<uint32_t>(begin), declaration.size,
                               is_dynamic});
  if (!is_dynamic) segment.bytes = begin + declaration.size;
  return {.literal = {segment.variables.size() << kVariableShift},
          .space = space};
}

Value Names::NewRegister(Type type) {
  return {.is_register = true, .slot = program_.registers++, .type = type};
}

// Registers get their slots on first use, since many are declared in vain.
Value Names::Find(std::string_view name) {
  const std::string_view stem =
      name.substr(0, name.find_last_not_of("0123456789") + 1);
  std::vector<Scope>& scopes = functions_.back();
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    if (const auto found = scope->values.find(name);
        found != scope->values.end()) {
      return found->second;
    }
    const auto range = scope->ranges.find(stem);
    if (range != scope->ranges.end() && stem != name &&
        std::strtoull(std::string(name.substr(stem.size())).c_str(), nullptr,
                      10) < range->second.count) {
      return scope->values[name] = NewRegister(range->second.type);
    }
  }
  if (const auto found = outer_values_.find(name);
      found != outer_values_.end()) {
    return found->second;
  }
  return outer_values_[name] = FindOutside(name);
}

Value Names::FindOutside(std::string_view name) {
  if (name == "_") return {.is_register = true};
  if (name == "WARP_SZ") return {.literal = {kLanes}};
  if (const auto found = module_.variables.find(name);
      found != module_.variables.end()) {
    const auto& [declaration, address] = found->second;
    if (declaration.space == Space::kShared) {
      return Allocate(declaration, Space::kShared);
    }
    return {.literal = {address}, .space = declaration.space};
  }
  std::optional<SpecialRegister> special = FindSpecialRegister(name);
  if (!special) {
    reader_.Fail("unknown name", name);
    return {};
  }
  const Value value = NewRegister({Type::Kind::kUnsigned, 32});
  special->slot = value.slot;
  program_.special_registers.push_back(*special);
  return value;
}

uint32_t Names::FindLabel(std::string_view name) {
  const std::vector<Scope>& scopes = functions_.back();
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    if (const auto found = scope->labels.find(name);
        found != scope->labels.end()) {
      return found->second;
    }
  }
  reader_.Fail("unknown label", name);
  return 0;
}

}  // namespace xla_gpu::sim
