#include "codegen/embedded/embedded_kernel.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "codegen/embedded/amdgcn_assembler.h"
#include "codegen/lowering/amdgcn_linker.h"
#include "codegen/lowering/grid_limits.h"
#include "codegen/lowering/ptx_assembler.h"
#include "hlo/backend_config.h"

namespace xla_gpu {
namespace {

constexpr std::string_view kTarget = "__gpu$xla.gpu.ptx";
constexpr int kMostBlocksBeyondX = 65535;
// NVIDIA's limit.
constexpr int kMostThreadsAlongZ = 64;

template <typename T>
absl::StatusOr<T> Require(const BackendConfig& config, std::string_view name,
                          std::string_view kind) {
  const auto field = config.find(name);
  if (field != config.end() && std::holds_alternative<T>(field->second)) {
    return std::get<T>(field->second);
  }
  return absl::InvalidArgumentError(
      absl::StrFormat("backend_config needs the %s '%s'", kind, name));
}

absl::StatusOr<int> RequireInRange(const BackendConfig& config,
                                   std::string_view name, int least, int most) {
  ASSIGN_OR_RETURN(const int64_t value,
                   Require<int64_t>(config, name, "integer"));
  if (value >= least && value <= most) return value;
  return absl::InvalidArgumentError(absl::StrFormat(
      "'%s' is %d, but must be from %d to %d", name, value, least, most));
}

int64_t CountArrays(const Shape& shape) {
  return std::ranges::count_if(shape.Leaves(), &Shape::is_array);
}

absl::Status ReadLaunch(const BackendConfig& config, const Target& target,
                        EmbeddedKernel& kernel) {
  const bool is_ptx = target.instruction_set == InstructionSet::kPtx;
  const int most_threads = target.most_threads_per_block;
  for (int axis = 0; axis < 3; ++axis) {
    const std::string suffix = {'_', "xyz"[axis]};
    ASSIGN_OR_RETURN(
        kernel.grid[axis],
        RequireInRange(config, "grid" + suffix, 1,
                       axis == 0 ? INT32_MAX : kMostBlocksBeyondX));
    ASSIGN_OR_RETURN(kernel.block[axis],
                     RequireInRange(config, "block" + suffix, 1,
                                    is_ptx && axis == 2 ? kMostThreadsAlongZ
                                                        : most_threads));
    if (const absl::Status fits =
            CheckThreadsInGrid(target, kernel.grid[axis], kernel.block[axis]);
        !fits.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(fits.message(), ". Lower 'grid", suffix, "'"));
    }
  }
  if (const int threads = kernel.block[0] * kernel.block[1] * kernel.block[2];
      threads > most_threads) {
    return absl::InvalidArgumentError(
        absl::StrFormat("a block has %d threads, but may have at most %d",
                        threads, most_threads));
  }
  ASSIGN_OR_RETURN(kernel.shared_mem_bytes,
                   RequireInRange(config, "shared_mem_bytes", 0,
                                  target.most_shared_bytes_per_block));
  return absl::OkStatus();
}

absl::Status ReadArguments(const BackendConfig& config, const Instruction& call,
                           EmbeddedKernel& kernel) {
  const int64_t results = CountArrays(call.shape());
  kernel.argument_count = results;
  for (const Instruction* operand : call.operands()) {
    kernel.argument_count += CountArrays(operand->shape());
  }
  Dims& places = kernel.output_indices;
  if (config.contains("output_indices")) {
    ASSIGN_OR_RETURN(
        places, Require<Dims>(config, "output_indices", "list of integers"));
  }
  if (places.empty()) {
    for (int64_t i = results; i > 0; --i) {
      places.push_back(kernel.argument_count - i);
    }
  } else if (places.size() != results || places.front() < 0 ||
             places.back() >= kernel.argument_count ||
             std::ranges::adjacent_find(places, std::greater_equal()) !=
                 places.end()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("'output_indices' must give each of the %d results a "
                        "place below %d, in ascending order",
                        results, kernel.argument_count));
  }
  return absl::OkStatus();
}

std::string WithoutComments(std::string_view ptx) {
  std::string text;
  for (size_t at = 0; at < ptx.size();) {
    if (ptx.substr(at).starts_with("//")) {
      at = ptx.find('\n', at);
    } else if (ptx.substr(at).starts_with("/*")) {
      at = std::min(ptx.find("*/", at + 2), ptx.size()) + 2;
      text += ' ';
    } else {
      text += ptx[at++];
    }
  }
  return text;
}

