// The stand-ins refuse what the libraries' documents rule out.

#include <cublasLt.h>
#include <cuda.h>
#include <cudnn_graph.h>

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "tests/sim/cuda/hooks.h"

namespace xla_gpu::sim {
namespace {

// D = A' . B of [16, 64] and [64, 16], in FP8 unless a test says otherwise.
struct Product {
  cudaDataType a = CUDA_R_8F_E4M3;
  cudaDataType b = CUDA_R_8F_E4M3;
  int32_t transpose_b = CUBLAS_OP_N;
  int64_t leading = 64;
  int64_t offset = 0;  // Of A.
  size_t workspace_bytes = 4096;
  uint64_t rows = 16;  // Of D.
};

class RulesTest : public testing::Test {
 protected:
  void SetUp() override {
    hooks_->Reset({});
    ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
    ASSERT_EQ(cuDevicePrimaryCtxRetain(&context_, 0), CUDA_SUCCESS);
    ASSERT_EQ(cuCtxPushCurrent(context_), CUDA_SUCCESS);
    ASSERT_EQ(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
    ASSERT_EQ(cuMemAlloc(&memory_, 4 * kPart), CUDA_SUCCESS);
    ASSERT_EQ(cuMemsetD8Async(memory_, 0, 4 * kPart, stream_), CUDA_SUCCESS);
    ASSERT_EQ(cublasLtCreate(&handle_), CUBLAS_STATUS_SUCCESS);
  }
  void TearDown() override {
    cublasLtDestroy(handle_);
    cuCtxPopCurrent(&context_);
  }

  cublasStatus_t PlanAndIssue(const Product& product) {
    cublasLtMatmulDesc_t operation = nullptr;
    cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    const int32_t transposed = CUBLAS_OP_T;
    cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA,
                                   &transposed, sizeof(int32_t));
    cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSB,
                                   &product.transpose_b, sizeof(int32_t));
    std::array<cublasLtMatrixLayout_t, 3> layouts{};
    auto& [a, b, d] = layouts;
    const uint64_t b_rows = product.transpose_b == CUBLAS_OP_N ? 64 : 16;
    cublasLtMatrixLayoutCreate(&a, product.a, 64, product.rows,
                               product.leading);
    cublasLtMatrixLayoutCreate(&b, product.b, b_rows, 1024 / b_rows, b_rows);
    cublasLtMatrixLayoutCreate(&d, CUDA_R_32F, product.rows, 16, 16);
    cublasLtMatmulPreference_t preference = nullptr;
    cublasLtMatmulPreferenceCreate(&preference);
    cublasLtMatmulPreferenceSetAttribute(
        preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &kPart,
        sizeof(kPart));
    cublasLtMatmulHeuristicResult_t chosen{};
    int found = 0;
    cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle_, operation, a, b, d, d, preference, 1, &chosen, &found);
    const float one = 1;
    const float zero = 0;
    if (status == CUBLAS_STATUS_SUCCESS) {
      status = cublasLtMatmul(handle_, operation, &one, At(product.offset), a,
                              At(kPart), b, &zero, nullptr, d, At(2 * kPart), d,
                              &chosen.algo, At(3 * kPart),
                              product.workspace_bytes, stream_);
    }
    for (cublasLtMatrixLayout_t layout : layouts) {
      cublasLtMatrixLayoutDestroy(layout);
    }
    cublasLtMatmulPreferenceDestroy(preference);
    cublasLtMatmulDescDestroy(operation);
    return status;
  }

  void* At(uint64_t offset) const {
    return std::bit_cast<void*>(memory_ + offset);
  }

  testing::AssertionResult Reported(std::string_view rule) {
    const std::vector<std::string> reports = hooks_->TakeReports();
    if (reports.size() == 1 && reports[0].find(rule) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << testing::PrintToString(reports);
  }

  static constexpr uint64_t kPart = 1 << 16;
  Hooks* const hooks_ = FindHooks();
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
  CUdeviceptr memory_ = 0;
  cublasLtHandle_t handle_ = nullptr;
};

TEST_F(RulesTest, CublasLtChecksLayoutsTypesAlignmentAndTheWorkspace) {
  EXPECT_EQ(PlanAndIssue({}), CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(cuStreamSynchronize(stream_), CUDA_SUCCESS);
  const std::pair<Product, std::string_view> cases[] = {
      {{.a = CUDA_R_8F_E5M2, .b = CUDA_R_8F_E5M2}, "two of E4M3"},
      {{.a = CUDA_R_16F, .b = CUDA_R_16BF}, "not listed"},
      {{.transpose_b = CUBLAS_OP_T}, "A transposed and B not"},
      {{.leading = 72}, "multiples of 16 bytes"},
      {{.rows = 0}, "without rows"},
      {{.leading = 48}, "leading dimension"},
      {{.offset = 32}, "less aligned than the preference"},
      {{.workspace_bytes = 256}, "workspace is too small"}};
  for (const auto& [product, rule] : cases) {
    EXPECT_NE(PlanAndIssue(product), CUBLAS_STATUS_SUCCESS) << rule;
    EXPECT_TRUE(Reported(rule));
  }
}

TEST_F(RulesTest, PlanningSpoilsACapture) {
  ASSERT_EQ(cuStreamBeginCapture(stream_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
            CUDA_SUCCESS);
  EXPECT_NE(PlanAndIssue({}), CUBLAS_STATUS_SUCCESS);
  CUgraph graph = nullptr;
  EXPECT_EQ(cuStreamEndCapture(stream_, &graph),
            CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

TEST_F(RulesTest, CudnnNoticesThatAnotherThreadHasSetTheStream) {
  cudnnHandle_t handle = nullptr;
  ASSERT_EQ(cudnnCreate(&handle), CUDNN_STATUS_SUCCESS);
  EXPECT_EQ(cudnnSetStream(handle, stream_), CUDNN_STATUS_SUCCESS);
  std::thread([&] {
    cuCtxPushCurrent(context_);
    cudnnSetStream(handle, stream_);
  }).join();
  EXPECT_EQ(cudnnBackendExecute(handle, nullptr, nullptr),
            CUDNN_STATUS_BAD_PARAM);
  EXPECT_TRUE(Reported("not this thread's"));
  cudnnDestroy(handle);
}

TEST_F(RulesTest, CudnnWantsEveryAttributeOfADescriptor) {
  cudnnBackendDescriptor_t pack = nullptr;
  cudnnBackendCreateDescriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, &pack);
  EXPECT_EQ(cudnnBackendFinalize(pack), CUDNN_STATUS_BAD_PARAM);
  EXPECT_TRUE(Reported("an attribute is missing"));
  cudnnBackendDestroyDescriptor(pack);
}

}  // namespace
}  // namespace xla_gpu::sim
