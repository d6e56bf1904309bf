{
  global:
    cu[A-Z]*;
    XlaGpuSimHooks;
  local:
    *;
};
