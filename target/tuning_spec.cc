#include "target/tuning_spec.h"

#include <sys/stat.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/byte_order_mark.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "target/spec_words.h"

namespace xla_gpu {
namespace {

constexpr int64_t kVersion = 1;
constexpr size_t kMostBytes = 16 << 20;
constexpr size_t kMostRules = 10'000;

absl::Status TooLarge(std::string_view file_name, size_t bytes) {
  return absl::InvalidArgumentError(
      absl::StrCat(file_name, ": error: the tuning spec has ", bytes,
                   " bytes, but may have ", kMostBytes,
                   ". Check that it is the right file, or delete rules."));
}

std::string TooManyRules() {
  return absl::StrCat("there are more than ", kMostRules,
                      " tuning rules. Join those that are alike with ranges.");
}

// Takes the first line off `text`. It ends in LF, CR LF or CR.
std::string_view NextLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  absl::ConsumePrefix(&text, "\r");
  absl::ConsumePrefix(&text, "\n");
  return line;
}

class SpecReader {
 public:
  explicit SpecReader(std::string_view file_name) : file_name_(file_name) {}

  absl::StatusOr<TuningSpec> Read(std::string_view text) && {
    while (!text.empty()) {
      ++line_;
      if (const absl::Status read = ReadLine(NextLine(text)); !read.ok()) {
        return ErrorOn(line_, read.message());
      }
    }
    if (expected_ != "rule") {
      return ErrorOn(spec_.rules.back().line, Unfinished("the text ends"));
    }
    spec_.closing_comments = std::move(comments_);
    return std::move(spec_);
  }

 private:
  absl::Status ErrorOn(int64_t line, std::string_view message) const {
    return absl::InvalidArgumentError(
        absl::StrCat(file_name_, ":", line, ": error: ", message));
  }

  std::string Unfinished(std::string_view event) const {
    return absl::StrCat(event, " where tuning rule '", spec_.rules.back().name,
                        "' needs its '", expected_,
                        "'. Write three lines: 'rule NAME', 'match KIND ...' "
                        "and 'config ...'.");
  }

  absl::Status ReadLine(std::string_view line) {
    // Files that were joined have one in the middle.
    absl::ConsumePrefix(&line, kByteOrderMark);
    if (line.find('\0') != std::string_view::npos) {
      return absl::InvalidArgumentError(
          "the line has a zero byte. A tuning spec is text: save it as UTF-8.");
    }
    const size_t comment = line.find('#');
    if (comment != std::string_view::npos) {
      comments_.emplace_back(
          absl::StripTrailingAsciiWhitespace(line.substr(comment + 1)));
    }
    for (const std::string_view statement :
         absl::StrSplit(line.substr(0, comment), ';', absl::SkipWhitespace())) {
      const std::pair<std::string_view, std::string_view> parts =
          absl::StrSplit(absl::StripAsciiWhitespace(statement),
                         absl::MaxSplits(absl::ByAsciiWhitespace(), 1));
      RETURN_IF_ERROR(
          ReadStatement(parts.first, absl::StripAsciiWhitespace(parts.second)));
    }
    return absl::OkStatus();
  }

  absl::Status ReadStatement(std::string_view keyword, std::string_view rest) {
    if (expected_ == "rule") {
      if (keyword == "version") return ReadVersion(rest);
      if (keyword == "rule") return StartRule(rest);
      return absl::InvalidArgumentError(absl::StrCat(
          "found ", Quoted(keyword),
          " outside a rule. Start one with 'rule NAME', keep each 'match' and "
          "'config' on one line, and start comments with '#'."));
    }
    if (keyword != expected_) {
      return absl::InvalidArgumentError(Unfinished("found " + Quoted(keyword)));
    }
    TuningRule& rule = spec_.rules.back();
    absl::Status read = ReadPart(rest, rule);
    if (read.ok()) return read;
    return absl::InvalidArgumentError(
        absl::StrCat("in tuning rule '", rule.name, "', ", read.message()));
  }

  static absl::Status ReadVersion(std::string_view text) {
    const int64_t version =
        ReadWholeNumber("version", text, std::numeric_limits<int64_t>::max())
            .value_or(0);
    if (version == kVersion) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(
        "the tuning spec has the version ", Quoted(text),
        ", but this release reads version ", kVersion, ". ",
        version > kVersion ? "Upgrade xla_gpu." : "Write 'version 1'."));
  }

  absl::Status StartRule(std::string_view name) {
    RETURN_IF_ERROR(CheckName("the tuning rule", name));
    if (spec_.rules.size() == kMostRules) {
      return absl::InvalidArgumentError(TooManyRules());
    }
    spec_.rules.push_back({.name = std::string(name),
                           .file = std::string(file_name_),
                           .line = line_});
    expected_ = "match";
    return absl::OkStatus();
  }

