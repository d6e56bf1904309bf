#include "xla_gpu/pjrt/compile_options.h"

#include <bit>
#include <cstdio>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "xla_gpu/pjrt/wire_format.h"

namespace xla_gpu::pjrt {
namespace {

// The numbers of the fields that are read, by message.
enum CompileOptionsField : uint8_t { kBuildOptions = 3, kOverrides = 7 };
enum BuildOptionsField : uint8_t { kDebugOptions = 3, kDeviceAssignment = 9 };
enum DebugOptionsField : uint8_t { kDumpTo = 109 };
enum DeviceAssignmentField : uint8_t { kPartitionDevices = 3 };
enum PartitionDevicesField : uint8_t { kIds = 1 };
enum OverrideField : uint8_t { kKey = 1, kValue = 2 };
enum ValueField : uint8_t { kString = 1, kBool, kInteger, kDouble };

void WarnOnce(std::string_view name) {
  static auto* const mutex = new std::mutex;
  static auto* const warned = new std::set<std::string>;
  const std::lock_guard lock(*mutex);
  if (!warned->emplace(name).second) return;
  absl::FPrintF(stderr,
                "xla_gpu: warning: ignoring the option '%s', which only XLA "
                "has.\n",
                name);
}

absl::Status Apply(Options& options, std::string_view name,
                   std::string_view value) {
  if (name == "xla_dump_to") return SetOption(options, "dump_to", value);
  if (!name.starts_with("xla_")) return SetOption(options, name, value);
  WarnOnce(name);
  return absl::OkStatus();
}

absl::Status CheckAffectsCompiling(std::string_view name) {
  for (const OptionInfo& option : ListOptions()) {
    if (option.name == name && !option.affects_compiling) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "option '%s' applies to the device, not to one program. Set it in "
          "XLA_GPU_FLAGS.",
          name));
    }
  }
  return absl::OkStatus();
}

std::string ValueToText(const MessageReader& value) {
  for (const MessageReader::Field& field : value.fields()) {
    switch (field.number) {
      case kString:
        return std::string(field.bytes);
      case kBool:
        return field.value != 0 ? "true" : "false";
      case kInteger:
        return absl::StrCat(static_cast<int64_t>(field.value));
      case kDouble:
        return absl::StrFormat("%.17g", std::bit_cast<double>(field.value));
      default:
        break;
    }
  }
  return "";
}

absl::Status ApplyOverride(Options& options, std::string_view message) {
  ASSIGN_OR_RETURN(const MessageReader entry, MessageReader::Parse(message));
  ASSIGN_OR_RETURN(const MessageReader value, entry.Message(kValue));
  RETURN_IF_ERROR(CheckAffectsCompiling(entry.Bytes(kKey)));
  return Apply(options, entry.Bytes(kKey), ValueToText(value));
}

// The message lists each partition's devices, by replica.
absl::StatusOr<std::vector<int64_t>> ReadDeviceIds(const MessageReader& build) {
  ASSIGN_OR_RETURN(const MessageReader assignment,
                   build.Message(kDeviceAssignment));
  std::vector<std::vector<int64_t>> partitions;
  for (const MessageReader::Field& field : assignment.fields()) {
    if (field.number != kPartitionDevices) continue;
    ASSIGN_OR_RETURN(const MessageReader partition,
                     MessageReader::Parse(field.bytes));
    ASSIGN_OR_RETURN(partitions.emplace_back(), partition.Integers(kIds));
    if (partitions.back().size() != partitions.front().size()) {
      return absl::InvalidArgumentError(
          "the partitions have different numbers of devices.");
    }
  }
  std::vector<int64_t> ids;
  for (size_t replica = 0;
       !partitions.empty() && replica < partitions.front().size(); ++replica) {
    for (const std::vector<int64_t>& partition : partitions)
      ids.push_back(partition[replica]);
  }
  return ids;
}

absl::StatusOr<CompileOptions> Read(std::string_view message,
                                    const Options& defaults) {
  CompileOptions result = {.options = defaults};
  ASSIGN_OR_RETURN(const MessageReader all, MessageReader::Parse(message));
  ASSIGN_OR_RETURN(const MessageReader build, all.Message(kBuildOptions));
  ASSIGN_OR_RETURN(result.device_ids, ReadDeviceIds(build));
  // What XLA_FLAGS holds arrives here.
  ASSIGN_OR_RETURN(const MessageReader debug, build.Message(kDebugOptions));
  if (defaults.dump_to.empty()) result.options.dump_to = debug.Bytes(kDumpTo);
  for (const MessageReader::Field& field : all.fields()) {
    if (field.number != kOverrides) continue;
    RETURN_IF_ERROR(ApplyOverride(result.options, field.bytes));
  }
  return result;
}

absl::Status In(std::string_view place, const absl::Status& error) {
  return {error.code(), absl::StrCat("in ", place, ": ", error.message())};
}

}  // namespace

absl::Status ApplyFlags(Options& options, std::string_view flags) {
  for (std::string_view flag :
       absl::StrSplit(flags, absl::ByAsciiWhitespace(), absl::SkipEmpty())) {
    absl::ConsumePrefix(&flag, "--");
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(flag, absl::MaxSplits('=', 1));
    const absl::Status status = flag.starts_with("xla_")
                                    ? Apply(options, parts.first, parts.second)
                                    : SetOptions(options, flag);
    if (!status.ok()) return In("XLA_GPU_FLAGS", status);
  }
  return absl::OkStatus();
}

absl::StatusOr<CompileOptions> ReadCompileOptions(std::string_view message,
                                                  const Options& defaults) {
  absl::StatusOr<CompileOptions> result = Read(message, defaults);
  if (absl::IsInvalidArgument(result.status())) {
    return In("the compiler options", result.status());
  }
  return result;
}

std::string DescribeOptions(const Options& options) {
  std::string text;
  for (const OptionInfo& option : ListOptions()) {
    absl::StrAppend(&text, "--", option.name, "=",
                    GetOption(options, option.name), " ");
  }
  return text;
}

}  // namespace xla_gpu::pjrt
