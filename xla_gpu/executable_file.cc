#include "xla_gpu/executable_file.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/byte_stream.h"
#include "base/status_macros.h"
#include "codegen/lowering/host_processor.h"
#include "thunks/encoding.h"
#include "xla_gpu/shape_text.h"

namespace xla_gpu {
namespace {

// The high bit and the line ends show up a transfer as text.
constexpr std::string_view kMagic = "\x89XLAGPU\r\n\x1A\n";
constexpr int64_t kFormatVersion = 1;

// What follows the header. Any release can compile the HLO with the options, so
// only a new format version may change the members up to `machine`.
struct Contents {
  std::string_view target_name;
  // "sm_90" or "gfx942"; empty for the host.
  std::string_view architecture;
  std::string_view hlo;
  std::vector<std::string> options;  // Names and values by turns.
  // What can use `product` as it is.
  std::string_view machine;
  std::string_view product;

  friend auto Members(Contents& x) {
    return std::tie(x.target_name, x.architecture, x.hlo, x.options, x.machine,
                    x.product);
  }
};

struct Product {
  std::string_view program;
  std::string_view optimized_hlo;
  std::vector<std::string> argument_shapes;
  std::vector<std::string> result_shapes;
  std::vector<std::string> remarks;
  std::vector<std::string> argument_shardings;
  std::vector<std::string> result_shardings;

