#include "hlo/stablehlo/bytecode_reader.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "hlo/stablehlo/byte_reader.h"
#include "hlo/stablehlo/bytecode_tables.h"
#include "hlo/stablehlo/versioned_operations.h"

namespace xla_gpu::stablehlo {
namespace {

// The first version of the container to have each feature.
constexpr uint64_t kHasDialectVersions = 1;
constexpr uint64_t kHasRegionSections = 2;
constexpr uint64_t kHasUseOrders = 3;
constexpr uint64_t kHasOptionalArgumentLocations = 4;
constexpr uint64_t kHasProperties = 5;
constexpr uint64_t kNewestContainer = 6;

enum Section : uint8_t {
  kStrings = 0,
  kDialects = 1,
  kAttributeData = 2,
  kAttributeSizes = 3,
  kOperations = 4,
  kResourceData = 5,
  kResourceSizes = 6,
  kProperties = 8,
  kSectionCount = 9,
};

// The bits that say which parts an operation has.
enum Part : uint8_t {
  kDictionaryPart = 0x01,
  kResultsPart = 0x02,
  kOperandsPart = 0x04,
  kSuccessorsPart = 0x08,
  kRegionsPart = 0x10,
  kUseOrdersPart = 0x20,
  kPropertiesPart = 0x40,
};

constexpr ValueId kUndefined = -1;
constexpr size_t kLongestName = 64;

// The properties of Shardy's operations, where they matter.
constexpr std::pair<std::string_view, std::string_view> kShardyAttributes[] = {
    {"sdy.constant", "value"},
    {"sdy.manual_computation", "in_shardings manual_axes out_shardings"},
    {"sdy.mesh", "mesh sym_name"},
    {"sdy.reshard", "sharding"},
    {"sdy.sharding_constraint", "sharding"},
    {"sdy.sharding_group", "group_id"},
};

struct OperationKind {
  std::string_view name;
  std::vector<std::string_view> attributes;
  bool is_versioned = false;
};

// What the numbers of operands stand for. Each region reserves numbers for all
// of its own values, after those of the regions around it.
struct Numbering {
  std::vector<ValueId> values;
  size_t next = 0;  // For the next value of the innermost region.
};

class BytecodeReader {
 public:
  BytecodeReader(std::string_view bytes, Program& program)
      : bytes_(bytes), program_(program) {}

  absl::Status Read(std::string_view file_name) {
    const std::vector<ByteReader> sections = ReadSections();
    ReadStrings(sections[kStrings]);
    ReadDialects(sections[kDialects]);
    ReadResources(sections[kResourceSizes], sections[kResourceData]);
    ReadAttributesAndTypes(sections[kAttributeSizes], sections[kAttributeData],
                           tables_, program_);
    ReadPropertyBlobs(sections[kProperties]);
    ByteReader in = sections[kOperations];
    Numbering numbering;
    ReadBlock(in, numbering, program_.top());
    if (in.ok()) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat(file_name, ":1:", fault_.at - bytes_.data() + 1,
                     ": error: ", fault_.message));
  }

 private:
  // A section that the file lacks is empty.
  std::vector<ByteReader> ReadSections() {
    ByteReader in(bytes_, fault_);
    std::vector<ByteReader> sections(
        kSectionCount, ByteReader(bytes_.substr(bytes_.size()), fault_));
    in.Bytes(kBytecodeMagic.size());
    version_ = in.VarInt();
    producer_ = Excerpt(in.CString());
    if (version_ > kNewestContainer) {
      FailTooNew(in, absl::StrCat("version ", version_, " of MLIR's bytecode"));
    }
    while (!in.at_end()) {
      const auto [id, section] = ReadSection(in);
      if (id >= kSectionCount) in.FailDamaged("it has an unknown section");
      if (in.ok()) sections[id] = section;
    }
    return sections;
  }

  std::pair<uint8_t, ByteReader> ReadSection(ByteReader& in) const {
    constexpr uint8_t kIsAligned = 0x80;
    const uint8_t id = in.Byte();
    const uint64_t size = in.VarInt();
    if ((id & kIsAligned) != 0) SkipPadding(in, in.VarInt());
    return {id & ~kIsAligned, in.Part(size)};
  }

  void SkipPadding(ByteReader& in, uint64_t alignment) const {
    if (alignment == 0) return;
    const uint64_t excess = (in.rest().data() - bytes_.data()) % alignment;
    in.Bytes((alignment - excess) % alignment);
  }

  void FailTooNew(ByteReader& in, std::string_view what) const {
    in.Fail(absl::StrCat("this file, from ", producer_, ", uses ", what,
                         ", which is not known here. Serialise it for "
                         "StableHLO ",
                         kNewestVersion, " or earlier."));
  }

