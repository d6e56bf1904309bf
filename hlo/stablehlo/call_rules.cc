// The rules for calls, composites and custom calls.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "hlo/require.h"
#include "hlo/stablehlo/rules.h"
#include "hlo/stablehlo/shardings.h"

namespace xla_gpu::stablehlo {
namespace {

using enum Opcode;
using Kind = Attribute::Kind;

absl::StatusOr<Values> CallOf(Site& site, std::string_view attribute) {
  ASSIGN_OR_RETURN(Computation * callee,
                   site.translator().Function(site.String(attribute)));
  return site.Finish(kCall, site.operands(), {}, {callee});
}

absl::StatusOr<Values> Call(Site& site) { return CallOf(site, "callee"); }

// The operations of CHLO that HLO has too travel in bytecode as composites, or
// in older files as custom calls. Nothing if `name` is not one of them.
std::optional<Opcode> NativeOpcode(std::string_view name) {
  constexpr Opcode kNative[] = {kAcos, kAcosh, kAsin, kAsinh, kAtanh, kCosh,
                                kErf,  kMulhi, kSinh, kTan,   kTopK};
  if (!absl::ConsumePrefix(&name, "chlo.") &&
      !absl::ConsumePrefix(&name, "mhlo.")) {
    return std::nullopt;
  }
  const std::optional<Opcode> opcode =
      name == "top_k" ? kTopK : ParseOpcode(name);
  return opcode && std::ranges::count(kNative, *opcode) > 0 ? opcode
                                                            : std::nullopt;
}

// `attributes` is a dictionary of the operation's own, or null.
absl::StatusOr<Values> Native(Site& site, Opcode opcode,
                              const Attribute* attributes) {
  if (opcode != kTopK) return site.Finish(opcode, site.operands());
  const Attribute* k = attributes ? attributes->Find("k") : nullptr;
  REQUIRE(k != nullptr && k->kind == Kind::kInteger,
          "top_k needs the attribute 'k'.");
  const Attribute* largest = attributes->Find("largest");
  return site.Finish(
      kTopK, site.operands(),
      TopKAttrs{k->integer, largest == nullptr || largest->integer != 0});
}

absl::StatusOr<Values> Composite(Site& site) {
  const std::optional<Opcode> opcode = NativeOpcode(site.String("name"));
  // The decompositions for complex numbers take more care than any opcode.
  if (!opcode || IsComplex(site.shape().type())) {
    return CallOf(site, "decomposition");
  }
  return Native(site, *opcode, site.Find("composite_attributes"));
}

std::vector<OperandAlias> ReadAliases(Site& site) {
  std::vector<OperandAlias> aliases;
  for (const Attribute* alias : site.Items("output_operand_aliases")) {
    const auto path = [&](std::string_view name) {
      const Attribute* list = alias->Find(name);
      Dims indices = list == nullptr ? Dims() : site.IntegersIn(list, name);
      // One that is longer than any tuple is deep stays wrong.
      indices.resize(
          std::min<size_t>(indices.size(), Shape::kMaxTupleDepth + 1));
      return indices;
    };
    const Attribute* operand = alias->Find("operand_index");
    aliases.push_back({path("output_tuple_indices"),
                       operand == nullptr ? 0 : operand->integer,
                       path("operand_tuple_indices")});
  }
  return aliases;
}

absl::StatusOr<std::string> ReadConfig(Site& site) {
  const Attribute* config = site.Find("mhlo.backend_config");
  if (config == nullptr) config = site.Find("backend_config");
  if (config == nullptr) return "";
  return site.translator().ConfigText(*config);
}

// StableHLO's tests assert through these, with limits among the attributes.
absl::StatusOr<Values> Expectation(Site& site, std::string_view target,
                                   Values operands) {
  Attribute limits = {.kind = Kind::kDictionary};
  for (std::string_view name :
       {"max_ulp_difference", "min_ulp_difference", "tolerance"}) {
    if (const Attribute* limit = site.Find(name)) {
      limits.entries.push_back({name, limit});
    }
  }
  ASSIGN_OR_RETURN(std::string config,
                   limits.entries.empty()
                       ? ReadConfig(site)
                       : site.translator().ConfigText(limits));
  return site.Finish(kCustomCall, std::move(operands),
                     CustomCallAttrs{.custom_call_target = std::string(target),
                                     .custom_call_has_side_effect = true,
                                     .backend_config = std::move(config)});
}

absl::StatusOr<Values> Check(Site& site) {
  std::string_view target = site.operation().name;
  Values operands = site.operands();
  if (absl::ConsumeSuffix(&target, "_const")) {
    const Attribute* value = site.Find("value");
    REQUIRE(value != nullptr && value->kind == Kind::kTensor,
            "its value must be dense<...>.");
    operands.push_back(AddTensor(site.builder(), *value));
  }
  return Expectation(site, target, std::move(operands));
}

// These mark where an array is split among devices, or joined again. With one
// device, that changes nothing.
bool OnlyMarksSharding(Site& site, std::string_view target) {
  return !IsSharded(site.translator()) &&
         (target == kFullToShardTarget || target == kShardToFullTarget ||
          target.starts_with("xla.sdy.")) &&
         std::ranges::equal(
             site.operands(), site.operation().results, {}, &Instruction::shape,
             [&](ValueId result) { return site.TypeOf(result).shape; });
}

// Where `annotate_device_placement` puts its operand.
void KeepPlacement(const Site& site, Instruction& call) {
  constexpr std::string_view kName = "_xla_buffer_placement";
  const Attribute* all = site.Find("mhlo.frontend_attributes");
  if (const Attribute* placement =
          all == nullptr ? nullptr : all->Find(kName)) {
    call.SetAnnotation(
        "frontend_attributes",
        absl::StrCat("{", kName, "=\"", absl::CEscape(placement->text), "\"}"));
  }
}

absl::StatusOr<Values> CustomCall(Site& site) {
  constexpr size_t kLongestTarget = 1024;
  const std::string_view target = site.String("call_target_name");
  REQUIRE(target.size() <= kLongestTarget, "its target's name is too long.");
  if (const std::optional<Opcode> opcode = NativeOpcode(target)) {
    return Native(site, *opcode, site.Find("mhlo.attributes"));
  }
  if (target.starts_with("check.")) {
    return Expectation(site, target, site.operands());
  }
  if (OnlyMarksSharding(site, target)) return site.operands();
  for (const char* name : {"operand_layouts", "result_layouts"}) {
    for (const Attribute* layout : site.Items(name)) {
      REQUIRE(
          std::ranges::is_sorted(site.IntegersIn(layout, name), std::greater()),
          "it asks for a layout other than row-major, which is not supported. "
          "Transpose the array instead.");
    }
  }
  std::vector<Computation*> callees;
  for (const Attribute* name : site.Items("called_computations")) {
    ASSIGN_OR_RETURN(callees.emplace_back(),
                     site.translator().Function(name->text));
  }
  ASSIGN_OR_RETURN(std::string config, ReadConfig(site));
  CustomCallAttrs attrs = {
      .custom_call_target = std::string(target),
      .custom_call_has_side_effect = site.Flag("has_side_effect"),
      .backend_config = std::move(config),
      .output_to_operand_aliasing = ReadAliases(site)};
  ASSIGN_OR_RETURN(Instruction * call,
                   site.Add(kCustomCall, site.shape(), site.operands(),
                            std::move(attrs), std::move(callees)));
  KeepPlacement(site, *call);
  RETURN_IF_ERROR(AnnotateCall(site, *call));
  return Unpack(site.builder(), call, site.result_count());
}

constexpr int kAny = Rule::kAny;

constexpr Rule kRules[] = {
    {"check.expect_almost_eq", Check, 2, kCustomCall, 0},
    {"check.expect_almost_eq_const", Check, 1, kCustomCall, 0},
    {"check.expect_close", Check, 2, kCustomCall, 0},
    {"check.expect_eq", Check, 2, kCustomCall, 0},
    {"check.expect_eq_const", Check, 1, kCustomCall, 0},
    {"func.call", Call, kAny, kCall, kAny},
    {"stablehlo.composite", Composite, kAny, kCall, kAny, kAny},
    {"stablehlo.custom_call", CustomCall, kAny, kCustomCall, kAny},
};

}  // namespace

std::span<const Rule> CallRules() { return kRules; }

}  // namespace xla_gpu::stablehlo
