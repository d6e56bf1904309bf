#ifndef XLA_GPU_HLO_STABLEHLO_BYTECODE_TYPES_H_
#define XLA_GPU_HLO_STABLEHLO_BYTECODE_TYPES_H_

#include <span>
#include <string_view>
#include <vector>

#include "hlo/stablehlo/byte_reader.h"
#include "hlo/stablehlo/program.h"

namespace xla_gpu::stablehlo {

// An attribute or a type, as it lies in a file of bytecode.
struct TableEntry {
  std::string_view dialect;
  // Otherwise it is its own text, which the dialect has no shorter form for.
  bool is_encoded = false;
  ByteReader in;
};

// The type of each entry. After a fault, some may be null.
std::vector<const Type*> DecodeTypes(std::span<const TableEntry> entries,
                                     Program& program);

}  // namespace xla_gpu::stablehlo

#endif  // XLA_GPU_HLO_STABLEHLO_BYTECODE_TYPES_H_
