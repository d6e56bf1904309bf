#include "tests/sim/libraries/cudnn_objects.h"

#include <algorithm>
#include <chrono>
#include <initializer_list>

namespace xla_gpu::sim {
namespace {

constexpr char kFinalize[] = "cudnnBackendFinalize";
constexpr auto kSuccess = CUDNN_STATUS_SUCCESS;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
constexpr auto kGraphHandle = CUDNN_ATTR_OPERATIONGRAPH_HANDLE;
constexpr auto kPlanHandle = CUDNN_ATTR_EXECUTION_PLAN_HANDLE;
#pragma GCC diagnostic pop

// A careful caller passes over all but the last two. The last is the fallback.
const std::vector<DnnEngine>& Engines() {
  static const auto* const engines = new std::vector<DnnEngine>{
      {"atomics", {CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC}},
      {"down_converting", {CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS}},
      {"short_sums", {CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION}},
      {"fft", {CUDNN_NUMERICAL_NOTE_FFT}},
      {"winograd", {CUDNN_NUMERICAL_NOTE_WINOGRAD}},
      {"compiled", {}, {CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION}},
      {.name = "greedy", .workspace_bytes = int64_t{1} << 30},
      {.name = "unbuildable", .builds = false},
      {"tensor_cores", {CUDNN_NUMERICAL_NOTE_TENSOR_CORE}, {}, 4096},
      {"plain"}};
  return *engines;
}

cudnnStatus_t Refuse(std::string_view rule) {
  return Breach(kFinalize, rule, CUDNN_STATUS_BAD_PARAM);
}

ElementType TypeIn(DnnDescriptor& descriptor,
                   cudnnBackendAttributeName_t name) {
  switch (descriptor.One<cudnnDataType_t>(name, CUDNN_TYPE_DATA_TYPE)) {
    case CUDNN_DATA_HALF:
      return ElementType::kF16;
    case CUDNN_DATA_BFLOAT16:
      return ElementType::kBF16;
    case CUDNN_DATA_DOUBLE:
      return ElementType::kF64;
    case CUDNN_DATA_FLOAT:
      return ElementType::kF32;
    default:
      descriptor.has_bad_attribute = true;
      return ElementType::kF32;
  }
}

// A blank one, and a note in `whole`, unless it is live, final and as expected.
const DnnDescriptor& PartOf(
    DnnDescriptor& whole, cudnnBackendAttributeName_t name,
    std::initializer_list<cudnnBackendDescriptorType_t> expected) {
  static const auto* const blank = new DnnDescriptor;
  const DnnDescriptor* part = Live<DnnDescriptor>().Find(
      whole.One<void*>(name, CUDNN_TYPE_BACKEND_DESCRIPTOR));
  if (part != nullptr && part->is_finalized &&
      std::ranges::count(expected, part->type) != 0) {
    return *part;
  }
  whole.has_bad_attribute = true;
  return *blank;
}

// Planning takes the handle, and may allocate on its stream.
cudnnStatus_t PlanWith(DnnDescriptor& descriptor,
                       cudnnBackendAttributeName_t name) {
  const HandleUse use(kFinalize,
                      descriptor.One<void*>(name, CUDNN_TYPE_HANDLE));
  if (use.get() == nullptr) return CUDNN_STATUS_BAD_PARAM;
  if (Driver()->IsCapturing(use.get()->stream) != false) {
    return Refuse("the handle's stream is capturing, or gone");
  }
  return TouchDeviceMemory() ? kSuccess : CUDNN_STATUS_EXECUTION_FAILED;
}

cudnnStatus_t FinalizeTensor(DnnDescriptor& x) {
  x.tensor = {
      x.One<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64),
      TypeIn(x, CUDNN_ATTR_TENSOR_DATA_TYPE),
      x.List<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64),
      x.List<int64_t>(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64),
      x.One<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64)};
  const DnnTensor& tensor = x.tensor;
  const auto is_positive = [](int64_t value) { return value > 0; };
  if (tensor.sizes.size() != tensor.strides.size() ||
      !std::ranges::all_of(tensor.sizes, is_positive) ||
      !std::ranges::all_of(tensor.strides, is_positive) ||
      tensor.alignment < ByteWidth(tensor.type)) {
    return Refuse("a tensor has positive sizes and strides, and is aligned");
  }
  return kSuccess;
}

