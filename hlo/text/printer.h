#ifndef XLA_GPU_HLO_TEXT_PRINTER_H_
#define XLA_GPU_HLO_TEXT_PRINTER_H_

#include <string>

#include "hlo/module.h"

namespace xla_gpu {

// XLA's text syntax. A printed module parses to one that prints the same.
std::string PrintHlo(const Module& module);
std::string PrintHlo(const Computation& computation);
std::string PrintHlo(const Instruction& instruction);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_TEXT_PRINTER_H_
