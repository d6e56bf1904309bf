#include "tests/sim/nccl/operation.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/float_codec.h"

namespace xla_gpu::sim::nccl {
namespace {

using Kind = Operation::Kind;

// Like NCCL, it rounds at each step, and a minimum or maximum drops a NaN.
uint64_t CombineFloats(const Operation& operation, uint64_t a, uint64_t b) {
  const double x = DecodeFloat(operation.type, a);
  const double y = DecodeFloat(operation.type, b);
  const double results[] = {x + y, x * y, std::fmax(x, y), std::fmin(x, y)};
  return EncodeFloat(operation.type, results[operation.reduction]);
}

uint64_t CombineIntegers(const Operation& operation, uint64_t a, uint64_t b) {
  const uint64_t sign = IsSignedInteger(operation.type)
                            ? uint64_t{1} << (BitWidth(operation.type) - 1)
                            : 0;
  const bool is_less = (a ^ sign) < (b ^ sign);
  const uint64_t results[] = {a + b, a * b, is_less ? b : a, is_less ? a : b};
  return results[operation.reduction];
}

void Accumulate(const Operation& operation, const DeviceBytes& next,
                DeviceBytes& total) {
  const auto combine =
      IsFloat(operation.type) ? CombineFloats : CombineIntegers;
  const int width = ByteWidth(operation.type);
  for (size_t at = 0; at < total.values.size(); at += width) {
    uint64_t a = 0;
    uint64_t b = 0;
    std::memcpy(&a, &total.values[at], width);
    std::memcpy(&b, &next.values[at], width);
    a = combine(operation, a, b);
    std::memcpy(&total.values[at], &a, width);
  }
  for (size_t at = 0; at < total.is_written.size(); ++at) {
    total.is_written[at] &= next.is_written[at];
  }
}

void Append(const DeviceBytes& from, uint64_t offset, uint64_t bytes,
            DeviceBytes& to) {
  const auto append = [&](const auto& source, auto& target) {
    target.insert(target.end(), source.begin() + offset,
                  source.begin() + offset + bytes);
  };
  append(from.values, to.values);
  append(from.is_written, to.is_written);
}

// The order is fixed, but is not that of the ranks, which NCCL does not
// promise.
DeviceBytes Reduce(const Operation& operation, const Meeting& meeting,
                   int piece) {
  DeviceBytes total;
  for (auto seat = meeting.seats.rbegin(); seat != meeting.seats.rend();
       ++seat) {
    DeviceBytes next;
    Append(seat->input, piece * operation.piece_bytes(),
           operation.piece_bytes(), next);
    if (seat == meeting.seats.rbegin()) {
      total = std::move(next);
    } else {
      Accumulate(operation, next, total);
    }
  }
  return total;
}

}  // namespace

std::string Operation::Describe() const {
  constexpr std::string_view kNames[] = {
      "AllReduce", "ReduceScatter", "AllGather", "Broadcast", "Send", "Recv"};
  constexpr std::string_view kReductions[] = {" sum", " product", " max",
                                              " min"};
  std::string text =
      absl::StrCat(kNames[static_cast<int>(kind)],
                   kind < Kind::kAllGather ? kReductions[reduction] : "", " ",
                   ElementTypeName(type), "[", count, "]");
  if (kind < Kind::kBroadcast) return text;
  return absl::StrCat(text, kind == Kind::kSend ? " to " : " from ", peer);
}

bool Meeting::is_full() const {
  return std::ranges::all_of(
      seats, [](const Seat& seat) { return seat.operation.has_value(); });
}

DeviceBytes OutputOf(const Operation& operation, const Meeting& meeting,
                     int rank) {
  DeviceBytes output;
  switch (operation.kind) {
    case Kind::kAllReduce:
      return Reduce(operation, meeting, 0);
    case Kind::kReduceScatter:
      return Reduce(operation, meeting, rank);
    case Kind::kAllGather:
      for (const Meeting::Seat& seat : meeting.seats) {
        Append(seat.input, 0, operation.piece_bytes(), output);
      }
      return output;
    case Kind::kBroadcast:
      return meeting.seats[operation.peer].input;
    case Kind::kRecv:
      return meeting.seats[0].input;
    default:
      return output;
  }
}

}  // namespace xla_gpu::sim::nccl
