#include "hlo/attributes.h"

#include <algorithm>
#include <bit>

#include "hlo/attribute_fields.h"
#include "hlo/key_encoding.h"

namespace xla_gpu {
namespace {

using Fields = std::vector<Field>;
constexpr bool kRequired = true;

constexpr std::string_view kBoolWords[] = {"false", "true"};
constexpr std::string_view kComparisonWords[] = {"EQ", "NE", "LT",
                                                 "LE", "GT", "GE"};
constexpr std::string_view kOrderWords[] = {"FLOAT", "TOTALORDER", "SIGNED",
                                            "UNSIGNED"};
constexpr std::string_view kRngWords[] = {"rng_default", "rng_three_fry",
                                          "rng_philox"};
constexpr std::string_view kFusionWords[] = {"kLoop", "kInput", "kOutput",
                                             "kCustom"};
constexpr std::string_view kDistributionWords[] = {"rng_uniform", "rng_normal"};
constexpr std::string_view kFftWords[] = {"FFT", "IFFT", "RFFT", "IRFFT"};
constexpr std::string_view kTranspositionWords[] = {"NO_TRANSPOSE", "TRANSPOSE",
                                                    "ADJOINT"};

template <typename Enum, size_t N>
Choice OneOf(Enum& value, const std::string_view (&words)[N]) {
  static_assert(sizeof(Enum) == 1);
  return {reinterpret_cast<uint8_t*>(&value), words, N};
}
Choice Flag(bool& value) { return OneOf(value, kBoolWords); }

Fields List(std::monostate&) { return {}; }
Fields List(ParameterAttrs&) { return {}; }
Fields List(ConstantAttrs&) { return {}; }
Fields List(AsyncAttrs&) { return {}; }
Fields List(DimensionsAttrs& a) {
  return {{"dimensions", &a.dimensions, kRequired}};
}
Fields List(IotaAttrs& a) {
  return {{"iota_dimension", &a.iota_dimension, kRequired}};
}
Fields List(TupleIndexAttrs& a) { return {{"index", &a.index, kRequired}}; }
Fields List(CompareAttrs& a) {
  // The other orders follow from the element type.
  Choice order = OneOf(a.total_order, kOrderWords);
  order.value_count = 2;
  return {{"direction", OneOf(a.direction, kComparisonWords), kRequired},
          {"type", order}};
}
Fields List(SliceAttrs& a) { return {{"slice", &a.slice, kRequired}}; }
Fields List(DynamicSliceAttrs& a) {
  return {{"dynamic_slice_sizes", &a.dynamic_slice_sizes, kRequired}};
}
Fields List(PadAttrs& a) { return {{"padding", &a.padding}}; }
Fields List(WindowAttrs& a) { return {{"window", &a.window}}; }
Fields List(DotAttrs& a) {
  return {{"lhs_batch_dims", &a.lhs_batch_dims},
          {"lhs_contracting_dims", &a.lhs_contracting_dims},
          {"rhs_batch_dims", &a.rhs_batch_dims},
          {"rhs_contracting_dims", &a.rhs_contracting_dims},
          {"operand_precision", &a.operand_precision}};
}
Fields List(ConvolutionAttrs& a) {
  return {{"window", &a.window},
          {"dim_labels", &a.dim_labels, kRequired},
          {"feature_group_count", &a.feature_group_count},
          {"batch_group_count", &a.batch_group_count},
          {"operand_precision", &a.operand_precision}};
}
Fields List(GatherAttrs& a) {
  return {{"offset_dims", &a.offset_dims, kRequired},
          {"collapsed_slice_dims", &a.collapsed_slice_dims, kRequired},
          {"start_index_map", &a.start_index_map, kRequired},
          {"operand_batching_dims", &a.operand_batching_dims},
          {"start_indices_batching_dims", &a.start_indices_batching_dims},
          {"index_vector_dim", &a.index_vector_dim, kRequired},
          {"slice_sizes", &a.slice_sizes, kRequired},
          {"indices_are_sorted", Flag(a.indices_are_sorted)}};
}
Fields List(ScatterAttrs& a) {
  return {{"update_window_dims", &a.update_window_dims, kRequired},
          {"inserted_window_dims", &a.inserted_window_dims, kRequired},
          {"scatter_dims_to_operand_dims", &a.scatter_dims_to_operand_dims,
           kRequired},
          {"input_batching_dims", &a.input_batching_dims},
          {"scatter_indices_batching_dims", &a.scatter_indices_batching_dims},
          {"index_vector_dim", &a.index_vector_dim, kRequired},
          {"indices_are_sorted", Flag(a.indices_are_sorted)},
          {"unique_indices", Flag(a.unique_indices)}};
}
Fields List(SortAttrs& a) {
  return {{"dimensions", &a.dimensions, kRequired},
          {"is_stable", Flag(a.is_stable)}};
}
Fields List(TopKAttrs& a) {
  return {{"k", &a.k, kRequired}, {"largest", Flag(a.largest)}};
}
Fields List(ReducePrecisionAttrs& a) {
  return {{"exponent_bits", &a.exponent_bits, kRequired},
          {"mantissa_bits", &a.mantissa_bits, kRequired}};
}
Fields List(RngBitGeneratorAttrs& a) {
  return {{"algorithm", OneOf(a.algorithm, kRngWords), kRequired}};
}
Fields List(RngAttrs& a) {
  return {
      {"distribution", OneOf(a.distribution, kDistributionWords), kRequired}};
}
Fields List(BatchNormAttrs& a) {
  return {{"epsilon", &a.epsilon, kRequired},
          {"feature_index", &a.feature_index, kRequired}};
}
Fields List(FftAttrs& a) {
  return {{"fft_type", OneOf(a.fft_type, kFftWords), kRequired},
          {"fft_length", &a.fft_length, kRequired}};
}
Fields List(CholeskyAttrs& a) { return {{"lower", Flag(a.lower)}}; }
Fields List(TriangularSolveAttrs& a) {
  return {{"left_side", Flag(a.left_side)},
          {"lower", Flag(a.lower)},
          {"unit_diagonal", Flag(a.unit_diagonal)},
          {"transpose_a", OneOf(a.transpose_a, kTranspositionWords)}};
}
Fields List(CollectiveAttrs& a) {
  return {{"channel_id", &a.channel_id},
          {"replica_groups", &a.replica_groups},
          {"source_target_pairs", &a.source_target_pairs},
          {"dimensions", &a.dimensions},
          {"use_global_device_ids", Flag(a.use_global_device_ids)}};
}
Fields List(FusionAttrs& a) {
  return {{"kind", OneOf(a.kind, kFusionWords), kRequired}};
}
Fields List(CustomCallAttrs& a) {
  return {{"custom_call_target", &a.custom_call_target, kRequired},
          {"custom_call_has_side_effect", Flag(a.custom_call_has_side_effect)},
          {"output_to_operand_aliasing", &a.output_to_operand_aliasing},
          {"declared_shapes", &a.declared_shapes},
          {"backend_config", Config{&a.backend_config}}};
}

void AppendLiteralKey(const Literal& literal, std::string& key) {
  AppendKey(literal.shape(), key);
  for (const Literal& leaf : literal.Leaves()) {
    key.append(reinterpret_cast<const char*>(leaf.bytes().data()),
               leaf.bytes().size());
  }
}

void AppendFieldKey(const Field& field, std::string& key) {
  const auto append = [&](std::initializer_list<int64_t> values) {
    for (int64_t value : values) AppendKey(value, key);
  };
  std::visit(
      Overloaded{[&](Choice choice) { AppendKey(*choice.value, key); },
                 [&](int64_t* value) { AppendKey(*value, key); },
                 [&](std::string* value) { AppendKey(*value, key); },
                 [&](Dims* value) { AppendKey(*value, key); },
                 [&](Shape* value) { AppendKey(*value, key); },
                 [&](Config config) { AppendKey(*config.text, key); },
                 [&](double* value) {
                   AppendKey(std::bit_cast<int64_t>(*value), key);
                 },
                 [&](std::vector<OperandAlias>* aliases) {
                   AppendKey(aliases->size(), key);
                   for (const OperandAlias& alias : *aliases) {
                     AppendKey(alias.output_index, key);
                     AppendKey(alias.operand, key);
                     AppendKey(alias.operand_index, key);
                   }
                 },
                 [&](DeviceLists* devices) {
                   AppendKey(devices->lists.size(), key);
                   for (const Dims& list : devices->lists) AppendKey(list, key);
                 },
                 [&](std::vector<SliceRange>* ranges) {
                   AppendKey(ranges->size(), key);
                   for (const SliceRange& r : *ranges) {
                     append({r.start, r.limit, r.stride});
                   }
                 },
                 [&](std::vector<Padding>* padding) {
                   AppendKey(padding->size(), key);
                   for (const Padding& p : *padding) {
                     append({p.low, p.high, p.interior});
                   }
                 },
                 [&](Window* window) {
                   AppendKey(window->size(), key);
                   for (const WindowDim& w : *window) {
                     append({w.size, w.stride, w.pad_low, w.pad_high,
                             w.lhs_dilate, w.rhs_dilate, w.rhs_reversal});
                   }
                 },
                 [&](std::vector<Precision>* precisions) {
                   AppendKey(precisions->size(), key);
                   for (Precision p : *precisions) {
                     AppendKey(static_cast<int>(p), key);
                   }
                 },
                 [&](ConvolutionLabels* labels) {
                   append({labels->input_batch, labels->input_feature,
                           labels->kernel_input_feature,
                           labels->kernel_output_feature, labels->output_batch,
                           labels->output_feature});
                   AppendKey(labels->input_spatial, key);
                   AppendKey(labels->kernel_spatial, key);
                   AppendKey(labels->output_spatial, key);
                 }},
      field.member);
}

}  // namespace

std::vector<Field> FieldsOf(Attributes& attributes) {
  return std::visit([](auto& attrs) { return List(attrs); }, attributes);
}

std::vector<Field> FieldsOf(const Attributes& attributes) {
  return FieldsOf(const_cast<Attributes&>(attributes));
}

bool AreAllDefault(std::span<const Precision> precisions) {
  return std::ranges::count(precisions, Precision::kDefault) ==
         std::ssize(precisions);
}

void AppendAttributeKey(const Attributes& attributes, std::string& key) {
  AppendKey(attributes.index(), key);
  if (const auto* parameter = std::get_if<ParameterAttrs>(&attributes)) {
    AppendKey(parameter->number, key);
  } else if (const auto* constant = std::get_if<ConstantAttrs>(&attributes)) {
    AppendKey(constant->elided, key);
    AppendLiteralKey(constant->value, key);
  } else if (const auto* async = std::get_if<AsyncAttrs>(&attributes)) {
    AppendKey(async->wrapped ? OpcodeName(*async->wrapped) : "", key);
  }
  for (const Field& field : FieldsOf(attributes)) AppendFieldKey(field, key);
}

}  // namespace xla_gpu
