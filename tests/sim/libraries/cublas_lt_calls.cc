// The entry points of the stand-in for cuBLASLt.

#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "base/integer_math.h"
#include "base/status_macros.h"
#include "tests/sim/libraries/common.h"
#include "tests/sim/libraries/matmul.h"

namespace xla_gpu::sim {
namespace {

constexpr char kMode[] = "XLA_GPU_SIM_CUBLASLT";
constexpr auto kInvalid = CUBLAS_STATUS_INVALID_VALUE;
constexpr auto kSuccess = CUBLAS_STATUS_SUCCESS;
constexpr uint64_t kWorkspaceAlignment = 256;
// From here on k is split, if there is a workspace for the partial sums.
constexpr int64_t kShortestSplitDepth = 64;

struct Handle {
  int device = 0;
  std::mutex mutex;
  std::set<uint64_t> loaded_kernels;
};

struct Preference {
  uint64_t workspace_bytes = 0;
  uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::array<uint32_t, 4> alignments = {256, 256, 256, 256};
};

// It needs all the alignment that it was promised.
struct Algorithm {
  uint64_t product = 0;
  uint64_t workspace_bytes = 0;
  uint32_t reduction_scheme = CUBLASLT_REDUCTION_SCHEME_NONE;
  std::array<uint32_t, 4> alignments = {};
};
static_assert(sizeof(Algorithm) <= sizeof(cublasLtMatmulAlgo_t));

template <typename T, typename Opaque>
T& Make(Opaque** made) {
  T* object = Live<T>().Make();
  *made = reinterpret_cast<Opaque*>(object);
  return *object;
}

template <typename T>
cublasStatus_t Destroy(const char* call, void* object) {
  return Live<T>().Destroy(object)
             ? kSuccess
             : Breach(call, "the object is not live", kInvalid);
}

// `pick` hands the member for the attribute to its second argument.
template <typename T, typename Pick>
cublasStatus_t Set(const char* call, void* handle, const void* value,
                   size_t bytes, Pick pick) {
  T* object = Live<T>().Find(handle);
  if (object == nullptr) {
    return Breach(call, "the object is not live", kInvalid);
  }
  bool is_set = false;
  pick(*object, [&](auto& member) {
    is_set = value != nullptr && bytes == sizeof(member);
    if (is_set) std::memcpy(&member, value, bytes);
  });
  if (is_set) return kSuccess;
  return Breach(call, "the attribute has another size, or is not simulated",
                kInvalid);
}

// Tells products apart, whatever their addresses.
uint64_t Fingerprint(const LtProduct& product) {
  const LtOperation& operation = product.operation;
  std::string text =
      absl::StrCat(operation.compute_type, " ", operation.transpose_a,
                   operation.transpose_b, " ", operation.epilogue);
  for (const LtLayout& x : {product.a, product.b, product.c, product.d}) {
    absl::StrAppend(&text, " ", x.type, " ", x.rows, " ", x.columns, " ",
                    x.leading, " ", x.batch, " ", x.batch_stride);
  }
  return std::hash<std::string>()(text);
}

std::optional<LtProduct> Gather(const char* call, void* handle, void* operation,
                                const std::array<void*, 4>& layouts) {
  const Handle* context = Live<Handle>().Find(handle);
  if (context == nullptr || Driver()->CurrentDevice() != context->device) {
    return Breach(call, "the handle is not a live one of the current device",
                  std::nullopt);
  }
  const LtOperation* described = Live<LtOperation>().Find(operation);
  std::array<const LtLayout*, 4> found{};
  std::ranges::transform(layouts, found.begin(), [](void* layout) {
    return Live<LtLayout>().Find(layout);
  });
  if (described == nullptr || std::ranges::count(found, nullptr) != 0) {
    return Breach(call, "a descriptor is not live", std::nullopt);
  }
  const LtProduct product{*described, *found[0], *found[1], *found[2],
                          *found[3]};
  const std::string rule = BrokenRule(product);
  if (!rule.empty()) return Breach(call, rule, std::nullopt);
  return product;
}

Algorithm Choose(const LtProduct& product, const Preference& preference) {
  Algorithm algorithm{.product = Fingerprint(product),
                      .alignments = preference.alignments};
  const LtLayout& d = product.d;
  const uint64_t partial_sums =
      RoundUp(d.rows * d.columns * d.batch * 8, kWorkspaceAlignment);
  const uint32_t schemes = preference.reduction_schemes;
  if (product.a.rows * product.a.columns / d.rows >= kShortestSplitDepth &&
      partial_sums <= preference.workspace_bytes && schemes != 0) {
    algorithm.workspace_bytes = partial_sums;
    algorithm.reduction_scheme = schemes & -schemes;
  }
  return algorithm;
}

std::string BrokenAlgorithmRule(const Algorithm& algorithm,
                                const LtProduct& product,
                                const LtArguments& arguments,
                                uint64_t workspace, uint64_t workspace_bytes) {
  if (algorithm.product != Fingerprint(product)) {
    return "the algorithm was not chosen for this product";
  }
  const uint64_t matrices[] = {arguments.a, arguments.b, arguments.c,
                               arguments.d};
  for (size_t i = 0; i < std::size(matrices); ++i) {
    if (matrices[i] % algorithm.alignments[i] != 0) {
      return "a matrix is less aligned than the preference promised";
    }
  }
  if (workspace_bytes < algorithm.workspace_bytes ||
      (workspace_bytes > 0 && workspace == 0) ||
      workspace % kWorkspaceAlignment != 0) {
    return "the workspace is too small, or not aligned to 256 bytes";
  }
  return BrokenRule(product, arguments);
}

double ReadScalar(const void* value, cudaDataType type) {
  if (type == CUDA_R_64F) return *static_cast<const double*>(value);
  std::array<char, 4> bytes{};
  std::memcpy(bytes.data(), value, bytes.size());
  return type == CUDA_R_32I ? static_cast<double>(std::bit_cast<int32_t>(bytes))
                            : std::bit_cast<float>(bytes);
}

// It shows the choices that cost accuracy.
std::string KernelName(const LtProduct& product, const Algorithm& algorithm) {
  const bool rounds_sums = (algorithm.reduction_scheme &
                            ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE) != 0;
  return absl::StrCat(
      "cublasLtMatmul", rounds_sums ? "_rounded_sums" : "",
      product.operation.fast_accumulation != 0 ? "_fast_accumulation" : "");
}

bool IsFirstUse(void* handle, const Algorithm& algorithm) {
  Handle& context = *Live<Handle>().Find(handle);
  const std::lock_guard lock(context.mutex);
  return context.loaded_kernels.insert(algorithm.product).second;
}

}  // namespace
}  // namespace xla_gpu::sim