  void ReadStrings(ByteReader in) {
    std::vector<uint64_t> sizes(in.Count());
    for (uint64_t& size : sizes) size = in.VarInt();
    std::ranges::reverse(sizes);
    tables_.strings.reserve(sizes.size());
    for (uint64_t size : sizes) {
      // The size counts a closing zero.
      tables_.strings.push_back(in.Bytes(size).substr(0, size - 1));
    }
  }

  // A number that has carried a flag since version `since` of the container.
  ByteReader::Flagged ReadFlagged(ByteReader& in, uint64_t since,
                                  bool flag_before) const {
    if (version_ >= since) return in.FlaggedVarInt();
    return {in.VarInt(), flag_before};
  }

  void ReadDialects(ByteReader in) {
    tables_.dialects.resize(in.Count());
    for (std::string_view& dialect : tables_.dialects) {
      const auto [name, has_version] =
          ReadFlagged(in, kHasDialectVersions, false);
      dialect = in.At(tables_.strings, name);
      if (has_version) ReadSection(in);
    }
    if (version_ >= kHasOptionalArgumentLocations) in.VarInt();  // A total.
    while (!in.at_end()) {
      const std::string_view dialect = in.At(tables_.dialects, in.VarInt());
      for (size_t left = in.Count(); left > 0 && in.ok(); --left) {
        const uint64_t name = ReadFlagged(in, kHasProperties, false).value;
        kinds_.push_back(
            KindOf(dialect.substr(0, kLongestName),
                   in.At(tables_.strings, name).substr(0, kLongestName), in));
      }
    }
  }

  OperationKind KindOf(std::string_view dialect, std::string_view name,
                       ByteReader& in) {
    std::string full_name = absl::CHexEscape(absl::StrCat(dialect, ".", name));
    if (dialect == "vhlo") {
      if (auto versioned = FindVersionedOperation(name)) {
        return {program_.Keep(absl::CHexEscape(versioned->name)),
                std::move(versioned->attributes), /*is_versioned=*/true};
      }
      FailTooNew(in, full_name);
    } else if (dialect == "stablehlo" || dialect == "func") {
      in.Fail(absl::StrCat(
          "this bytecode has ", full_name,
          ", whose encoding changes from one release to the next. Write a "
          "portable artifact instead, with jax.export or "
          "stablehlo.serialize_portable_artifact, or write the text."));
    }
    for (const auto& [known, attributes] : kShardyAttributes) {
      if (known == full_name) return {known, absl::StrSplit(attributes, ' ')};
    }
    return {program_.Keep(std::move(full_name))};
  }

  // They come in groups. Attributes count only those of dialects, which follow
  // the groups of other owners.
  void ReadResources(ByteReader sizes, ByteReader data) {
    if (sizes.at_end()) return;
    const uint64_t other_groups = sizes.VarInt();
    for (uint64_t group = 0; !sizes.at_end(); ++group) {
      sizes.VarInt();  // The owner.
      for (size_t left = sizes.Count(); left > 0 && sizes.ok(); --left) {
        sizes.VarInt();  // The name.
        const ByteReader entry = data.Part(sizes.VarInt());
        const bool is_blob = sizes.Byte() == 0;
        if (group < other_groups) continue;
        tables_.resources.push_back(is_blob ? ReadBlob(entry) : "");
      }
    }
  }

  // One whose data was elided is empty.
  std::string_view ReadBlob(ByteReader in) const {
    if (in.at_end()) return "";
    const uint64_t alignment = in.VarInt();
    const uint64_t size = in.VarInt();
    SkipPadding(in, alignment);
    return in.Bytes(size);
  }

  void ReadPropertyBlobs(ByteReader in) {
    if (in.at_end()) return;
    blobs_.resize(in.Count());
    for (std::string_view& blob : blobs_) blob = in.Bytes(in.VarInt());
  }

  const Attribute* ReadAttribute(ByteReader& in) {
    return in.At(tables_.attributes, in.VarInt());
  }

  ValueId Define(ByteReader& in, uint64_t type, Numbering& numbering) {
    const ValueId value = program_.AddValue(in.At(tables_.types, type));
    if (numbering.next < numbering.values.size()) {
      numbering.values[numbering.next++] = value;
    } else {
      in.FailDamaged("a region has more values than it declares");
    }
    return value;
  }

  // The order of each value's uses has no bearing on what is computed.
  static void SkipUseOrders(ByteReader& in, size_t value_count) {
    for (size_t left = value_count > 1 ? in.Count() : 1; left > 0; --left) {
      if (value_count > 1) in.VarInt();
      for (size_t uses = in.Bounded(in.FlaggedVarInt().value); uses > 0;
           --uses) {
        in.VarInt();
      }
    }
  }

