#ifndef XLA_GPU_RUNTIME_COLLECTIVES_MAILBOXES_H_
#define XLA_GPU_RUNTIME_COLLECTIVES_MAILBOXES_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "runtime/collectives/communicator.h"
#include "runtime/collectives/interprocess_memory.h"

namespace xla_gpu {

// One rank's view of a box for each rank, in shared memory. A rank fills its
// own box and posts it to some readers, and may fill it again once they have
// released it. Only ranks that trade wait for each other, and they sleep.
//
// One thread at a time trades. Failing and asking about health are thread-safe.
class Mailboxes {
 public:
  static constexpr int64_t kBoxBytes = 512 << 10;

  // What is being traded. Ranks that disagree have left the common order.
  struct Subject {
    uint64_t tag = 0;
    std::string_view summary;
  };

  static int64_t BytesFor(int64_t size);

  Mailboxes(std::unique_ptr<InterprocessMemory> memory,
            const GroupMember& member);

  // A wait that fails has failed the whole group.
  absl::StatusOr<std::byte*> AwaitOwnBox(const Subject& subject);
  void Post(const Subject& subject, std::span<const int64_t> readers);
  absl::StatusOr<const std::byte*> AwaitBox(const Subject& subject,
                                            int64_t writer);
  void Release(int64_t writer);

  // Returns the failure that stands, which is the first of any rank.
  absl::Status Fail(const absl::Status& cause);
  absl::Status CheckHealth() const;
  // Tells the others that this rank will post and release no more.
  void Leave();

 private:
  struct Notice;
  struct Seat;
  struct Channel;

  Notice& notice() const;
  Seat& seat(int64_t rank) const;
  Channel& channel(int64_t writer, int64_t reader) const;
  std::byte* box(int64_t rank) const;

  void Wake(int64_t rank) const;
  absl::Status Await(const Subject& subject, int64_t other,
                     absl::FunctionRef<bool()> has_come);
  bool IsGone(int64_t rank) const;
  absl::Status Lateness(const Subject& subject, int64_t other) const;

  const std::unique_ptr<InterprocessMemory> memory_;
  const int64_t rank_;
  const int64_t size_;
  const std::chrono::milliseconds timeout_;
  std::vector<int64_t> readers_;  // Of the last post.
  FirstFailure failure_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_COLLECTIVES_MAILBOXES_H_
