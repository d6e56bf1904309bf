#include "hlo/text/device_iota.h"

#include <algorithm>
#include <string>
#include <utility>

#include "hlo/collectives.h"
#include "hlo/text/value_parser.h"

namespace xla_gpu {
namespace {

// A sharding has one for each dimension, and for three kinds of subgroup.
constexpr size_t kMaxSizes = Shape::kMaxRank + 3;

}  // namespace

int64_t CountDevices(Scanner& in, size_t start, const Dims& sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) {
    if (size < 1 || size > kMaxDevices / count || sizes.size() > kMaxSizes) {
      in.Fail(start, {"these must be up to ", std::to_string(kMaxSizes),
                      " positive sizes, for at most ",
                      std::to_string(kMaxDevices), " devices."});
      return 0;
    }
    count *= size;
  }
  return count;
}

Dims TransposedIds(const Dims& ids, const Dims& sizes,
                   const Dims& permutation) {
  const Dims strides = RowMajorStrides(sizes);
  Dims positions = {0};
  for (const int64_t d : permutation) {
    Dims finer;
    for (const int64_t position : positions) {
      for (int64_t i = 0; i < sizes[d]; ++i) {
        finer.push_back(position + i * strides[d]);
      }
    }
    positions = std::move(finer);
  }
  return Pick(ids, positions);
}

Dims ReadDeviceIota(Scanner& in) {
  const size_t start = in.offset();
  const Dims sizes = ReadIntegers(in, "[", "]");
  const int64_t count = CountDevices(in, start, sizes);
  const Dims in_order = AllDims(sizes.size());
  // After a space, a T may also start the name of the next instruction.
  const bool may_permute = in.adjacent() || in.rest().starts_with("T(");
  const Dims permutation =
      may_permute && in.Accept("T") ? ReadIntegers(in, "(", ")") : in_order;
  if (in.ok() && !std::ranges::is_permutation(permutation, in_order)) {
    in.Fail(start, {"T(...) must name each dimension before it once."});
  }
  return in.ok() ? TransposedIds(AllDims(count), sizes, permutation) : Dims();
}

}  // namespace xla_gpu
