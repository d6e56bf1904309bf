// Adds up a number from each of four devices: GPUs, or else host devices.

#include <cstdint>
#include <iostream>
#include <vector>

#include "xla_gpu/group.h"
#include "xla_gpu/status_macros.h"
#include "xla_gpu/xla_gpu.h"

constexpr char kProgram[] = R"(
  HloModule total, replica_count=4
  add {
    a = s32[] parameter(0)
    b = s32[] parameter(1)
    ROOT sum = s32[] add(a, b)
  }
  ENTRY main {
    x = s32[] parameter(0)
    ROOT total = s32[] all-reduce(x), replica_groups={}, to_apply=add
  })";

absl::Status Run() {
  ASSIGN_OR_RETURN(auto module, xla_gpu::ParseModule(kProgram));
  const xla_gpu::Shape scalar(xla_gpu::ElementType::kS32, {});

  std::vector<xla_gpu::Client> clients;  // All of one kind.
  std::vector<std::vector<xla_gpu::Buffer>> arguments;
  for (int32_t i = 0; i < 4; ++i) {
    ASSIGN_OR_RETURN(auto client, xla_gpu::Client::Open({.device_index = i}));
    const auto value = xla_gpu::Literal::FromValues<int32_t>(scalar, {i + 1});
    ASSIGN_OR_RETURN(auto x, client.Upload(value));
    clients.push_back(client);
    arguments.push_back({x});
  }
  ASSIGN_OR_RETURN(auto group, xla_gpu::Group::Create(clients));
  ASSIGN_OR_RETURN(auto executable, group.Compile(*module));
  ASSIGN_OR_RETURN(auto results, executable.Run(arguments));

  for (size_t rank = 0; rank < results.size(); ++rank) {
    ASSIGN_OR_RETURN(auto total, results[rank][0].Download());
    std::cout << "rank " << rank << " has " << total.ToString() << "\n";
  }
  return absl::OkStatus();
}

int main() {
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
