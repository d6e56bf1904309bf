#include "tests/sim/hip/code_object.h"

#include <cstring>
#include <set>

#include "absl/strings/str_cat.h"
#include "base/integer_math.h"
#include "base/status_macros.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/BinaryFormat/MsgPackDocument.h"

namespace xla_gpu::sim::hip {
namespace {

namespace elf = llvm::ELF;

constexpr uint64_t kWavefrontSize = 64;
constexpr uint64_t kMostSharedBytes = 64 << 10;

absl::Status RequireLoadable(bool holds, std::string_view rule) {
  return holds ? absl::OkStatus() : absl::FailedPreconditionError(rule);
}

template <typename T>
T Read(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

// What the loader reads, besides the code.
struct Contents {
  llvm::StringRef metadata;
  std::set<std::string> defined;
  std::string undefined;  // Any one such symbol.
};

llvm::StringRef FindMetadata(const char* notes, uint64_t bytes) {
  for (const char* at = notes; at < notes + bytes;) {
    const auto note = Read<elf::Elf64_Nhdr>(at);
    const char* body = at + sizeof(note) + RoundUp(note.n_namesz, 4);
    if (note.n_type == elf::NT_AMDGPU_METADATA) return {body, note.n_descsz};
    at = body + RoundUp(note.n_descsz, 4);
  }
  return {};
}

Contents ReadSections(const char* file, const elf::Elf64_Ehdr& header) {
  const auto section_at = [&](uint64_t index) {
    return Read<elf::Elf64_Shdr>(file + header.e_shoff +
                                 index * header.e_shentsize);
  };
  Contents contents;
  for (int i = 0; i < header.e_shnum; ++i) {
    const elf::Elf64_Shdr section = section_at(i);
    const char* start = file + section.sh_offset;
    if (section.sh_type == elf::SHT_NOTE && contents.metadata.empty()) {
      contents.metadata = FindMetadata(start, section.sh_size);
    }
    if (section.sh_type != elf::SHT_DYNSYM) continue;
    const char* names = file + section_at(section.sh_link).sh_offset;
    // The first entry stands for no symbol.
    for (uint64_t at = section.sh_entsize; at < section.sh_size;
         at += section.sh_entsize) {
      const auto symbol = Read<elf::Elf64_Sym>(start + at);
      if (symbol.st_shndx == elf::SHN_UNDEF) {
        contents.undefined = names + symbol.st_name;
      } else {
        contents.defined.emplace(names + symbol.st_name);
      }
    }
  }
  return contents;
}

absl::StatusOr<KernelMetadata> ReadKernel(llvm::msgpack::MapDocNode& kernel,
                                          const Contents& contents) {
  RETURN_IF_ERROR(RequireLoadable(
      contents.defined.contains(kernel[".symbol"].getString().str()),
      "each kernel's descriptor must be exported."));
  RETURN_IF_ERROR(
      RequireLoadable(kernel[".wavefront_size"].getUInt() == kWavefrontSize,
                      "wavefronts are 64 wide on gfx9."));
  RETURN_IF_ERROR(RequireLoadable(
      kernel[".group_segment_fixed_size"].getUInt() <= kMostSharedBytes,
      "a block has 64 KiB of shared memory."));
  KernelMetadata metadata = {.most_threads =
                                 kernel[".max_flat_workgroup_size"].getUInt()};
  for (llvm::msgpack::DocNode& argument :
       kernel[".args"].getArray(/*Convert=*/true)) {
    const llvm::StringRef kind = argument.getMap()[".value_kind"].getString();
    if (kind.starts_with("hidden_")) continue;
    metadata.argument_bytes.push_back(argument.getMap()[".size"].getUInt());
    metadata.is_buffer.push_back(kind == "global_buffer");
  }
  return metadata;
}

}  // namespace

absl::StatusOr<std::map<std::string, KernelMetadata>> ReadCodeObject(
    const void* image, std::string_view architecture) {
  const auto* file = static_cast<const char*>(image);
  if (std::strncmp(file, elf::ElfMagic, std::strlen(elf::ElfMagic)) != 0 ||
      Read<elf::Elf64_Ehdr>(file).e_machine != elf::EM_AMDGPU) {
    return absl::DataLossError("not an ELF file for AMD GPUs.");
  }
  const auto header = Read<elf::Elf64_Ehdr>(file);
  RETURN_IF_ERROR(
      RequireLoadable(header.e_type == elf::ET_DYN,
                      "link the code object with `ld.lld -shared`."));
  RETURN_IF_ERROR(RequireLoadable(
      header.e_ident[elf::EI_OSABI] == elf::ELFOSABI_AMDGPU_HSA &&
          header.e_ident[elf::EI_ABIVERSION] ==
              elf::ELFABIVERSION_AMDGPU_HSA_V5,
      "use version 5 of HSA's code objects, which every ROCm 6 loads."));

  const Contents contents = ReadSections(file, header);
  RETURN_IF_ERROR(
      RequireLoadable(contents.undefined.empty(),
                      "nothing defines " + contents.undefined + "."));
  llvm::msgpack::Document document;
  RETURN_IF_ERROR(RequireLoadable(
      document.readFromBlob(contents.metadata, /*Multi=*/false) &&
          document.getRoot().isMap(),
      "the code object has no metadata."));
  llvm::msgpack::MapDocNode& root = document.getRoot().getMap();
  // Naming a feature, such as "xnack+", would tie the code to one setting.
  const std::string target = root["amdhsa.target"].getString().str();
  RETURN_IF_ERROR(RequireLoadable(
      target == absl::StrCat("amdgcn-amd-amdhsa--", architecture),
      absl::StrCat("code for ", target, " cannot run on ", architecture, ".")));

  std::map<std::string, KernelMetadata> kernels;
  for (llvm::msgpack::DocNode& kernel : root["amdhsa.kernels"].getArray()) {
    ASSIGN_OR_RETURN(kernels[kernel.getMap()[".name"].getString().str()],
                     ReadKernel(kernel.getMap(), contents));
  }
  return kernels;
}

}  // namespace xla_gpu::sim::hip
