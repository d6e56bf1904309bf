#include "runtime/collectives/mailboxes.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"

namespace xla_gpu {

// The memory holds the boxes, the notice, the seats and then the channels. Zero
// is the first state of each.

struct alignas(64) Mailboxes::Notice {
  std::atomic<bool> is_claimed;
  std::atomic<absl::StatusCode> code;  // Set after the message.
  char message[4000];
};

struct alignas(64) Mailboxes::Seat {
  std::atomic<uint32_t> bell;      // What the rank sleeps on.
  std::atomic<int64_t> waits_for;  // A rank plus one.
  std::atomic<pid_t> process;      // Set once that holds the rank's mark.
  std::atomic<bool> has_left;
  uint64_t tag;  // Of what is in the box.
};

struct Mailboxes::Channel {
  std::atomic<bool> is_posted;
};

namespace {

// How often a waiting rank looks whether the other's process still lives.
constexpr std::chrono::milliseconds kLongestSleep(50);

void Sleep(std::atomic<uint32_t>& bell, uint32_t unless_changed_from) {
  const timespec limit = {0, std::chrono::nanoseconds(kLongestSleep).count()};
  syscall(SYS_futex, &bell, FUTEX_WAIT, unless_changed_from, &limit);
}

}  // namespace

int64_t Mailboxes::BytesFor(int64_t size) {
  return size * (kBoxBytes + sizeof(Seat) + size * sizeof(Channel)) +
         sizeof(Notice);
}

Mailboxes::Mailboxes(std::unique_ptr<InterprocessMemory> memory,
                     const GroupMember& member)
    : memory_(std::move(memory)),
      rank_(member.rank),
      size_(member.size),
      timeout_(member.timeout) {
  if (memory_->Hold(rank_)) seat(rank_).process = getpid();
}

std::byte* Mailboxes::box(int64_t rank) const {
  return memory_->data() + rank * kBoxBytes;
}

Mailboxes::Notice& Mailboxes::notice() const {
  return *reinterpret_cast<Notice*>(box(size_));
}

Mailboxes::Seat& Mailboxes::seat(int64_t rank) const {
  return reinterpret_cast<Seat*>(&notice() + 1)[rank];
}

Mailboxes::Channel& Mailboxes::channel(int64_t writer, int64_t reader) const {
  return reinterpret_cast<Channel*>(&seat(size_))[writer * size_ + reader];
}

absl::StatusOr<std::byte*> Mailboxes::AwaitOwnBox(const Subject& subject) {
  for (const int64_t reader : readers_) {
    RETURN_IF_ERROR(Await(subject, reader,
                          [&] { return !channel(rank_, reader).is_posted; }));
  }
  return box(rank_);
}

void Mailboxes::Post(const Subject& subject, std::span<const int64_t> readers) {
  seat(rank_).tag = subject.tag;
  readers_.assign(readers.begin(), readers.end());
  for (const int64_t reader : readers) channel(rank_, reader).is_posted = true;
  for (const int64_t reader : readers) Wake(reader);
}

absl::StatusOr<const std::byte*> Mailboxes::AwaitBox(const Subject& subject,
                                                     int64_t writer) {
  RETURN_IF_ERROR(Await(subject, writer, [&] {
    return channel(writer, rank_).is_posted.load();
  }));
  if (seat(writer).tag == subject.tag) return box(writer);
  return Fail(absl::FailedPreconditionError(absl::StrFormat(
      "rank %d is at another collective than rank %d, which is at the %s. The "
      "ranks of a collective must take the same branches and trips.",
      writer, rank_, subject.summary)));
}

void Mailboxes::Release(int64_t writer) {
  channel(writer, rank_).is_posted = false;
  Wake(writer);
}

void Mailboxes::Wake(int64_t rank) const {
  Seat& theirs = seat(rank);
  ++theirs.bell;
  if (theirs.waits_for == rank_ + 1) {
    syscall(SYS_futex, &theirs.bell, FUTEX_WAKE, 1);
  }
}

absl::Status Mailboxes::Await(const Subject& subject, int64_t other,
                              absl::FunctionRef<bool()> has_come) {
  if (has_come()) return absl::OkStatus();
  Seat& own = seat(rank_);
  own.waits_for = other + 1;
  const absl::Cleanup stop_waiting = [&] { own.waits_for = 0; };
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    const uint32_t bell = own.bell;
    const auto waited = std::chrono::steady_clock::now() - start;
    // Asked first, since a rank may do its part and then go.
    const bool is_gone = waited >= kLongestSleep && IsGone(other);
    if (has_come()) return absl::OkStatus();
    RETURN_IF_ERROR(CheckHealth());
    if (is_gone) {
      return Fail(absl::UnavailableError(absl::StrFormat(
          "rank %d is gone: its process or its group ended before the %s.",
          other, subject.summary)));
    }
    if (waited >= timeout_) return Fail(Lateness(subject, other));
    Sleep(own.bell, bell);
  }
}

bool Mailboxes::IsGone(int64_t rank) const {
  const pid_t process = seat(rank).process;
  return seat(rank).has_left ||
         (process != 0 && process != getpid() && !memory_->IsHeld(rank));
}

// A rank that is itself waiting is not the one to blame.
absl::Status Mailboxes::Lateness(const Subject& subject, int64_t other) const {
  int64_t late = other;
  for (int64_t steps = 0; steps < size_; ++steps) {
    const int64_t next = seat(late).waits_for - 1;
    if (next < 0) {
      return absl::DeadlineExceededError(absl::StrFormat(
          "rank %d is late: rank %d has waited %d ms at the %s. If it is only "
          "slow, raise 'collective_timeout_ms'.",
          late, rank_, timeout_.count(), subject.summary));
    }
    late = next;
  }
  return absl::DeadlineExceededError(absl::StrFormat(
      "rank %d and others wait for each other, so rank %d cannot finish the "
      "%s. The ranks of a collective must take the same branches and trips.",
      late, rank_, subject.summary));
}

absl::Status Mailboxes::Fail(const absl::Status& cause) {
  Notice& shared = notice();
  if (!shared.is_claimed.exchange(true)) {
    cause.message().copy(shared.message, sizeof(shared.message) - 1);
    shared.code = cause.code();
  }
  // The rank that has claimed the notice may not live to write it.
  if (shared.code == absl::StatusCode::kOk) failure_.Set(cause);
  for (int64_t rank = 0; rank < size_; ++rank) {
    ++seat(rank).bell;
    syscall(SYS_futex, &seat(rank).bell, FUTEX_WAKE, 1);
  }
  return CheckHealth();
}

absl::Status Mailboxes::CheckHealth() const {
  const absl::StatusCode code = notice().code;
  if (code == absl::StatusCode::kOk) return failure_.Get();
  return absl::Status(code, notice().message);
}

void Mailboxes::Leave() { seat(rank_).has_left = true; }

}  // namespace xla_gpu
