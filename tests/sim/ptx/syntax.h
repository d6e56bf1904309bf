#ifndef XLA_GPU_TESTS_SIM_PTX_SYNTAX_H_
#define XLA_GPU_TESTS_SIM_PTX_SYNTAX_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tests/sim/ptx/program.h"
#include "tests/sim/ptx/statement.h"

namespace xla_gpu::sim {

// Reads tokens. The first error stays, and after it the input seems to have
// ended, so callers check only once they are done.
class Reader {
 public:
  // `text` outlives the reader and all that is read from it.
  explicit Reader(std::string_view text);

  bool AtEnd() const { return Peek().empty(); }
  std::string_view Peek(size_t ahead = 0) const;
  std::string_view Next();
  bool Accept(std::string_view token);
  void Expect(std::string_view token);
  // For loops over lists: false once `closer` has been read, or on an error.
  bool Until(std::string_view closer);

  bool AtLiteral() const;
  Literal ReadLiteral();
  uint32_t ReadCount();
  // Any number of `+ n` and `- n`.
  int64_t ReadOffset();
  void SkipLine();

  size_t position() const { return position_; }
  void Seek(size_t position) { position_ = position; }
  // Of the last token read.
  uint32_t line() const;

  void Fail(std::string_view complaint, std::string_view token);
  const std::string& error() const { return error_; }

 private:
  struct Token {
    std::string_view text;
    uint32_t line;
  };

  std::vector<Token> tokens_;
  size_t position_ = 0;
  std::string error_;
};

struct Declaration {
  std::string_view name;
  Space space = Space::kParam;
  Type type;
  uint32_t alignment = 1;
  uint32_t size = 0;  // 0 for an array with no length.
};

// Reads what follows the space in `.shared .align 4 .b8 tile[128]`.
Declaration ReadDeclaration(Reader& reader, Space space);

struct ParsedFunction {
  std::string_view name;
  bool is_kernel = false;
  std::vector<Declaration> results;
  std::vector<Declaration> parameters;
  uint32_t max_threads = 1024;
  size_t body = 0;  // The position after its `{`; 0 if it is only declared.
};

struct ModuleSymbol {
  Declaration declaration;
  uint64_t address = 0;  // 0 in shared space, where each kernel has its own.
};

struct ModuleScope {
  std::unordered_map<std::string_view, ParsedFunction> functions;
  std::unordered_map<std::string_view, ModuleSymbol> variables;
};

inline constexpr std::string_view kSetConditional = "cudaGraphSetConditional";

// Decodes the body of `function` and of all that it calls. Errors go to
// `reader`.
Program DecodeFunction(Reader& reader, const ModuleScope& module,
                       const ParsedFunction& function);

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_PTX_SYNTAX_H_