  void ReadArguments(ByteReader& in, Numbering& numbering, Region& region) {
    for (size_t left = in.Count(); left > 0 && in.ok(); --left) {
      const auto [type, has_location] =
          ReadFlagged(in, kHasOptionalArgumentLocations, true);
      region.arguments.push_back(Define(in, type, numbering));
      region.argument_places.push_back(
          {.location = has_location ? ReadAttribute(in) : nullptr});
    }
    if (version_ >= kHasUseOrders && in.Byte() != 0) {
      SkipUseOrders(in, region.arguments.size());
    }
  }

  void ReadBlock(ByteReader& in, Numbering& numbering, Region& region) {
    const auto [count, has_arguments] = in.FlaggedVarInt();
    if (has_arguments) ReadArguments(in, numbering, region);
    for (uint64_t i = 0; i < count && in.ok(); ++i) {
      ReadOperation(in, numbering, region.operations.emplace_back());
    }
  }

  void ReadRegion(ByteReader& in, Numbering& numbering, Region& region) {
    const uint64_t blocks = in.VarInt();
    if (blocks == 0) return;
    if (blocks > 1) in.FailDamaged("a region has several blocks");
    const size_t outer_count = numbering.values.size();
    const size_t outer_next = std::exchange(numbering.next, outer_count);
    numbering.values.resize(outer_count + in.Count(), kUndefined);
    ReadBlock(in, numbering, region);
    numbering.values.resize(outer_count);
    numbering.next = outer_next;
  }

  void ReadRegions(ByteReader& in, Numbering& numbering, Operation& operation) {
    const auto [count, is_isolated] = in.FlaggedVarInt();
    if (++depth_ > kMaxNesting) {
      in.Fail(absl::StrCat("regions nest more than ", kMaxNesting, " deep."));
    }
    std::optional<ByteReader> section;
    if (is_isolated && version_ >= kHasRegionSections) {
      section = ReadSection(in).second;
    }
    Numbering fresh;
    for (uint64_t i = 0; i < count && in.ok(); ++i) {
      ReadRegion(section ? *section : in, is_isolated ? fresh : numbering,
                 operation.regions.emplace_back());
    }
    --depth_;
  }

  void ReadProperties(ByteReader in, const OperationKind& kind,
                      Operation& operation) {
    if (kind.name == "builtin.module") {
      if (const auto [name, has_name] = in.FlaggedVarInt(); has_name) {
        operation.properties = {{"sym_name", in.At(tables_.attributes, name)}};
      }
      return;
    }
    for (std::string_view name : kind.attributes) {
      const Attribute* value = ReadAttribute(in);
      // An attribute that is not set holds the type `none`.
      if (in.ok() &&
          (value->kind != Attribute::Kind::kKeyword || value->text != "none")) {
        operation.properties.push_back({name, value});
      }
    }
    if (kind.is_versioned && !in.at_end()) {
      FailTooNew(in, absl::StrCat("further attributes of ", kind.name));
    }
  }

  void ReadOperation(ByteReader& in, Numbering& numbering,
                     Operation& operation) {
    const uint64_t kind = in.VarInt();
    if (kind >= kinds_.size()) in.FailDamaged("an operation has no name");
    if (!in.ok()) return;
    operation.name = kinds_[kind].name;
    const uint8_t parts = in.Byte();
    operation.place.location = ReadAttribute(in);
    if ((parts & kDictionaryPart) != 0) {
      operation.dictionary = ReadAttribute(in);
    }
    if ((parts & kPropertiesPart) != 0) {
      ReadProperties({in.At(blobs_, in.VarInt()), fault_}, kinds_[kind],
                     operation);
    }
    if ((parts & kResultsPart) != 0) operation.results.resize(in.Count());
    for (ValueId& result : operation.results) {
      result = Define(in, in.VarInt(), numbering);
    }
    if ((parts & kOperandsPart) != 0) operation.operands.resize(in.Count());
    for (ValueId& operand : operation.operands) {
      operand = in.At(numbering.values, in.VarInt());
      if (operand == kUndefined) in.FailDamaged("a value is used too early");
    }
    if ((parts & kSuccessorsPart) != 0) in.FailDamaged("an operation branches");
    if ((parts & kUseOrdersPart) != 0) {
      SkipUseOrders(in, operation.results.size());
    }
    if ((parts & kRegionsPart) != 0) ReadRegions(in, numbering, operation);
  }

  std::string_view bytes_;
  Program& program_;
  BytecodeFault fault_;
  uint64_t version_ = 0;
  std::string producer_;
  BytecodeTables tables_;
  std::vector<OperationKind> kinds_;
  std::vector<std::string_view> blobs_;
  int depth_ = 0;
};

}  // namespace

absl::Status ReadBytecode(std::string_view bytes, std::string_view file_name,
                          Program& program) {
  return BytecodeReader(bytes, program).Read(file_name);
}

}  // namespace xla_gpu::stablehlo
