// Plants a breach of each rule that the stand-in enforces.

#include <elf.h>

#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

#include "base/test_macros.h"
#include "runtime/testing/device_fixture.h"
#include "tests/sim/hip/hooks.h"

#define HIP(name) FindExport<decltype(hip##name)>("hip" #name)
#define ASSERT_HIP(call) ASSERT_EQ(call, hipSuccess)

namespace xla_gpu::sim::hip {
namespace {

constexpr size_t kBytes = 8 << 10;

// Whether the call failed with `error`, and the one report mentions `rule`.
testing::AssertionResult Breaks(hipError_t result, const std::string& rule,
                                hipError_t error = hipErrorInvalidValue) {
  const std::vector<std::string> reports = FindHooks()->TakeReports();
  if (result == error && reports.size() == 1 &&
      reports[0].find(rule) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "got " << result << " and " << testing::PrintToString(reports);
}

// Starts from correct calls: mapped memory, and a graph of one kernel on it.
class HipRulesTest : public testing::Test {
 protected:
  void SetUp() override {
    FindHooks()->Reset({.devices = 2});
    ASSERT_HIP(HIP(StreamCreateWithFlags)(&stream_, hipStreamNonBlocking));
    ASSERT_HIP(HIP(StreamCreateWithFlags)(&other_, hipStreamNonBlocking));
    ASSERT_HIP(HIP(MemCreate)(&pages_, kBytes, &properties_, 0));
    memory_ = Reserve(kBytes);
    ASSERT_HIP(HIP(MemMap)(memory_, kBytes, 0, pages_, 0));
    const hipMemAccessDesc access = {properties_.location,
                                     hipMemAccessFlagsProtReadWrite};
    ASSERT_HIP(HIP(MemSetAccess)(memory_, kBytes, &access, 1));

    ASSERT_HIP(HIP(ModuleLoadData)(&module_, image_.c_str()));
    hipFunction_t function = nullptr;
    ASSERT_HIP(HIP(ModuleGetFunction)(&function, module_, "add_scalar"));
    kernel_ = {.func = function, .kernelParams = arguments_};
    ASSERT_HIP(HIP(GraphCreate)(&graph_, 0));
    ASSERT_HIP(HIP(GraphAddKernelNode)(&node_, graph_, nullptr, 0, &kernel_));
    ASSERT_HIP(HIP(GraphInstantiateWithFlags)(&executable_, graph_, 0));
  }

  void TearDown() override {
    EXPECT_TRUE(FindHooks()->TakeReports().empty());
    FindHooks()->Reset({});
  }

  static char* Reserve(size_t bytes) {
    void* start = nullptr;
    EXPECT_EQ(HIP(MemAddressReserve)(&start, bytes, 0, nullptr, 0), hipSuccess);
    return static_cast<char*>(start);
  }

  hipError_t AddKernel(const std::vector<hipGraphNode_t>& after = {}) {
    hipGraphNode_t node = nullptr;
    return HIP(GraphAddKernelNode)(&node, graph_, after.data(), after.size(),
                                   &kernel_);
  }

  hipError_t Update() {
    return HIP(GraphExecKernelNodeSetParams)(executable_, node_, &kernel_);
  }

  const std::string image_ = TestKernelsFor(FindTarget("mi300x").value());
  const hipMemAllocationProp properties_ = {
      .type = hipMemAllocationTypePinned,
      .location = {hipMemLocationTypeDevice, 0}};
  hipStream_t stream_ = nullptr, other_ = nullptr;
  hipMemGenericAllocationHandle_t pages_ = nullptr;
  char* memory_ = nullptr;
  int64_t addend_ = 1;
  void* arguments_[3] = {static_cast<void*>(&memory_),
                         static_cast<void*>(&memory_), &addend_};
  hipModule_t module_ = nullptr;
  hipKernelNodeParams kernel_{};
  hipGraph_t graph_ = nullptr;
  hipGraphNode_t node_ = nullptr;
  hipGraphExec_t executable_ = nullptr;
};

TEST_F(HipRulesTest, CountsWhatIsLive) {
  EXPECT_EQ(FindHooks()->LiveResources(),
            (std::map<std::string, int64_t>{{"streams", 2},
                                            {"memory handles", 1},
                                            {"reservations", 1},
                                            {"mappings", 1},
                                            {"modules", 1},
                                            {"graphs", 1},
                                            {"executable graphs", 1}}));
}

TEST_F(HipRulesTest, WorkIsDoneOnlyWhenItIsWaitedFor) {
  int32_t value = 0;
  ASSERT_HIP(HIP(MemsetD32Async)(memory_, 7, 1, other_));
  for (int32_t want : {0, 7}) {
    ASSERT_HIP(HIP(MemcpyDtoHAsync)(&value, memory_, 4, stream_));
    EXPECT_EQ(value, 0);
    ASSERT_HIP(HIP(StreamSynchronize)(stream_));
    EXPECT_EQ(value, want);
    ASSERT_HIP(HIP(StreamSynchronize)(other_));
  }
}

TEST_F(HipRulesTest, AnEventIsNotReadyBeforeItsWorkIsDone) {
  hipEvent_t event = nullptr;
  ASSERT_HIP(HIP(EventCreateWithFlags)(&event, hipEventDisableTiming));
  ASSERT_HIP(HIP(GraphLaunch)(executable_, stream_));
  ASSERT_HIP(HIP(EventRecord)(event, stream_));
  EXPECT_EQ(HIP(EventQuery)(event), hipErrorNotReady);
  ASSERT_HIP(HIP(EventSynchronize)(event));
  EXPECT_EQ(HIP(EventQuery)(event), hipSuccess);
}

TEST_F(HipRulesTest, ATimeNeedsBothEventsAndMayBeNegative) {
  hipEvent_t early = nullptr, late = nullptr;
  ASSERT_HIP(HIP(EventCreateWithFlags)(&early, hipEventDefault));
  ASSERT_HIP(HIP(EventCreateWithFlags)(&late, hipEventDefault));
  ASSERT_HIP(HIP(EventRecord)(early, stream_));
  ASSERT_HIP(HIP(GraphLaunch)(executable_, stream_));
  ASSERT_HIP(HIP(EventRecord)(late, stream_));
  float milliseconds = 0;
  EXPECT_EQ(HIP(EventElapsedTime)(&milliseconds, late, early),
            hipErrorNotReady);
  ASSERT_HIP(HIP(StreamSynchronize)(stream_));
  ASSERT_HIP(HIP(EventElapsedTime)(&milliseconds, late, early));
  EXPECT_LT(milliseconds, 0);
}

TEST_F(HipRulesTest, LacksWhatSomeReleaseLacksOrChanged) {
  for (const char* symbol :
       {"hipGraphConditionalHandleCreate", "hipGraphAddNode",
        "hipStreamBeginCaptureToGraph", "hipDrvGraphAddMemsetNode"}) {
    EXPECT_EQ(FindExport<void()>(symbol), nullptr) << symbol;
  }
  hipDeviceProp_t properties;
  EXPECT_TRUE(Breaks(FindExport<hipError_t(void*, int)>(
                         "hipGetDeviceProperties")(&properties, 0),
                     "ROCm 5's struct"));
}

TEST_F(HipRulesTest, ArgumentsGoInKernelParams) {
  kernel_.extra = arguments_;
  EXPECT_TRUE(Breaks(AddKernel(), "in kernelParams"));
}

TEST_F(HipRulesTest, GridsAndBlocksHaveLimits) {
  kernel_.blockDim = 256;
  kernel_.gridDim = (1 << 24) - 1;
  ASSERT_HIP(AddKernel());
  kernel_.gridDim = 1 << 24;
  EXPECT_TRUE(Breaks(AddKernel(), "2^32", hipErrorInvalidConfiguration));
  kernel_.gridDim = 1;
  kernel_.blockDim = 512;
  EXPECT_TRUE(Breaks(Update(), "compiled for", hipErrorInvalidConfiguration));
}

TEST_F(HipRulesTest, DependenciesAreDistinctNodes) {
  ASSERT_HIP(AddKernel({node_}));
  EXPECT_TRUE(Breaks(AddKernel({node_, node_}), "distinct"));
  EXPECT_TRUE(Breaks(AddKernel({nullptr}), "nodes of the graph"));
}

TEST_F(HipRulesTest, TransfersNeedAccessibleRangesOfSomeSize) {
  const auto fill = HIP(MemsetD32Async);
  EXPECT_TRUE(Breaks(fill(memory_, 0, 0, stream_), "must not be 0"));
  EXPECT_TRUE(Breaks(fill(memory_ + 2, 0, 1, stream_), "aligned"));
  EXPECT_TRUE(Breaks(fill(memory_ + 4, 0, kBytes / 4, stream_), "one mapping"));
  EXPECT_TRUE(Breaks(HIP(MemcpyDtoDAsync)(memory_, memory_ + 4, 8, stream_),
                     "overlap"));
}

TEST_F(HipRulesTest, ANodeNeedsAccessToItsBuffersWhenItIsAdded) {
  memory_ = Reserve(kBytes);
  EXPECT_TRUE(Breaks(AddKernel(), "one mapping"));
  ASSERT_HIP(HIP(MemMap)(memory_, kBytes, 0, pages_, 0));
  EXPECT_TRUE(Breaks(AddKernel(), "grant the device", hipErrorUnknown));
}

TEST_F(HipRulesTest, GraphsTakeNoCopiesOrFills) {
  EXPECT_TRUE(
      Breaks(HIP(GraphAddMemcpyNode1D)(&node_, graph_, nullptr, 0, memory_,
                                       memory_ + 4, 4, hipMemcpyDeviceToDevice),
             "copy nodes"));
  const hipMemsetParams fill = {memory_, 4, 1, 0, 0, 1};
  EXPECT_TRUE(Breaks(HIP(GraphAddMemsetNode)(&node_, graph_, nullptr, 0, &fill),
                     "fill nodes"));
}

TEST_F(HipRulesTest, UpdatesAreBounded) {
  for (int i = 0; i < 4096; ++i) ASSERT_HIP(Update());
  EXPECT_TRUE(Breaks(Update(), "leaks"));
}

TEST_F(HipRulesTest, UpdatesNeedTheSourceGraph) {
  ASSERT_HIP(HIP(GraphDestroy)(graph_));
  EXPECT_TRUE(Breaks(Update(), "source graph"));
}

TEST_F(HipRulesTest, InstantiationTakesNoFlags) {
  EXPECT_TRUE(
      Breaks(HIP(GraphInstantiateWithFlags)(
                 &executable_, graph_, hipGraphInstantiateFlagUseNodePriority),
             "no effect"));
}

TEST_F(HipRulesTest, ARunningGraphKeepsItsStreamCodeAndMemory) {
  ASSERT_HIP(HIP(GraphLaunch)(executable_, stream_));
  ASSERT_HIP(HIP(GraphLaunch)(executable_, stream_));
  EXPECT_TRUE(Breaks(HIP(GraphLaunch)(executable_, other_), "across streams"));
  EXPECT_TRUE(Breaks(HIP(GraphExecDestroy)(executable_), "graph's launches"));
  EXPECT_TRUE(Breaks(HIP(ModuleUnload)(module_), "module's kernels"));
  EXPECT_TRUE(Breaks(HIP(MemUnmap)(memory_, kBytes), "null stream only"));

  ASSERT_HIP(HIP(StreamSynchronize)(stream_));
  ASSERT_HIP(HIP(MemUnmap)(memory_, kBytes));
  EXPECT_TRUE(Breaks(HIP(GraphLaunch)(executable_, other_), "one mapping"));
  ASSERT_HIP(HIP(ModuleUnload)(module_));
  EXPECT_TRUE(Breaks(HIP(GraphLaunch)(executable_, other_), "the function"));
}

TEST_F(HipRulesTest, AReservationServesForOneWholeMapping) {
  const auto map = HIP(MemMap);
  EXPECT_TRUE(Breaks(map(Reserve(kBytes), kBytes, 4096, pages_, 0), "offset"));
  EXPECT_TRUE(Breaks(map(Reserve(2 * kBytes), kBytes, 0, pages_, 0), "fills"));
  EXPECT_TRUE(Breaks(map(memory_, kBytes, 0, pages_, 0), "single mapping"));
  EXPECT_TRUE(Breaks(HIP(MemCreate)(&pages_, 1000, &properties_, 0), "granul"));
  EXPECT_TRUE(Breaks(HIP(MemAddressFree)(memory_, kBytes), "unmap all"));
  EXPECT_TRUE(Breaks(HIP(MemUnmap)(memory_, 2 * kBytes), "whole mappings"));
  ASSERT_HIP(HIP(MemUnmap)(memory_, kBytes));
  EXPECT_TRUE(Breaks(map(memory_, kBytes, 0, pages_, 0), "single mapping"));
}

TEST_F(HipRulesTest, CodeIsLinkedForTheExactTarget) {
  const auto load = [&](const std::string& image) {
    return HIP(ModuleLoadData)(&module_, image.c_str());
  };
  const auto refuses = [&](size_t offset, char byte, const char* rule) {
    std::string image = image_;
    image.at(offset) = byte;
    return Breaks(load(image), rule, hipErrorNoBinaryForGpu);
  };
  // In the metadata, a value follows its key.
  const auto after = [&](const std::string& key) {
    return image_.find(key) + key.size();
  };
  EXPECT_EQ(load(TestKernelsFor(FindTarget("h100").value())),
            hipErrorInvalidImage);
  EXPECT_EQ(load(TestKernelsFor(HostTarget())), hipErrorInvalidImage);
  EXPECT_TRUE(Breaks(load(TestKernelsFor(FindTarget("mi250").value())),
                     "gfx90a cannot run on gfx942", hipErrorNoBinaryForGpu));
  EXPECT_TRUE(refuses(offsetof(Elf64_Ehdr, e_type), ET_REL, "ld.lld -shared"));
  EXPECT_TRUE(refuses(EI_ABIVERSION, 4, "version 5"));
  EXPECT_TRUE(refuses(after(".wavefront_size"), 32, "64 wide"));
  EXPECT_TRUE(refuses(offsetof(Elf64_Ehdr, e_shnum), 0, "no metadata"));
  EXPECT_TRUE(refuses(after("add_scalar."), 'x', "must be exported"));
}

TEST_F(HipRulesTest, CodeFitsSharedMemory) {
  // A key that nothing reads gives up the four bytes that 2^16 + 1 needs.
  const std::string key = ".group_segment_fixed_size";
  std::string image = image_;
  image.replace(image.find(key) + key.size(), 1, {'\xce', 0, 1, 0, 1});
  const size_t spare = image.find(".private_segment_fixed_size");
  image.at(spare - 1) -= 4;
  image.erase(spare, 4);
  EXPECT_TRUE(Breaks(HIP(ModuleLoadData)(&module_, image.c_str()), "64 KiB",
                     hipErrorNoBinaryForGpu));
}

TEST_F(HipRulesTest, CodeDefinesAllItsSymbols) {
  std::string image = image_;
  Elf64_Ehdr header;
  std::memcpy(&header, image.data(), sizeof header);
  Elf64_Shdr section{};
  for (size_t at = header.e_shoff; section.sh_type != SHT_DYNSYM;
       at += sizeof section) {
    std::memcpy(&section, &image.at(at), sizeof section);
  }
  image.at(section.sh_offset + sizeof(Elf64_Sym) +
           offsetof(Elf64_Sym, st_shndx)) = SHN_UNDEF;
  EXPECT_TRUE(Breaks(HIP(ModuleLoadData)(&module_, image.c_str()),
                     "nothing defines", hipErrorNoBinaryForGpu));
}

TEST_F(HipRulesTest, FlagsAndPropertiesAreKnownOnes) {
  const std::string zero = "flags must be 0";
  hipEvent_t event = nullptr;
  void* start = nullptr;
  int value = 0;
  EXPECT_TRUE(Breaks(HIP(Init)(1), zero));
  EXPECT_TRUE(Breaks(HIP(GraphCreate)(&graph_, 1), zero));
  EXPECT_TRUE(Breaks(HIP(StreamWaitEvent)(stream_, event, 1), zero));
  EXPECT_TRUE(
      Breaks(HIP(MemAddressReserve)(&start, kBytes, 0, nullptr, 1), zero));
  EXPECT_TRUE(Breaks(HIP(MemCreate)(&pages_, kBytes, &properties_, 1), zero));
  EXPECT_TRUE(Breaks(HIP(MemMap)(Reserve(kBytes), kBytes, 0, pages_, 1), zero));
  EXPECT_TRUE(Breaks(HIP(StreamCreateWithFlags)(&other_, 0), "no null stream"));
  EXPECT_TRUE(Breaks(HIP(EventCreateWithFlags)(&event, 1), "these flags"));
  EXPECT_TRUE(
      Breaks(HIP(DeviceGetAttribute)(&value, hipDeviceAttributeWarpSize, 0),
             "this attribute"));
  const auto create = [&](const hipMemAllocationProp& properties) {
    return HIP(MemCreate)(&pages_, kBytes, &properties, 0);
  };
  EXPECT_TRUE(Breaks(create({.location = properties_.location}), "be pinned"));
  EXPECT_TRUE(Breaks(create({.type = properties_.type}), "must be a device"));
}

TEST_F(HipRulesTest, HandlesAreLive) {
  EXPECT_TRUE(Breaks(HIP(EventQuery)(nullptr), "the event was"));
  ASSERT_HIP(HIP(GraphExecDestroy)(executable_));
  EXPECT_TRUE(Breaks(Update(), "the executable graph was"));
  ASSERT_HIP(HIP(GraphDestroy)(graph_));
  EXPECT_TRUE(Breaks(AddKernel(), "the graph was"));
  ASSERT_HIP(HIP(ModuleUnload)(module_));
  EXPECT_TRUE(Breaks(HIP(ModuleUnload)(module_), "the module was"));
}

TEST_F(HipRulesTest, AKernelStaysOnTheDeviceOfItsModule) {
  EXPECT_TRUE(Breaks(HIP(SetDevice)(2), "no such device"));
  ASSERT_HIP(HIP(SetDevice)(1));
  EXPECT_TRUE(Breaks(AddKernel(), "loaded on another device"));
}

TEST_F(HipRulesTest, WhatIsMerelyAbsentIsRefusedQuietly) {
  hipFunction_t function = nullptr;
  EXPECT_EQ(HIP(ModuleGetFunction)(&function, module_, "other"),
            hipErrorNotFound);
  EXPECT_EQ(HIP(MemCreate)(&pages_, size_t{1} << 50, &properties_, 0),
            hipErrorOutOfMemory);
  EXPECT_TRUE(FindHooks()->TakeReports().empty());
  FindHooks()->Reset({.devices = 0});
  EXPECT_EQ(HIP(Init)(0), hipErrorNoDevice);
}

TEST_F(HipRulesTest, AStreamIsLiveAndOnTheCurrentDevice) {
  ASSERT_HIP(HIP(StreamDestroy)(other_));
  EXPECT_TRUE(Breaks(HIP(GraphLaunch)(executable_, other_), "ROCm 7 crashes"));
  ASSERT_HIP(HIP(SetDevice)(1));
  EXPECT_TRUE(
      Breaks(HIP(GraphLaunch)(executable_, stream_), "stream's device"));
}

}  // namespace
}  // namespace xla_gpu::sim::hip
