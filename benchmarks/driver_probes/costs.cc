// What the ways of bringing a buffer to a graph cost.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <iterator>
#include <string>
#include <vector>

#include "benchmarks/driver_probes/gpu.h"
#include "benchmarks/driver_probes/questions.h"

namespace xla_gpu {
namespace {

double Seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

double Median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

// Odd, and few where times mean nothing.
int Samples(const Gpu& gpu, int wanted) { return gpu.simulated() ? 1 : wanted; }

double MedianSeconds(const Gpu& gpu, const std::function<void()>& work) {
  work();
  std::vector<double> samples(Samples(gpu, 101));
  for (double& sample : samples) sample = Seconds(work);
  return Median(samples);
}

// In microseconds, or "-" for a simulated GPU.
std::string Show(const Gpu& gpu, double seconds) {
  if (gpu.simulated()) return "-";
  char text[32];
  std::snprintf(text, sizeof(text), "%.1f", seconds * 1e6);
  return text;
}

}  // namespace

// Times each call in the life of a mapping. For the busy rows a kernel that
// never touches the mapping starts before each call, and a call that takes
// about as long as that kernel has waited for it.
void MappingCosts(const Gpu& gpu) {
  const Kernel spin = {gpu.Function("spin"),
                       {gpu.Allocate(4), gpu.simulated() ? 100u : 2'000'000u}};
  const double kernel_seconds = MedianSeconds(gpu, [&] {
    gpu.Launch(spin);
    gpu.Wait();
  });
  std::printf("Microseconds; * marks a wait for the kernel, which takes %s\n",
              Show(gpu, kernel_seconds).c_str());
  std::printf(
      "  GPU    MiB    create       map    access     unmap   release\n");
  for (size_t bytes = gpu.page(); bytes <= (gpu.simulated() ? 16 : 1024) * kMiB;
       bytes *= 8) {
    const CUdeviceptr address = gpu.Reserve(bytes);
    CUmemGenericAllocationHandle memory = 0;
    const std::function<void()> calls[] = {
        [&] { memory = gpu.Create(bytes); },
        [&] { cu::MemMap(address, bytes, 0, memory, 0); },
        [&] { gpu.Grant(address, bytes); },
        [&] { cu::MemUnmap(address, bytes); }, [&] { cu::MemRelease(memory); }};
    double idle[std::size(calls)] = {};
    for (const bool busy : {false, true}) {
      std::vector<double> samples[std::size(calls)];
      for (size_t n = 0; n < Samples(gpu, 11) * std::size(calls); ++n) {
        const size_t i = n % std::size(calls);
        if (busy) gpu.Launch(spin);
        samples[i].push_back(Seconds(calls[i]));
        gpu.Wait();
      }
      std::printf(" %s %6zu ", busy ? "busy" : "idle", bytes / kMiB);
      for (size_t i = 0; i < std::size(calls); ++i) {
        const double seconds = Median(samples[i]);
        if (!busy) idle[i] = seconds;
        const bool waited =
            !gpu.simulated() && seconds - idle[i] > kernel_seconds / 2;
        std::printf("%9s%c", Show(gpu, seconds).c_str(), waited ? '*' : ' ');
      }
      std::printf("\n");
    }
  }
}

// Chains of kernels that each add 1 to a word, whose place changes with every
// call. They learn of that from a table or by updates; the baseline stays put.
void PointerTable(const Gpu& gpu) {
  CUfunction add = gpu.Function("add");
  CUfunction add_through_table = gpu.Function("add_through_table");
  CUfunction write_table = gpu.Function("write_table");
  std::printf("Microseconds from the start of a call to its results\n");
  std::printf(" kernels     fixed     table   updates\n");
  for (int length = 1; length <= (gpu.simulated() ? 8 : 512); length *= 8) {
    const CUdeviceptr table = gpu.Allocate(16);
    const CUdeviceptr words = table + 8;
    CUgraph direct = NewGraph();
    CUgraph indirect = NewGraph();
    std::vector<CUgraphNode> nodes;
    CUgraphNode last = nullptr;
    for (int i = 0; i < length; ++i) {
      nodes.push_back(AddKernel(direct, i > 0 ? nodes.back() : nullptr,
                                {add, {words, words, 1}}));
      last = AddKernel(indirect, last, {add_through_table, {table, table, 1}});
    }
    CUgraphExec direct_exec = Instantiate(direct);
    CUgraphExec indirect_exec = Instantiate(indirect);
    uint32_t calls = 0;
    const auto next_word = [&] { return words + 4 * (calls++ % 2); };

    const double fixed = MedianSeconds(gpu, [&] {
      next_word();
      gpu.Run(direct_exec);
    });
    const double by_table = MedianSeconds(gpu, [&] {
      gpu.Launch({write_table, {table, next_word()}});
      gpu.Run(indirect_exec);
    });
    const double by_updates = MedianSeconds(gpu, [&] {
      const CUdeviceptr word = next_word();
      for (CUgraphNode node : nodes) {
        UpdateKernel(direct_exec, node, {add, {word, word, 1}});
      }
      gpu.Run(direct_exec);
    });
    // Half of the calls of the last two kinds went to the second word.
    if (gpu.Read(words + 4) != calls / 3 * length) Fail("a move went unseen");
    std::printf("%8d%10s%10s%10s\n", length, Show(gpu, fixed).c_str(),
                Show(gpu, by_table).c_str(), Show(gpu, by_updates).c_str());
  }
}

// Where the two columns cross, remapping a buffer starts to beat staging it.
void CopyOrRemap(const Gpu& gpu) {
  constexpr unsigned kThreads = 256;
  CUfunction copy = gpu.Function("copy");
  std::printf(
      "Microseconds to bring a buffer to a fixed address, with a wait\n");
  std::printf("     KiB      copy     remap\n");
  const size_t most = gpu.simulated() ? kMiB / 8 : 1024 * kMiB;
  for (size_t bytes = kMiB / 32; bytes <= most; bytes *= 2) {
    const size_t mapped = std::max(bytes, gpu.page());
    const CUdeviceptr from = gpu.Allocate(mapped);
    const CUdeviceptr to = gpu.Reserve(mapped);
    const CUmemGenericAllocationHandle pages[] = {gpu.Create(mapped),
                                                  gpu.Create(mapped)};
    gpu.Map(to, mapped, pages[0]);
    const auto blocks = static_cast<unsigned>(bytes / 16 / kThreads);
    const double by_copy = MedianSeconds(gpu, [&] {
      gpu.Launch({copy, {to, from}, blocks, kThreads});
      gpu.Wait();
    });
    int turn = 0;
    const double by_remap = MedianSeconds(gpu, [&] {
      cu::MemUnmap(to, mapped);
      gpu.Map(to, mapped, pages[++turn % 2]);
    });
    std::printf("%8zu%10s%10s\n", bytes / 1024, Show(gpu, by_copy).c_str(),
                Show(gpu, by_remap).c_str());
  }
}

}  // namespace xla_gpu
