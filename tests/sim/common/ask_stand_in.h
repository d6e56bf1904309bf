#ifndef XLA_GPU_TESTS_SIM_COMMON_ASK_STAND_IN_H_
#define XLA_GPU_TESTS_SIM_COMMON_ASK_STAND_IN_H_

#include <dlfcn.h>

namespace xla_gpu::sim {

// What the function `symbol` of the library `soname` returns. Null if either is
// missing, as when the library is a real one and no stand-in.
template <typename T>
T* AskStandIn(const char* soname, const char* symbol) {
  void* library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
  void* function = library == nullptr ? nullptr : dlsym(library, symbol);
  return function == nullptr ? nullptr : reinterpret_cast<T* (*)()>(function)();
}

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_COMMON_ASK_STAND_IN_H_