cudnnStatus_t FinalizeWindow(DnnDescriptor& x) {
  const auto rank =
      x.One<int64_t>(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64);
  const auto list = [&](cudnnBackendAttributeName_t name) {
    std::vector<int64_t> values = x.List<int64_t>(name, CUDNN_TYPE_INT64);
    x.has_bad_attribute |= std::ssize(values) != rank;
    return values;
  };
  x.convolution = {
      .compute_type = TypeIn(x, CUDNN_ATTR_CONVOLUTION_COMP_TYPE),
      .flips_filter = x.One<cudnnConvolutionMode_t>(
                          CUDNN_ATTR_CONVOLUTION_CONV_MODE,
                          CUDNN_TYPE_CONVOLUTION_MODE) == CUDNN_CONVOLUTION,
      .pre_padding = list(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
      .post_padding = list(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS),
      .strides = list(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
      .dilations = list(CUDNN_ATTR_CONVOLUTION_DILATIONS)};
  return kSuccess;
}

// Each kind has six attributes in a row: alpha, beta, the window, W, X and Y.
cudnnStatus_t FinalizeOperation(DnnDescriptor& x,
                                cudnnBackendAttributeName_t first,
                                DnnTensor DnnConvolution::* result) {
  const auto name = [&](int i) {
    return static_cast<cudnnBackendAttributeName_t>(first + i);
  };
  const auto tensor = [&](int i) {
    return PartOf(x, name(i), {CUDNN_BACKEND_TENSOR_DESCRIPTOR}).tensor;
  };
  DnnConvolution& c = x.convolution;
  c = PartOf(x, name(2), {CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR}).convolution;
  c.w = tensor(3);
  c.x = tensor(4);
  c.y = tensor(5);
  c.result = result;
  const auto scale = [&](int i) -> double {
    return c.compute_type == ElementType::kF64
               ? x.One<double>(name(i), CUDNN_TYPE_DOUBLE)
               : x.One<float>(name(i), CUDNN_TYPE_FLOAT);
  };
  c.alpha = scale(0);
  c.beta = scale(1);
  const std::string rule = x.has_bad_attribute ? "" : BrokenRule(c);
  return rule.empty() ? kSuccess : Refuse(rule);
}

cudnnStatus_t FinalizeGraph(DnnDescriptor& x) {
  x.convolution =
      PartOf(x, CUDNN_ATTR_OPERATIONGRAPH_OPS,
             {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
              CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
              CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR})
          .convolution;
  return PlanWith(x, kGraphHandle);
}

cudnnStatus_t FinalizeHeuristic(DnnDescriptor& x) {
  ++Counts().heuristics_asked;
  x.convolution = PartOf(x, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH,
                         {CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR})
                      .convolution;
  const bool wants_fallback =
      x.One<cudnnBackendHeurMode_t>(CUDNN_ATTR_ENGINEHEUR_MODE,
                                    CUDNN_TYPE_HEUR_MODE) ==
      CUDNN_HEUR_MODE_FALLBACK;
  if (x.has_bad_attribute || IsToldToBe(kCudnnMode, "declining") ||
      !HasEngines(x.convolution)) {
    return kSuccess;
  }
  for (const DnnEngine& engine : Engines()) {
    if (wants_fallback == (&engine == &Engines().back())) {
      x.offered.push_back(&engine);
    }
  }
  return kSuccess;
}

cudnnStatus_t FinalizePlan(DnnDescriptor& x) {
  const DnnDescriptor& config =
      PartOf(x, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG,
             {CUDNN_BACKEND_ENGINECFG_DESCRIPTOR});
  x.convolution = config.convolution;
  x.engine = config.engine;
  if (x.engine != nullptr && !x.engine->builds) {
    return CUDNN_STATUS_NOT_SUPPORTED;
  }
  return PlanWith(x, kPlanHandle);
}

cudnnStatus_t FinalizePack(DnnDescriptor& x) {
  const auto ids =
      x.List<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64);
  const auto addresses = x.List<uint64_t>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS,
                                          CUDNN_TYPE_VOID_PTR);
  if (ids.size() != addresses.size()) return Refuse("each id has one pointer");
  for (size_t i = 0; i < ids.size(); ++i) x.addresses[ids[i]] = addresses[i];
  x.workspace =
      x.One<uint64_t>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR);
  return kSuccess;
}

cudnnStatus_t FinalizeByType(DnnDescriptor& x) {
  switch (x.type) {
    case CUDNN_BACKEND_TENSOR_DESCRIPTOR:
      return FinalizeTensor(x);
    case CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR:
      return FinalizeWindow(x);
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
      return FinalizeOperation(x,
                               CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
                               &DnnConvolution::y);
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
      return FinalizeOperation(x,
                               CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
                               &DnnConvolution::x);
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR:
      return FinalizeOperation(
          x, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
          &DnnConvolution::w);
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
      return FinalizeGraph(x);
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
      return FinalizeHeuristic(x);
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
      return FinalizePlan(x);
    case CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR:
      return FinalizePack(x);
    default:
      return Refuse("this kind of descriptor is not simulated");
  }
}

}  // namespace

HandleUse::HandleUse(const char* call, void* handle)
    : handle_(Live<DnnHandle>().Find(handle)) {
  const bool is_alone = handle_ != nullptr && ++handle_->users == 1;
  if (handle_ == nullptr || Driver()->CurrentDevice() != handle_->device) {
    Driver()->Report(call,
                     "the handle is not a live one of the current device");
  } else if (!is_alone) {
    Driver()->Report(call, "two threads use one handle at once");
  } else {
    is_legal_ = true;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

HandleUse::~HandleUse() {
  if (handle_ != nullptr) --handle_->users;
}

cudnnStatus_t Finalize(DnnDescriptor& descriptor) {
  const cudnnStatus_t status = FinalizeByType(descriptor);
  if (descriptor.has_bad_attribute) {
    return Refuse("an attribute is missing, or has the wrong type or count");
  }
  descriptor.is_finalized = status == kSuccess;
  return status;
}

}  // namespace xla_gpu::sim
