#include "hlo/sharding/sharding.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/integer_math.h"
#include "base/status_macros.h"
#include "hlo/require.h"
#include "hlo/text/expansion.h"

namespace xla_gpu {
namespace {

using Kind = Sharding::Kind;

// "<=[2,4]T(1,0)" for a transposed iota, and otherwise the list.
std::string DevicesText(const Dims& devices) {
  const int64_t count = devices.size();
  // From the major dimension to the minor, if it is such an iota.
  Dims sizes;
  Dims strides;
  for (int64_t step = 1; step < count; step *= sizes.front()) {
    int64_t size = 2;
    while (size * step < count &&
           devices[size * step] == size * devices[step]) {
      ++size;
    }
    sizes.insert(sizes.begin(), size);
    strides.insert(strides.begin(), devices[step]);
  }
  const Dims steps = RowMajorStrides(sizes);
  for (int64_t i = 0; i < count; ++i) {
    int64_t device = 0;
    for (size_t d = 0; d < sizes.size(); ++d) {
      device += i / steps[d] % sizes[d] * strides[d];
    }
    if (device != devices[i] || Product(sizes) != count) {
      return absl::StrJoin(devices, ",");
    }
  }
  if (sizes.size() <= 1) return absl::StrCat("<=[", count, "]");
  Dims order = AllDims(sizes.size());
  std::ranges::sort(order, std::greater(),
                    [&](int64_t d) { return strides[d]; });
  return absl::StrCat("<=[", absl::StrJoin(Pick(sizes, order), ","), "]T(",
                      absl::StrJoin(InversePermutation(order), ","), ")");
}

std::string TiledText(const Sharding& sharding) {
  Dims sizes = sharding.tiles;
  std::vector<std::string_view> kinds;
  for (const auto& [size, kind] :
       {std::pair(sharding.manual, "manual"),
        std::pair(sharding.unreduced, "unreduced"),
        std::pair(sharding.replicas(), "replicated")}) {
    if (size == 1) continue;
    sizes.push_back(size);
    kinds.emplace_back(kind);
  }
  std::string text = absl::StrCat("devices=[", absl::StrJoin(sizes, ","), "]",
                                  DevicesText(sharding.devices));
  if (kinds.empty()) return text;
  if (kinds[0] == "replicated") return text + " last_tile_dim_replicate";
  return absl::StrCat(text, " last_tile_dims={", absl::StrJoin(kinds, ", "),
                      "}");
}

std::string Unbraced(const Sharding& sharding) {
  switch (sharding.kind) {
    case Kind::kReplicated:
      return "replicated";
    case Kind::kManual:
      return "manual";
    case Kind::kUnreduced:
      return "unreduced";
    case Kind::kUnknown:
      return "unknown";
    case Kind::kMaximal:
      return absl::StrCat("maximal device=", sharding.devices[0]);
    case Kind::kTiled:
      return TiledText(sharding);
    case Kind::kTuple:
      break;
  }
  return absl::StrJoin(sharding.leaves, ", ",
                       [](std::string* text, const Sharding& leaf) {
                         *text += leaf.ToString();
                       });
}

absl::Status CheckLeaf(const Sharding& sharding, const Shape& shape,
                       int64_t partitions) {
  constexpr char kRemedy[] =
      ". Set num_partitions to the number that the program was made for.";
  if (sharding.kind == Kind::kMaximal) {
    REQUIRE(sharding.devices[0] < partitions, "it names device ",
            sharding.devices[0], ", but the module has ", partitions, kRemedy);
  } else if (sharding.kind == Kind::kTiled) {
    REQUIRE(std::ssize(sharding.devices) == partitions, "it is for ",
            std::ssize(sharding.devices), " devices, but the module has ",
            partitions, kRemedy);
    REQUIRE(std::ssize(sharding.tiles) == shape.rank(), "it has tiles for ",
            std::ssize(sharding.tiles), " dimensions, but ", shape, " has ",
            shape.rank(), ".");
  }
  return absl::OkStatus();
}

}  // namespace

Sharding Sharding::Tuple(std::vector<Sharding> leaves) {
  return {.kind = Kind::kTuple, .leaves = std::move(leaves)};
}

Sharding Sharding::Tiled(Dims tiles, int64_t manual, int64_t unreduced,
                         Dims devices) {
  if (Product(tiles) * manual * unreduced == 1) return {};
  if (manual == std::ssize(devices)) return {Kind::kManual};
  if (unreduced == std::ssize(devices)) return {Kind::kUnreduced};
  return {Kind::kTiled, std::move(tiles), manual, unreduced,
          std::move(devices)};
}

int64_t Sharding::replicas() const {
  return std::ssize(devices) / (Product(tiles) * manual * unreduced);
}

Shape Sharding::TileShape(const Shape& whole) const {
  if (kind != Kind::kTiled || !whole.is_array()) return whole;
  Dims dims = whole.dims();
  for (size_t d = 0; d < dims.size(); ++d) dims[d] = CeilDiv(dims[d], tiles[d]);
  return Shape(whole.type(), std::move(dims)).InSpace(whole.memory_space());
}

std::string Sharding::ToString() const {
  return absl::StrCat("{", Unbraced(*this),
                      group < 0 ? "" : absl::StrCat(" shard_as ", group), "}");
}

absl::StatusOr<std::vector<Sharding>> LeafShardings(const Sharding& sharding,
                                                    const Shape& shape,
                                                    int64_t partitions) {
  const std::vector<Shape> shapes = shape.Leaves();
  // XLA writes one for an empty tuple, too.
  if (shapes.empty()) return std::vector<Sharding>();
  REQUIRE(Expansion().Add(shapes.size() * sharding.devices.size() *
                          sizeof(int64_t)),
          kTooManyListedDevices);
  std::vector<Sharding> leaves =
      sharding.kind == Kind::kTuple
          ? sharding.leaves
          : std::vector<Sharding>(shapes.size(), sharding);
  REQUIRE(leaves.size() == shapes.size(), "it has ", std::ssize(leaves),
          " parts, but ", shape, " has ", std::ssize(shapes), ".");
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (shapes[i].is_token() && leaves[i].kind == Kind::kTiled) {
      leaves[i] = {leaves[i].manual > 1 ? Kind::kManual : Kind::kReplicated};
    }
    RETURN_IF_ERROR(CheckLeaf(leaves[i], shapes[i], partitions));
  }
  return leaves;
}

}  // namespace xla_gpu
