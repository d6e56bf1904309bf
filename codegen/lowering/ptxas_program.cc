#include "codegen/lowering/ptxas_program.h"

#include <dlfcn.h>

#include <cstdlib>
#include <fstream>
#include <optional>
#include <system_error>
#include <tuple>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

namespace xla_gpu {
namespace {

// In a wheel, this library is site-packages/xla_gpu/lib/libxla_gpu.so.
constexpr std::string_view kWheelPrograms[] = {
    "/../../nvidia/cu13/bin/ptxas", "/../../nvidia/cuda_nvcc/bin/ptxas"};

std::string FolderOfThisLibrary() {
  Dl_info library = {};
  if (dladdr(kWheelPrograms, &library) == 0) return "";
  return llvm::sys::path::parent_path(library.dli_fname).str();
}

std::string ContentsOrNothing(const std::string& path) {
  const auto file = llvm::MemoryBuffer::getFile(path);
  return file ? (*file)->getBuffer().str() : "";
}

absl::Status CannotWrite(std::string_view reason) {
  return absl::UnavailableError(
      absl::StrCat("cannot write a temporary file for ptxas: ", reason,
                   ". Point TMPDIR at a folder with room."));
}

}  // namespace

std::vector<std::string> FindPtxasPrograms() {
  std::vector<std::string> programs;
  const char* chosen = std::getenv("XLA_GPU_PTXAS");
  if (chosen != nullptr && *chosen != '\0') programs.emplace_back(chosen);
  if (const std::string folder = FolderOfThisLibrary(); !folder.empty()) {
    for (const std::string_view relative : kWheelPrograms) {
      const std::string path = absl::StrCat(folder, relative);
      if (llvm::sys::fs::can_execute(path)) programs.push_back(path);
    }
  }
  if (const auto on_path = llvm::sys::findProgramByName("ptxas")) {
    programs.push_back(*on_path);
  }
  return programs;
}

std::string DescribePtxasPrograms() {
  std::string description;
  for (const std::string& program : FindPtxasPrograms()) {
    absl::StrAppend(&description, program, "\n");
    llvm::sys::fs::file_status file;
    if (llvm::sys::fs::status(program, file)) continue;
    absl::StrAppend(&description, file.getSize(), " ",
                    file.getLastModificationTime().time_since_epoch().count(),
                    "\n");
  }
  return description;
}

absl::StatusOr<PtxasOutput> RunPtxasProgram(const std::string& program,
                                            std::string_view ptx,
                                            const std::string& gpu_name) {
  llvm::SmallString<128> made;
  if (const std::error_code error =
          llvm::sys::fs::createUniqueDirectory("xla_gpu", made)) {
    return CannotWrite(error.message());
  }
  const std::string folder = std::string(made) + "/";
  const absl::Cleanup remove = [&] {
    std::ignore = llvm::sys::fs::remove_directories(made);
  };
  const std::string input = folder + "kernels.ptx";
  const std::string cubin = folder + "kernels.cubin";
  const std::string log = folder + "log";
  if (!(std::ofstream(input) << ptx << std::flush)) return CannotWrite(input);

  std::string failure;
  const int exit_status = llvm::sys::ExecuteAndWait(
      program,
      {program, "--gpu-name", gpu_name, "--verbose", input, "-o", cubin},
      /*Env=*/std::nullopt, /*Redirects=*/{llvm::StringRef(), log, log},
      /*SecondsToWait=*/0, /*MemoryLimit=*/0, &failure);
  if (exit_status < 0) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot run ", program, ": ", failure,
                     ". Set XLA_GPU_PTXAS to the path of a working ptxas."));
  }
  return PtxasOutput{
      .cubin = exit_status == 0 ? ContentsOrNothing(cubin) : "",
      .log = absl::StrReplaceAll(ContentsOrNothing(log), {{folder, ""}})};
}

}  // namespace xla_gpu
