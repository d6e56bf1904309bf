#include <memory>
#include <mutex>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "runtime/byte_size.h"
#include "runtime/host/system_memory.h"
#include "xla_gpu/group_threads.h"
#include "xla_gpu/handle_states.h"

namespace xla_gpu {
namespace {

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

absl::Status CheckNotDonated(const Buffer& buffer, std::string_view action) {
  if (!buffer.is_donated()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrFormat("cannot %s a buffer that was donated. Use the result "
                      "that took its place.",
                      action));
}

// The source's stream waits for the copy too, since its later work may reuse
// the memory.
absl::Status CopyBetween(Stream& from, Stream& to, const CopyOperation& copy) {
  RETURN_IF_ERROR(to.Follow(from));
  RETURN_IF_ERROR(to.Enqueue(copy));
  return from.Follow(to).ok() ? absl::OkStatus() : to.Synchronize();
}

Timeline::Watched WatchedFor(const Completion& input) {
  Timeline::Watched watched;
  Timeline::Inherit(input, watched);
  return watched;
}

}  // namespace

const Shape& Buffer::shape() const { return state_->shape; }

MemorySpace Buffer::memory_space() const { return state_->space; }

bool Buffer::is_donated() const {
  return state_->allocation.bytes() != shape().byte_size();
}

Completion Buffer::ready() const { return state_->ready; }

uint64_t Buffer::address() const { return state_->allocation.address(); }

absl::StatusOr<Literal> Buffer::Download() const {
  RETURN_IF_ERROR(CheckNotDonated(*this, "download"));
  RETURN_IF_ERROR(CheckHostHasRoom(shape()));
  Literal array(shape());
  RETURN_IF_ERROR(
      state_->client->stream->CopyToHost(address(), array.mutable_bytes()));
  RETURN_IF_ERROR(state_->ready.Wait());
  return array;
}

absl::StatusOr<Completion> Buffer::DownloadAsync(
    std::span<std::byte> to) const {
  RETURN_IF_ERROR(CheckNotDonated(*this, "download"));
  if (to.size() != shape().byte_size()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("cannot download %s, of %d bytes, into %d bytes.",
                        shape().ToString(), shape().byte_size(), to.size()));
  }
  RETURN_IF_ERROR(state_->client->stream->QueueCopyToHost(address(), to));
  return state_->client->Mark(WatchedFor(ready()));
}

absl::StatusOr<Buffer> Buffer::Copy() const { return CopyTo(memory_space()); }

absl::StatusOr<Buffer> Buffer::CopyTo(MemorySpace space) const {
  RETURN_IF_ERROR(CheckNotDonated(*this, "copy"));
  return state_->CopyDirectly(*state_->client, space);
}

absl::StatusOr<Buffer> Buffer::CopyTo(const Client& client) const {
  RETURN_IF_ERROR(CheckNotDonated(*this, "copy"));
  const Client::State& from = *state_->client;
  Client::State& to = *client.state_;
  const bool is_direct =
      &from == &to || (Client(state_->client).platform() == client.platform() &&
                       from.allocator->is_shared_with_peers() &&
                       to.device->CanReach(*from.device));
  if (is_direct) return state_->CopyDirectly(to, MemorySpace::kDevice);
  ASSIGN_OR_RETURN(const Literal array, Download());
  return client.Upload(array);
}

absl::StatusOr<Buffer> Buffer::State::CopyDirectly(Client::State& to,
                                                   MemorySpace to_space) const {
  ASSIGN_OR_RETURN(Allocation copy, to.AllocatorFor(to_space).Allocate(
                                        shape.byte_size(), *to.stream,
                                        MakeLabel("a copy", shape.ToString())));
  // A copy ties two streams together. With a collective queued on only some of
  // its ranks, one copy or a chain of them would have those wait for each
  // other.
  std::unique_lock turn_of_source(client->group_mutex, std::defer_lock);
  std::unique_lock turn_of_target(to.group_mutex, std::defer_lock);
  if (&to != client.get() && !RankThreads::IsInTask()) {
    std::lock(turn_of_source, turn_of_target);
  }
  if (copy.bytes() > 0) {
    RETURN_IF_ERROR(
        CopyBetween(*client->stream, *to.stream,
                    {allocation.address(), copy.address(), copy.bytes()}));
  }
  return to.Publish(shape, to_space, std::move(copy), WatchedFor(ready));
}

}  // namespace xla_gpu
