#ifndef XLA_GPU_HLO_DATA_RANDOM_LITERAL_H_
#define XLA_GPU_HLO_DATA_RANDOM_LITERAL_H_

#include <random>

#include "hlo/literal.h"

namespace xla_gpu {

// A plausible input: floats in [-1, 1], and integers from 0 to 7, which make
// valid indices and short loops. The same seed gives the same values anywhere.
Literal RandomLiteral(const Shape& shape, std::mt19937_64& random);

// The same for an array, but the floats of a matrix shrink with its height, as
// a model's weights do. Otherwise each layer would amplify rounding errors.
Literal RandomArgument(const Shape& shape, std::mt19937_64& random);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_DATA_RANDOM_LITERAL_H_
