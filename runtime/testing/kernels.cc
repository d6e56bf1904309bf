// Kernels for the host device. kernels.ptx and kernels.cl have the first two
// for GPUs.

#include <cstdint>

namespace {

template <typename T>
T* Buffer(const uint64_t* arguments, int position) {
  return reinterpret_cast<T*>(arguments[position]);
}

}  // namespace

extern "C" {

// (s32* out, s32* in, k): out[block] = in[block] + k.
void add_scalar(const uint64_t* arguments, int64_t first, int64_t end) {
  for (int64_t block = first; block < end; ++block) {
    Buffer<int32_t>(arguments, 0)[block] =
        Buffer<int32_t>(arguments, 1)[block] + arguments[2];
  }
}

// (pred* out, s32* in, k): *out = *in < k.
void below(const uint64_t* arguments, int64_t, int64_t) {
  *Buffer<bool>(arguments, 0) =
      *Buffer<int32_t>(arguments, 1) < static_cast<int32_t>(arguments[2]);
}

// (s32* log, k): appends block + k to the log, whose first entry is its length.
void note(const uint64_t* arguments, int64_t first, int64_t end) {
  int32_t* log = Buffer<int32_t>(arguments, 0);
  for (int64_t block = first; block < end; ++block) {
    log[++log[0]] = block + arguments[1];
  }
}

// (s32* flag): returns once the flag is set.
void await_flag(const uint64_t* arguments, int64_t, int64_t) {
  while (__atomic_load_n(Buffer<int32_t>(arguments, 0), __ATOMIC_ACQUIRE) ==
         0) {
  }
}

// (f32* x): *x = exp(*x) + 0.5, with a library call, a constant and a deep
// stack.
void demanding(const uint64_t* arguments, int64_t, int64_t) {
  volatile float scratch[1 << 18];
  for (volatile float& slot : scratch) slot = *Buffer<float>(arguments, 0);
  *Buffer<float>(arguments, 0) = __builtin_expf(scratch[0]) + 0.5F;
}
}
