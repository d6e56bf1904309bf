#include "hlo/stablehlo/meshes.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "hlo/collectives.h"
#include "hlo/require.h"

namespace xla_gpu::stablehlo {
namespace {

using Kind = Attribute::Kind;

constexpr char kMalformed[] = "it has a malformed mesh or sharding.";

// An axis or a part of one: a digit of the positions in the mesh.
struct Digit {
  int64_t stride = 1;
  int64_t size = 1;
};

struct Mesh {
  std::vector<std::pair<std::string_view, Digit>> axes;
  Dims devices;  // By position.
};

absl::StatusOr<Mesh> ReadMesh(const Attribute& attribute) {
  REQUIRE(attribute.items.size() == 2 &&
              attribute.items[0]->items.size() <= Shape::kMaxRank,
          kMalformed);
  Mesh mesh;
  int64_t count = 1;
  for (const Attribute* axis : attribute.items[0]->items) {
    REQUIRE(axis->items.size() == 1, kMalformed);
    const int64_t size = axis->items[0]->integer;
    REQUIRE(size > 0 && size <= kMaxDevices / count,
            "a mesh must have from 1 to ", kMaxDevices, " devices.");
    for (auto& [name, digit] : mesh.axes) digit.stride *= size;
    mesh.axes.emplace_back(axis->text, Digit{1, size});
    count *= size;
  }
  for (const Attribute* id : attribute.items[1]->items) {
    REQUIRE(id->integer >= 0, "a mesh has a negative device id.");
    mesh.devices.push_back(id->integer);
  }
  if (mesh.axes.empty()) return mesh;
  if (mesh.devices.empty()) mesh.devices = AllDims(count);
  Dims sorted = mesh.devices;
  std::ranges::sort(sorted);
  REQUIRE(sorted == AllDims(count), "the device_ids of a mesh of ", count,
          " must name each device below that once.");
  return mesh;
}

// Sorts the devices of a mesh by the digits that it is given, major first.
class Arrangement {
 public:
  explicit Arrangement(const Mesh& mesh)
      : mesh_(mesh), keys_(mesh.devices.size()) {}

  // Returns the product of their sizes, without those that are `manual`.
  absl::StatusOr<int64_t> AddAxes(const Attribute& axes,
                                  const ManualAxes& manual) {
    int64_t count = 1;
    for (const Attribute* axis : axes.items) {
      if (manual.contains(axis->text)) continue;
      ASSIGN_OR_RETURN(const Digit digit, Find(*axis));
      RETURN_IF_ERROR(Add(digit));
      count *= digit.size;
    }
    return count;
  }

  absl::Status Add(Digit digit) {
    count_ *= digit.size;
    const int64_t devices = keys_.size();
    REQUIRE(devices % count_ == 0, kOverlap);
    Dims holders(count_);
    for (int64_t i = 0; i < devices; ++i) {
      keys_[i] = keys_[i] * digit.size + i / digit.stride % digit.size;
      REQUIRE(++holders[keys_[i]] <= devices / count_, kOverlap);
    }
    return absl::OkStatus();
  }

  Dims Devices() const {
    Dims order = AllDims(keys_.size());
    std::ranges::stable_sort(order, {}, [&](int64_t i) { return keys_[i]; });
    return Pick(mesh_.devices, order);
  }

 private:
  static constexpr char kOverlap[] =
      "its sharding uses an axis, or a part of one, twice.";

  absl::StatusOr<Digit> Find(const Attribute& axis) const {
    const auto found = std::ranges::find(
        mesh_.axes, axis.text, &std::pair<std::string_view, Digit>::first);
    REQUIRE(found != mesh_.axes.end(), "its mesh has no axis named '",
            Excerpt(axis.text), "'.");
    const Digit whole = found->second;
    if (axis.items.empty()) return whole;
    REQUIRE(axis.items[0]->items.size() == 2, kMalformed);
    const int64_t before = axis.items[0]->items[0]->integer;
    const int64_t size = axis.items[0]->items[1]->integer;
    REQUIRE(before > 0 && size > 0 && whole.size % before == 0 &&
                whole.size / before % size == 0,
            "(", before, ")", size, " is no part of the axis '",
            Excerpt(axis.text), "', which has the size ", whole.size, ".");
    return Digit{whole.stride * (whole.size / before / size), size};
  }

  const Mesh& mesh_;
  Dims keys_;
  int64_t count_ = 1;
};

absl::StatusOr<Sharding> Arrange(const Mesh& mesh, const Attribute& sharding,
                                 const ManualAxes& manual) {
  if (mesh.axes.empty() && !mesh.devices.empty()) {
    return Sharding{.kind = Sharding::Kind::kMaximal,
                    .devices = {mesh.devices[0]}};
  }
  Arrangement arrangement(mesh);
  Dims tiles;
  for (const Attribute* dimension : sharding.items[1]->items) {
    ASSIGN_OR_RETURN(tiles.emplace_back(),
                     arrangement.AddAxes(*dimension, manual));
  }
  int64_t manual_count = 1;
  for (const auto& [name, digit] : mesh.axes) {
    if (!manual.contains(name)) continue;
    RETURN_IF_ERROR(arrangement.Add(digit));
    manual_count *= digit.size;
  }
  int64_t unreduced = 1;
  if (sharding.items.size() > 3) {
    ASSIGN_OR_RETURN(unreduced,
                     arrangement.AddAxes(*sharding.items[3], manual));
  }
  return Sharding::Tiled(std::move(tiles), manual_count, unreduced,
                         arrangement.Devices());
}

}  // namespace

void Meshes::Declare(const Operation& mesh) {
  const Attribute* name = mesh.Find("sym_name");
  if (name != nullptr) by_name_[name->text] = mesh.Find("mesh");
}

absl::StatusOr<OpenSharding> Meshes::Read(const Attribute& attribute,
                                          const ManualAxes& manual) const {
  OpenSharding read;
  if (attribute.kind == Kind::kString) {
    ASSIGN_OR_RETURN(read.sharding, ParseSharding(attribute.text));
  } else {
    REQUIRE(attribute.items.size() >= 3, kMalformed);
    const Attribute* given = attribute.items[0];
    if (given->kind == Kind::kString) {
      const auto found = by_name_.find(given->text);
      REQUIRE(found != by_name_.end() && found->second != nullptr,
              "there is no mesh named @", Excerpt(given->text), ".");
      given = found->second;
    }
    ASSIGN_OR_RETURN(const Mesh mesh, ReadMesh(*given));
    const std::vector<const Attribute*>& dims = attribute.items[1]->items;
    REQUIRE(dims.size() <= Shape::kMaxRank, kMalformed);
    ASSIGN_OR_RETURN(read.sharding, Arrange(mesh, attribute, manual));
    for (int64_t d = 0; d < std::ssize(dims); ++d) {
      if (dims[d]->integer == 0) read.open.push_back(d);
    }
  }
  return read;
}

}  // namespace xla_gpu::stablehlo
