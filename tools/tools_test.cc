// Runs the tools and the examples as a user would.

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>

#include "base/test_macros.h"
#include "hlo/data/npy.h"

namespace xla_gpu {
namespace {

constexpr const char* kSum = R"(HloModule sum
twice {
  a = f32[3] parameter(0)
  ROOT b = f32[3] add(a, a)
}
ENTRY main {
  x = f32[3] parameter(0)
  y = f32[3] parameter(1)
  d = f32[3] call(x), to_apply=twice
  s = f32[3] add(d, y)
  ROOT r = (f32[3], f32[3]) tuple(s, y)
})";

constexpr const char* kCount = R"(HloModule count
below {
  i = s32[] parameter(0)
  n = s32[] constant(1000)
  ROOT more = pred[] compare(i, n), direction=LT
}
step {
  i = s32[] parameter(0)
  one = s32[] constant(1)
  ROOT next = s32[] add(i, one)
}
ENTRY main {
  start = s32[] parameter(0)
  ROOT end = s32[] while(start), condition=below, body=step
})";

struct Outcome {
  int status = -1;  // A signal gives more than 128.
  std::string out;
  std::string err;
};

std::string Path(const std::string& name) {
  return testing::TempDir() + "/" + name;
}

std::string ReadFile(const std::string& name) {
  std::ifstream file(Path(name));
  return {std::istreambuf_iterator<char>(file), {}};
}

void WriteFile(const std::string& name, std::string_view text) {
  std::ofstream(Path(name)) << text;
}

// Runs in the test's own folder, with the programs on the path.
Outcome Shell(const std::string& command) {
  const std::string script =
      "ROOT=$PWD; PATH=$ROOT/tools:$ROOT/examples:$PATH; cd '" +
      testing::TempDir() + "'; (" + command +
      ") </dev/null >out 2>err; exit $?";
  // NOLINTNEXTLINE(bugprone-command-processor): the cases are shell commands.
  const int status = std::system(script.c_str());
  return {WEXITSTATUS(status), ReadFile("out"), ReadFile("err")};
}

struct Case {
  const char* command;
  const char* text;
};

testing::AssertionResult Mentions(const std::string& text, const char* part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << part << "\" in:\n" << text;
}

class ToolsTest : public testing::Test {
 protected:
  const Shape shape_{ElementType::kF32, {3}};

  void SetUp() override {
    WriteFile("sum.hlo", kSum);
    WriteFile("count.hlo", kCount);
    ASSERT_OK(
        WriteNpy(Path("x.npy"), Literal::FromValues<float>(shape_, {1, 2, 3})));
  }
};

TEST_F(ToolsTest, PrintsWhatIsAskedFor) {
  WriteFile("seven.hlo", "HloModule m\nENTRY e { ROOT c = s32[] constant(7) }");
  const Case cases[] = {
      {"hlo-opt --help", "--print-after-all"},
      {"hlo-opt --list-passes", "inline-calls"},
      {"hlo-opt sum.hlo --passes=", " call("},
      {"hlo-opt - --passes= <sum.hlo", " call("},
      {"hlo-opt sum.hlo", " fusion("},
      {"hlo-opt sum.hlo --stage=thunks", "thunks:\n  #0 "},
      {"hlo-opt sum.hlo --stage graph", "digraph"},
      {"hlo-opt count.hlo --stage=graph --target=mi300x "
       "--fuse_small_loops=false",
       "on the host, between graphs"},
      {"hlo-opt sum.hlo --stage=memory",
       "12 B  f32[3] %x, an argument, at sum.hlo:7"},
      {"hlo-opt sum.hlo --stage=timeline", "traceEvents"},
      {"hlo-run sum.hlo --memory_profile=-", "result 1 of sum"},
      {"hlo-run count.hlo --profile --fuse_small_loops=false",
       "%         1  end\n"},
      {"hlo-opt sum.hlo --stage=mlir", "arith.addf"},
      {"hlo-opt sum.hlo --stage=llvm --target=host", "define "},
      {"hlo-opt sum.hlo --stage=asm --target=a100", ".target sm_80"},
      {"hlo-opt sum.hlo --stage=stats",
       R"("temp_bytes": 0, "spill_bytes": 0, "max_registers": )"},
      {"hlo-opt sum.hlo --print-after-all 2>&1", "// After inline-calls"},
      {"hlo-opt sum.hlo --time-passes 2>&1", "  total\n"},
      {"hlo-run --help", "--memory_limit=BYTES"},
      {"hlo-run seven.hlo --inputs=", "result 0: s32[] 7\n"},
      {"hlo-run sum.hlo --verify", "agrees with the evaluator"},
      {"hlo-run sum.hlo --verify --check --warp_size=64 --seed=3", "agrees"},
      {"hlo-run sum.hlo --stats",
       R"("graph_launches": 1, "stream_launches": 1, "node_updates": 0)"},
      {"hlo-run sum.hlo --stats --update_mode=update",
       R"("graph_launches": 1, "stream_launches": 0)"},
      {"hlo-opt sum.hlo --target=host --emit=sum.exe && hlo-run sum.exe "
       "--device=host --verify",
       "agrees with the evaluator"},
      {"hlo-opt sum.hlo --emit=h100.exe && hlo-opt h100.exe --passes=",
       " call("},
      {"hlo-run sum.hlo --stats --repeat=8", R"("instantiations": 0)"},
      {"hlo-run sum.hlo --stats --graphs=false", R"("graph_launches": 0)"},
      {"hlo-run count.hlo --verify", "result 0: s32[] 1000\n"},
      {"quickstart", "{1, 4, 9, 16}"},
      {"transformer $ROOT/examples/transformer.hlo", "Evaluator   agrees"},
  };
  for (const Case& test : cases) {
    const Outcome outcome = Shell(test.command);
    EXPECT_EQ(outcome.status, 0) << test.command << "\n" << outcome.err;
    EXPECT_TRUE(Mentions(outcome.out, test.text)) << test.command;
  }
}

