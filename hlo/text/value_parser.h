#ifndef XLA_GPU_HLO_TEXT_VALUE_PARSER_H_
#define XLA_GPU_HLO_TEXT_VALUE_PARSER_H_

#include "hlo/attribute_fields.h"
#include "hlo/attributes.h"
#include "hlo/shape.h"
#include "hlo/text/scanner.h"

// Readers of the values within an instruction. Errors are left in the scanner.

namespace xla_gpu {

// The result is within `Shape`'s limits, even after an error.
Shape ReadShape(Scanner& in);
// `{1,2,3}`
Dims ReadDims(Scanner& in);
// What follows `name=`.
void ReadField(Scanner& in, const Field& field);
// What is between a constant's parentheses. Sets `has_elision` if any part of
// it is written `{...}`.
ConstantAttrs ReadConstant(Scanner& in, const Shape& shape, bool& has_elision);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_TEXT_VALUE_PARSER_H_
