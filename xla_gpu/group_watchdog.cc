#include "xla_gpu/group_watchdog.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "runtime/threads.h"

namespace xla_gpu {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kLongestPause(100);
constexpr int kFewestLooksBeforeTimeout = 10;

}  // namespace

Watchdog::Watchdog(Peers& peers, Fail fail, milliseconds timeout)
    : peers_(peers), fail_(std::move(fail)), timeout_(timeout) {}

absl::StatusOr<std::unique_ptr<Watchdog>> Watchdog::Start(
    const std::vector<Subject>& subjects, Peers& peers, Fail fail) {
  std::unique_ptr<Watchdog> watchdog(
      new Watchdog(peers, std::move(fail), subjects[0].member.timeout));
  for (const Subject& subject : subjects)
    watchdog->tracks_.push_back({subject});
  ASSIGN_OR_RETURN(watchdog->thread_,
                   StartThread("to watch the collectives",
                               [self = watchdog.get()] { self->Watch(); }));
  return watchdog;
}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

absl::Status Watchdog::Begin(int64_t index) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(Mark(tracks_[index], /*is_beginning=*/true));
  tracks_[index].is_open = true;
  if (is_asleep_) changed_.notify_one();
  return absl::OkStatus();
}

absl::Status Watchdog::End(int64_t index) {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(tracks_[index].is_open, false)) return absl::OkStatus();
  return Mark(tracks_[index], /*is_beginning=*/false);
}

absl::Status Watchdog::Mark(Track& track, bool is_beginning) {
  ASSIGN_OR_RETURN(std::unique_ptr<Event> event,
                   track.subject.member.stream->RecordEvent());
  if (track.markers.empty()) track.moved_at = Clock::now();
  track.markers.push_back({std::move(event), is_beginning});
  return absl::OkStatus();
}

absl::Status Watchdog::Follow(Track& track) {
  while (!track.markers.empty()) {
    ASSIGN_OR_RETURN(const bool is_done, track.markers.front().event->IsDone());
    if (!is_done) return absl::OkStatus();
    track.markers.pop_front();
    track.moved_at = Clock::now();
  }
  // The host may be driving a loop, whose every trip is progress.
  return track.is_open ? Mark(track, /*is_beginning=*/false) : absl::OkStatus();
}

Watchdog::Clock::duration Watchdog::Track::Standstill() const {
  if (markers.empty() || markers.front().is_beginning) return {};
  return Clock::now() - moved_at;
}

void Watchdog::Watch() {
  const milliseconds pause = std::clamp(timeout_ / kFewestLooksBeforeTimeout,
                                        milliseconds(1), kLongestPause);
  absl::Status status;
  while (status.ok()) {
    std::unique_lock lock(mutex_);
    is_asleep_ = true;
    changed_.wait(lock, [&] {
      return is_stopping_ || std::ranges::any_of(tracks_, &Track::is_active);
    });
    is_asleep_ = false;
    if (changed_.wait_for(lock, pause, [&] { return is_stopping_; })) return;
    lock.unlock();
    status = Inspect();
  }
  fail_(status);
}

absl::Status Watchdog::Inspect() {
  absl::Status lost_connection;
  for (const Track& track : tracks_) {
    const auto& [member, communicator] = track.subject;
    const absl::Status connected = communicator->CheckConnections();
    RETURN_IF_ERROR(communicator->CheckHealth());
    if (absl::IsUnavailable(connected)) {
      lost_connection = connected;
    } else {
      RETURN_IF_ERROR(FailureOfRank(member.rank, connected));
    }
  }
  bool is_stalled = !lost_connection.ok();
  bool is_active = false;
  std::unique_lock lock(mutex_);
  for (Track& track : tracks_) {
    RETURN_IF_ERROR(FailureOfRank(track.subject.member.rank, Follow(track)));
    is_stalled |= track.Standstill() >= timeout_;
    is_active |= track.is_active();
  }
  lock.unlock();
  if (is_active && !is_stalled) {
    const std::optional<Alarm> alarm = peers_.PollAlarm();
    if (alarm) RETURN_IF_ERROR(alarm->failure);
    is_stalled = alarm.has_value();
  }
  return is_stalled ? ExplainStall(lost_connection) : absl::OkStatus();
}

// A rank with work is late unless its device is waiting like the others.
absl::Status Watchdog::ExplainStall(const absl::Status& lost_connection) {
  const Clock::duration threshold = std::min(timeout_ / 2, 10 * kLongestPause);
  std::vector<int64_t> waiting;
  std::vector<int64_t> late;
  std::vector<int64_t> finished;
  std::unique_lock lock(mutex_);
  for (const Track& track : tracks_) {
    if (!track.is_active()) {
      finished.push_back(track.subject.member.rank);
      continue;
    }
    const bool waits = !lost_connection.ok() || track.Standstill() >= threshold;
    (waits ? waiting : late).push_back(track.subject.member.rank);
  }
  lock.unlock();
  peers_.Raise({.late_ranks = late});
  const Alarm others = peers_.GatherAlarms();
  RETURN_IF_ERROR(others.failure);
  late.insert(late.end(), others.late_ranks.begin(), others.late_ranks.end());
  std::ranges::sort(late);
  if (!lost_connection.ok()) {
    return absl::UnavailableError(absl::StrFormat(
        "%s did not answer: %s", late.empty() ? "a rank" : NameRanks(late),
        lost_connection.message()));
  }
  constexpr std::string_view kRemedy =
      "If that is only slow, raise 'collective_timeout_ms'.";
  if (late.empty() && !waiting.empty() && !finished.empty()) {
    return absl::DeadlineExceededError(absl::StrFormat(
        "%s had finished while %s made no progress for %d ms. The ranks of a "
        "collective must take the same branches and trips. %s",
        NameRanks(finished), NameRanks(waiting), timeout_.count(), kRemedy));
  }
  if (late.empty()) {
    return absl::DeadlineExceededError(absl::StrFormat(
        "%s made no progress for %d ms in work that has collectives. %s",
        waiting.empty() ? "another process" : NameRanks(waiting),
        timeout_.count(), kRemedy));
  }
  return absl::DeadlineExceededError(absl::StrFormat(
      "%s %s late: the others have waited %d ms at a collective. %s",
      NameRanks(late), late.size() == 1 ? "is" : "are", timeout_.count(),
      kRemedy));
}

}  // namespace xla_gpu
