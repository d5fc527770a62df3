// The vendors' lists hold the blocks with codes of their own. These are zlib's other two kinds.
#include <gtest/gtest.h>

#include <string>

extern "C" {
#include "events/tables/inflate.h"
}

namespace {

std::string inflated(const std::string &packed, size_t size) {
  arena memory{};
  const slice text = inflate_into(&memory, {packed.data(), packed.size()}, size);
  std::string copy(text.text, text.length);
  arena_free(&memory);
  return copy;
}

TEST(Inflate, UnpacksStoredAndFixedBlocksAndNothingThatIsCutOrTooLong) {
  using std::string_literals::operator""s;
  const std::string stored = "\x01\x03\x00\xfc\xff\x61\x62\x63"s,
                    fixed = "\x4b\xfc\x9f\x34\x0a\x88\x06\x00"s;
  EXPECT_EQ(inflated(stored, 3), "abc");
  EXPECT_EQ(inflated(fixed, 302), "a\xff" + std::string(300, 'b'));
  EXPECT_EQ(inflated(fixed, 301), "");
  EXPECT_EQ(inflated(fixed, 303), "");
  for (size_t length = 0; length + 1 < fixed.size(); length++)
    EXPECT_EQ(inflated(fixed.substr(0, length), 302), "") << length;
}

}  // namespace
