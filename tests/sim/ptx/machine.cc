#include "tests/sim/ptx/machine.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "tests/sim/ptx/block.h"
#include "tests/sim/ptx/syntax.h"

namespace xla_gpu::sim {
namespace {

class DecodedKernel final : public Kernel {
 public:
  DecodedKernel(Program program, uint32_t max_threads,
                std::span<ModuleVariable> module_variables)
      : program_(std::move(program)),
        max_threads_(max_threads),
        module_variables_(module_variables) {
    for (const Variable& variable : program_.parameters.variables) {
      parameters_.push_back({variable.begin, variable.size});
    }
  }

  const std::string& name() const override { return program_.name; }
  std::span<const Parameter> parameters() const override { return parameters_; }
  uint32_t static_shared_bytes() const override {
    return program_.shared.bytes;
  }
  uint32_t max_threads() const override { return max_threads_; }
  bool waits_for_producer() const override {
    return std::ranges::any_of(program_.code, [](const Instruction& in) {
      return in.waits_for_producer;
    });
  }

  absl::StatusOr<KernelCounters> Run(
      const Launch& launch, const Environment& environment) const override {
    const __uint128_t threads =
        __uint128_t{launch.block.x} * launch.block.y * launch.block.z;
    if (threads == 0 || threads > max_threads_) {
      return Refuse("threads in a block, and at least one", max_threads_);
    }
    if (launch.grid.x == 0 || launch.grid.y == 0 || launch.grid.z == 0) {
      return absl::FailedPreconditionError(
          absl::StrCat("kernel ", name(), ": the grid is empty"));
    }
    if (uint64_t{launch.dynamic_shared_bytes} + static_shared_bytes() >
        kMostSharedBytes) {
      return Refuse("bytes of shared memory", kMostSharedBytes);
    }
    if (launch.parameters.size() < program_.parameters.bytes) {
      return absl::FailedPreconditionError(absl::StrCat(
          "kernel ", name(), ": it takes ", program_.parameters.bytes,
          " bytes of parameters, not ", launch.parameters.size()));
    }
    return RunGrid(program_, module_variables_, launch, environment);
  }

 private:
  absl::Status Refuse(std::string_view what, uint32_t limit) const {
    return absl::FailedPreconditionError(absl::StrCat(
        "kernel ", name(), ": a launch has at most ", limit, " ", what));
  }

  Program program_;
  uint32_t max_threads_;
  std::span<ModuleVariable> module_variables_;
  std::vector<Parameter> parameters_;
};

struct DecodedModule final : PtxModule {
  const Kernel* FindKernel(std::string_view name) const override {
    const auto found = kernels_by_name.find(std::string(name));
    return found == kernels_by_name.end() ? nullptr : &found->second;
  }

  std::vector<const Kernel*> kernels() const override {
    std::vector<const Kernel*> all;
    all.reserve(kernels_by_name.size());
    for (const auto& [name, kernel] : kernels_by_name) all.push_back(&kernel);
    return all;
  }

  std::vector<ModuleVariable> variables;
  std::unordered_map<std::string, DecodedKernel> kernels_by_name;
};

class ModuleParser {
 public:
  explicit ModuleParser(std::string_view text) : reader_(text) {}

  absl::StatusOr<std::unique_ptr<PtxModule>> Parse() && {
    reader_.Expect(".version");
    reader_.ReadLiteral();
    while (!reader_.AtEnd()) ParseDirective();
    for (const ParsedFunction* function : definitions_) {
      // A function that nothing calls is decoded too, for its errors.
      Program program = DecodeFunction(reader_, scope_, *function);
      if (function->is_kernel) {
        module_->kernels_by_name.try_emplace(
            std::string(function->name), std::move(program),
            function->max_threads, module_->variables);
      }
    }
    if (!reader_.error().empty()) {
      return absl::InvalidArgumentError(reader_.error());
    }
    return std::move(module_);
  }

 private:
  void ParseDirective() {
    const std::string_view directive = reader_.Next();
    if (directive == ".visible" || directive == ".weak" ||
        directive == ".extern" || directive == ".common") {
      return;
    }
    if (directive == ".target" || directive == ".file") {
      return reader_.SkipLine();
    }
    if (directive == ".address_size") return reader_.Expect("64");
    if (directive == ".entry" || directive == ".func") {
      return ParseFunction(directive == ".entry");
    }
    if (directive == ".global") return ParseVariable(Space::kGlobal);
    if (directive == ".const") return ParseVariable(Space::kConst);
    if (directive == ".shared") return ParseVariable(Space::kShared);
    if (directive != ".pragma") {
      return reader_.Fail("unknown directive", directive);
    }
    reader_.Next();
    reader_.Expect(";");
  }

