// Runs a model on random weights, and shows what the compiler and the runtime
// made of it.

#include <chrono>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "hlo/data/compare.h"
#include "hlo/data/random_literal.h"
#include "hlo/evaluator/evaluator.h"
#include "runtime/byte_size.h"
#include "tools/command_line.h"
#include "xla_gpu/xla_gpu.h"

namespace xla_gpu {
namespace {

template <typename... Arguments>
void Show(std::string_view label, const absl::FormatSpec<Arguments...>& format,
          const Arguments&... arguments) {
  Print(absl::StrFormat("%-11s %s\n", label,
                        absl::StrFormat(format, arguments...)));
}

absl::StatusOr<std::vector<Buffer>> UploadAll(
    const Client& client, const std::vector<Literal>& values) {
  std::vector<Buffer> buffers;
  for (const Literal& array : Literal::Tuple(values).Leaves()) {
    if (!array.shape().is_array()) continue;
    ASSIGN_OR_RETURN(Buffer buffer, client.Upload(array));
    buffers.push_back(std::move(buffer));
  }
  return buffers;
}

absl::StatusOr<std::vector<Buffer>> Call(std::string_view label,
                                         const Client& client,
                                         const Executable& executable,
                                         const std::vector<Buffer>& arguments) {
  Counters counters;
  const auto start = std::chrono::steady_clock::now();
  ASSIGN_OR_RETURN(std::vector<Buffer> results,
                   executable.Run(arguments, {.counters = &counters}));
  RETURN_IF_ERROR(client.Synchronize());
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::steady_clock::now() - start;
  Show(label,
       "%.2f ms; graph launches: %d, stream launches: %d, graphs built: %d, "
       "node updates: %d",
       elapsed.count(), counters.graph_launches, counters.stream_launches,
       counters.instantiations, counters.node_updates);
  return results;
}

absl::Status Run(const Options& options, const std::string& file) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Module> module, ReadInput(file));
  const Shape& result_shape = module->entry()->root()->shape();
  if (!result_shape.is_array()) {
    return ErrorAt(*module->entry()->root(),
                   "this example needs a model that returns one array. Run "
                   "others with hlo-run.");
  }
  ASSIGN_OR_RETURN(const Client client, OpenClient(options));
  Show("Model", "%s, returning %s", module->name(), result_shape.ToString());
  Show("Device", "%s", client.DescribeDevice());

  ASSIGN_OR_RETURN(const Executable executable, client.Compile(*module));
  const Executable::Info& info = executable.info();
  Show("Compile", "%.3f s", info.compile_seconds);
  Show("Kernels", "%d distinct, at %d launch sites", info.kernels,
       info.launch_sites);

  std::mt19937_64 random(options.seed);
  std::vector<Literal> values;
  for (const Instruction* parameter : module->entry()->parameters()) {
    values.push_back(RandomLiteral(parameter->shape(), random));
  }
  ASSIGN_OR_RETURN(const std::vector<Buffer> arguments,
                   UploadAll(client, values));
  RETURN_IF_ERROR(Call("First call", client, executable, arguments).status());
  ASSIGN_OR_RETURN(const std::vector<Buffer> results,
                   Call("Next call", client, executable, arguments));
  const MemoryStats memory = client.memory_stats();
  Show("Memory", "%s live at the peak, %s of it temporaries; %s mapped",
       ReadableBytes(memory.peak_live_bytes),
       ReadableBytes(info.temporary_bytes),
       ReadableBytes(memory.peak_mapped_bytes));

  ASSIGN_OR_RETURN(const Literal got, results[0].Download());
  ASSIGN_OR_RETURN(const Literal want, Evaluate(*module, values));
  absl::Status agreement = CompareLiterals(got, want);
  Show("Evaluator", "%s, with a relative error of %.1e",
       agreement.ok() ? "agrees" : "DISAGREES", RelativeError(got, want));
  return agreement;
}

}  // namespace
}  // namespace xla_gpu

int main(int argc, char** argv) {
  xla_gpu::Options options;
  xla_gpu::Tool tool = {
      .name = "transformer",
      .summary = "Runs a model on random weights and shows what happened.",
      .run = [&](const std::string& file) {
        return xla_gpu::Run(options, file);
      }};
  xla_gpu::AddOptionFlags(options, tool.flags);
  return xla_gpu::RunTool(tool, argc, argv);
}
