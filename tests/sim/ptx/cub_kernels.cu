// Kernels whose PTX comes from nvcc and CUB, so that the interpreter is checked
// against code that this project did not generate.

#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

namespace {

template <typename T, int kThreads, cub::BlockReduceAlgorithm kAlgorithm>
__device__ void Sum(const T* in, T* out) {
  using Reduce = cub::BlockReduce<T, kThreads, kAlgorithm>;
  __shared__ typename Reduce::TempStorage storage;
  const T sum = Reduce(storage).Sum(in[blockIdx.x * kThreads + threadIdx.x]);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

template <typename T, int kThreads, cub::BlockScanAlgorithm kAlgorithm>
__device__ void Scan(const T* in, T* out) {
  using Scan = cub::BlockScan<T, kThreads, kAlgorithm>;
  __shared__ typename Scan::TempStorage storage;
  const int i = blockIdx.x * kThreads + threadIdx.x;
  Scan(storage).InclusiveSum(in[i], out[i]);
}

template <typename T, int kThreads, int kItems>
__device__ void Sort(const T* in, T* out) {
  using Sort = cub::BlockRadixSort<T, kThreads, kItems>;
  __shared__ typename Sort::TempStorage storage;
  const int first = (blockIdx.x * kThreads + threadIdx.x) * kItems;
  T keys[kItems];
  for (int i = 0; i < kItems; ++i) keys[i] = in[first + i];
  Sort(storage).Sort(keys);
  for (int i = 0; i < kItems; ++i) out[first + i] = keys[i];
}

}  // namespace

extern "C" {

__global__ void sum_int(const int* in, int* out) {
  Sum<int, 256, cub::BLOCK_REDUCE_WARP_REDUCTIONS>(in, out);
}
__global__ void sum_float(const float* in, float* out) {
  Sum<float, 80, cub::BLOCK_REDUCE_WARP_REDUCTIONS>(in, out);
}
__global__ void sum_double(const double* in, double* out) {
  Sum<double, 128, cub::BLOCK_REDUCE_RAKING>(in, out);
}
__global__ void scan_int(const int* in, int* out) {
  Scan<int, 256, cub::BLOCK_SCAN_RAKING>(in, out);
}
__global__ void scan_double(const double* in, double* out) {
  Scan<double, 96, cub::BLOCK_SCAN_WARP_SCANS>(in, out);
}
__global__ void sort_int(const int* in, int* out) { Sort<int, 128, 4>(in, out); }
__global__ void sort_float(const float* in, float* out) { Sort<float, 64, 3>(in, out); }

// Large arguments take libdevice's slow paths: calls, tables and local arrays.
__global__ void sine_float(const float* in, float* out) {
  out[threadIdx.x] = sinf(in[threadIdx.x]);
}
__global__ void sine_double(const double* in, double* out) {
  out[threadIdx.x] = sin(in[threadIdx.x]);
}

}  // extern "C"
