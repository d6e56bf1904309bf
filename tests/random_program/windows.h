#ifndef XLA_GPU_TESTS_RANDOM_PROGRAM_WINDOWS_H_
#define XLA_GPU_TESTS_RANDOM_PROGRAM_WINDOWS_H_

#include <cstdint>

#include "hlo/attributes.h"
#include "tests/random_program/dice.h"

namespace xla_gpu::random_program {

// How many places `w` takes along a dimension of `size`.
int64_t Places(int64_t size, const WindowDim& w);

// A `plain` one has no dilation, and no place that sees only padding.
WindowDim ChooseWindowDim(Dice& dice, int64_t size, bool plain);

int64_t WindowElements(const Window& window);

}  // namespace xla_gpu::random_program

#endif  // XLA_GPU_TESTS_RANDOM_PROGRAM_WINDOWS_H_
