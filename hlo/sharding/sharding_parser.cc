#include <algorithm>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/sharding/sharding.h"
#include "hlo/source_text.h"
#include "hlo/text/device_iota.h"
#include "hlo/text/expansion.h"
#include "hlo/text/scanner.h"
#include "hlo/text/value_parser.h"

namespace xla_gpu {
namespace {

using Kind = Sharding::Kind;

// The kinds of a tiling's last dimensions, in the order that `Sharding` keeps.
constexpr std::string_view kSubgroups[] = {"manual", "unreduced", "replicated"};
constexpr int64_t kReplicatedSubgroup = 2;

constexpr std::pair<std::string_view, Kind> kPlainKinds[] = {
    {"replicated", Kind::kReplicated},
    {"manual", Kind::kManual},
    {"unreduced", Kind::kUnreduced},
    {"unknown", Kind::kUnknown},
    {"maximal", Kind::kMaximal}};

bool IsPermutationOf(Dims values, int64_t count) {
  std::ranges::sort(values);
  return values == AllDims(count);
}

class ShardingParser {
 public:
  explicit ShardingParser(const SourceText& source) : in_(source) {}

  absl::StatusOr<Sharding> Read() {
    in_.Expect("{");
    Sharding sharding = in_.At('{') || in_.At('}') ? ReadTuple() : ReadLeaf();
    if (!in_.rest().empty()) in_.FailExpecting("the end of the sharding");
    RETURN_IF_ERROR(in_.status());
    return sharding;
  }

 private:
  Sharding ReadTuple() {
    std::vector<Sharding> leaves;
    while (in_.More("}")) {
      in_.Expect("{");
      leaves.push_back(ReadLeaf());
    }
    return Sharding::Tuple(std::move(leaves));
  }

  // After its opening brace.
  Sharding ReadLeaf() {
    Sharding sharding = in_.Accept("devices") ? ReadTiled() : ReadPlain();
    while (in_.ok() && !in_.Accept("}")) {
      if (in_.Accept("shard_as") || in_.Accept("shard_like")) {
        sharding.group = in_.Integer();
      } else if (in_.Accept("metadata")) {
        in_.Expect("=");
        in_.Balanced();
      } else {
        in_.FailExpecting("'}'");
      }
    }
    return sharding;
  }

  Sharding ReadPlain() {
    for (const auto& [word, kind] : kPlainKinds) {
      if (!in_.Accept(word)) continue;
      if (kind != Kind::kMaximal) return {kind};
      in_.Expect("device");
      in_.Expect("=");
      if (!in_.AtDigit()) in_.FailExpecting("the number of a device");
      return {.kind = kind, .devices = {in_.Integer()}};
    }
    in_.FailExpecting("replicated, maximal, manual or devices=");
    return {};
  }

  Dims ReadDevices() {
    if (in_.Accept("<=")) return ReadDeviceIota(in_);
    Dims devices;
    do {
      devices.push_back(in_.Integer());
    } while (in_.Accept(","));
    return devices;
  }

  // Positions in `kSubgroups`.
  Dims ReadSubgroups() {
    if (in_.Accept("last_tile_dim_replicate")) return {kReplicatedSubgroup};
    if (!in_.Accept("last_tile_dims")) return {};
    Dims kinds;
    in_.Expect("=");
    in_.Expect("{");
    while (in_.More("}")) {
      const auto* kind = std::ranges::find(kSubgroups, in_.PeekWord());
      if (kind == std::end(kSubgroups)) {
        in_.FailExpecting("manual, unreduced or replicated");
      } else {
        in_.Expect(*kind);
        kinds.push_back(kind - kSubgroups);
      }
    }
    return kinds;
  }

  Sharding ReadTiled() {
    in_.Expect("=");
    const size_t start = in_.offset();
    const Dims sizes = ReadIntegers(in_, "[", "]");
    const int64_t count = CountDevices(in_, start, sizes);
    if (!expansion_.Add(count * sizeof(int64_t))) {
      in_.Fail(start, {kTooManyListedDevices});
    }
    const Dims devices = ReadDevices();
    const Dims kinds = ReadSubgroups();
    if (!IsPermutationOf(devices, count)) {
      in_.Fail(start, {"these tiles need each of the devices below ",
                       absl::StrCat(count), " once."});
    } else if (kinds.size() > sizes.size()) {
      in_.Fail(start, {"there are fewer sizes than last_tile_dims."});
    }
    if (!in_.ok()) return {};

    const int64_t rank = sizes.size() - kinds.size();
    Dims order = AllDims(sizes.size());
    std::ranges::stable_sort(
        order, {}, [&](int64_t d) { return d < rank ? -1 : kinds[d - rank]; });
    Dims subgroups(std::size(kSubgroups), 1);
    for (size_t i = 0; i < kinds.size(); ++i) {
      subgroups[kinds[i]] *= sizes[rank + i];
    }
    return Sharding::Tiled(Pick(sizes, AllDims(rank)), subgroups[0],
                           subgroups[1], TransposedIds(devices, sizes, order));
  }

  Scanner in_;
  Expansion expansion_;
};

}  // namespace

absl::StatusOr<Sharding> ParseSharding(std::string_view text) {
  const SourceText source("sharding", std::string(text));
  return ShardingParser(source).Read();
}

}  // namespace xla_gpu