TEST_F(ToolsTest, VerifiesAProductThatRoundsByASecondRun) {
  WriteFile("dot.hlo", R"(HloModule m
    ENTRY e {
      x = f32[512,256] parameter(0)
      y = f32[256,256] parameter(1)
      ROOT d = f32[512,256] dot(x, y), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    })");
  const Outcome outcome = Shell("hlo-run dot.hlo --check --verify");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(Mentions(outcome.out, "second run with --tf32=false"));
}

TEST_F(ToolsTest, VerifiesWidenedAttentionByItsOwnRounding) {
  WriteFile("attention.hlo", R"(HloModule m
    larger {
      a = bf16[] parameter(0)
      b = bf16[] parameter(1)
      ROOT c = bf16[] maximum(a, b)
    }
    ENTRY e {
      x = bf16[32,16] parameter(0)
      s = bf16[32,32] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={1}
      lowest = bf16[] constant(-inf)
      peak = bf16[32] reduce(s, lowest), dimensions={1}, to_apply=larger
      peaks = bf16[32,32] broadcast(peak), dimensions={0}
      shifted = bf16[32,32] subtract(s, peaks)
      powers = bf16[32,32] exponential(shifted)
      y = bf16[32,16] dot(powers, x), lhs_contracting_dims={1}, rhs_contracting_dims={0}
      ROOT wide = f32[32,16] convert(y)
    })");
  const Outcome outcome = Shell("hlo-run attention.hlo --device=host --verify");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(Mentions(outcome.out, "rounding of its 16-bit floats"));
}

