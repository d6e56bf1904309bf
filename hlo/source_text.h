#ifndef XLA_GPU_HLO_SOURCE_TEXT_H_
#define XLA_GPU_HLO_SOURCE_TEXT_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "hlo/instruction.h"

namespace xla_gpu {

// The text that a module was read from, kept so that messages can quote it.
class SourceText {
 public:
  SourceText(std::string file_name, std::string text);

  const std::string& file_name() const { return file_name_; }
  std::string_view text() const { return text_; }

  // Lines and columns count from 1, and columns in bytes.
  Location Locate(size_t offset) const;

  // "file:line:column: severity: message", then the line of text and a caret.
  std::string Describe(Location location, std::string_view severity,
                       std::string_view message) const;

 private:
  std::string file_name_;
  std::string text_;
  std::vector<size_t> line_starts_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_SOURCE_TEXT_H_
