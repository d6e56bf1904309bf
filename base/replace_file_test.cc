#include "base/replace_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <iterator>
#include <string>

#include "base/files.h"
#include "base/test_macros.h"

namespace xla_gpu {
namespace {

namespace fs = std::filesystem;

class ReplaceFileTest : public testing::Test {
 protected:
  ReplaceFileTest() {
    fs::remove_all(folder_);
    fs::create_directory(folder_);
  }

  const fs::path folder_ = testing::TempDir() + "/replace_file";
};

TEST_F(ReplaceFileTest, ReplacesALinkAndNotItsFile) {
  ASSERT_OK(ReplaceFile(folder_ / "file", "old"));
  fs::create_symlink("file", folder_ / "link");
  ASSERT_OK(ReplaceFile(folder_ / "link", "new"));
  EXPECT_EQ(ReadFile(folder_ / "file").value_or(""), "old");
  EXPECT_EQ(ReadFile(folder_ / "link").value_or(""), "new");
}

TEST_F(ReplaceFileTest, WritesThroughALinkAndLeavesNoDraft) {
  ASSERT_OK(ReplaceFile(folder_ / "file", "old"));
  fs::create_symlink("file", folder_ / "link");
  ASSERT_OK(ReplaceUsersFile(folder_ / "link", "new"));
  EXPECT_TRUE(fs::is_symlink(folder_ / "link"));
  EXPECT_EQ(ReadFile(folder_ / "file").value_or(""), "new");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 2);
}

TEST_F(ReplaceFileTest, LeavesAPipeAPipe) {
  const fs::path pipe = folder_ / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), S_IRWXU), 0);
  // Without a reader, writing would block.
  const int reader = open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
  ASSERT_GE(reader, 0);
  EXPECT_OK(ReplaceUsersFile(pipe, "text"));
  close(reader);
  EXPECT_TRUE(fs::is_fifo(pipe));
}

}  // namespace
}  // namespace xla_gpu
