// What the JAX plugin needs beyond PJRT. python/xla_gpu/_jax_bridge.py declares
// the same functions; they are no public interface.

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "xla_gpu/custom_call.h"
#include "xla_gpu/exceptions.h"
#include "xla_gpu/pjrt/client.h"
#include "xla_gpu/pjrt/loaded_module.h"

namespace xla_gpu::pjrt {
namespace {

// Runs the Python function known as `key`, and reports to `XlaGpuJaxEndCall`.
using Dispatcher = void (*)(const char* key, const void* const* operands,
                            void* const* results, absl::Status* outcome);

absl::Status CallPython(Dispatcher dispatcher, const HostCall& call) {
  std::vector<const void*> operands;
  operands.reserve(call.operands.size());
  for (const Literal& operand : call.operands) {
    operands.push_back(operand.bytes().data());
  }
  std::vector<void*> results;
  results.reserve(call.results.size());
  for (Literal& result : call.results) {
    results.push_back(result.mutable_bytes().data());
  }
  // A signal can end the dispatcher before it reports.
  absl::Status outcome = absl::CancelledError("a callback was interrupted.");
  dispatcher(std::string(call.backend_config).c_str(), operands.data(),
             results.data(), &outcome);
  return outcome;
}

// Gets the answer to a question, or else the text of an error.
using Receiver = void (*)(bool failed, const char* text);

template <typename Question>
void Answer(Receiver receiver, const Question& question) noexcept {
  const absl::StatusOr<std::string> answer = CatchExceptions(question);
  if (answer.ok()) return receiver(false, answer->c_str());
  receiver(true, std::string(answer.status().message()).c_str());
}

absl::StatusOr<std::string> OptimizedHlo(const char* fingerprint) {
  const auto module = LoadedModule::Find(fingerprint);
  if (module != nullptr) return module->OptimizedHlo();
  return absl::NotFoundError("the executable has been deleted.");
}

absl::StatusOr<std::string> ReleaseIdleMemory() {
  for (const auto& [id, client] : OpenDevices()) {
    RETURN_IF_ERROR(client.ReleaseIdleMemory());
  }
  return "";
}

absl::StatusOr<std::string> ProfileMemory(int device, bool as_timeline) {
  const std::map<int, Client> open = OpenDevices();
  if (!open.contains(device)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "JAX has not used xla_gpu's device ", device,
        ". Set JAX_PLATFORMS=xla_gpu, and put an array on the device first."));
  }
  const MemoryProfile profile = open.at(device).ProfileMemory();
  return as_timeline ? profile.ToTimeline() : profile.ToText();
}

}  // namespace

extern "C" {

// Returns whether `target` was free.
int XlaGpuJaxRegisterDispatcher(const char* target,
                                Dispatcher dispatcher) noexcept {
  const auto call_python = [dispatcher](const HostCall& call) {
    return CallPython(dispatcher, call);
  };
  return RegisterHostCall(target, call_python).ok();
}

// `error` is null for success.
void XlaGpuJaxEndCall(absl::Status* outcome, const char* error) noexcept {
  *outcome = error == nullptr ? absl::OkStatus() : absl::InternalError(error);
}

void XlaGpuJaxOptimizedHlo(const char* fingerprint, Receiver receiver) {
  Answer(receiver, [&] { return OptimizedHlo(fingerprint); });
}

void XlaGpuJaxReleaseIdleMemory(Receiver receiver) {
  Answer(receiver, ReleaseIdleMemory);
}

void XlaGpuJaxProfileMemory(int device, int as_timeline, Receiver receiver) {
  Answer(receiver, [&] { return ProfileMemory(device, as_timeline != 0); });
}

}  // extern "C"

}  // namespace xla_gpu::pjrt