  absl::Status ReadPart(std::string_view text, TuningRule& rule) {
    if (expected_ == "match") {
      ASSIGN_OR_RETURN(rule.matcher, ParseMatcher(text));
      expected_ = "config";
    } else {
      ASSIGN_OR_RETURN(rule.config, ParseConfig(text));
      rule.comments = std::exchange(comments_, {});
      expected_ = "rule";
    }
    return absl::OkStatus();
  }

  std::string_view file_name_;
  int64_t line_ = 0;
  std::string_view expected_ = "rule";  // The keyword that comes next.
  std::vector<std::string> comments_;   // Since the last rule ended.
  TuningSpec spec_;
};

void AppendComments(const std::vector<std::string>& comments,
                    std::string& text) {
  for (const std::string& comment : comments) {
    for (const std::string_view line :
         absl::StrSplit(comment, absl::ByAnyChar("\r\n"))) {
      absl::StrAppend(&text, "#", line, "\n");
    }
  }
}

absl::Status Append(absl::StatusOr<TuningSpec> more, TuningSpec& spec) {
  RETURN_IF_ERROR(more.status());
  std::ranges::move(more->rules, std::back_inserter(spec.rules));
  if (spec.rules.size() <= kMostRules) return absl::OkStatus();
  const TuningRule& extra = spec.rules[kMostRules];
  return absl::InvalidArgumentError(
      absl::StrCat(extra.file, ":", extra.line, ": error: ", TooManyRules()));
}

}  // namespace

TuningRule TuningRule::Exactly(std::string_view name,
                               const KernelProblem& problem,
                               const LoweringConfig& config,
                               const Target& target) {
  return {AsName(name), Matcher::Exactly(problem, target), config};
}

absl::Status ErrorAt(const TuningRule& rule, std::string_view message) {
  return absl::InvalidArgumentError(absl::StrCat(rule.file, ":", rule.line,
                                                 ": error: tuning rule '",
                                                 rule.name, "' ", message));
}

absl::StatusOr<TuningSpec> ParseSpec(std::string_view text,
                                     std::string_view file_name) {
  if (text.size() > kMostBytes) return TooLarge(file_name, text.size());
  return SpecReader(file_name).Read(text);
}

absl::StatusOr<TuningSpec> ReadSpec(const std::string& path) {
  // Each compilation reads it, which a pipe would not survive.
  struct stat file = {};
  if (path == "-" ||
      (stat(path.c_str(), &file) == 0 && !S_ISREG(file.st_mode))) {
    return absl::InvalidArgumentError(absl::StrCat(
        path,
        ": error: a tuning spec must be a plain file. Name one, or give the "
        "text in the option 'tuning_rules'."));
  }
  if (file.st_size > kMostBytes) return TooLarge(path, file.st_size);
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  return ParseSpec(text, path);
}

std::string ConfigInSpec(const LoweringConfig& config) {
  return config == LoweringConfig() ? "generated" : ConfigToString(config);
}

std::string SpecToString(const TuningSpec& spec) {
  std::string text = absl::StrCat("version ", kVersion, "\n");
  for (const TuningRule& rule : spec.rules) {
    text += "\n";
    AppendComments(rule.comments, text);

    absl::StrAppend(&text, "rule ", rule.name, "\n  match ",
                    MatcherToString(rule.matcher), "\n  config ",
                    ConfigInSpec(rule.config), "\n");
  }
  if (!spec.closing_comments.empty()) text += "\n";
  AppendComments(spec.closing_comments, text);
  return text;
}

absl::StatusOr<TuningSpec> ReadUserRules(const Options& options) {
  TuningSpec spec;
  for (const std::string_view path :
       absl::StrSplit(options.tuning_spec, ',', absl::SkipEmpty())) {
    RETURN_IF_ERROR(Append(ReadSpec(std::string(path)), spec));
  }
  RETURN_IF_ERROR(
      Append(ParseSpec(options.tuning_rules, "<tuning_rules>"), spec));
  return spec;
}

absl::StatusOr<std::string> UserRulesAsText(const Options& options) {
  ASSIGN_OR_RETURN(TuningSpec spec, ReadUserRules(options));
  if (spec.rules.empty()) return "";
  for (TuningRule& rule : spec.rules) rule.comments.clear();
  std::string text = SpecToString(spec);
  if (text.size() > kMostBytes) return TooLarge("<tuning_rules>", text.size());
  return text;
}

}  // namespace xla_gpu
