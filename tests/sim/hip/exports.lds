{
  global:
    hip[A-Z]*;
    XlaGpuHipHooks;
  local:
    *;
};