TEST_F(ToolsTest, ExplainsBadInputAndExitsWithOne) {
  WriteFile("typo.hlo", "HloModule m\nENTRY e {\n  ROOT x = f32[] frob()\n}");
  WriteFile("stable.mlir", "module @m {\n  func.func @main() { frob }\n}");
  WriteFile("stable.bc", "ML\xEFR\x01");
  WriteFile(
      "wide.hlo",
      "HloModule m\nENTRY e { ROOT p = f32[1000000,2500000] parameter(0) }");
  WriteFile("odd.hlo",
            "HloModule m\nENTRY e { x = s8[4294967297] parameter(0)\n"
            " ROOT y = s8[4294967297] negate(x) }");
  WriteFile("grid.hlo", R"(HloModule m
    ENTRY e {
      ROOT y = f32[4] custom-call(), custom_call_target="__gpu$xla.gpu.ptx",
          backend_config={name = "k", kernel_type = "amdgcn", kernel_data = "",
          grid_x = 4194304, grid_y = 1, grid_z = 1, block_x = 1024, block_y = 1,
          block_z = 1, shared_mem_bytes = 0}
    })");
  WriteFile("tall.hlo",
            "HloModule m\nENTRY e {\n z = f32[] constant(0)\n"
            " ROOT b = f32[1000000,2500000] broadcast(z), dimensions={} }");
  const Case cases[] = {
      {"hlo-opt", "hlo-opt: error: no input"},
      {"hlo-opt typo.hlo", "typo.hlo:3:18: error: "},
      {"hlo-run typo.hlo", "ROOT x = f32[] frob()"},
      {"hlo-opt absent.hlo", "absent.hlo: error: cannot read"},
      {"hlo-opt .", "Is a directory"},
      {"hlo-opt -", "<stdin>:1:1: error: "},
      {"hlo-opt x.npy", "x.npy:1:1: error: "},
      {"hlo-opt /dev/zero", "/dev/zero:1:1: error: "},
      {"hlo-opt stable.mlir", "stable.mlir:2:"},
      {"hlo-run stable.bc", "the bytecode is damaged"},
      {"hlo-opt sum.hlo --emit=h100.exe && hlo-run h100.exe --device=host",
       "compiled for h100 (sm_90), but the device is the host"},
      {"hlo-opt sum.hlo --emit=whole.exe && head -c 99 whole.exe | hlo-run -",
       "<stdin>: error: the executable is damaged"},
      {"hlo-opt sum.hlo count.hlo", "got two files"},
      {"hlo-opt sum.hlo --fast", "unknown flag '--fast'"},
      {"hlo-opt sum.hlo --stage", "--stage needs a value"},
      {"hlo-opt sum.hlo --stage=end", "unknown stage 'end'"},
      {"hlo-opt sum.hlo --target=z80", "unknown target 'z80'"},
      {"hlo-opt sum.hlo --passes=polish", "unknown pass 'polish'"},
      {"hlo-opt sum.hlo --passes= --stage=asm", "only one of them"},
      {"hlo-opt sum.hlo >/dev/full", "cannot write to the standard output"},
      {"HIP_VISIBLE_DEVICES=-1 hlo-run sum.hlo --device=rocm", "ROCm"},
      {"CUDA_VISIBLE_DEVICES= hlo-run sum.hlo --device=cuda", "NVIDIA driver"},
      {"hlo-opt sum.hlo --emit=", "--emit is empty. Give it a path"},
      {"hlo-run sum.hlo --output_dir=", "--output_dir is empty"},
      {"hlo-run sum.hlo --memory_profile=", "--memory_profile is empty"},
      {"hlo-opt odd.hlo --target=mi300x --stage=thunks", "odd.hlo:3:"},
      {"hlo-opt odd.hlo --target=mi300x --stage=thunks",
       "fewer than 2^32 threads. Split it"},
      {"hlo-opt grid.hlo --target=mi300x", "fewer than 2^32 threads"},
      {"hlo-run sum.hlo --repeat=0", "positive integer"},
      {"hlo-run sum.hlo --verify=maybe", "true or false"},
      {"hlo-run sum.hlo --inputs=x.npy",
       "takes 2 arrays, but --inputs names 1"},
      {"hlo-run sum.hlo --inputs=x.npy,absent.npy", "absent.npy"},
      {"hlo-run count.hlo --inputs=x.npy", "s32[]"},
      {"hlo-run count.hlo --inputs=x.npy", "check the order of --inputs"},
      {"hlo-run tall.hlo --verify", "the evaluator needs 9.1 TiB"},
      {"hlo-run sum.hlo --output_dir=x.npy/out", "cannot create the folder"},
      {"hlo-run sum.hlo --memory_limit=1", "memory limit of 1 B"},
      {"hlo-run wide.hlo", "out of memory"},
      {"hlo-run tall.hlo", "cannot allocate 9.1 TiB"},
  };
  for (const Case& test : cases) {
    const Outcome outcome = Shell(test.command);
    EXPECT_EQ(outcome.status, 1) << test.command;
    EXPECT_TRUE(Mentions(outcome.err, test.text)) << test.command;
  }
}

TEST_F(ToolsTest, CachedKernelsFollowAnOutsidePtxas) {
  // No assembler knows this GPU, so all are asked, and the driver gets the PTX.
  const auto asks = [](const std::string& ptxas, const std::string& text) {
    if (!text.empty()) WriteFile(ptxas, text);
    const Outcome outcome = Shell(
        "rm -f asked; chmod +x " + ptxas + "; XLA_GPU_PTXAS=$PWD/" + ptxas +
        " hlo-opt sum.hlo --target=sm_990:8 --stage=thunks "
        "--kernel_cache=cache");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return !ReadFile("asked").empty();
  };
  const std::string script =
      "#!/bin/sh\necho yes >asked; echo Unsupported .version; exit 1\n";
  EXPECT_TRUE(asks("first", script));
  EXPECT_FALSE(asks("first", ""));
  EXPECT_TRUE(asks("first", script + "# A later release.\n"));
  EXPECT_TRUE(asks("second", script));
}

TEST_F(ToolsTest, AClosedPipeIsAnErrorAndNotASignal) {
  // Opening the pipe for reading and writing first keeps the shell from
  // blocking.
  const Outcome outcome = Shell(
      "mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; hlo-opt sum.hlo --passes= >&4");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(Mentions(outcome.err, "closed or full"));
}

TEST_F(ToolsTest, WarningsGoToStandardError) {
  WriteFile("elided.hlo",
            "HloModule m\nENTRY e { ROOT c = f32[2] constant({...}) }");
  const Outcome outcome = Shell("hlo-run elided.hlo");
  EXPECT_EQ(outcome.out, "result 0: f32[2] {0, 0}\n");
  EXPECT_TRUE(Mentions(outcome.err, ": warning: "));
}

TEST_F(ToolsTest, WritesEachResultIntoANewFolder) {
  const Outcome outcome =
      Shell("hlo-run sum.hlo --inputs=x.npy,x.npy --output_dir=new/folder");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(ReadNpy(Path("new/folder/0.npy"), shape_).value(),
            Literal::FromValues<float>(shape_, {3, 6, 9}));
  EXPECT_EQ(ReadFile("new/folder/1.npy"), ReadFile("x.npy"));
}

}  // namespace
}  // namespace xla_gpu
