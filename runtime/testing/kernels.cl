// The first two kernels of kernels.cc, for AMD GPUs and blocks of one thread.

kernel void add_scalar(global int* out, global const int* in, long k) {
  const unsigned block = __builtin_amdgcn_workgroup_id_x();
  out[block] = in[block] + (int)k;
}

kernel void below(global char* out, global const int* in, long k) {
  *out = *in < (int)k;
}
