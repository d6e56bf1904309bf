#include "tests/sim/ptx/special_registers.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string_view>

#include "tests/sim/ptx/block.h"

namespace xla_gpu::sim {
namespace {

std::array<uint32_t, 3> Sizes(Extent extent) {
  return {extent.x, extent.y, extent.z};
}

uint32_t SpecialValue(const Block& block, const SpecialRegister& special,
                      int warp, int lane) {
  const LaneMask below = LaneBit(lane) - 1;
  switch (special.which) {
    case Special::kThread:
      return Coordinates(warp * kLanes + lane,
                         block.launch.block)[special.axis];
    case Special::kBlockSize:
      return Sizes(block.launch.block)[special.axis];
    case Special::kBlock:
      return block.index[special.axis];
    case Special::kGridSize:
      return Sizes(block.launch.grid)[special.axis];
    case Special::kLane:
      return lane;
    case Special::kWarp:
      return warp;
    case Special::kLaneMaskEq:
      return LaneBit(lane);
    case Special::kLaneMaskLt:
      return below;
    case Special::kLaneMaskLe:
      return below | LaneBit(lane);
    case Special::kLaneMaskGt:
      return ~(below | LaneBit(lane));
    case Special::kLaneMaskGe:
      return ~below;
    case Special::kDynamicSharedBytes:
      return block.launch.dynamic_shared_bytes;
  }
  return 0;
}

}  // namespace

std::optional<SpecialRegister> FindSpecialRegister(std::string_view name) {
  // In the order of `Special`. The first four have an axis.
  constexpr std::string_view kNames[] = {
      "%tid",         "%ntid",        "%ctaid",       "%nctaid",
      "%laneid",      "%warpid",      "%lanemask_eq", "%lanemask_lt",
      "%lanemask_le", "%lanemask_gt", "%lanemask_ge", "%dynamic_smem_size"};
  const bool has_axis =
      name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z");
  const size_t index =
      std::ranges::find(kNames,
                        name.substr(0, name.size() - (has_axis ? 2 : 0))) -
      kNames;
  if (index == std::size(kNames) || has_axis != (index < 4)) {
    return std::nullopt;
  }
  return SpecialRegister{static_cast<Special>(index),
                         has_axis ? name.back() - 'x' : 0};
}

void WriteSpecialRegisters(Warp& warp) {
  const Block& block = *warp.block;
  for (const SpecialRegister& special : block.program.special_registers) {
    uint64_t* values = warp.Write(special.slot);
    ForEachLane(warp.live, [&](int i) {
      values[i] = SpecialValue(block, special, warp.index, i);
    });
  }
}

}  // namespace xla_gpu::sim
