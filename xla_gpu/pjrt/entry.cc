#include "xla_gpu/pjrt/entry.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace xla_gpu::pjrt {
namespace {

absl::Status Await(const PJRT_Event& event) {
  return event.failure.ok() ? event.completion.Wait() : event.failure;
}

void CallWhenReady(const PJRT_Event_OnReady_Args& args) {
  const auto call = [callback = args.callback,
                     argument = args.user_arg](absl::Status status) {
    callback(ToError(std::move(status)), argument);
  };
  if (args.event->failure.ok()) {
    args.event->completion.OnReady(call);
  } else {
    call(args.event->failure);
  }
}

}  // namespace

PJRT_Error* ToError(absl::Status status) {
  return status.ok() ? nullptr : new PJRT_Error{std::move(status)};
}

PJRT_Error* OldCallerError() {
  return ToError(absl::InvalidArgumentError(absl::StrCat(
      "the framework uses a PJRT interface older than xla_gpu's, which is ",
      PJRT_API_MAJOR, ".", PJRT_API_MINOR, ". Upgrade the framework.")));
}

PJRT_NamedValue NamedString(std::string_view name, std::string_view text) {
  return {.struct_size = PJRT_NamedValue_STRUCT_SIZE,
          .name = name.data(),
          .name_size = name.size(),
          .type = PJRT_NamedValue_kString,
          // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
          .string_value = text.data(),
          .value_size = text.size()};
}

void ServeErrorsAndEvents(PJRT_Api& api) {
  api.PJRT_Error_Destroy = [](PJRT_Error_Destroy_Args* args) {
    delete args->error;
  };
  api.PJRT_Error_Message = [](PJRT_Error_Message_Args* args) {
    Lend(args->error->status.message(), args->message, args->message_size);
  };
  // PJRT numbers its codes as Abseil does.
  XLA_GPU_SERVE(api, Error_GetCode, [](auto& args) {
    args.code = static_cast<PJRT_Error_Code>(args.error->status.code());
  });

  XLA_GPU_SERVE(api, Event_Destroy, [](auto& args) { delete args.event; });
  XLA_GPU_SERVE(api, Event_IsReady, [](auto& args) {
    args.is_ready = args.event->completion.IsReady();
  });
  XLA_GPU_SERVE(api, Event_Error,
                [](auto& args) { return Await(*args.event); });
  XLA_GPU_SERVE(api, Event_Await,
                [](auto& args) { return Await(*args.event); });
  XLA_GPU_SERVE(api, Event_OnReady, CallWhenReady);
}

}  // namespace xla_gpu::pjrt