  void ParseVariable(Space space) {
    ModuleSymbol symbol = {ReadDeclaration(reader_, space)};
    const Declaration& declaration = symbol.declaration;
    if (space != Space::kShared) {
      std::vector<std::byte> bytes;
      if (reader_.Accept("=")) bytes = ParseInitializer(declaration.type);
      if (declaration.size != 0) {
        if (bytes.size() > declaration.size) {
          reader_.Fail("too many values for", declaration.name);
        }
        bytes.resize(declaration.size);
      }
      module_->variables.push_back({std::move(bytes), space == Space::kConst});
      symbol.address = Window(Space::kGlobal) +
                       (module_->variables.size() << kModuleVariableShift);
    }
    reader_.Expect(";");
    scope_.variables[declaration.name] = symbol;
  }

  std::vector<std::byte> ParseInitializer(Type type) {
    std::vector<std::byte> bytes;
    const bool is_list = reader_.Accept("{");
    do {
      const uint64_t bits =
          reader_.AtLiteral() ? reader_.ReadLiteral().As(type) : ParseAddress();
      bytes.resize(bytes.size() + type.bytes());
      std::memcpy(bytes.data() + bytes.size() - type.bytes(), &bits,
                  type.bytes());
    } while (is_list && reader_.Accept(","));
    if (is_list) reader_.Expect("}");
    return bytes;
  }

  uint64_t ParseAddress() {
    const bool is_generic = reader_.Accept("generic");
    if (is_generic) reader_.Expect("(");
    const std::string_view name = reader_.Next();
    if (is_generic) reader_.Expect(")");
    const auto found = scope_.variables.find(name);
    if (found != scope_.variables.end()) {
      return found->second.address + reader_.ReadOffset();
    }
    reader_.Fail("unknown name", name);
    return 0;
  }

  std::vector<Declaration> ParseParameters() {
    std::vector<Declaration> parameters;
    if (!reader_.Accept("(")) return parameters;
    while (reader_.Until(")")) {
      if (!parameters.empty()) reader_.Expect(",");
      reader_.Expect(".param");
      parameters.push_back(ReadDeclaration(reader_, Space::kParam));
    }
    return parameters;
  }

  void ParseAttribute(ParsedFunction& function) {
    const std::string_view attribute = reader_.Next();
    if (attribute == ".maxntid" || attribute == ".reqntid") {
      uint64_t threads = 1;
      do threads = std::min<uint64_t>(threads * reader_.ReadCount(), 1024);
      while (reader_.Accept(","));
      function.max_threads = threads;
    } else if (attribute == ".minnctapersm" || attribute == ".maxnreg") {
      reader_.ReadCount();
    } else if (attribute != ".noreturn") {
      reader_.Fail("unknown directive", attribute);
    }
  }

  // The assembler accepts any signature, and the call then passes garbage.
  void CheckSetConditional(const ParsedFunction& function) {
    const auto takes = [&](size_t position, int bits) {
      const Declaration& parameter = function.parameters[position];
      return parameter.type.bits == bits && parameter.size == bits / 8;
    };
    if (function.results.empty() && function.parameters.size() == 2 &&
        takes(0, 64) && takes(1, 32)) {
      return;
    }
    reader_.Fail(
        "expected the signature of a handle of 64 bits, a value of 32 and no "
        "result for",
        function.name);
  }

  void ParseFunction(bool is_kernel) {
    ParsedFunction function = {.is_kernel = is_kernel};
    if (!is_kernel) function.results = ParseParameters();
    function.name = reader_.Next();
    function.parameters = ParseParameters();
    while (reader_.Peek().starts_with('.')) ParseAttribute(function);
    if (function.name == kSetConditional) CheckSetConditional(function);
    ParsedFunction& entry = scope_.functions[function.name];
    if (reader_.Accept(";")) {
      if (entry.body == 0) entry = std::move(function);
      return;
    }
    if (entry.body != 0) reader_.Fail("a second definition of", function.name);
    reader_.Expect("{");
    function.body = reader_.position();
    for (int depth = 1; depth > 0 && reader_.error().empty();) {
      const std::string_view token = reader_.Next();
      depth += (token == "{") - (token == "}");
    }
    entry = std::move(function);
    definitions_.push_back(&entry);
  }

  Reader reader_;
  ModuleScope scope_;
  std::vector<const ParsedFunction*> definitions_;
  std::unique_ptr<DecodedModule> module_ = std::make_unique<DecodedModule>();
};

}  // namespace

absl::StatusOr<std::unique_ptr<PtxModule>> PtxModule::Parse(
    std::string_view text) {
  return ModuleParser(text).Parse();
}

}  // namespace xla_gpu::sim