using namespace xla_gpu::sim;  // NOLINT(google-build-using-namespace)

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  const std::optional<int> device = SetUpHandle(kMode);
  if (!device) return CUBLAS_STATUS_NOT_INITIALIZED;
  Make<Handle>(handle).device = *device;
  return kSuccess;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  return Destroy<Handle>(__func__, handle);
}

const char* cublasLtGetStatusName(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_NOT_INITIALIZED:
      return "CUBLAS_STATUS_NOT_INITIALIZED";
    case CUBLAS_STATUS_INVALID_VALUE:
      return "CUBLAS_STATUS_INVALID_VALUE";
    case CUBLAS_STATUS_NOT_SUPPORTED:
      return "CUBLAS_STATUS_NOT_SUPPORTED";
    default:
      return "CUBLAS_STATUS_EXECUTION_FAILED";
  }
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout,
                                          cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
  Make<LtLayout>(layout) = {type, static_cast<int64_t>(rows),
                            static_cast<int64_t>(columns), leading};
  return kSuccess;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return Destroy<LtLayout>(__func__, layout);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(
    cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t name,
    const void* value, size_t bytes) {
  return Set<LtLayout>(__func__, layout, value, bytes, [&](auto& x, auto set) {
    if (name == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) set(x.batch);
    if (name == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET) {
      set(x.batch_stride);
    }
  });
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t compute_type,
                                        cudaDataType_t scale_type) {
  Make<LtOperation>(operation) = {compute_type, scale_type};
  return kSuccess;
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return Destroy<LtOperation>(__func__, operation);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(
    cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t name,
    const void* value, size_t bytes) {
  const auto pick = [&](LtOperation& x, auto set) {
    if (name == CUBLASLT_MATMUL_DESC_TRANSA) set(x.transpose_a);
    if (name == CUBLASLT_MATMUL_DESC_TRANSB) set(x.transpose_b);
    if (name == CUBLASLT_MATMUL_DESC_EPILOGUE) set(x.epilogue);
    if (name == CUBLASLT_MATMUL_DESC_BIAS_POINTER) set(x.bias);
    if (name == CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE) set(x.bias_type);
    if (name == CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER) set(x.aux);
    if (name == CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD) set(x.aux_leading);
    if (name == CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE) {
      set(x.aux_batch_stride);
    }
    if (name == CUBLASLT_MATMUL_DESC_A_SCALE_POINTER) set(x.a_scale);
    if (name == CUBLASLT_MATMUL_DESC_B_SCALE_POINTER) set(x.b_scale);
    if (name == CUBLASLT_MATMUL_DESC_D_SCALE_POINTER) set(x.d_scale);
    if (name == CUBLASLT_MATMUL_DESC_AMAX_D_POINTER) set(x.amax);
    if (name == CUBLASLT_MATMUL_DESC_FAST_ACCUM) set(x.fast_accumulation);
  };
  return Set<LtOperation>(__func__, operation, value, bytes, pick);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(
    cublasLtMatmulPreference_t* preference) {
  Make<Preference>(preference);
  return kSuccess;
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(
    cublasLtMatmulPreference_t preference) {
  return Destroy<Preference>(__func__, preference);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(
    cublasLtMatmulPreference_t preference,
    cublasLtMatmulPreferenceAttributes_t name, const void* value,
    size_t bytes) {
  const auto pick = [&](Preference& x, auto set) {
    if (name == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) {
      set(x.workspace_bytes);
    }
    if (name == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) {
      set(x.reduction_schemes);
    }
    const size_t matrix = name - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
    if (matrix < x.alignments.size()) set(x.alignments[matrix]);
  };
  return Set<Preference>(__func__, preference, value, bytes, pick);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
    cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
    cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
    cublasLtMatmulPreference_t preference, int wanted,
    cublasLtMatmulHeuristicResult_t results[], int* found) {
  ++Counts().heuristics_asked;
  *found = 0;
  const auto product = Gather(__func__, handle, operation, {a, b, c, d});
  if (!product) return CUBLAS_STATUS_NOT_SUPPORTED;
  const Preference* wishes = Live<Preference>().Find(preference);
  if (wishes == nullptr || wanted <= 0 ||
      !std::ranges::all_of(wishes->alignments, std::has_single_bit<uint32_t>)) {
    return Breach(__func__, "the preference or the count is invalid", kInvalid);
  }
  if (!TouchDeviceMemory()) return CUBLAS_STATUS_EXECUTION_FAILED;
  if (IsToldToBe(kMode, "declining")) return CUBLAS_STATUS_NOT_SUPPORTED;
  const Algorithm algorithm = Choose(*product, *wishes);
  results[0] = {.workspaceSize = algorithm.workspace_bytes, .state = kSuccess};
  std::memcpy(&results[0].algo, &algorithm, sizeof(algorithm));
  *found = 1;
  return kSuccess;
}

cublasStatus_t cublasLtMatmul(
    cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha,
    const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
    cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
    cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
    const cublasLtMatmulAlgo_t* chosen, void* workspace, size_t workspace_bytes,
    cudaStream_t stream) {
  const auto product = Gather(__func__, handle, operation,
                              {a_layout, b_layout, c_layout, d_layout});
  if (!product) return kInvalid;
  if (chosen == nullptr) {
    return Breach(__func__, "an algorithm must be chosen beforehand", kInvalid);
  }
  Algorithm algorithm;
  std::memcpy(static_cast<void*>(&algorithm), chosen, sizeof(algorithm));
  const auto address = [](const void* x) { return std::bit_cast<uint64_t>(x); };
  const cudaDataType scale_type = product->operation.scale_type;
  const LtArguments arguments{ReadScalar(alpha, scale_type),
                              ReadScalar(beta, scale_type),
                              address(a),
                              address(b),
                              address(c),
                              address(d)};
  const std::string rule = BrokenAlgorithmRule(
      algorithm, *product, arguments, address(workspace), workspace_bytes);
  if (!rule.empty()) return Breach(__func__, rule, kInvalid);
  // Loading the kernel allocates, so the first call cannot be captured.
  if (IsFirstUse(handle, algorithm) && !TouchDeviceMemory()) {
    return CUBLAS_STATUS_EXECUTION_FAILED;
  }
  const auto run = [=](KernelContext& context) -> absl::Status {
    RETURN_IF_ERROR(Clobber(context, address(workspace), workspace_bytes));
    return Multiply(*product, arguments, context);
  };
  return Driver()->Launch(stream, {KernelName(*product, algorithm), run})
             ? kSuccess
             : CUBLAS_STATUS_EXECUTION_FAILED;
}
