#include "runtime/collectives/interprocess_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/byte_stream.h"
#include "base/status_macros.h"

namespace xla_gpu {
namespace {

absl::Status SystemError(std::string_view action) {
  return absl::ErrnoToStatus(
      errno,
      absl::StrFormat("cannot %s the memory that host devices share", action));
}

struct flock LockOn(int64_t mark) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = mark, .l_len = 1};
}

// On another machine the same numbers stand for some other file, which must not
// even be opened. So its name, which is random, is checked first.
absl::StatusOr<int> OpenDescriptor(int64_t process, int descriptor,
                                   const std::string& name) {
  const std::string path =
      absl::StrFormat("/proc/%d/fd/%d", process, descriptor);
  std::error_code error;
  const std::string target = std::filesystem::read_symlink(path, error);
  const bool is_found = !name.empty() && target.find(name) != std::string::npos;
  // A single process can do without /proc.
  const bool is_own = process == getpid() && (is_found || error);
  if (!is_found && !is_own) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "cannot reach the memory of rank 0, in process %d. The host devices of "
        "a group must be on one machine, under one user and in one container.",
        process));
  }
  const int opened = is_own ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0)
                            : open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (opened < 0) return SystemError("open");
  return opened;
}

}  // namespace

absl::StatusOr<std::unique_ptr<InterprocessMemory>> InterprocessMemory::Create(
    int64_t bytes) {
  std::random_device random;
  std::string name =
      absl::StrFormat("xla_gpu-%08x%08x%08x", random(), random(), random());
  const int descriptor = memfd_create(name.c_str(), MFD_CLOEXEC);
  if (descriptor < 0) return SystemError("create");
  std::unique_ptr<InterprocessMemory> memory(
      new InterprocessMemory(descriptor, bytes));
  memory->name_ = std::move(name);
  if (ftruncate(descriptor, bytes) != 0) return SystemError("size");
  RETURN_IF_ERROR(memory->Map());
  return memory;
}

absl::StatusOr<std::unique_ptr<InterprocessMemory>> InterprocessMemory::Open(
    std::string_view locator, int64_t bytes) {
  int64_t process = 0;
  int theirs = -1;
  std::string name;
  ByteReader(locator).Read(process, theirs, name);
  ASSIGN_OR_RETURN(const int descriptor, OpenDescriptor(process, theirs, name));
  std::unique_ptr<InterprocessMemory> memory(
      new InterprocessMemory(descriptor, bytes));
  struct stat file = {};
  if (fstat(descriptor, &file) != 0 || file.st_size != bytes) {
    return absl::FailedPreconditionError(
        "the shared memory of rank 0 has another size. Use one release of "
        "xla_gpu in all processes.");
  }
  RETURN_IF_ERROR(memory->Map());
  return memory;
}

InterprocessMemory::~InterprocessMemory() {
  if (data_ != nullptr) munmap(data_, bytes_);
  close(descriptor_);
}

absl::Status InterprocessMemory::Map() {
  void* data =
      mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
  if (data == MAP_FAILED) return SystemError("map");
  data_ = static_cast<std::byte*>(data);
  return absl::OkStatus();
}

std::string InterprocessMemory::Locator() const {
  ByteWriter writer;
  writer.Write(getpid(), descriptor_, name_);
  return std::move(writer.bytes());
}

bool InterprocessMemory::Hold(int64_t mark) const {
  struct flock lock = LockOn(mark);
  return fcntl(descriptor_, F_OFD_SETLK, &lock) == 0;
}

bool InterprocessMemory::IsHeld(int64_t mark) const {
  struct flock lock = LockOn(mark);
  return fcntl(descriptor_, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

}  // namespace xla_gpu