// For each parameter, whether it could be a pointer. Nothing if there is no
// such entry.
std::optional<std::vector<bool>> ReadPtxParameters(std::string_view ptx,
                                                   std::string_view name) {
  const std::string text = WithoutComments(ptx);
  for (size_t at = text.find(".entry"); at != std::string::npos;
       at = text.find(".entry", at + 1)) {
    const std::vector<std::string_view> words = absl::StrSplit(
        std::string_view(text).substr(at, text.find_first_of("{)", at) - at),
        absl::ByAnyChar(" \t\r\n(,"), absl::SkipEmpty());
    if (words.size() < 2 || words[1] != name) continue;
    std::vector<bool> are_words;
    for (const std::string_view word : words) {
      if (word.starts_with(".param")) are_words.push_back(false);
      if (are_words.empty()) continue;
      if (absl::StrContains(word, ".u64") || absl::StrContains(word, ".b64") ||
          absl::StrContains(word, ".s64")) {
        are_words.back() = true;
      }
      if (absl::StrContains(word, '[')) are_words.back() = false;
    }
    return are_words;
  }
  return std::nullopt;
}

}  // namespace

bool IsEmbeddedKernel(const Instruction& instruction) {
  return instruction.opcode() == Opcode::kCustomCall &&
         instruction.attrs<CustomCallAttrs>().custom_call_target == kTarget;
}

absl::StatusOr<EmbeddedKernel> ReadEmbeddedKernel(const Instruction& call,
                                                  const Target& target) {
  ASSIGN_OR_RETURN(
      const BackendConfig config,
      ParseBackendConfig(call.attrs<CustomCallAttrs>().backend_config));
  EmbeddedKernel kernel;
  ASSIGN_OR_RETURN(kernel.name, Require<std::string>(config, "name", "string"));
  ASSIGN_OR_RETURN(kernel.kernel_type,
                   Require<std::string>(config, "kernel_type", "string"));
  ASSIGN_OR_RETURN(kernel.kernel_data,
                   Require<std::string>(config, "kernel_data", "string"));
  const bool is_ptx = kernel.kernel_type == "ptx";
  if (!is_ptx && kernel.kernel_type != "amdgcn" &&
      kernel.kernel_type != "hsaco") {
    return absl::InvalidArgumentError(absl::StrFormat(
        "'kernel_type' is \"%s\". Choose one of: ptx, amdgcn, hsaco",
        kernel.kernel_type));
  }
  if (target.instruction_set !=
      (is_ptx ? InstructionSet::kPtx : InstructionSet::kAmdgcn)) {
    return absl::UnimplementedError(
        absl::StrFormat("'%s' is %s code, which %s cannot run. Use an %s GPU, "
                        "or plain operations in its place",
                        kernel.name, kernel.kernel_type, target.name,
                        is_ptx ? "NVIDIA" : "AMD"));
  }
  RETURN_IF_ERROR(ReadLaunch(config, target, kernel));
  RETURN_IF_ERROR(ReadArguments(config, call, kernel));
  return kernel;
}

absl::StatusOr<CodeObject> AssembleEmbeddedKernel(const EmbeddedKernel& kernel,
                                                  const Target& target) {
  if (kernel.kernel_type == "ptx") {
    return AssemblePtx(kernel.kernel_data, target.architecture);
  }
  if (kernel.kernel_type == "hsaco") return ReadAmdgcn(kernel.kernel_data);
  ASSIGN_OR_RETURN(const std::string object,
                   AssembleAmdgcn(kernel.kernel_data, target.architecture));
  return LinkAmdgcn(object);
}

absl::Status CheckSignature(const EmbeddedKernel& kernel,
                            const CodeObject& code) {
  std::optional<std::vector<bool>> parameters;
  if (kernel.kernel_type == "ptx") {
    parameters = ReadPtxParameters(kernel.kernel_data, kernel.name);
  } else if (const auto found = code.resources.find(kernel.name);
             found != code.resources.end()) {
    parameters = found->second.parameters_are_words;
  }
  if (!parameters) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the code has no kernel '%s'. Set 'name' to one of its entry points",
        kernel.name));
  }
  if (const auto other = std::ranges::find(*parameters, false);
      other != parameters->end()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("parameter %d of '%s' is not a pointer. Pass a scalar "
                        "as an array, and load it in the kernel",
                        other - parameters->begin(), kernel.name));
  }
  if (parameters->size() == kernel.argument_count) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrFormat("'%s' takes %d parameters, but the call has %d operands "
                      "and results. Give it one pointer for each",
                      kernel.name, parameters->size(), kernel.argument_count));
}

}  // namespace xla_gpu