  friend auto Members(Product& x) {
    return std::tie(x.program, x.optimized_hlo, x.argument_shapes,
                    x.result_shapes, x.remarks, x.argument_shardings,
                    x.result_shardings);
  }
};

uint32_t Checksum(int64_t version, std::string_view payload) {
  return static_cast<uint32_t>(
      absl::ExtendCrc32c(absl::ComputeCrc32c(absl::StrCat(version)), payload));
}

// Host code uses every instruction that its processor has.
std::string MachineOf(const Target& target) {
  const bool is_host = target.instruction_set == InstructionSet::kHost;
  return absl::StrCat(
      "layout ", kProgramLayout,
      is_host ? absl::StrCat(" ", target.name, " ", DescribeHostProcessor())
              : "");
}

// Paths say nothing about the program, and a file must not choose where its
// loader reads and writes.
bool IsStored(const OptionInfo& option) {
  return option.affects_compiling && option.name != "dump_to" &&
         option.name != "kernel_cache" && option.name != "tuning_spec";
}

// One that a later release added can only tune the program, and is left out.
Options ReadOptions(const Contents& contents) {
  Options options;
  for (size_t i = 0; i + 1 < contents.options.size(); i += 2) {
    for (const OptionInfo& option : ListOptions()) {
      if (option.name != contents.options[i] || !IsStored(option)) continue;
      SetOption(options, option.name, contents.options[i + 1]).IgnoreError();
    }
  }
  return options;
}

// Whether the description of the arguments and results is the program's.
bool Agree(const Executable::Info& info, const Program& program) {
  const auto is_array_of = [](const Shape& shape, int64_t bytes) {
    return shape.is_array() && shape.byte_size() == bytes;
  };
  const auto fit = [](const std::vector<std::string>& shardings, size_t count) {
    return shardings.empty() || shardings.size() == count;
  };
  return std::ranges::equal(info.argument_shapes, program.argument_bytes,
                            is_array_of) &&
         std::ranges::equal(info.result_shapes, program.results, is_array_of,
                            {}, &Program::Result::bytes) &&
         fit(info.argument_shardings, info.argument_shapes.size()) &&
         fit(info.result_shardings, info.result_shapes.size());
}

absl::Status Damaged(std::string_view file_name, std::string_view cause) {
  return absl::DataLossError(
      absl::StrFormat("%s: error: the executable is damaged: %s. Copy it again "
                      "as binary data, or compile it again.",
                      file_name, cause));
}

absl::StatusOr<Contents> Unwrap(std::string_view file, std::string_view name) {
  if (!IsExecutableFile(file)) {
    return absl::DataLossError(absl::StrFormat(
        "%s: error: this is not an executable. `hlo-opt --emit` writes one.",
        name));
  }
  if (!file.starts_with(kMagic)) {
    return Damaged(name, "its first bytes have changed");
  }
  ByteReader header(file.substr(kMagic.size()));
  const auto version = header.Next<int64_t>();
  const auto checksum = header.Next<uint64_t>();
  const auto payload = header.Next<std::string_view>();
  if (!header.ok()) return Damaged(name, "it is cut short");
  if (payload.end() != file.end()) {
    return Damaged(name, "it goes on past its end");
  }
  if (checksum != Checksum(version, payload)) {
    return Damaged(name, "its checksum is wrong");
  }
  if (version != kFormatVersion) {
    return absl::FailedPreconditionError(
        absl::StrFormat("%s: error: the executable has format version %d, but "
                        "this release reads up to %d. Upgrade xla_gpu.",
                        name, version, kFormatVersion));
  }
  ByteReader in(payload);
  auto contents = in.Next<Contents>();
  if (!in.ok()) return Damaged(name, "its parts do not fit");
  return contents;
}

absl::StatusOr<Compilation> ReadProduct(const Contents& contents,
                                        std::string_view name,
                                        const Target& target) {
  ByteReader in(contents.product);
  auto product = in.Next<Product>();
  std::optional<Program> program = DecodeProgram(product.program);
  if (!in.ok() || !program) return Damaged(name, "its program is malformed");
  Compilation compilation = {
      .program = *std::move(program),
      .info = {.remarks = std::move(product.remarks),
               .argument_shardings = std::move(product.argument_shardings),
               .result_shardings = std::move(product.result_shardings)},
      .source_hlo = [text = std::string(contents.hlo)] { return text; },
      .optimized_hlo =
          [text = std::string(product.optimized_hlo)] { return text; }};
  compilation.program.target = target;
  ASSIGN_OR_RETURN(compilation.info.argument_shapes,
                   ParseArrayShapes(product.argument_shapes));
  ASSIGN_OR_RETURN(compilation.info.result_shapes,
                   ParseArrayShapes(product.result_shapes));
  if (!Agree(compilation.info, compilation.program)) {
    return Damaged(name, "its shapes are not those of its program");
  }
  DescribeProgram(compilation.program, compilation.info);
  return compilation;
}

}  // namespace

bool IsExecutableFile(std::string_view contents) {
  constexpr size_t kNameEnd = 7;
  return contents.starts_with(kMagic.substr(0, kNameEnd));
}

std::string WriteExecutableFile(const Compilation& compilation) {
  const Executable::Info& info = compilation.info;
  ByteWriter product;
  product.Write(Product{
      EncodeProgram(compilation.program), compilation.optimized_hlo(),
      ShapesToText(info.argument_shapes), ShapesToText(info.result_shapes),
      info.remarks, info.argument_shardings, info.result_shardings});
  std::vector<std::string> options;
  for (const OptionInfo& option : ListOptions()) {
    if (!IsStored(option)) continue;
    options.emplace_back(option.name);
    options.push_back(GetOption(compilation.options, option.name));
  }
  const Target& target = compilation.program.target;
  ByteWriter payload;
  payload.Write(Contents{target.name, target.architecture,
                         compilation.source_hlo(), std::move(options),
                         MachineOf(target), product.bytes()});
  ByteWriter file;
  file.bytes() = kMagic;
  file.Write(kFormatVersion, Checksum(kFormatVersion, payload.bytes()),
             payload.bytes());
  return std::move(file.bytes());
}

absl::StatusOr<Compilation> ReadExecutableFile(std::string_view file,
                                               std::string_view file_name,
                                               const Target& target,
                                               Recompile recompile) {
  ASSIGN_OR_RETURN(const Contents contents, Unwrap(file, file_name));
  if (contents.architecture != target.architecture) {
    const auto describe = [](std::string_view name,
                             std::string_view architecture) {
      return architecture.empty() ? std::string("the host")
                                  : absl::StrCat(name, " (", architecture, ")");
    };
    return absl::FailedPreconditionError(absl::StrFormat(
        "%s: error: the executable was compiled for %s, but the device is %s. "
        "Choose that device, or compile for this one: `hlo-opt` reads the HLO "
        "in the file.",
        file_name, describe(contents.target_name, contents.architecture),
        describe(target.name, target.architecture)));
  }
  const Options options = ReadOptions(contents);
  if (contents.machine == MachineOf(target)) {
    ASSIGN_OR_RETURN(Compilation compilation,
                     ReadProduct(contents, file_name, target));
    compilation.options = options;
    return compilation;
  }
  ASSIGN_OR_RETURN(const auto module,
                   ParseModule(std::string(contents.hlo), file_name));
  return recompile(*module, options);
}

absl::StatusOr<Compilation> ReadExecutableFile(std::string_view file,
                                               std::string_view file_name,
                                               const Target& target) {
  return ReadExecutableFile(file, file_name, target,
                            [&](const Module& module, const Options& options) {
                              return CompileFor(module, target, options);
                            });
}

absl::StatusOr<std::string_view> HloInExecutableFile(
    std::string_view file, std::string_view file_name) {
  ASSIGN_OR_RETURN(const Contents contents, Unwrap(file, file_name));
  return contents.hlo;
}

}  // namespace xla_gpu
