#ifndef XLA_GPU_HLO_TEXT_LITERAL_PARSER_H_
#define XLA_GPU_HLO_TEXT_LITERAL_PARSER_H_

#include "hlo/attributes.h"
#include "hlo/shape.h"
#include "hlo/text/expansion.h"
#include "hlo/text/scanner.h"

// Readers of numbers and arrays of them. Errors are left in the scanner.

namespace xla_gpu {

double ReadDouble(Scanner& in);

// What is between a constant's parentheses. `has_elision` is set if it, or a
// part of it, is written `{...}`.
ConstantAttrs ReadConstant(Scanner& in, const Shape& shape,
                           Expansion& expansion, bool& has_elision);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_TEXT_LITERAL_PARSER_H_
