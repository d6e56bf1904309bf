#ifndef XLA_GPU_CODEGEN_KERNEL_WORDS_H_
#define XLA_GPU_CODEGEN_KERNEL_WORDS_H_

#include "codegen/kernel/kernel_builder.h"

// Elements as memory holds them, packed into lanes of u32. Factors travel so
// from memory to a matrix instruction, and are never widened. The elements must
// fill whole words.

namespace xla_gpu {

inline constexpr int kWordBytes = 4;

// Rounds `x`, which is as registers hold elements, to `type`.
Value ToWords(KernelBuilder& b, const Value& x, ElementType type);

// The same memory as unsigned integers, to move any number of elements as is.
Array BitsOf(const Array& array);

// The elements at the lanes of `at`, in as few accesses as they allow. Those
// for which `is_inside` is false are not read, may lie outside `array`, and are
// zeros. It is empty, a scalar, or has the lanes of `at`.
Value LoadWords(KernelBuilder& b, const Array& array, const Index& at,
                const Value& is_inside = {});
void StoreWords(KernelBuilder& b, const Array& array, const Index& at,
                const Value& words);

// Whether the lanes of `at` are adjacent, and aligned to all of them together.
bool IsWholeVector(const Index& at);

// `LoadWords` from global memory, then `StoreWords` to shared memory. It runs
// in the background where the target can do that, both indices are whole
// vectors of 4, 8 or 16 bytes, and `is_inside` has at most one lane.
void StartCopy(KernelBuilder& b, const Array& to, const Index& to_at,
               const Array& from, const Index& from_at,
               const Value& is_inside = {});
// Makes a group of the copies that this thread has started, even of none.
void CommitCopies(KernelBuilder& b);
// Waits for all but this thread's last `pending` groups. Other threads see
// their data after the next barrier.
void WaitForCopies(KernelBuilder& b, int pending);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_KERNEL_WORDS_H_
