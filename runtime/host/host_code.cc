#include "runtime/host/host_code.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/integer_math.h"
#include "base/status_macros.h"
#include "llvm/ExecutionEngine/RTDyldMemoryManager.h"
#include "llvm/ExecutionEngine/RuntimeDyld.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/Memory.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

namespace xla_gpu {
namespace {

absl::Status CannotLoad(std::string_view cause) {
  return absl::InvalidArgumentError(
      absl::StrCat("cannot load a code object on the host device: ", cause));
}

// The program need not have linked these libraries, so they are opened by name.
void* FindLibraryFunction(const std::string& name) {
  static void* const kLibraries[] = {dlopen("libm.so.6", RTLD_NOW),
                                     dlopen("libgcc_s.so.1", RTLD_NOW)};
  for (void* library : kLibraries) {
    if (library == nullptr) continue;
    if (void* function = dlsym(library, name.c_str())) return function;
  }
  return dlsym(RTLD_DEFAULT, name.c_str());
}

// Holds all sections in one mapping, code first, which keeps them within reach
// of one another's 32-bit offsets.
class Sections final : public llvm::RTDyldMemoryManager {
 public:
  ~Sections() override {
    if (start_ != nullptr) munmap(start_, bytes_);
  }

  // The linker's estimate leaves out the GOT entries that its call stubs use.
  void AllowForOffsetTable(size_t bytes) { table_bytes_ = bytes; }

  bool needsToReserveAllocationSpace() override { return true; }

  void reserveAllocationSpace(uintptr_t code_bytes, llvm::Align code_alignment,
                              uintptr_t constant_bytes,
                              llvm::Align constant_alignment,
                              uintptr_t variable_bytes,
                              llvm::Align variable_alignment) override {
    const int64_t page = sysconf(_SC_PAGESIZE);
    code_bytes_ = RoundUp(code_bytes + code_alignment.value(), page);
    bytes_ = code_bytes_ + constant_bytes + constant_alignment.value() +
             variable_bytes + variable_alignment.value() + table_bytes_;
    void* start = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return;
    start_ = static_cast<uint8_t*>(start);
    code_ = {start_, code_bytes_};
    data_ = {start_ + code_bytes_, bytes_ - code_bytes_};
  }

  uint8_t* allocateCodeSection(uintptr_t bytes, unsigned alignment, unsigned,
                               llvm::StringRef) override {
    return Take(code_, bytes, alignment);
  }

  uint8_t* allocateDataSection(uintptr_t bytes, unsigned alignment, unsigned,
                               llvm::StringRef, bool) override {
    return Take(data_, bytes, alignment);
  }

  // Returns whether it failed.
  bool finalizeMemory(std::string*) override {
    llvm::sys::Memory::InvalidateInstructionCache(start_, code_bytes_);
    return start_ == nullptr ||
           mprotect(start_, code_bytes_, PROT_READ | PROT_EXEC) != 0;
  }

  uint64_t getSymbolAddress(const std::string& name) override {
    return reinterpret_cast<uint64_t>(FindLibraryFunction(name));
  }

 private:
  struct Space {
    void* next = nullptr;
    size_t bytes = 0;
  };

  uint8_t* Take(Space& space, size_t bytes, size_t alignment) {
    if (std::align(std::max<size_t>(alignment, 1), bytes, space.next,
                   space.bytes) == nullptr) {
      return nullptr;
    }
    auto* section = static_cast<uint8_t*>(space.next);
    space = {section + bytes, space.bytes - bytes};
    return section;
  }

  uint8_t* start_ = nullptr;
  size_t bytes_ = 0;
  size_t code_bytes_ = 0;
  size_t table_bytes_ = 0;
  Space code_;
  Space data_;
};

class HostCode final : public LoadedCode {
 public:
  absl::Status Link(const llvm::object::ObjectFile& object) {
    // An entry is smaller than the symbol that it is for.
    sections_.AllowForOffsetTable(object.getData().size());
    linker_.loadObject(object);
    if (!linker_.hasError()) linker_.resolveRelocations();
    if (linker_.hasError()) return CannotLoad(linker_.getErrorString());
    if (sections_.finalizeMemory(nullptr)) {
      return CannotLoad("the system refuses executable memory.");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<KernelHandle> FindKernel(const std::string& symbol) override {
    const uint64_t address = linker_.getSymbol(symbol).getAddress();
    if (address == 0) {
      return absl::NotFoundError(
          absl::StrCat("the code object has no kernel '", symbol, "'."));
    }
    const std::lock_guard lock(mutex_);
    const auto [kernel, is_new] = kernels_.try_emplace(address);
    if (is_new) {
      kernel->second.function = reinterpret_cast<HostKernel::Function>(address);
    }
    return KernelHandle{reinterpret_cast<uintptr_t>(&kernel->second)};
  }

 private:
  Sections sections_;
  llvm::RuntimeDyld linker_{sections_, sections_};
  std::mutex mutex_;
  std::map<uint64_t, HostKernel> kernels_;
};

// The linker ends the process on a missing symbol, so they are checked first.
absl::Status CheckImports(const llvm::object::ObjectFile& object) {
  for (const llvm::object::SymbolRef& symbol : object.symbols()) {
    llvm::Expected<uint32_t> flags = symbol.getFlags();
    if (!flags) return CannotLoad(llvm::toString(flags.takeError()));
    if ((*flags & llvm::object::SymbolRef::SF_Undefined) == 0) continue;
    llvm::Expected<llvm::StringRef> name = symbol.getName();
    if (!name) return CannotLoad(llvm::toString(name.takeError()));
    if (name->empty() || *name == "_GLOBAL_OFFSET_TABLE_") continue;
    if (FindLibraryFunction(name->str()) == nullptr) {
      return CannotLoad(absl::StrCat("it needs '", name->str(),
                                     "', which no system library defines."));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<LoadedCode>> LoadHostCode(
    std::string_view object) {
  // The copy is aligned, as the parser requires.
  const auto bytes = llvm::MemoryBuffer::getMemBufferCopy(object);
  auto file = llvm::object::ObjectFile::createELFObjectFile(*bytes);
  if (!file) return CannotLoad(llvm::toString(file.takeError()));
  if (!(*file)->isRelocatableObject() ||
      (*file)->getArch() !=
          llvm::Triple(llvm::sys::getProcessTriple()).getArch()) {
    return CannotLoad("it is not a relocatable object for this processor.");
  }
  RETURN_IF_ERROR(CheckImports(**file));
  auto code = std::make_unique<HostCode>();
  RETURN_IF_ERROR(code->Link(**file));
  return code;
}

}  // namespace xla_gpu
