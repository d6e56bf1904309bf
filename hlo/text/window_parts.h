#ifndef XLA_GPU_HLO_TEXT_WINDOW_PARTS_H_
#define XLA_GPU_HLO_TEXT_WINDOW_PARTS_H_

#include <cstdint>
#include <string_view>

#include "hlo/attributes.h"

namespace xla_gpu {

// The parts of `window={size=3x3 pad=1_1x1_1}`, in the order of printing.
struct WindowPart {
  std::string_view name;
  int64_t WindowDim::* first;   // Null for the reversal, which is a bool.
  int64_t WindowDim::* second;  // What follows an underscore, if anything.
};

inline constexpr WindowPart kWindowParts[] = {
    {"size", &WindowDim::size},
    {"stride", &WindowDim::stride},
    {"pad", &WindowDim::pad_low, &WindowDim::pad_high},
    {"lhs_dilate", &WindowDim::lhs_dilate},
    {"rhs_dilate", &WindowDim::rhs_dilate},
    {"rhs_reversal"},
};

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_TEXT_WINDOW_PARTS_H_
