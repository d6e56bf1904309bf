// Calls a C++ function from the middle of a program.

#include <iostream>

#include "xla_gpu/status_macros.h"
#include "xla_gpu/xla_gpu.h"

constexpr char kProgram[] = R"(
  HloModule logged
  ENTRY main {
    x = s32[4] iota(), iota_dimension=0
    squares = s32[4] multiply(x, x)
    logged = () custom-call(squares), custom_call_target="log",
        custom_call_has_side_effect=true
    ROOT y = s32[4] negate(squares)
  })";

absl::Status Log(const xla_gpu::HostCall& call) {
  std::cout << "log: " << call.operands[0].ToString() << "\n";
  return absl::OkStatus();
}

absl::Status Run() {
  RETURN_IF_ERROR(xla_gpu::RegisterHostCall("log", Log));
  ASSIGN_OR_RETURN(auto module, xla_gpu::ParseModule(kProgram));
  ASSIGN_OR_RETURN(auto client, xla_gpu::Client::Open());
  ASSIGN_OR_RETURN(auto executable, client.Compile(*module));
  ASSIGN_OR_RETURN(auto results, executable.Run({}));
  ASSIGN_OR_RETURN(auto y, results[0].Download());
  std::cout << "result: " << y.ToString() << "\n";
  return absl::OkStatus();
}

int main() {
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
