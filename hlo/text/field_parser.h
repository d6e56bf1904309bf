#ifndef XLA_GPU_HLO_TEXT_FIELD_PARSER_H_
#define XLA_GPU_HLO_TEXT_FIELD_PARSER_H_

#include "hlo/attribute_fields.h"
#include "hlo/attributes.h"
#include "hlo/text/expansion.h"
#include "hlo/text/scanner.h"

// Readers of the values of attributes. Errors are left in the scanner.

namespace xla_gpu {

// What follows `name=`.
void ReadField(Scanner& in, const Field& field, Expansion& expansion);

// `{1}: (0, {2}`, with which both a custom call's alias and a module's start.
OperandAlias ReadStartOfAlias(Scanner& in);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_TEXT_FIELD_PARSER_H_
