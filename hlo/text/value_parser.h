#ifndef XLA_GPU_HLO_TEXT_VALUE_PARSER_H_
#define XLA_GPU_HLO_TEXT_VALUE_PARSER_H_

#include <string_view>

#include "hlo/shape.h"
#include "hlo/text/scanner.h"

// Readers of shapes and lists of integers. Errors are left in the scanner.

namespace xla_gpu {

// The result is within `Shape`'s limits, even after an error.
Shape ReadShape(Scanner& in);
// Whether one comes next, rather than a name or a number.
bool AtArrayShape(const Scanner& in);

// `1,2,3` between the two brackets.
Dims ReadIntegers(Scanner& in, std::string_view open, std::string_view close);
// `{1,2,3}`
Dims ReadDims(Scanner& in);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_TEXT_VALUE_PARSER_H_
