#ifndef XLA_GPU_THUNKS_PROGRAM_H_
#define XLA_GPU_THUNKS_PROGRAM_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/memory_space.h"
#include "runtime/device.h"
#include "runtime/library_call.h"
#include "runtime/memory_profile.h"
#include "target/target.h"
#include "thunks/thunk.h"

namespace xla_gpu {

// A compiled program: all that is needed to run it on any device of `target`.
// Its arguments and results are arrays, tuples flattened and tokens left out.
struct Program {
  struct Kernel {
    int64_t code_object = 0;
    std::string symbol;
    // Whether it takes addresses with `kIndirect`, as generated kernels do.
    bool follows_indirect = false;
  };
  // A function of the user's, for the layer above to find by its target.
  struct HostCall {
    std::string target;
    std::string backend_config;
    // Of the thunk's buffers, which are the operands and then the results.
    std::vector<std::string> shapes;
    int64_t operand_count = 0;
    std::string place;  // "file:line:column"
  };
  // Work for a library, which the layer above plans for each device.
  struct LibraryProblem {
    Library library = Library::kMatmul;
    std::string bytes;    // As that library's wrapper reads them.
    std::string summary;  // For people.
    bool operator==(const LibraryProblem&) const = default;
  };
  struct Result {
    int64_t bytes = 0;
    // The result holds this argument's value on entry. It is the argument's own
    // buffer if the caller donated that, and otherwise a copy.
    std::optional<int64_t> aliased_argument;
    MemorySpace space = MemorySpace::kDevice;
  };

  // `operand` counts the arguments and then the results.
  int64_t OperandBytes(int64_t operand) const {
    const int64_t result = operand - std::ssize(argument_bytes);
    return result < 0 ? argument_bytes[operand] : results[result].bytes;
  }

  std::string name;
  Target target;
  std::vector<DeviceCode> code_objects;
  std::vector<Kernel> kernels;
  std::vector<int64_t> argument_bytes;
  std::vector<Result> results;
  std::string constants;
  int64_t temporary_bytes = 0;
  ThunkSequence thunks;
  std::vector<HostCall> host_calls;
  // For messages about memory: what each result is, and the largest
  // temporaries.
  std::vector<Holder> result_holders;
  std::vector<Holder> largest_temporaries;

  // The temporaries in other memory spaces.
  int64_t collective_bytes = 0;
  int64_t pinned_host_bytes = 0;

  // Where each argument is expected; empty if all are on the device.
  std::vector<MemorySpace> argument_spaces;

  std::vector<LibraryProblem> library_problems;
  // The last so many bytes of the temporaries, which the calls of libraries
  // take turns to use. A device takes only as many as its plans need.
  int64_t library_workspace_bytes = 0;

  // It runs on the product of these, each with the rank
  // replica * partitions + partition.
  int64_t replicas = 1;
  int64_t partitions = 1;
  // Where in the constants a device gets its replica and then its partition.
  // Each is a u32, padded so that it is aligned as any buffer is.
  static constexpr int64_t kDeviceIdBytes = 32;
  std::optional<int64_t> device_ids_offset;
};

// The thunks other than loops and branches that do something. A loop body
// counts once.
int64_t CountLaunchSites(const Program& program);

// The allocations, the kernels, and a line for each thunk with its edges.
std::string ProgramToText(const Program& program);

// The graph of dependencies between thunks, for Graphviz's `dot`. What the host
// runs between graphs is drawn as an ellipse.
std::string ProgramToGraphviz(const Program& program);

}  // namespace xla_gpu

#endif  // XLA_GPU_THUNKS_PROGRAM_H_
