#include "hlo/text/device_lists.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "hlo/text/device_iota.h"
#include "hlo/text/value_parser.h"

namespace xla_gpu {
namespace {

std::vector<Dims> Rows(const Dims& ids, int64_t length) {
  std::vector<Dims> rows;
  for (auto row = ids.begin(); row != ids.end(); row += length) {
    rows.emplace_back(row, row + length);
  }
  return rows;
}

std::vector<Dims> ReadIotaGroups(Scanner& in) {
  const size_t start = in.offset();
  const Dims sizes = ReadIntegers(in, "[", "]");
  const int64_t count = CountDevices(in, start, sizes);
  in.Expect("<=");
  const Dims ids = ReadDeviceIota(in);
  if (sizes.size() != 2 || count != std::ssize(ids)) {
    in.Fail(start, {"these must be the number of groups and their size, for ",
                    std::to_string(ids.size()), " devices in all."});
  }
  return in.ok() ? Rows(ids, sizes[1]) : std::vector<Dims>();
}

std::string_view ReadAxisName(Scanner& in) {
  const bool is_quoted = in.Accept("'");
  const std::string_view name = in.Word("the name of an axis");
  if (is_quoted) in.Expect("'");
  return name;
}

struct Mesh {
  std::vector<std::string_view> names;
  Dims sizes;
  Dims ids;
};

Mesh ReadMesh(Scanner& in) {
  Mesh mesh;
  const size_t start = in.offset();
  in.Expect("mesh");
  in.Expect("[");
  while (in.More("]")) {
    mesh.names.push_back(ReadAxisName(in));
    in.Expect("=");
    mesh.sizes.push_back(in.Integer());
  }
  const int64_t count = CountDevices(in, start, mesh.sizes);
  mesh.ids = AllDims(count);
  if (!in.Accept(",")) return mesh;
  in.Expect("device_ids");
  in.Expect("=");
  if (in.rest().starts_with("([")) {
    in.Expect("(");
    mesh.ids = ReadDeviceIota(in);
    in.Expect(")");
  } else {
    mesh.ids = ReadIntegers(in, "(", ")");
  }
  if (std::ssize(mesh.ids) != count) {
    in.Fail(start, {"the mesh needs ", std::to_string(count), " device_ids."});
  }
  return mesh;
}

// An axis or a part of one, in a mesh that is laid flat: `size` long, after
// axes whose sizes have the product `before`.
struct Stretch {
  int64_t before = 1;
  int64_t size = 1;
};

Stretch ReadAxis(Scanner& in, const Mesh& mesh) {
  const size_t start = in.offset();
  const size_t axis =
      std::ranges::find(mesh.names, ReadAxisName(in)) - mesh.names.begin();
  if (axis == mesh.names.size()) in.Fail(start, {"the mesh has no such axis."});
  if (!in.ok()) return {};
  Stretch part = {1, mesh.sizes[axis]};
  if (in.Accept(":")) {
    in.Expect("(");
    part.before = in.Integer();
    in.Expect(")");
    part.size = in.Integer();
    const int64_t end = CountDevices(in, start, {part.before, part.size});
    if (in.ok() && mesh.sizes[axis] % end != 0) {
      in.Fail(start, {"this part does not divide its axis."});
    }
    if (!in.ok()) return {};
  }
  for (size_t i = 0; i < axis; ++i) part.before *= mesh.sizes[i];
  return part;
}

std::vector<Dims> ReadMeshGroups(Scanner& in) {
  const Mesh mesh = ReadMesh(in);
  const size_t start = in.offset();
  std::vector<Stretch> axes;
  in.Expect("{");
  while (in.More("}")) {
    if (const Stretch axis = ReadAxis(in, mesh); axis.size > 1) {
      axes.push_back(axis);
    }
  }
  // The mesh is cut into the axes named, which go last, and the gaps between.
  Dims by_place = AllDims(axes.size());
  std::ranges::sort(by_place, {}, [&](int64_t i) { return axes[i].before; });
  Dims sizes;
  Dims gaps;
  Dims named(axes.size());
  int64_t covered = 1;
  int64_t group_size = 1;
  for (const int64_t i : by_place) {
    if (axes[i].before % covered != 0) in.Fail(start, {"these axes overlap."});
    if (!in.ok()) break;
    gaps.push_back(sizes.size());
    named[i] = sizes.size() + 1;
    sizes.insert(sizes.end(), {axes[i].before / covered, axes[i].size});
    covered = axes[i].before * axes[i].size;
    group_size *= axes[i].size;
  }
  if (!in.ok()) return {};
  gaps.push_back(sizes.size());
  sizes.push_back(mesh.ids.size() / covered);
  return Rows(TransposedIds(mesh.ids, sizes, Join(gaps, named)), group_size);
}

}  // namespace

DeviceLists ReadDeviceLists(Scanner& in) {
  DeviceLists devices;
  const size_t start = in.offset();
  if (in.Accept("{")) {
    while (in.More("}")) devices.lists.push_back(ReadDims(in));
    // Older dumps write one empty group for all devices.
    if (devices.lists == std::vector<Dims>(1)) devices.lists.clear();
    if (!devices.lists.empty()) return devices;
  } else {
    devices.lists = in.At('[') ? ReadIotaGroups(in) : ReadMeshGroups(in);
  }
  devices.spelling = in.Since(start);
  return devices;
}

}  // namespace xla_gpu
