#include "xla_gpu/c_api/handles.h"

#include <algorithm>
#include <new>
#include <utility>

#include "base/status_macros.h"
#include "xla_gpu/exceptions.h"

namespace xla_gpu {
namespace {

struct ErrorHandle : XlaGpuError {
  explicit ErrorHandle(const absl::Status& status)
      : code_text(absl::StatusCodeToString(status.code())),
        message_text(status.message()) {
    // A message may quote binary input, whose zeros would cut it short.
    std::ranges::replace(message_text, '\0', ' ');
    code = code_text.c_str();
    message = message_text.c_str();
  }

  const std::string code_text;
  std::string message_text;
};

// For when even an error cannot be allocated.
constexpr XlaGpuError kOutOfMemory = {"RESOURCE_EXHAUSTED",
                                      "the host is out of memory."};

struct BytesHandle : XlaGpuBytes {
  explicit BytesHandle(std::string contents) : bytes(std::move(contents)) {
    data = bytes.c_str();
    size = bytes.size();
  }

  const std::string bytes;
};

}  // namespace

StringList::StringList(std::vector<std::string> strings)
    : strings_(std::move(strings)) {
  pointers_.reserve(strings_.size());
  for (const std::string& text : strings_) pointers_.push_back(text.c_str());
}

ModuleHandle::ModuleHandle(std::unique_ptr<Module> read,
                           std::vector<std::string> warned)
    : module(std::move(read)), warning_list(std::move(warned)) {
  name = module->name().c_str();
  warnings = warning_list.view();
}

const Module& Unwrap(const XlaGpuModule* module) {
  return *static_cast<const ModuleHandle*>(module)->module;
}

const XlaGpuBytes* MakeBytes(std::string bytes) {
  return new BytesHandle(std::move(bytes));
}

XlaGpuStats StatsOf(const Executable::Info& info) {
  return {.compile_seconds = info.compile_seconds,
          .kernels = info.kernels,
          .launch_sites = info.launch_sites,
          .temporary_bytes = info.temporary_bytes};
}

const XlaGpuError* Attempt(absl::FunctionRef<absl::Status()> body) {
  try {
    const absl::Status status = CatchExceptions(body);
    return status.ok() ? nullptr : new ErrorHandle(status);
  } catch (const std::bad_alloc&) {
    return &kOutOfMemory;
  }
}

absl::StatusOr<Options> WithOptions(Options options,
                                    std::span<const XlaGpuOption> changes) {
  for (const XlaGpuOption& change : changes) {
    RETURN_IF_ERROR(SetOption(options, change.name, change.value));
  }
  return options;
}

// Functions of C linkage are the same in every namespace.
extern "C" {

void XlaGpuErrorDestroy(const XlaGpuError* error) {
  if (error != &kOutOfMemory) delete static_cast<const ErrorHandle*>(error);
}

void XlaGpuBytesDestroy(const XlaGpuBytes* bytes) {
  delete static_cast<const BytesHandle*>(bytes);
}

void XlaGpuModuleDestroy(const XlaGpuModule* module) {
  delete static_cast<const ModuleHandle*>(module);
}

}  // extern "C"
}  // namespace xla_gpu
