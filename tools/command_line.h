#ifndef XLA_GPU_TOOLS_COMMAND_LINE_H_
#define XLA_GPU_TOOLS_COMMAND_LINE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_gpu/xla_gpu.h"

// What the command-line programs share: flags, input, output and exit status.

namespace xla_gpu {

// Written `--name=value` or `--name value`; in names, '-' and '_' are the same.
struct Flag {
  std::string_view name;
  // What the help shows for the value. A flag without this is a switch: alone
  // it means `--name=true`.
  std::string_view values;
  std::string_view help;
  std::function<absl::Status(std::string_view value)> set;
};

Flag Switch(std::string_view name, std::string_view help, bool& value);
Flag TextFlag(std::string_view name, std::string_view values,
              std::string_view help, std::optional<std::string>& value);
// A `TextFlag` that may not be empty.
Flag PathFlag(std::string_view name, std::string_view values,
              std::string_view help, std::optional<std::string>& value);
Flag CountFlag(std::string_view name, std::string_view help, int64_t& value);
// Adds a flag for each member of `options`, or only for those that affect
// compiling.
void AddOptionFlags(Options& options, std::vector<Flag>& flags,
                    bool only_compiling = false);

struct Tool {
  std::string_view name;
  std::string_view summary;
  std::vector<Flag> flags;
  // `file` is the one argument that is not a flag, or empty.
  std::function<absl::Status(const std::string& file)> run;
};

// Returns the exit status: 0, or 1 after a message on standard error. A closed
// pipe, a full disk or an exhausted heap ends the process in the same way.
int RunTool(const Tool& tool, int argc, char** argv);

// The one file that a tool takes: a module, or an executable.
struct Input {
  static absl::StatusOr<Input> Read(const std::string& file);

  bool is_executable() const;
  // Of an executable, the module that it was compiled from.
  absl::StatusOr<std::unique_ptr<Module>> Parse() const;

  std::string name;
  std::string contents;
};

// These two show their warnings on standard error.
absl::StatusOr<std::unique_ptr<Module>> ReadInput(const std::string& file);
absl::StatusOr<Client> OpenClient(const Options& options);

// Writes to standard output. `RunTool` reports a failure.
void Print(std::string_view text);
void PrintToStandardError(std::string_view text);

// "a,b" as its parts; none for "".
std::vector<std::string> SplitList(std::string_view list);

}  // namespace xla_gpu

#endif  // XLA_GPU_TOOLS_COMMAND_LINE_H_
