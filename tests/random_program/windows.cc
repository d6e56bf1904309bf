#include "tests/random_program/windows.h"

namespace xla_gpu::random_program {

int64_t Places(int64_t size, const WindowDim& w) {
  const int64_t base =
      (size == 0 ? 0 : (size - 1) * w.lhs_dilate + 1) + w.pad_low + w.pad_high;
  const int64_t extent = (w.size - 1) * w.rhs_dilate + 1;
  return extent > base ? 0 : (base - extent) / w.stride + 1;
}

WindowDim ChooseWindowDim(Dice& dice, int64_t size, bool plain) {
  WindowDim w = {.size = dice.Between(1, 3),
                 .stride = dice.OneOf({1, 1, 2, 3})};
  if (dice.Chance(60)) {
    w.pad_low = plain ? dice.Between(0, w.size - 1) : dice.Between(-1, 2);
    w.pad_high = plain ? dice.Between(0, w.size - 1) : dice.Between(-1, 2);
  }
  if (!plain && dice.Chance(20)) w.lhs_dilate = dice.Between(2, 3);
  if (!plain && dice.Chance(20)) w.rhs_dilate = dice.Between(2, 3);
  return size == 0 || Places(size, w) == 0 ? WindowDim() : w;
}

int64_t WindowElements(const Window& window) {
  int64_t count = 1;
  for (const WindowDim& w : window) count *= w.size;
  return count;
}

}  // namespace xla_gpu::random_program
