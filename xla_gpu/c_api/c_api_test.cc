#include "xla_gpu/c_api/c_api.h"

#include <stdexcept>
#include <string_view>

#include "base/test_macros.h"
#include "gmock/gmock.h"
#include "xla_gpu/custom_call.h"

namespace xla_gpu {
namespace {

TEST(CApiTest, AnExceptionBecomesAnError) {
  ASSERT_OK(RegisterHostCall("throws", [](const HostCall&) -> absl::Status {
    throw std::runtime_error("out of luck");
  }));
  constexpr std::string_view kHlo = R"(
    ENTRY main { ROOT r = s32[] custom-call(), custom_call_target="throws" })";
  const XlaGpuOption on_host = {"device", "host"};
  const XlaGpuClient* client = nullptr;
  const XlaGpuModule* module = nullptr;
  const XlaGpuExecutable* executable = nullptr;
  ASSERT_EQ(XlaGpuClientOpen(&on_host, 1, &client), nullptr);
  ASSERT_EQ(XlaGpuModuleParse(kHlo.data(), kHlo.size(), "m.hlo", &module),
            nullptr);
  ASSERT_EQ(XlaGpuClientCompile(client, module, nullptr, 0, &executable),
            nullptr);

  const XlaGpuBuffer* result = nullptr;
  const XlaGpuError* error =
      XlaGpuExecutableRun(executable, nullptr, 0, nullptr, 0, &result);
  ASSERT_NE(error, nullptr);
  EXPECT_THAT(error->message, testing::HasSubstr("out of luck"));

  XlaGpuErrorDestroy(error);
  XlaGpuExecutableDestroy(executable);
  XlaGpuModuleDestroy(module);
  XlaGpuClientDestroy(client);
}

}  // namespace
}  // namespace xla_gpu
