#include "codegen/lowering/ptx_assembler.h"

#include <nvPTXCompiler.h>

#include <cstdint>
#include <iterator>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace xla_gpu {
namespace {

template <typename SizeFunction, typename ReadFunction>
std::string Read(nvPTXCompilerHandle compiler, SizeFunction get_size,
                 ReadFunction read) {
  size_t size = 0;
  if (get_size(compiler, &size) != NVPTXCOMPILE_SUCCESS || size == 0) return "";
  // A log's size leaves out the zero that ends it.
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

}  // namespace

absl::StatusOr<CodeObject> AssemblePtx(std::string_view ptx,
                                       const std::string& architecture) {
  nvPTXCompilerHandle compiler = nullptr;
  if (nvPTXCompilerCreate(&compiler, ptx.size(), ptx.data()) !=
      NVPTXCOMPILE_SUCCESS) {
    return absl::InternalError("the PTX assembler could not start");
  }
  const absl::Cleanup destroy = [&] { nvPTXCompilerDestroy(&compiler); };
  const std::string gpu_name = "--gpu-name=" + architecture;
  const char* options[] = {gpu_name.c_str(), "--verbose"};
  if (nvPTXCompilerCompile(compiler, std::size(options), options) !=
      NVPTXCOMPILE_SUCCESS) {
    return absl::InternalError(
        absl::StrCat("ptxas failed for ", architecture, ": ",
                     Read(compiler, nvPTXCompilerGetErrorLogSize,
                          nvPTXCompilerGetErrorLog)));
  }
  return CodeObject{
      .image = Read(compiler, nvPTXCompilerGetCompiledProgramSize,
                    nvPTXCompilerGetCompiledProgram),
      .portable_image = std::string(ptx),
      .resources = ParseResources(Read(compiler, nvPTXCompilerGetInfoLogSize,
                                       nvPTXCompilerGetInfoLog))};
}

}  // namespace xla_gpu
