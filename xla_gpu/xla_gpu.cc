#include "xla_gpu/xla_gpu.h"

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "runtime/allocator.h"
#include "runtime/byte_size.h"
#include "runtime/host/system_memory.h"
#include "thunks/loaded_program.h"
#include "xla_gpu/compiler/compiler.h"
#include "xla_gpu/open_device.h"

namespace xla_gpu {
namespace {

void AppendArrays(const Shape& shape, std::vector<Shape>& arrays) {
  for (const Shape& leaf : shape.Leaves()) {
    if (leaf.is_array()) arrays.emplace_back(leaf.type(), leaf.dims());
  }
}

// The heap promises memory that is not there, and then the process is killed.
absl::Status CheckHostHasRoom(const Shape& shape) {
  constexpr int64_t kWorthAskingBytes = 16 << 20;
  if (shape.byte_size() < kWorthAskingBytes) return absl::OkStatus();
  const int64_t available = AvailableSystemMemory();
  if (shape.byte_size() <= available) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrFormat(
      "out of memory on the host: downloading %s takes %s, but only %s is "
      "available. Free some memory, or return a smaller array.",
      shape.ToString(), ReadableBytes(shape.byte_size()),
      ReadableBytes(available)));
}

}  // namespace

struct Client::State {
  std::unique_ptr<Device> device;
  std::unique_ptr<Stream> stream;
  std::unique_ptr<Allocator> allocator;
  CommandBuffer::Mode mode;
};

struct Buffer::State {
  std::shared_ptr<Client::State> client;
  Shape shape;
  Allocation allocation;
};

struct Executable::State {
  std::shared_ptr<Client::State> client;
  Info info;
  Program program;
  std::unique_ptr<LoadedProgram> loaded;
};

const Shape& Buffer::shape() const { return state_->shape; }

bool Buffer::is_donated() const {
  return state_->allocation.bytes() != shape().byte_size();
}

absl::StatusOr<Literal> Buffer::Download() const {
  if (is_donated()) {
    return absl::FailedPreconditionError(
        "cannot download a buffer that was donated. Use the result that took "
        "its place.");
  }
  RETURN_IF_ERROR(CheckHostHasRoom(shape()));
  Literal array(shape());
  RETURN_IF_ERROR(state_->client->stream->CopyToHost(
      state_->allocation.address(), array.mutable_bytes()));
  return array;
}

const Executable::Info& Executable::info() const { return state_->info; }

absl::StatusOr<std::vector<Buffer>> Executable::Run(
    const std::vector<Buffer>& arguments, const RunOptions& options) const {
  const std::string& name = state_->program.name;
  const std::vector<Shape>& shapes = info().argument_shapes;
  if (arguments.size() != shapes.size()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s takes %d arguments, but got %d. Pass one buffer for each array, "
        "with tuples flattened.",
        name, shapes.size(), arguments.size()));
  }
  std::vector<LoadedProgram::Argument> allocations;
  for (int64_t i = 0; i < arguments.size(); ++i) {
    const Buffer& buffer = arguments[i];
    const auto refuse = [&](std::string_view problem) {
      return absl::InvalidArgumentError(
          absl::StrFormat("argument %d of %s %s.", i, name, problem));
    };
    if (buffer.state_ == nullptr) return refuse("has been moved from");
    if (buffer.shape() != shapes[i]) {
      return refuse(absl::StrFormat("must be %s, but is %s",
                                    shapes[i].ToString(),
                                    buffer.shape().ToString()));
    }
    if (buffer.state_->client != state_->client) {
      return refuse("belongs to another client. Upload it with this one");
    }
    if (buffer.is_donated()) {
      return refuse("was donated earlier. Pass the result that took its place");
    }
    allocations.push_back({&buffer.state_->allocation});
  }
  for (int64_t position : options.donate) {
    if (position < 0 || position >= allocations.size()) {
      return absl::InvalidArgumentError(
          absl::StrFormat("cannot donate argument %d: %s takes %d arguments.",
                          position, name, shapes.size()));
    }
    allocations[position].donated = true;
  }

  Counters counters;
  ASSIGN_OR_RETURN(std::vector<Allocation> results,
                   state_->loaded->Run(allocations, counters));
  if (options.counters != nullptr) *options.counters = counters;
  std::vector<Buffer> buffers;
  buffers.reserve(results.size());
  for (int64_t i = 0; i < results.size(); ++i) {
    buffers.push_back(Buffer(std::make_shared<Buffer::State>(
        state_->client, info().result_shapes[i], std::move(results[i]))));
  }
  return buffers;
}

absl::StatusOr<Client> Client::Open(const Options& options,
                                    std::vector<std::string>* warnings) {
  if (options.memory_limit < 0) {
    return absl::InvalidArgumentError(
        "'memory_limit' is negative. Give a number of bytes, or 0 for no "
        "limit.");
  }
  auto state = std::make_shared<State>();
  ASSIGN_OR_RETURN(state->device, OpenDevice(options, warnings));
  ASSIGN_OR_RETURN(state->stream, state->device->CreateStream());
  state->allocator =
      std::make_unique<Allocator>(*state->device, options.memory_limit);
  state->mode = options.graphs ? CommandBuffer::Mode::kGraphs
                               : CommandBuffer::Mode::kDirect;
  return Client(std::move(state));
}

std::string Client::DescribeDevice() const {
  return state_->device->Describe();
}

MemoryStats Client::memory_stats() const { return state_->allocator->stats(); }

absl::StatusOr<Executable> Client::Compile(const Module& module) const {
  ASSIGN_OR_RETURN(CompiledModule compiled,
                   CompileModule(*module.Clone(), state_->device->target()));
  auto executable = std::make_shared<Executable::State>();
  executable->client = state_;
  executable->info = {.compile_seconds = compiled.seconds,
                      .kernels = std::ssize(compiled.program.kernels),
                      .launch_sites = CountLaunchSites(compiled.program),
                      .temporary_bytes = compiled.program.temporary_bytes,
                      .remarks = std::move(compiled.remarks)};
  for (const Instruction* parameter : module.entry()->parameters()) {
    AppendArrays(parameter->shape(), executable->info.argument_shapes);
  }
  AppendArrays(module.entry()->root()->shape(), executable->info.result_shapes);
  executable->program = std::move(compiled.program);
  ASSIGN_OR_RETURN(
      executable->loaded,
      LoadedProgram::Load(executable->program, *state_->device,
                          *state_->allocator, *state_->stream, state_->mode));
  return Executable(std::move(executable));
}

absl::StatusOr<Buffer> Client::Upload(const Literal& array) const {
  if (!array.shape().is_array()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "cannot upload %s, which is not an array. Upload each array in it.",
        array.shape().ToString()));
  }
  ASSIGN_OR_RETURN(
      Allocation allocation,
      state_->allocator->Allocate(array.shape().byte_size(), *state_->stream));
  RETURN_IF_ERROR(
      state_->stream->CopyToDevice(array.bytes(), allocation.address()));
  return Buffer(std::make_shared<Buffer::State>(state_, array.shape(),
                                                std::move(allocation)));
}

absl::Status Client::Synchronize() const {
  return state_->stream->Synchronize();
}

}  // namespace xla_gpu
