#include "codegen/lowering/ptx_assembler.h"

#include <nvPTXCompiler.h>

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "codegen/lowering/ptxas_program.h"

namespace xla_gpu {
namespace {

constexpr int kMostThreads = 4;

template <typename SizeFunction, typename ReadFunction>
std::string Read(nvPTXCompilerHandle compiler, SizeFunction get_size,
                 ReadFunction read) {
  size_t size = 0;
  if (get_size(compiler, &size) != NVPTXCOMPILE_SUCCESS || size == 0) return "";
  // A log's size may leave out the zero that ends it.
  std::string bytes(size + 1, '\0');
  bytes.resize(read(compiler, bytes.data()) == NVPTXCOMPILE_SUCCESS ? size : 0);
  return bytes;
}

// The log has "Compiling entry function 'name'", then that kernel's
// "N bytes spill stores", "Used N registers" and "N bytes smem".
std::map<std::string, KernelResources> ParseResources(std::string_view log) {
  std::map<std::string, KernelResources> resources;
  const std::vector<std::string_view> words =
      absl::StrSplit(log, absl::ByAnyChar(" ,'\n"), absl::SkipEmpty());
  KernelResources* current = nullptr;
  for (size_t i = 0; i + 2 < words.size(); ++i) {
    int64_t number = 0;
    if (words[i] == "entry" && words[i + 1] == "function") {
      current = &resources[std::string(words[i + 2])];
    }
    if (current == nullptr || !absl::SimpleAtoi(words[i], &number)) continue;
    if (words[i + 1] == "registers") current->registers = number;
    if (words[i + 2] == "smem") current->shared_bytes = number;
    if (words[i + 2] == "spill") {
      current->spill_bytes = std::max(current->spill_bytes, number);
    }
  }
  return resources;
}

// Instructions such as wgmma need `.target sm_90a`, which assembles only under
// that very name.
std::string GpuName(std::string_view ptx, const std::string& architecture) {
  for (std::string_view line : absl::StrSplit(ptx, '\n')) {
    line = line.substr(0, line.find("//"));
    const size_t directive = line.find(".target");
    if (directive == std::string_view::npos) continue;
    const std::string specific = architecture + "a";
    return absl::StrContains(line.substr(directive), specific) ? specific
                                                               : architecture;
  }
  return architecture;
}

absl::StatusOr<PtxasOutput> RunBuiltInPtxas(const std::string& ptx,
                                            const std::string& gpu_name,
                                            Effort effort) {
  nvPTXCompilerHandle compiler = nullptr;
  if (nvPTXCompilerCreate(&compiler, ptx.size(), ptx.c_str()) !=
      NVPTXCOMPILE_SUCCESS) {
    return absl::InternalError("the PTX assembler could not start");
  }
  const absl::Cleanup destroy = [&] { nvPTXCompilerDestroy(&compiler); };
  const std::string gpu_option = "--gpu-name=" + gpu_name;
  // The kernels of one fusion cannot be dealt to several modules.
  const std::string threads_option = absl::StrCat(
      "--split-compile=", std::min(AvailableCores(), kMostThreads));
  const char* options[] = {gpu_option.c_str(), "--verbose",
                           effort == Effort::kMost ? "-O3" : "-O2",
                           threads_option.c_str()};
  if (nvPTXCompilerCompile(compiler, std::size(options), options) !=
      NVPTXCOMPILE_SUCCESS) {
    const std::string log =
        Read(compiler, nvPTXCompilerGetErrorLogSize, nvPTXCompilerGetErrorLog);
    return PtxasOutput{.log = log.substr(0, log.find('\0'))};
  }
  return PtxasOutput{
      .cubin = Read(compiler, nvPTXCompilerGetCompiledProgramSize,
                    nvPTXCompilerGetCompiledProgram),
      .log =
          Read(compiler, nvPTXCompilerGetInfoLogSize, nvPTXCompilerGetInfoLog)};
}

// Whether the fault lies with the assembler's age, and not with the PTX.
bool NeedsNewerAssembler(const PtxasOutput& output) {
  return output.cubin.empty() &&
         (absl::StrContains(output.log, "Unsupported .version") ||
          absl::StrContains(output.log, "not defined for option 'gpu-name'"));
}

}  // namespace

void WarmUpAssembler() {
  static std::once_flag done;
  std::call_once(done, [] {
    RunBuiltInPtxas(
        ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }",
        "sm_90", Effort::kFull)
        .IgnoreError();
  });
}

absl::StatusOr<CodeObject> AssemblePtx(std::string_view ptx,
                                       const std::string& architecture,
                                       Effort effort) {
  if (ptx.empty()) return absl::InvalidArgumentError("the PTX is empty.");
  CodeObject code{.portable_image = std::string(ptx)};
  const std::string gpu_name = GpuName(ptx, architecture);
  ASSIGN_OR_RETURN(PtxasOutput output,
                   RunBuiltInPtxas(code.portable_image, gpu_name, effort));
  if (NeedsNewerAssembler(output)) {
    code.outside_assemblers = DescribePtxasPrograms();
    for (const std::string& program : FindPtxasPrograms()) {
      ASSIGN_OR_RETURN(output, RunPtxasProgram(program, ptx, gpu_name));
      if (!NeedsNewerAssembler(output)) break;
    }
  }
  if (NeedsNewerAssembler(output)) return code;
  if (output.cubin.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the PTX does not assemble for ", gpu_name, ":\n",
                     absl::StripAsciiWhitespace(output.log)));
  }
  code.image = std::move(output.cubin);
  code.resources = ParseResources(output.log);
  return code;
}

}  // namespace xla_gpu
