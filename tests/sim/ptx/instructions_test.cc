// What instructions compute: one at a time, and in kernels from nvcc.

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>

#include "base/test_macros.h"
#include "tests/sim/ptx/test_device.h"

namespace xla_gpu::sim {
namespace {

struct Case {
  const char* code;
  uint64_t expected;
};

// `store` writes the register in which the cases leave their result.
void Check(const char* store, std::initializer_list<Case> cases) {
  for (const auto& [code, expected] : cases) {
    TestDevice device(1);
    EXPECT_OK(device.Run(std::string(code) + ";" + store)) << code;
    EXPECT_EQ(device.Output<uint64_t>(0), expected) << code;
  }
}

constexpr char kStoreP[] = "selp.b32 r, 1, 0, p; st.b32 [out], r;";
constexpr char kStoreH[] = "st.b16 [out], h;";
constexpr char kStoreR[] = "st.b32 [out], r;";
constexpr char kStoreD[] = "st.b64 [out], d;";

TEST(InstructionTest, IntegerArithmetic) {
  Check(kStoreR, {
                     {"sub.s32 r, 2, 5", 0xfffffffd},
                     {"add.sat.s32 r, 0x7fffffff, 1", 0x7fffffff},
                     {"sub.sat.s32 r, -2, 0x7fffffff", 0x80000000},
                     {"mul.hi.s32 r, -2, 3", 0xffffffff},
                     {"mul.hi.u32 r, -2, 3", 2},
                     {"mad.lo.s32 r, 3, 4, 5", 17},
                     {"mul.wide.s16 r, -2, 300", 0xfffffda8},
                     {"mul24.lo.s32 r, 0xffffff, 2", 0xfffffffe},
                     {"div.s32 r, -7, 2", 0xfffffffd},
                     {"div.u32 r, -7, 2", 0x7ffffffc},
                     {"rem.s32 r, -7, 2", 0xffffffff},
                     {"abs.s32 r, -7", 7},
                     {"min.s32 r, -1, 1", 0xffffffff},
                     {"min.u32 r, -1, 1", 1},
                     {"max.relu.s32 r, -1, -2", 0},
                     {"sad.s32 r, -1, 4, 10", 15},
                     {"mov.b32 s, 0x0001ffff; add.s16x2 r, s, s", 0x0002fffe},
                     {"mov.b32 s, 0x0001ffff; mov.b32 u, 2; max.s16x2 r, s, u",
                      0x00010002},
                     {"dp4a.s32.u32 r, 0xff010203, 0xff010101, 1", 0xffffff08},
                     {"dp2a.hi.u32.u32 r, 0x00020003, 0x05040000, 0", 22},
                     {"add.cc.u32 s, -1, 1; addc.u32 r, 5, 0", 6},
                     {"sub.cc.u32 s, 0, 1; subc.u32 r, 5, 0", 4},
                     {"mad.lo.cc.u32 s, -1, -1, -1; madc.hi.u32 r, -1, -1, 0",
                      0xffffffff},
                 });
  Check(kStoreD, {
                     {"mul.wide.s32 d, -1, 2", 0xfffffffffffffffe},
                     {"mul.wide.u32 d, -1, 2", 0x1fffffffe},
                     {"mul.hi.u64 d, -1, -1", 0xfffffffffffffffe},
                     {"mul.hi.s64 d, -1, 5", 0xffffffffffffffff},
                     {"div.s64 d, 0x8000000000000000, -1", 0x8000000000000000},
                     {"add.cc.u64 e, -1, 2; addc.u64 d, 0, 0", 1},
                 });
}

TEST(InstructionTest, Bits) {
  Check(kStoreR,
        {
            {"shl.b32 r, 1, 32", 0},
            {"shr.s32 r, -8, 100", 0xffffffff},
            {"shr.u32 r, -8, 28", 15},
            {"shf.l.wrap.b32 r, 0x80000000, 1, 33", 3},
            {"shf.r.clamp.b32 r, 1, 7, 40", 7},
            {"popc.b32 r, -1", 32},
            {"clz.b32 r, 0", 32},
            {"clz.b64 r, 1", 63},
            {"brev.b32 r, 3", 0xc0000000},
            {"bfind.s32 r, -1", 0xffffffff},
            {"bfind.shiftamt.u32 r, 0x100", 23},
            {"bfe.u32 r, 0x1280, 4, 8", 0x28},
            {"bfe.s32 r, 0x1280, 0, 8", 0xffffff80},
            {"bfe.s32 r, 0x80000000, 28, 8", 0xfffffff8},
            {"bfi.b32 r, 0x1ab, 0x11111111, 8, 8", 0x1111ab11},
            {"bmsk.clamp.b32 r, 4, 8", 0xff0},
            {"szext.wrap.s32 r, 0x18, 4", 0xfffffff8},
            {"prmt.b32 r, 0x33221180, 0x77665544, 0x8740U", 0xff774480},
            {"prmt.b32.f4e r, 0x33221100, 0x77665544, 1", 0x44332211},
            {"lop3.b32 r, 0xf0, 0xcc, 0xaa, 0x68", 0x68},
            {"mov.b16 h, -1; mov.b16 g, 2; mov.b32 r, {h, g}", 0x0002ffff},
            {"mov.b64 d, 0x500000007; mov.b64 {_, r}, d", 5},
            {"mov.b32 r, 1; { .reg .b32 r; mov.b32 r, 2; }", 1},
        });
}

TEST(InstructionTest, Comparisons) {
  Check(kStoreP,
        {
            {"setp.lt.s32 p, -1, 0", 1},
            {"setp.lt.u32 p, -1, 0", 0},
            {"setp.ge.s16 p, 0x8000, 0", 0},
            {"setp.eq.s32 q|p, 1, 2", 1},
            {"mov.pred q, -1; setp.eq.and.s32 p, 1, 1, !q", 0},
            {"mov.pred q, 0; not.pred p, q; xor.pred p, p, q", 1},
            {"setp.ne.f32 p, 0f7FC00000, 0f00000000", 0},
            {"setp.neu.f32 p, 0f7FC00000, 0f00000000", 1},
            {"setp.le.f64 p, 1.0, 2.0", 1},
            {"setp.gtu.f64 p, 1.0, 2.0", 0},
            {"setp.eq.ftz.f32 p, 0f00000001, 0f80000000", 1},
            {"mov.b32 r, 0x3c000000; mov.b32 s, 0; setp.gt.f16x2 q|p, r, s", 1},
            {"testp.subnormal.f32 p, 0f00000001", 1},
            {"isspacep.global p, out", 1},
            {"isspacep.shared p, out", 0},
        });
}

TEST(InstructionTest, FloatArithmetic) {
  Check(kStoreR,
        {
            {"add.rn.f32 r, 0f3F800000, 0f33800000", 0x3f800000},
            {"add.rp.f32 r, 0f3F800000, 0f00000001", 0x3f800001},
            {"sub.rz.f32 r, 0f3F800000, 0f00000001", 0x3f7fffff},
            {"sub.rm.f32 r, 1.0, 1.0", 0x80000000},
            {"mul.rz.f32 r, 0f7F000000, 4.0", 0x7f7fffff},
            {"mul.f32 r, 0f80800000, 0.5", 0x80400000},
            {"mul.ftz.f32 r, 0f80800000, 0.5", 0x80000000},
            {"add.sat.f32 r, 1.0, 1.0", 0x3f800000},
            {"fma.rn.f32 r, 0f3F800001, 0f3F800001, 0fBF800002", 0x28800000},
            {"div.rn.f32 r, 1.0, 3.0", 0x3eaaaaab},
            {"div.rm.f32 r, 1.0, 3.0", 0x3eaaaaaa},
            {"div.rn.f32 r, 0.0, 0.0", 0x7fffffff},
            {"sqrt.rn.f32 r, 2.0", 0x3fb504f3},
            {"ex2.approx.ftz.f32 r, 3.0", 0x41000000},
            {"rsqrt.approx.f32 r, 4.0", 0x3f000000},
            {"min.f32 r, 0f7FC00000, 1.0", 0x3f800000},
            {"min.NaN.f32 r, 0f7FC00000, 1.0", 0x7fffffff},
            {"min.f32 r, 0f00000000, 0f80000000", 0x80000000},
            {"max.f32 r, 0f80000000, 0f00000000", 0},
            {"copysign.f32 r, -1.0, 2.0", 0xc0000000},
            {"mov.b32 s, 0x3c004000; add.rn.f16x2 r, s, s", 0x40004400},
            {"mov.b32 s, 0x3f80c000; neg.bf16x2 r, s", 0xbf804000},
            {"mov.b32 s, 0x3c00c000; fma.rn.relu.f16x2 r, s, s, s", 0x40004000},
            {"mov.b32 s, 0x3c000000; mov.b32 u, 0; set.gt.u32.f16x2 r, s, u",
             0xffff0000},
        });
  Check(kStoreD,
        {
            {"fma.rp.f64 d, 1.0, 1.0, 0d0000000000000001", 0x3ff0000000000001},
            {"rcp.rn.f64 d, 3.0", 0x3fd5555555555555},
            {"abs.f64 d, -2.0", 0x4000000000000000},
        });
  // The product is a tie, which the tiny addend breaks.
  Check(kStoreH, {{".reg .b16 c; mov.b16 h, 0x3fc0; mov.b16 g, 0x3f81; mov.b16 "
                   "c, 0x8080; fma.rn.bf16 h, h, g, c",
                   0x3fc1}});
}

TEST(InstructionTest, Conversions) {
  Check(kStoreR,
        {
            {"mov.b32 s, 0x180; cvt.s32.s8 r, s", 0xffffff80},
            {"mov.b32 s, 0x180; cvt.u32.u8 r, s", 0x80},
            {"mov.b32 s, 0x80; cvt.u16.s8 r, s", 0xff80},
            {"cvt.sat.u8.s32 r, -5", 0},
            {"cvt.sat.s32.u64 r, -1", 0x7fffffff},
            {"cvt.rzi.s32.f32 r, -2.75", 0xfffffffe},
            {"cvt.rni.s32.f32 r, 2.5", 2},
            {"cvt.rzi.s32.f32 r, 0f4F000000", 0x7fffffff},
            {"cvt.rzi.u32.f32 r, -3.0", 0},
            {"cvt.rzi.s32.f32 r, 0f7FC00000", 0},
            {"cvt.rmi.f32.f32 r, -0.5", 0xbf800000},
            {"cvt.sat.f32.f32 r, 0f7FC00000", 0},
            {"cvt.rn.f32.s32 r, 16777217", 0x4b800000},
            {"cvt.rp.f32.s32 r, 16777217", 0x4b800001},
            {"cvt.rn.f32.u64 r, 0x8000008000000001", 0x5f000001},
            {"cvt.rz.f32.f64 r, 0d3FF00000FFFFFFFF", 0x3f800007},
            {"mov.b16 h, 1; cvt.f32.f16 r, h", 0x33800000},
            {"cvt.rn.bf16x2.f32 r, 1.0, 2.0", 0x3f804000},
            {"mov.b16 h, 0x7e38; cvt.rn.f16x2.e4m3x2 r, h", 0x5f003c00},
        });
  Check(kStoreH, {
                     {"cvt.rn.f16.f32 h, 65520.0", 0x7c00},
                     {"cvt.rz.f16.f32 h, 65520.0", 0x7bff},
                     {"cvt.rn.bf16.f32 h, 0f3F818000", 0x3f82},
                     {"cvt.rn.bf16.f32 h, 0fFFC00000", 0x7fff},
                     {"cvt.rn.relu.f16.f32 h, -1.0", 0},
                     {"cvt.rn.satfinite.e4m3x2.f32 h, 1000.0, 1.0", 0x7e38},
                 });
  Check(kStoreD,
        {
            {"cvt.s64.s32 d, -2", 0xfffffffffffffffe},
            {"cvt.u64.u32 d, -2", 0xfffffffe},
            {"cvt.rz.f64.u64 d, -1", 0x43efffffffffffff},
            {"cvt.rzi.u64.f64 d, 0d43E0000000000001", 0x8000000000000800},
        });
}

TEST(InstructionTest, LoadsAndAtomics) {
  Check(
      kStoreR,
      {
          {"st.u8 [in], 0x80; ld.global.nc.s8 r, [in]", 0xffffff80},
          {"st.v4.b32 [in], {1, 2, 3, 4}; ld.v2.b32 {s, r}, [in+8]", 4},
          {"st.b32 [in], 3; atom.global.add.u32 r, [in], 4", 3},
          {"st.b32 [in], 3; red.min.s32 [in], -4; ld.b32 r, [in]", 0xfffffffc},
          {"st.b32 [in], 3; red.min.u32 [in], -4; ld.b32 r, [in]", 3},
          {"st.b32 [in], 3; red.inc.u32 [in], 3; ld.b32 r, [in]", 0},
          {"atom.relaxed.gpu.cas.b32 s, [in], 0, 9; ld.b32 r, [in]", 9},
          {"atom.cas.b32 s, [in], 1, 9; fence.sc.gpu; ld.b32 r, [in]", 0},
          {".local .b32 x[2]; cvta.local.u64 d, x; st.b32 [d+4], 7; "
           "ld.local.b32 r, [x+4]",
           7},
          {".shared .b32 x; st.shared.b32 [x], 7; cvta.shared.u64 d, x; ld.b32 "
           "r, [d]",
           7},
      });
}

TEST(InstructionTest, Collectives) {
  const struct {
    const char* code;
    uint32_t (*expected)(uint32_t thread);
  } cases[] = {
      {"shfl.sync.up.b32 r, t, 2, 0, -1",
       [](uint32_t t) { return t % 32 < 2 ? t : t - 2; }},
      {"shfl.sync.down.b32 r, t, 1, 0x181f, -1",
       [](uint32_t t) { return t % 8 == 7 ? t : t + 1; }},
      {"shfl.sync.bfly.b32 t, t, 5, 31, -1; mov.b32 r, t",
       [](uint32_t t) { return t ^ 5; }},
      {"shfl.sync.idx.b32 r, t, 3, 0x101f, -1",
       [](uint32_t t) { return t / 16 * 16 + 3; }},
      {"shfl.sync.up.b32 s|p, t, 4, 0, -1; selp.b32 r, 1, 0, p",
       [](uint32_t t) -> uint32_t { return t % 32 >= 4; }},
      {"setp.lt.u32 p, t, 36; vote.sync.ballot.b32 r, !p, -1",
       [](uint32_t t) { return t < 32 ? 0 : 0xfff0u; }},
      {"setp.lt.u32 p, t, 36; vote.sync.all.pred q, p, -1; selp.b32 r, 1, 0, q",
       [](uint32_t t) -> uint32_t { return t < 32; }},
      {"shr.u32 s, t, 2; match.any.sync.b32 r, s, -1",
       [](uint32_t t) { return 15u << (t & 28); }},
      {"match.all.sync.b32 r|p, t, -1", [](uint32_t) { return 0u; }},
      {"redux.sync.add.u32 r, t, -1",
       [](uint32_t t) { return t < 32 ? 496u : 632u; }},
      {"and.b32 s, t, 24; shl.b32 s, 255, s; redux.sync.max.s32 r, t, s",
       [](uint32_t t) { return t | 7; }},
      {"setp.lt.u32 p, t, 35; bar.red.popc.u32 r, 0, p",
       [](uint32_t) { return 35u; }},
      {"activemask.b32 r", [](uint32_t t) { return t < 32 ? ~0u : 0xffffu; }},
  };
  for (const auto& [code, expected] : cases) {
    TestDevice device(48);
    ASSERT_OK(device.Run(std::string(code) + "; st.b32 [mine], r;")) << code;
    for (uint32_t t = 0; t < 48; ++t) {
      EXPECT_EQ(device.Output(t), expected(t)) << code << ", thread " << t;
    }
  }
}

absl::Status RunNvccKernel(TestDevice& device, std::string_view name) {
  static const auto module = [] {
    std::string text;
    std::getline(std::ifstream("tests/sim/ptx/cub_kernels.ptx"), text, '\0');
    return PtxModule::Parse(text);
  }();
  RETURN_IF_ERROR(module.status());
  return (*module)
      ->FindKernel(name)
      ->Run(device.launch, device.environment)
      .status();
}

// Runs two blocks on whole numbers, whose sums are exact in any order. `expect`
// turns one block's input into its output.
template <typename T>
void CheckCub(std::string_view name, int threads, int items,
              void (*expect)(std::vector<T>&)) {
  const int size = threads * items;
  std::vector<T> input(2 * size);
  for (uint32_t i = 0; i < input.size(); ++i) {
    input[i] = static_cast<int>(i * i * 2654435761u >> 15) - 65536;
  }
  for (const uint64_t seed : {0, 1, 2}) {
    TestDevice device(threads, 2);
    device.environment.seed = seed;
    device.SetInput(input);
    ASSERT_OK(RunNvccKernel(device, name));
    for (int block = 0; block < 2; ++block) {
      std::vector<T> expected(input.begin() + block * size,
                              input.begin() + (block + 1) * size);
      expect(expected);
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_EQ(device.Output<T>(block * expected.size() + i), expected[i])
            << name << ", block " << block << ", element " << i;
      }
    }
  }
}

constexpr auto kSum = []<typename T>(std::vector<T>& values) {
  values = {std::accumulate(values.begin(), values.end(), T{})};
};
constexpr auto kScan = [](auto& values) {
  std::partial_sum(values.begin(), values.end(), values.begin());
};
constexpr auto kSort = [](auto& values) {
  std::sort(values.begin(), values.end());
};

TEST(NvccTest, CubBlockReduce) {
  CheckCub<int>("sum_int", 256, 1, kSum);
  CheckCub<float>("sum_float", 80, 1, kSum);
  CheckCub<double>("sum_double", 128, 1, kSum);
}

TEST(NvccTest, CubBlockScan) {
  CheckCub<int>("scan_int", 256, 1, kScan);
  CheckCub<double>("scan_double", 96, 1, kScan);
}

TEST(NvccTest, CubBlockRadixSort) {
  CheckCub<int>("sort_int", 128, 4, kSort);
  CheckCub<float>("sort_float", 64, 3, kSort);
}

// CUDA documents an error of at most 2 units in the last place.
template <typename T>
void CheckSine(std::string_view name) {
  std::vector<T> input(32);
  for (int i = 0; i < 32; ++i) input[i] = std::pow(-13.7, i);
  TestDevice device;
  device.SetInput(input);
  ASSERT_OK(RunNvccKernel(device, name));
  for (int i = 0; i < 32; ++i) {
    const T expected = std::sin(input[i]),
            unit = std::fabs(expected - std::nextafter(expected, 2 * expected));
    EXPECT_NEAR(device.Output<T>(i), expected, 2 * unit) << input[i];
  }
}

TEST(NvccTest, SineOfSmallAndHugeArguments) {
  CheckSine<float>("sine_float");
  CheckSine<double>("sine_double");
}

}  // namespace
}  // namespace xla_gpu::sim
