// Preset files that users write.
#include "software_test.h"
#include "support/catalog.h"

namespace support {
namespace {

using PresetFiles = SoftwareTest;
using testing::HasSubstr;

TEST_F(PresetFiles, LineEndsMarksCaseAndSpacesChangeNothing) {
  for (const char *text :
       {"tare-presets 1\n[cpu any]\nevent F = page-faults\ndescribe kib [KiB] = Memory "
        "touched\nkib = 4 * F\n",
        "\xef\xbb\xbftare-presets 1\r\n\r\n[cpu any]\r\nevent F = page-faults\r\n\r\n"
        "describe kib [KiB] = Memory touched\r\nkib = 4 * F",
        "# mine\rtare-presets 1\r[cpu any] # all\revent F = page-faults\r"
        "describe kib [KiB] = Memory touched\rkib = 4 * F\r",
        "tare-presets 1\n# mixed\r[cpu any]\r\n# a\xc2\x85"
        "event F = page-faults # b\xe2\x80\xa8"
        "describe kib [KiB] = Memory touched\xe2\x80\xa9kib = 4 * F",
        "# mine\n\n  TARE-PRESETS\t1  # version\n [ CPU  Any ]\n\tEvent f=PAGE-FAULTS\n"
        "Describe KIB[ KiB ]=Memory touched # by faults\nKIB=4*F\n\n"}) {
    SCOPED_TRACE(text);
    const UserPresets presets(text);
    const Set set("kib,faults");
    ASSERT_OK(tare_start(set));
    touch_pages(kPages);
    const Values values = set.stop();
    EXPECT_EQ(values[0], 4 * values[1]);
    EXPECT_STREQ(set.detail().unit, "KiB");
    EXPECT_STREQ(Catalog("kib")[0].description, "Memory touched");
  }
}

TEST_F(PresetFiles, TheUsersDefinitionsWinEvenInsideOurFormulas) {
  const UserPresets presets(
      UserPresets::for_any_cpu("PAPI_TOT_INS = faults\nPAPI_BR_NTK = absent: not today\n"));
  EXPECT_EQ(encoding_of("PAPI_TOT_INS"), "1:2:u");
  EXPECT_EQ(Set("PAPI_TOT_INS").opened(), 0);
  EXPECT_EQ(encoding_of("ipc", "skx"), "1:2:u 0:0:u");
  EXPECT_THAT(encoding_of("PAPI_BR_NTK", "skx"), HasSubstr("not today"));
}

TEST_F(PresetFiles, TheFirstOfSeveralWins) {
  const UserPresets first(UserPresets::for_any_cpu("a = faults\n"));
  const UserPresets second(UserPresets::for_any_cpu("a = cs\nb = a + major-faults\n"));
  const ScopedVariable both("TARE_PRESETS", first.path() + "::" + second.path());
  EXPECT_EQ(encoding_of("b"), "1:2:u 1:6:u");
}

TEST_F(PresetFiles, ASectionAddsACpuOrAddsToOne) {
  const UserPresets presets(
      "tare-presets 1\n[cpu future]\nmatch: GenuineIntel-19-00..0F\ninherits: skx\nsource: my "
      "notes\n"
      "event NEW.ONE = cpu/event=0x11,umask=2/\n[cpu zen2]\nmine = r123\n");
  for (const char *cpu : {"future", "GenuineIntel-19-0A"}) {
    EXPECT_EQ(encoding_of("new:one:k", cpu), "4:211:k");
    EXPECT_EQ(encoding_of("PAPI_BR_NTK", cpu), "4:10c4:u");
  }
  EXPECT_STREQ(Catalog("NEW.ONE", Catalog::query("future"))[0].source, "my notes");
  EXPECT_EQ(encoding_of("mine", "zen4"), "4:123:u") << "Zen 4 inherits from Zen 2";
  EXPECT_THAT(encoding_of("mine", "skx"), HasSubstr("no definition for Intel"));
}

TEST_F(PresetFiles, ABrokenOneIsRefusedWithThePlace) {
  const std::string head = "tare-presets 1\n[cpu any]\n";
  const std::string cases[][3] = {{"", ":1:1:", "tare-presets 1"},
                                  {"\n[cpu any]\n", ":2:1:", "tare-presets 1"},
                                  {"tare-presets 2\n", ":1:14:", "version 1"},
                                  {"tare-presets 1\na = cs\n", ":2:1:", "outside any section"},
                                  {head + "a = cs +\n", ":3:9:", "expected a name"},
                                  {head + "a = cs cs\n", ":3:8:", "expected + - * or /"},
                                  {head + "a = \"cs\n", ":3:6:", "closing quote"},
                                  {head + "a =\n", ":3:4:", "value"},
                                  {head + "two words = cs\n", ":3:1:", "expected a name"},
                                  {head + "colour: red\n", ":3:1:", "expected [cpu NAME]"},
                                  {head + "[cpu open\n", ":3:1:", "expected [cpu NAME]"},
                                  {head + "match: GenuineIntel-6-ZZ\n", ":3:8:", "expected a CPU"},
                                  {head + "a = cs\ninherits: zen2\n", ":4:11:", "before"},
                                  {head + "inherits: nobody\n", ":3:", "nobody"},
                                  {std::string("\xff\xfet\0a\0", 6), ":1:4:", "UTF-8"},
                                  {head + "a = " + std::string(5000, 'x'), ":3:", "4096"}};
  for (const auto &[text, place, cause] : cases) {
    const UserPresets presets(text);
    const std::string located = presets.path() + place;
    EXPECT_TRUE(fails_with(Set("ipc").opened(), EINVAL, {located.c_str(), cause.c_str()})) << text;
  }
}

TEST_F(PresetFiles, AMissingOrHugeOneIsRefused) {
  {
    const UserPresets huge(std::string(2 << 20, '\n'));
    EXPECT_TRUE(fails_with(Set("ipc").opened(), E2BIG, {"1 MiB"}));
  }
  const ScopedVariable presets("TARE_PRESETS", "/no/such.presets");
  EXPECT_TRUE(fails_with(Set("ipc").opened(), ENOENT, {"/no/such.presets", "TARE_PRESETS"}));
  EXPECT_OK(Set("faults").opened());
}

TEST_F(PresetFiles, ABadDefinitionIsRefusedWithItsLine) {
  const UserPresets presets(UserPresets::for_any_cpu(
      "a = a + 1\nb = c\nc = cs * b\nevent WIDE = cpu/event=0x100/\nd = fautls\ngood = faults\n"));
  EXPECT_TRUE(fails_with(Set("a").opened(), EINVAL, {":3: a refers to itself"}));
  EXPECT_TRUE(fails_with(Set("b").opened(), EINVAL, {":5: b refers to itself"}));
  EXPECT_THAT(encoding_of("WIDE", "skx"), HasSubstr(":6: event=0x100 is too wide"));
  EXPECT_TRUE(fails_with(Set("d").opened(), EINVAL, {":7: unknown event \"fautls\""}));
  EXPECT_OK(Set("good").opened());
}

TEST_F(PresetFiles, AFormulaThatDoublesAtEachLevelIsRefused) {
  std::ostringstream lines;
  lines << "m0 = cs\n";
  for (int i = 1; i <= 30; i++) lines << 'm' << i << " = m" << i - 1 << " + m" << i - 1 << '\n';
  const UserPresets presets(UserPresets::for_any_cpu(lines.str()));
  EXPECT_OK(Set("m8").opened());
  EXPECT_TRUE(fails_with(Set("m30").opened(), EINVAL, {"1024 steps"}));
}

}  // namespace
}  // namespace support
