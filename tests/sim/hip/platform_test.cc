// The unmodified product on the stand-in.

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/test_macros.h"
#include "runtime/allocator.h"
#include "runtime/hip/hip_device.h"
#include "runtime/testing/device_fixture.h"
#include "tests/sim/hip/hooks.h"
#include "xla_gpu/xla_gpu.h"

namespace xla_gpu::sim::hip {
namespace {

// Destructors cannot pass errors on, so every test of this program ends with a
// look at the stand-in.
class LeakCheck final : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo&) override {
    Hooks* hooks = FindHooks();
    ASSERT_NE(hooks, nullptr);
    EXPECT_EQ(hooks->TakeReports(), std::vector<std::string>());
    EXPECT_EQ(hooks->LiveResources(), (std::map<std::string, int64_t>()));
    hooks->Reset({});
  }
};

bool InstallLeakCheck() noexcept {
  testing::UnitTest::GetInstance()->listeners().Append(
      std::make_unique<LeakCheck>().release());
  return true;
}
const bool kChecksLeaks = InstallLeakCheck();

// Aliasing makes a copy. It is the only result that needs no kernel.
constexpr const char* kModule = R"(
  HloModule sample, input_output_alias={ {0}: (0, {}, may-alias) }
  ENTRY main {
    x = f32[2] parameter(0)
    y = f32[2] parameter(1)
    negated = f32[2] negate(y)
    ROOT results = (f32[2], f32[2]) tuple(x, negated)
  })";

// Runs `kModule` on two sets of buffers.
absl::Status RunTwice(const Options& options, Counters& counters) {
  ASSIGN_OR_RETURN(const Client client, Client::Open(options));
  ASSIGN_OR_RETURN(const auto module, ParseModule(kModule));
  ASSIGN_OR_RETURN(const Executable executable, client.Compile(*module));
  const std::vector<float> values = {1, 2};
  ASSIGN_OR_RETURN(const Buffer x, client.Upload(Literal::FromValues(
                                       Shape(ElementType::kF32, {2}), values)));
  ASSIGN_OR_RETURN(const auto first, executable.Run({x, x}));
  ASSIGN_OR_RETURN(const auto second,
                   executable.Run(first, {.counters = &counters}));
  ASSIGN_OR_RETURN(const Literal kept, second[0].Download());
  EXPECT_EQ(kept.ToVector<float>(), values);
  return absl::OkStatus();
}

TEST(HipPlatformTest, AutoFindsTheGpu) {
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Open());
  EXPECT_EQ(client.DescribeDevice(), "AMD Instinct MI300X (gfx942, 192.0 GiB)");
}

TEST(HipPlatformTest, ExplainsWhyAGpuCannotBeUsed) {
  struct Case {
    Settings settings;
    const char* reason;
  };
  for (const auto& [settings, reason] :
       {Case{{.version = 60'241'134}, "version 6.2, but 6.3"},
        Case{{.architecture = "gfx803"}, "gfx9 or later"},
        Case{{.has_virtual_memory = false}, "no virtual memory"},
        Case{{.devices = 0}, "sees no GPU"}}) {
    FindHooks()->Reset(settings);
    EXPECT_TRUE(FailsWith(Client::Open({.device = "rocm"}), reason));
    std::vector<std::string> warnings;
    EXPECT_OK(Client::Open({}, &warnings));
    EXPECT_EQ(warnings.size(), settings.devices);
  }
}

TEST(HipPlatformTest, CompiledProgramsLoadAndLaunch) {
  for (const bool graphs : {true, false}) {
    FindHooks()->Reset({.architecture = graphs ? "gfx942" : "gfx90a"});
    Counters counters;
    ASSERT_OK(RunTwice({.device = "rocm", .graphs = graphs}, counters));
    EXPECT_EQ(counters.graph_launches, graphs);
    EXPECT_EQ(counters.node_updates, graphs);
    EXPECT_EQ(counters.instantiations, 0);
    const std::vector<KernelRun> runs = FindHooks()->TakeKernelRuns();
    ASSERT_EQ(runs.size(), 2);
    EXPECT_EQ(runs[0].kernel, runs[1].kernel);
    // The second call reads what the first wrote.
    EXPECT_EQ(runs[0].buffers.at(1), runs[1].buffers.at(0));
    EXPECT_EQ(FindHooks()->TakeReports(), std::vector<std::string>());
  }
}

TEST(HipPlatformTest, FailingEachCallInTurnLeaksNothing) {
  Hooks& hooks = *FindHooks();
  std::set<std::string> survived;
  for (int64_t call = 1;; ++call) {
    hooks.FailCall(call);
    Counters counters;
    const absl::Status status = RunTwice({.device = "rocm"}, counters);
    if (hooks.FailedCall().empty()) {
      ASSERT_OK(status);
      break;
    }
    SCOPED_TRACE(hooks.FailedCall());
    if (status.ok()) {
      survived.insert(hooks.FailedCall());
    } else {
      EXPECT_TRUE(FailsWith(status, "failed with hipErrorUnknown"));
    }
    ASSERT_EQ(hooks.TakeReports(), std::vector<std::string>());
    ASSERT_EQ(hooks.LiveResources(), (std::map<std::string, int64_t>()));
  }
  // The calls of destructors, and an update, for which a new graph stands in.
  EXPECT_EQ(survived,
            (std::set<std::string>{
                "hipGetDevice", "hipGraphDestroy", "hipGraphExecDestroy",
                "hipGraphExecKernelNodeSetParams", "hipMemAddressFree",
                "hipMemRelease", "hipMemUnmap", "hipModuleUnload",
                "hipStreamDestroy", "hipStreamSynchronize"}));
}

TEST(HipPlatformTest, ASecondGpuRefusesWhatHipCannotDoAndStaysUnselected) {
  FindHooks()->Reset({.devices = 2});
  EXPECT_TRUE(FailsWith(OpenHipDevice(2), "there is no GPU 2"));
  ASSERT_OK_AND_ASSIGN(const auto device, OpenHipDevice(1));
  ASSERT_OK_AND_ASSIGN(const auto code,
                       device->Load({TestKernelsFor(device->target())}));
  ASSERT_OK_AND_ASSIGN(const auto stream, device->CreateStream());
  ASSERT_OK_AND_ASSIGN(const auto graph, stream->CreateGraph());
  Allocator allocator(*device);
  ASSERT_OK_AND_ASSIGN(const Allocation x, allocator.Allocate(4, *stream));

  LaunchOperation launch = {code->FindKernel("below").value(),
                            (1 << 24) - 1,
                            256,
                            {x.address(), x.address(), 0}};
  EXPECT_OK(stream->Enqueue(launch));
  ++launch.blocks;
  EXPECT_TRUE(FailsWith(stream->Enqueue(launch), "more than this GPU can"));
  EXPECT_TRUE(FailsWith(graph->AddNode(FillOperation{x.address(), 4}, {}),
                        "kernels only"));
  int selected = -1;
  EXPECT_EQ(FindExport<decltype(hipGetDevice)>("hipGetDevice")(&selected),
            hipSuccess);
  EXPECT_EQ(selected, 0);
}

}  // namespace
}  // namespace xla_gpu::sim::hip
