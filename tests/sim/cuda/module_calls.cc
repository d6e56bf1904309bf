// The entry points for modules and their functions.

#include <elf.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "base/integer_math.h"
#include "base/status_macros.h"
#include "tests/sim/cuda/driver.h"

namespace xla_gpu::sim {
namespace {

constexpr int kArchitecture = 90;
// What the assembler would choose is not known.
constexpr int kRegistersPerThread = 32;

// Machine code cannot be simulated. Callers that carry PTX fall back to it.
absl::Status RefuseCubin(const void* image) {
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  RETURN_IF_ERROR(Require(
      header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_CUDA,
      "the ELF image is not a cubin.", CUDA_ERROR_INVALID_IMAGE));
  // Version 8 of the ABI moved the architecture up by a byte.
  const int shift = header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0;
  const int architecture = header.e_flags >> shift & 0xff;
  if (architecture == kArchitecture) {
    return Refuse(CUDA_ERROR_NO_BINARY_FOR_GPU);
  }
  return Refuse(CUDA_ERROR_NO_BINARY_FOR_GPU,
                absl::StrFormat("the cubin is for sm_%d, not sm_%d.",
                                architecture, kArchitecture));
}

std::string WithoutComments(std::string_view text) {
  std::string code;
  while (!text.empty()) {
    const size_t comment = std::min(text.find("//"), text.size());
    code += text.substr(0, comment);
    text.remove_prefix(std::min(text.find('\n', comment), text.size()));
  }
  return code;
}

// What follows the first `word`; empty if there is none.
std::string_view After(std::string_view text, std::string_view word) {
  const size_t at = text.find(word);
  return at == std::string_view::npos ? "" : text.substr(at + word.size());
}

// The number with which `text` starts, after any spaces; else 0.
int LeadingNumber(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  uint8_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// Returns the version of the PTX: 81 for 8.1.
absl::StatusOr<int> CheckHeader(std::string_view code) {
  const std::string_view rest = After(code, ".version");
  const int version =
      10 * LeadingNumber(rest) + LeadingNumber(After(rest, "."));
  const int architecture = LeadingNumber(After(After(rest, ".target"), "sm_"));
  RETURN_IF_ERROR(
      Require(version > 0 && architecture > 0,
              "the image is neither a cubin nor PTX with .version and .target.",
              CUDA_ERROR_INVALID_IMAGE));
  RETURN_IF_ERROR(Require(version <= 90,
                          "this driver knows PTX up to version 9.0.",
                          CUDA_ERROR_UNSUPPORTED_PTX_VERSION));
  RETURN_IF_ERROR(Require(architecture <= kArchitecture,
                          "the PTX is for a later GPU than sm_90.",
                          CUDA_ERROR_INVALID_PTX));
  return version;
}

absl::Status CheckKernel(const Kernel& kernel, int version) {
  const int most_bytes = version >= 81 ? 32764 : 4352;
  const auto parameters = kernel.parameters();
  if (!parameters.empty() &&
      parameters.back().offset + parameters.back().size > most_bytes) {
    return Refuse(CUDA_ERROR_INVALID_PTX,
                  absl::StrFormat("the parameters of %s pass the %d bytes that "
                                  "this version of PTX allows.",
                                  kernel.name(), most_bytes));
  }
  return Require(kernel.static_shared_bytes() <= kDefaultSharedBytes,
                 "shared memory above 48 KiB must be dynamic.",
                 CUDA_ERROR_INVALID_PTX);
}

absl::Status Load(Driver& driver, CUmodule* loaded, const void* image) {
  const auto module = std::make_shared<Module>();
  ASSIGN_OR_RETURN(module->context, driver.CurrentContext());
  const auto* text = static_cast<const char*>(image);
  if (std::strncmp(text, ELFMAG, SELFMAG) == 0) return RefuseCubin(image);
  ASSIGN_OR_RETURN(const int version, CheckHeader(WithoutComments(text)));
  auto parsed = PtxModule::Parse(text);
  RETURN_IF_ERROR(
      Require(parsed.ok(), parsed.status().message(), CUDA_ERROR_INVALID_PTX));
  module->code = *std::move(parsed);
  const std::vector<const Kernel*> kernels = module->code->kernels();
  for (const Kernel* kernel : kernels) {
    RETURN_IF_ERROR(CheckKernel(*kernel, version));
  }
  for (const Kernel* kernel : kernels) {
    const int spare_bytes = kDefaultSharedBytes - kernel->static_shared_bytes();
    module->functions[kernel->name()] =
        driver.functions.Add(std::make_shared<Function>(
            Function{module->context, kernel, spare_bytes}));
  }
  *loaded = driver.modules.Add(module);
  return absl::OkStatus();
}

absl::StatusOr<int> AttributeOf(const Function& function,
                                CUfunction_attribute attribute) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return function.kernel->max_threads();
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      return function.kernel->static_shared_bytes();
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return function.most_dynamic_shared_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      return kRegistersPerThread;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
      return kArchitecture;
    default:
      RETURN_IF_ERROR(Require(attribute < CU_FUNC_ATTRIBUTE_MAX,
                              "the attribute is unknown."));
      return 0;
  }
}

}  // namespace

