#ifndef XLA_GPU_RUNTIME_GPU_ENTRY_POINT_H_
#define XLA_GPU_RUNTIME_GPU_ENTRY_POINT_H_

#include <dlfcn.h>

namespace xla_gpu {

// A function of a driver or a library, found at run time so that one build
// starts anywhere.
template <typename Function>
struct EntryPoint {
  // Returns whether `library`, from `dlopen`, has it.
  bool FindIn(void* library) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    return function != nullptr;
  }

  const char* name;
  Function function = nullptr;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_GPU_ENTRY_POINT_H_
