#ifndef XLA_GPU_TARGET_MMA_H_
#define XLA_GPU_TARGET_MMA_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/element_type.h"
#include "target/target.h"

namespace xla_gpu {

// How the threads of a warp share a matrix. Each bit of a thread's number, and
// of an element's number within that thread, moves it by a fixed step.
struct FragmentLayout {
  struct Place {
    int row = 0;
    int column = 0;
    bool operator==(const Place&) const = default;
  };

  int elements() const { return 1 << element_steps.size(); }  // Of a thread.
  Place PlaceOf(int thread, int element) const;
  Place Size() const;  // Of the matrix.
  FragmentLayout Transposed() const;

  std::vector<Place> thread_steps;  // Lowest bit first.
  std::vector<Place> element_steps;

  bool operator==(const FragmentLayout&) const = default;
};

// sums[m, n] += left[m, k] x right[k, n], by all the threads of a warp.
struct MmaIntrinsic {
  std::string name;  // As tuning specs write it.
  int m = 0;
  int n = 0;
  int k = 0;
  ElementType left_type = ElementType::kF16;
  ElementType right_type = ElementType::kF16;
  ElementType sum_type = ElementType::kF32;
  FragmentLayout left;
  FragmentLayout right;
  FragmentLayout sums;
  // Whether it rounds its factors, which are f32, to TF32.
  bool is_tf32 = false;
  // Whether the assembler widens its factors and issues other instructions.
  bool is_widened = false;
  // A virtual one is `parts` of the real one called `part`, each of which takes
  // the next elements of a thread's two factors. It only reorders k, which both
  // factors do alike. `part` is empty for a real one.
  int parts = 1;
  std::string part;
};

// Whether each thread has, of matrices laid out as `sums`, the very elements
// that it needs as `factor`, so that none has to leave its registers.
bool Feeds(const FragmentLayout& sums, const FragmentLayout& factor);

// Whether the sums of `intrinsic` feed one of its own factors, so that a second
// product can take them from registers.
inline bool ChainsProducts(const MmaIntrinsic& intrinsic) {
  return Feeds(intrinsic.sums, intrinsic.left) ||
         Feeds(intrinsic.sums, intrinsic.right);
}

// In an order that later releases only add to. They live as long as the
// process.
std::span<const MmaIntrinsic> IntrinsicsOf(const Target& target);
// Null if `target` has none of that name.
const MmaIntrinsic* FindIntrinsic(const Target& target, std::string_view name);

}  // namespace xla_gpu

#endif  // XLA_GPU_TARGET_MMA_H_
