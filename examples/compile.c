// Compiles a program for an H100 through the C API, which needs no GPU, and
// writes the executable to the standard output.

#include <stdio.h>
#include <string.h>

#include "xla_gpu/c_api/c_api.h"

static const char kProgram[] =
    "ENTRY main { x = f32[4] parameter(0) ROOT y = f32[4] negate(x) }";

int main(void) {
  const XlaGpuModule* module = NULL;
  const XlaGpuCompiled* compiled = NULL;
  const XlaGpuError* error =
      XlaGpuModuleParse(kProgram, strlen(kProgram), "negate.hlo", &module);
  if (!error) error = XlaGpuModuleCompile(module, "h100", NULL, 0, &compiled);
  if (error) {
    fprintf(stderr, "%s\n", error->message);
  } else {
    fwrite(compiled->contents.data, 1, compiled->contents.size, stdout);
  }
  const int status = error != NULL;
  XlaGpuErrorDestroy(error);
  XlaGpuCompiledDestroy(compiled);
  XlaGpuModuleDestroy(module);
  return status;
}
