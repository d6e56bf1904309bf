#include "tools/command_line.h"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <span>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "xla_gpu/executable_file.h"

namespace xla_gpu {
namespace {

struct Invocation {
  std::string file;
  bool wants_help = false;
};

bool IsSameName(std::string_view a, std::string_view b) {
  const auto plain = [](char c) { return c == '-' ? '_' : c; };
  return std::ranges::equal(a, b, {}, plain, plain);
}

absl::StatusOr<Invocation> Parse(const Tool& tool, std::span<char*> words) {
  Invocation invocation;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (word == "--help" || word == "-h") return Invocation{.wants_help = true};
    if (word == "-" || !word.starts_with('-')) {
      if (!invocation.file.empty()) {
        return absl::InvalidArgumentError(absl::StrFormat(
            "got two files, '%s' and '%s'. Give one.", invocation.file, word));
      }
      invocation.file = word;
      continue;
    }
    const std::string_view name = word.substr(0, word.find('='));
    const auto flag = std::ranges::find_if(tool.flags, [&](const Flag& known) {
      return name.starts_with("--") && IsSameName(name.substr(2), known.name);
    });
    if (flag == tool.flags.end()) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "unknown flag '%s'. `%s --help` lists the flags.", name, tool.name));
    }
    std::string_view value = "true";
    if (name.size() < word.size()) {
      value = word.substr(name.size() + 1);
    } else if (!flag->values.empty()) {
      if (++i == words.size()) {
        return absl::InvalidArgumentError(absl::StrFormat(
            "%s needs a value: %s=%s.", name, name, flag->values));
      }
      value = words[i];
    }
    RETURN_IF_ERROR(flag->set(value));
  }
  return invocation;
}

void PrintHelp(const Tool& tool) {
  Print(
      absl::StrFormat("Usage: %s FILE [FLAGS]\n%s\nFILE is HLO, StableHLO or "
                      "an executable; - is the standard input.\n\n",
                      tool.name, tool.summary));
  for (const Flag& flag : tool.flags) {
    const std::string usage = absl::StrCat(
        "--", flag.name, flag.values.empty() ? "" : "=", flag.values);
    Print(absl::StrFormat("  %-32s %s\n", usage, flag.help));
  }
}

absl::Status ParseAndRun(const Tool& tool, std::span<char*> words) {
  ASSIGN_OR_RETURN(const Invocation invocation, Parse(tool, words));
  if (invocation.wants_help) {
    PrintHelp(tool);
  } else {
    RETURN_IF_ERROR(tool.run(invocation.file));
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    return absl::UnavailableError(
        "cannot write to the standard output: it is closed or full.");
  }
  return absl::OkStatus();
}

// These two may run on any thread, and must not allocate.
[[noreturn]] void ExitOutOfMemory() {
  std::fputs("error: out of memory on the host. Use smaller arrays.\n", stderr);
  std::_Exit(1);
}

[[noreturn]] void ExitOnException() {
  const char* cause = "unknown cause";
  const std::exception_ptr exception = std::current_exception();
  try {
    if (exception != nullptr) std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    cause = error.what();
  }
  std::fprintf(stderr, "error: internal failure: %s\n", cause);
  std::_Exit(1);
}

void PrintWarnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    PrintToStandardError(warning + "\n");
  }
}

}  // namespace

Flag Switch(std::string_view name, std::string_view help, bool& value) {
  return {name, "", help, [name, &value](std::string_view text) {
            if (absl::SimpleAtob(text, &value)) return absl::OkStatus();
            return absl::InvalidArgumentError(absl::StrFormat(
                "--%s takes true or false, not '%s'.", name, text));
          }};
}

Flag TextFlag(std::string_view name, std::string_view values,
              std::string_view help, std::optional<std::string>& value) {
  return {name, values, help, [&value](std::string_view text) {
            value = text;
            return absl::OkStatus();
          }};
}

Flag PathFlag(std::string_view name, std::string_view values,
              std::string_view help, std::optional<std::string>& value) {
  return {
      name, values, help, [name, values, &value](std::string_view text) {
        if (text.empty()) {
          return absl::InvalidArgumentError(absl::StrFormat(
              "--%s is empty. Give it a path, as in --%s=%s, or leave it out.",
              name, name, values));
        }
        value = text;
        return absl::OkStatus();
      }};
}

Flag CountFlag(std::string_view name, std::string_view help, int64_t& value) {
  return {name, "N", help, [name, &value](std::string_view text) {
            if (absl::SimpleAtoi(text, &value) && value > 0) {
              return absl::OkStatus();
            }
            return absl::InvalidArgumentError(absl::StrFormat(
                "--%s takes a positive integer, not '%s'.", name, text));
          }};
}

void AddOptionFlags(Options& options, std::vector<Flag>& flags,
                    bool only_compiling) {
  for (const OptionInfo& info : ListOptions()) {
    if (only_compiling && !info.affects_compiling) continue;
    flags.push_back({info.name, info.values, info.help,
                     [name = info.name, &options](std::string_view text) {
                       return SetOption(options, name, text);
                     }});
  }
}

int RunTool(const Tool& tool, int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::set_new_handler(ExitOutOfMemory);
  std::set_terminate(ExitOnException);

  const absl::Status status =
      ParseAndRun(tool, std::span(argv, argc).subspan(std::min(argc, 1)));
  if (status.ok()) return 0;
  const std::string_view message = status.message();
  const bool has_place =
      absl::StrContains(message.substr(0, message.find('\n')), ": error: ");
  PrintToStandardError(absl::StrCat(has_place ? "" : tool.name,
                                    has_place ? "" : ": error: ", message,
                                    message.ends_with('\n') ? "" : "\n"));
  return 1;
}

absl::StatusOr<Input> Input::Read(const std::string& file) {
  if (file.empty()) {
    return absl::InvalidArgumentError(
        "no input. Give a file of HLO or StableHLO, or - for the standard "
        "input; --help lists the flags.");
  }
  ASSIGN_OR_RETURN(std::string contents, ReadFile(file));
  return Input{FileName(file), std::move(contents)};
}

bool Input::is_executable() const { return IsExecutableFile(contents); }

absl::StatusOr<std::unique_ptr<Module>> Input::Parse() const {
  std::string_view text = contents;
  if (is_executable()) {
    ASSIGN_OR_RETURN(text, HloInExecutableFile(contents, name));
  }
  std::vector<std::string> warnings;
  auto module = ParseModule(std::string(text), name, &warnings);
  PrintWarnings(warnings);
  return module;
}

absl::StatusOr<std::unique_ptr<Module>> ReadInput(const std::string& file) {
  ASSIGN_OR_RETURN(const Input input, Input::Read(file));
  return input.Parse();
}

absl::StatusOr<Client> OpenClient(const Options& options) {
  std::vector<std::string> warnings;
  absl::StatusOr<Client> client = Client::Open(options, &warnings);
  PrintWarnings(warnings);
  return client;
}

void Print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
}

void PrintToStandardError(std::string_view text) {
  // Keeps the two streams in order where they go to one place.
  std::fflush(stdout);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

std::vector<std::string> SplitList(std::string_view list) {
  if (list.empty()) return {};
  return absl::StrSplit(list, ',');
}

}  // namespace xla_gpu
