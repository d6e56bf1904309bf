#include "xla_gpu/executable_file.h"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"
#include "base/byte_stream.h"
#include "base/files.h"
#include "base/test_macros.h"
#include "gmock/gmock.h"
#include "hlo/builder.h"

namespace xla_gpu {
namespace {

using Floats = std::vector<float>;

// It doubles its argument until the first element passes 100, then adds {1, 2}.
constexpr const char* kSource = "xla_gpu/testdata/doubling.hlo";

std::string Emit(std::string_view target, const Options& options = {},
                 std::span<const UserPass> passes = {}) {
  return CompileAheadOfTime(*ReadModule(kSource).value(), target, options,
                            passes)
      .value();
}

Floats RunOnThreeAndOne(const Client& client, const Executable& executable) {
  const Buffer x = client
                       .Upload(Literal::FromValues(
                           Shape(ElementType::kF32, {2}), Floats{3, 1}))
                       .value();
  return executable.Run({x}).value()[0].Download()->ToVector<float>();
}

Client Host() { return Client::Open({.device = "host"}).value(); }

// `file` with one more option, in the format of docs/api.md.
std::string WithStoredOption(std::string_view file, const std::string& name,
                             const std::string& value) {
  constexpr size_t kMagicBytes = 11;
  int64_t version = 0;
  uint64_t checksum = 0;
  std::string_view payload;
  ByteReader(file.substr(kMagicBytes)).Read(version, checksum, payload);
  std::string_view target, architecture, hlo, machine, product;
  std::vector<std::string> options;
  ByteReader(payload).Read(target, architecture, hlo, options, machine,
                           product);
  options.insert(options.end(), {name, value});

  ByteWriter changed;
  changed.Write(target, architecture, hlo, options, machine, product);
  const auto sum = absl::ComputeCrc32c(absl::StrCat(version, changed.bytes()));
  ByteWriter whole;
  whole.bytes() = file.substr(0, kMagicBytes);
  whole.Write(version, static_cast<uint32_t>(sum), changed.bytes());
  return whole.bytes();
}

int64_t CountFiles(const std::string& folder) {
  std::error_code absent;
  return std::ranges::count_if(
      std::filesystem::recursive_directory_iterator(folder, absent),
      [](const auto& entry) { return entry.is_regular_file(); });
}

// The checking mode cannot use the host's code, so it compiles each file again.
Client Checking(const std::string& kernel_cache = "") {
  return Client::Open({.check = true, .kernel_cache = kernel_cache}).value();
}

TEST(ExecutableFileTest, LoadsWithoutCompilingAndSavesTheSameAgain) {
  const Client client = Host();
  const std::string file = Emit("host", {.fuse_small_loops = false});
  ASSERT_OK_AND_ASSIGN(const Executable executable, client.Load(file));
  EXPECT_EQ(RunOnThreeAndOne(client, executable), (Floats{193, 66}));
  EXPECT_EQ(executable.info().compile_seconds, 0);
  EXPECT_THAT(executable.OptimizedHlo(), testing::HasSubstr("fusion("));
  EXPECT_TRUE(executable.Serialize().value() == file);
}

TEST(ExecutableFileTest, CompilesAgainWithTheSameOptionsAndUserPasses) {
  const UserPass negate = {"negate", [](Module& module) {
                             Instruction* root = module.entry()->root();
                             module.entry()->set_root(HloBuilder(*root).Unary(
                                 Opcode::kNegate, root));
                             return true;
                           }};
  const Client other = Checking();
  ASSERT_OK_AND_ASSIGN(
      const Executable executable,
      other.Load(Emit("host", {.fuse_small_loops = false}, {&negate, 1})));
  EXPECT_GT(executable.info().compile_seconds, 0);
  EXPECT_GT(executable.info().launch_sites, 2);
  EXPECT_EQ(RunOnThreeAndOne(other, executable), (Floats{-193, -66}));
}

TEST(ExecutableFileTest, AFileCannotChooseWhereItsLoaderWrites) {
  const std::string file = Emit("host");
  ASSERT_OK_AND_ASSIGN(const Executable obeys, Checking().Load(WithStoredOption(
                                                   file, "find_nan", "true")));
  EXPECT_THAT(obeys.OptimizedHlo(), testing::HasSubstr("find_nan"));

  const std::string folder = testing::TempDir() + "/chosen_by_the_file";
  for (const char* option : {"dump_to", "kernel_cache", "tuning_spec"}) {
    EXPECT_OK(Checking().Load(WithStoredOption(file, option, folder)));
    EXPECT_FALSE(std::filesystem::exists(folder)) << option;
  }
}

TEST(ExecutableFileTest, CompilesAgainOnceAndThroughTheClientsKernelCache) {
  ASSERT_OK_AND_ASSIGN(const auto module, ParseModule(R"(
    HloModule halves, num_partitions=2
    ENTRY main {
      x = f32[64] parameter(0), sharding={devices=[2]<=[2]}
      ROOT y = f32[64] negate(x), sharding={devices=[2]<=[2]}
    })"));
  ASSERT_OK_AND_ASSIGN(const std::string file,
                       CompileAheadOfTime(*module, "host"));
  const std::string of_compiling = testing::TempDir() + "/cache_of_compiling";
  const std::string of_loading = testing::TempDir() + "/cache_of_loading";
  ASSERT_OK(Checking(of_compiling).Compile(*module));
  ASSERT_OK_AND_ASSIGN(const Executable loaded,
                       Checking(of_loading).Load(file));
  EXPECT_EQ(loaded.info().argument_shapes[0].element_count(), 64);
  EXPECT_GT(CountFiles(of_loading), 0);
  EXPECT_EQ(CountFiles(of_loading), CountFiles(of_compiling));
}

TEST(ExecutableFileTest, FilesOfEveryFormatVersionStillRun) {
  const Client client = Host();
  ASSERT_OK_AND_ASSIGN(
      const Executable executable,
      client.LoadFile("xla_gpu/testdata/doubling.v1.host.exe"));
  EXPECT_EQ(RunOnThreeAndOne(client, executable), (Floats{193, 66}));
}

TEST(ExecutableFileTest, AnyDamageIsNoticed) {
  const Client client = Host();
  const std::string file = Emit("host");
  for (size_t at = 0; at < file.size(); at += at < 64 ? 1 : 37) {
    std::string changed = file;
    changed[at] ^= 1 << at % 8;
    EXPECT_TRUE(absl::IsDataLoss(client.Load(changed).status())) << at;
    EXPECT_TRUE(absl::IsDataLoss(client.Load(file.substr(0, at)).status()))
        << at;
  }
  EXPECT_TRUE(FailsWith(client.Load(file + "\n", "f"),
                        "f: error: the executable is damaged: it goes on"));
  EXPECT_TRUE(FailsWith(client.LoadFile(kSource), "not an executable"));
}

TEST(ExecutableFileTest, OneForAnotherDeviceIsRefused) {
  EXPECT_TRUE(
      FailsWith(Host().Load(Emit("mi300x")),
                "compiled for mi300x (gfx942), but the device is the host"));
}

TEST(ExecutableFileTest, ABrokenUserPassIsNamed) {
  const UserPass breaks = {
      "breaks", [](Module& module) {
        module.entry()->root()->set_shape(Shape(ElementType::kS8, {}));
        return true;
      }};
  EXPECT_TRUE(
      FailsWith(Host().Compile(*ReadModule(kSource).value(), {}, {&breaks, 1}),
                "in the pass 'breaks'"));
}

TEST(DumpTest, WritesAModuleThatParsesAndKeepsEarlierDumps) {
  const std::string folder = testing::TempDir() + "/dumps/here";
  ASSERT_OK(CreateFolders(folder));
  ASSERT_OK(WriteFile(folder + "/0000_doubling.hlo", "earlier"));
  Emit("host", {.dump_to = folder});
  EXPECT_EQ(ReadFile(folder + "/0000_doubling.hlo").value(), "earlier");
  EXPECT_OK(Host().Compile(*ReadModule(folder + "/0001_doubling.hlo").value()));
  EXPECT_OK(Host().Compile(
      *ReadModule(folder + "/0001_doubling.optimized.hlo").value()));
  EXPECT_OK(ReadFile(folder + "/0001_doubling.remarks.txt"));
}

}  // namespace
}  // namespace xla_gpu
