#include "xla_gpu/options.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

namespace xla_gpu {
namespace {

// "1048576", "512M", "1.5GiB". The units are powers of 1024.
bool ParseByteSize(std::string_view text, int64_t& bytes) {
  constexpr std::string_view kUnits = "KMGT";
  if (!absl::ConsumeSuffix(&text, "iB")) absl::ConsumeSuffix(&text, "B");
  const size_t unit = text.empty()
                          ? std::string_view::npos
                          : kUnits.find(absl::ascii_toupper(text.back()));
  if (unit == std::string_view::npos) {
    return absl::SimpleAtoi(text, &bytes) && bytes >= 0;
  }
  double amount = 0;
  if (!absl::SimpleAtod(text.substr(0, text.size() - 1), &amount)) return false;
  amount = std::ceil(std::ldexp(amount, 10 * (unit + 1)));
  if (!(amount >= 0 && amount < 0x1p63)) return false;
  bytes = static_cast<int64_t>(amount);
  return true;
}

struct OptionParser {
  OptionInfo info;
  std::string_view expected;
  bool (*parse)(std::string_view text, Options& options);
};

constexpr OptionParser kParsers[] = {
    {{"device", "auto|host|cuda|rocm", "Where to run. Default auto"},
     "a device",
     [](std::string_view text, Options& options) {
       options.device = text;
       return true;
     }},
    {{"graphs", "", "Launch graphs; =false launches kernels one by one"},
     "true or false",
     [](std::string_view text, Options& options) {
       return absl::SimpleAtob(text, &options.graphs);
     }},
    {{"memory_limit", "BYTES", "The most device memory to hold, such as 2GiB"},
     "a size such as 1048576, 512MiB or 2GiB",
     [](std::string_view text, Options& options) {
       return ParseByteSize(text, options.memory_limit);
     }},
    {{"check", "", "Use the host device's checking mode"},
     "true or false",
     [](std::string_view text, Options& options) {
       return absl::SimpleAtob(text, &options.check);
     }},
    {{"warp_size", "N", "Threads to a warp in the checking mode. Default 32"},
     "an integer",
     [](std::string_view text, Options& options) {
       return absl::SimpleAtoi(text, &options.warp_size);
     }},
    {{"seed", "N", "Seeds whatever is random. Default 0"},
     "an integer of at least 0",
     [](std::string_view text, Options& options) {
       return absl::SimpleAtoi(text, &options.seed);
     }},
};

}  // namespace

std::vector<OptionInfo> ListOptions() {
  std::vector<OptionInfo> options;
  for (const OptionParser& parser : kParsers) options.push_back(parser.info);
  return options;
}

absl::Status SetOption(Options& options, std::string_view name,
                       std::string_view value) {
  std::string names;
  for (const OptionParser& parser : kParsers) {
    absl::StrAppend(&names, names.empty() ? "" : ", ", parser.info.name);
    if (parser.info.name != name) continue;
    Options changed = options;
    if (!parser.parse(value, changed)) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "option '%s' takes %s, not '%s'.", name, parser.expected, value));
    }
    options = changed;
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrFormat("unknown option '%s'. Choose one of: %s.", name, names));
}

}  // namespace xla_gpu