extern "C" {

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return Call(__func__, {module, image},
              [&](Driver& driver) { return Load(driver, module, image); });
}

// Of the options, only the error log has an effect.
CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count,
                            CUjit_option* options, void** values) {
  return Call(__func__, {module, image}, [&](Driver& driver) {
    RETURN_IF_ERROR(
        Require(count == 0 || (options != nullptr && values != nullptr),
                "the options are null."));
    const auto value_of = [&](CUjit_option option) {
      const size_t at = std::find(options, options + count, option) - options;
      return at < count ? values[at] : nullptr;
    };
    absl::Status status = Load(driver, module, image);
    if (auto* log = static_cast<char*>(value_of(CU_JIT_ERROR_LOG_BUFFER))) {
      const uint32_t size = reinterpret_cast<uintptr_t>(
          value_of(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES));
      absl::SNPrintF(log, size, "%s", status.message());
    }
    return status;
  });
}

// Waits for nothing, so queued kernels of the module will fault.
CUresult cuModuleUnload(CUmodule handle) {
  return ReleasingCall(__func__, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto module, driver.modules.Find(handle));
    for (const auto& [name, function] : module->functions) {
      RETURN_IF_ERROR(driver.functions.Remove(function));
    }
    return driver.modules.Remove(handle);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule handle,
                             const char* name) {
  return Call(__func__, {function, name}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto module, driver.modules.Find(handle));
    RETURN_IF_ERROR(module->context->Check());
    if (!module->functions.contains(name)) return Refuse(CUDA_ERROR_NOT_FOUND);
    *function = module->functions.at(name);
    return absl::OkStatus();
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute,
                            CUfunction handle) {
  return Call(__func__, {value}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto function, driver.functions.Find(handle));
    ASSIGN_OR_RETURN(*value, AttributeOf(*function, attribute));
    return absl::OkStatus();
  });
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute,
                            int value) {
  return Call(__func__, {}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto function, driver.functions.Find(handle));
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
      return Require(
          attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
          "the attribute is read-only, or not simulated.");
    }
    RETURN_IF_ERROR(Require(
        value >= 0 &&
            value + function->kernel->static_shared_bytes() <= kMostSharedBytes,
        "a block can have at most 227 KiB of shared memory."));
    function->most_dynamic_shared_bytes = value;
    return absl::OkStatus();
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks,
                                                     CUfunction handle,
                                                     int threads,
                                                     size_t dynamic_bytes) {
  return Call(__func__, {blocks}, [&](Driver& driver) -> absl::Status {
    ASSIGN_OR_RETURN(const auto function, driver.functions.Find(handle));
    RETURN_IF_ERROR(Require(threads > 0, "a block must not be empty."));
    const uint64_t shared_bytes = function->kernel->static_shared_bytes() +
                                  dynamic_bytes + kReservedSharedBytes;
    *blocks = std::min<int64_t>(
        {kBlocksPerMultiprocessor,
         kThreadsPerMultiprocessor / RoundUp(threads, 32),
         static_cast<int64_t>(kSharedBytesPerMultiprocessor / shared_bytes)});
    return absl::OkStatus();
  });
}

}  // extern "C"
}  // namespace xla_gpu::sim
