// Whether conditional nodes do what the runtime assumes.

#include <cstdint>
#include <cstdio>
#include <string>

#include "benchmarks/driver_probes/gpu.h"
#include "benchmarks/driver_probes/questions.h"

namespace xla_gpu {
namespace {

void Expect(const char* what, uint32_t got, uint32_t want) {
  if (got != want) {
    Fail(what +
         (" is " + std::to_string(got) + ", not " + std::to_string(want)));
  }
  std::printf("%s is %u, as assumed\n", what, got);
}

// Three trips round four trips round a kernel that adds 1 to `total`.
struct NestedLoops {
  explicit NestedLoops(const Gpu& gpu)
      : add(gpu.Function("add")), total(gpu.Allocate(16)) {
    const CUdeviceptr zero = total + 4;
    CUfunction test = gpu.Function("set_if_below");
    // The body steps the counter and tests it; other work may run beside that.
    const auto add_loop = [&](CUgraph to, CUdeviceptr counter, uint64_t trips) {
      CUgraphNode reset = AddKernel(to, nullptr, {add, {counter, zero, 0}});
      const Conditional loop = gpu.AddConditional(
          to, reset, {test, {0, counter, trips}}, CU_GRAPH_COND_TYPE_WHILE, 1);
      CUgraph body = loop.bodies[0];
      CUgraphNode step = AddKernel(body, nullptr, {add, {counter, counter, 1}});
      AddKernel(body, step, {test, {loop.handle, counter, trips}});
      return body;
    };
    CUgraph graph = NewGraph();
    CUgraph inner = add_loop(add_loop(graph, total + 8, 3), total + 12, 4);
    innermost = AddKernel(inner, nullptr, {add, {total, total, 1}});
    exec = Instantiate(graph);
  }

  CUfunction add;
  CUdeviceptr total;
  CUgraphNode innermost;
  CUgraphExec exec;
};

}  // namespace

void NestedWhile(const Gpu& gpu) {
  const NestedLoops loops(gpu);
  gpu.Run(loops.exec);
  Expect("the count of inner trips", gpu.Read(loops.total), 12);
  gpu.Run(loops.exec);
  Expect("the count after a second launch", gpu.Read(loops.total), 24);
}

void UpdateInBody(const Gpu& gpu) {
  const NestedLoops loops(gpu);
  gpu.Run(loops.exec);
  UpdateKernel(loops.exec, loops.innermost,
               {loops.add, {loops.total, loops.total, 100}});
  gpu.Run(loops.exec);
  Expect("the sum with the new addend", gpu.Read(loops.total), 1212);
}

void Switch(const Gpu& gpu) {
  constexpr uint32_t kBranches = 3;
  const CUdeviceptr index = gpu.Allocate(8);
  const CUdeviceptr mark = index + 4;
  CUgraph graph = NewGraph();
  const Conditional choice =
      gpu.AddConditional(graph, nullptr, {gpu.Function("set_to"), {0, index}},
                         CU_GRAPH_COND_TYPE_SWITCH, kBranches);
  CUfunction add = gpu.Function("add");
  for (uint32_t i = 0; i < kBranches; ++i) {
    AddKernel(choice.bodies[i], nullptr, {add, {mark, mark, 1u << i}});
  }
  CUgraphExec exec = Instantiate(graph);
  for (const uint32_t i : {0u, 1u, 2u, 3u, ~0u}) {
    gpu.Write(index, i);
    gpu.Write(mark, 0);
    gpu.Run(exec);
    const std::string what = "the mask of branches run for " +
                             std::to_string(static_cast<int32_t>(i));
    Expect(what.c_str(), gpu.Read(mark), i < kBranches ? 1u << i : 0);
  }
}

}  // namespace xla_gpu
