#include "codegen/lowering/amdgcn_linker.h"

#include <mutex>
#include <string>

#include "absl/status/status.h"
#include "base/status_macros.h"
#include "lld/Common/Driver.h"
#include "llvm/BinaryFormat/MsgPackDocument.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"

LLD_HAS_DRIVER(elf)

namespace xla_gpu {
namespace {

absl::Status FileError(std::error_code error) {
  return absl::UnavailableError(
      "the linker cannot use a temporary file: " + error.message() +
      ". Set TMPDIR to a writable folder.");
}

// From the metadata that the loader reads too.
absl::StatusOr<std::map<std::string, KernelResources>> ReadResources(
    llvm::StringRef image) {
  auto file = llvm::object::ELF64LEFile::create(image);
  if (!file) return absl::InternalError(llvm::toString(file.takeError()));
  llvm::msgpack::Document metadata;
  llvm::Error error = llvm::Error::success();
  for (const auto& section : llvm::cantFail(file->sections())) {
    if (section.sh_type != llvm::ELF::SHT_NOTE) continue;
    for (const auto& note : file->notes(section, error)) {
      if (note.getType() == llvm::ELF::NT_AMDGPU_METADATA) {
        metadata.readFromBlob(note.getDescAsStringRef(section.sh_addralign),
                              /*Multi=*/false);
      }
    }
  }
  if (error) return absl::InternalError(llvm::toString(std::move(error)));
  if (!metadata.getRoot().isMap()) {
    return absl::InternalError("the code object has no metadata");
  }

  std::map<std::string, KernelResources> resources;
  for (llvm::msgpack::DocNode& kernel :
       metadata.getRoot().getMap()["amdhsa.kernels"].getArray()) {
    const auto number = [&](llvm::StringRef key) {
      return static_cast<int64_t>(kernel.getMap()[key].getUInt());
    };
    resources[kernel.getMap()[".name"].getString().str()] = {
        .registers = number(".vgpr_count"),
        .spill_bytes = 4 * number(".vgpr_spill_count"),
        .shared_bytes = number(".group_segment_fixed_size")};
  }
  return resources;
}

}  // namespace

absl::StatusOr<CodeObject> LinkAmdgcn(std::string_view object) {
  int descriptor = -1;
  llvm::SmallString<128> input;
  if (const std::error_code error = llvm::sys::fs::createTemporaryFile(
          "xla_gpu", "o", descriptor, input)) {
    return FileError(error);
  }
  const std::string output = (input + ".hsaco").str();
  const llvm::FileRemover remove_input(input);
  const llvm::FileRemover remove_output(output);
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  stream << object;
  stream.close();
  if (const std::error_code error = stream.error()) {
    stream.clear_error();
    return FileError(error);
  }

  std::string log;
  llvm::raw_string_ostream log_stream(log);
  {
    // lld keeps its state in globals.
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    if (lld::lldMain({"ld.lld", "-shared", "--no-undefined", "--threads=1",
                      input.c_str(), "-o", output.c_str()},
                     log_stream, log_stream, {{lld::Gnu, &lld::elf::link}})
            .retCode != 0) {
      return absl::InternalError("the kernels do not link: " + log);
    }
  }
  const auto linked = llvm::MemoryBuffer::getFile(output);
  if (!linked) return FileError(linked.getError());
  CodeObject code{.image = (*linked)->getBuffer().str()};
  ASSIGN_OR_RETURN(code.resources, ReadResources((*linked)->getBuffer()));
  return code;
}

}  // namespace xla_gpu
