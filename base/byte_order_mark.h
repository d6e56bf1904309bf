#ifndef XLA_GPU_BASE_BYTE_ORDER_MARK_H_
#define XLA_GPU_BASE_BYTE_ORDER_MARK_H_

#include <string_view>

namespace xla_gpu {

// What some editors put before UTF-8 text. The readers of text pass over it.
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace xla_gpu

#endif  // XLA_GPU_BASE_BYTE_ORDER_MARK_H_
