// Seeded random input for the parsers of names, formulas and preset files.
#include <cmath>
#include <random>

#include "fuzz/checks.h"
#include "software_test.h"
#include "support/catalog.h"

namespace support {
namespace {

class ParserProperties : public SoftwareTest {
 protected:
  size_t below(size_t limit) { return random_() % limit; }

  std::string jumble(const std::vector<const char *> &pieces, size_t most) {
    std::string text;
    for (size_t n = 1 + below(most); n > 0; n--) text += pieces[below(pieces.size())];
    return text;
  }

  std::string damaged(std::string text) {
    for (size_t n = below(3); n > 0 && !text.empty(); n--) {
      const size_t place = below(text.size());
      if (below(2) == 0)
        text.erase(place, below(4));
      else
        text[place] = static_cast<char>(below(256));
    }
    return text;
  }

  struct Expression {
    std::string text;
    double value;
    int precedence;
  };

  // A formula in which "one" is 1, with only the parentheses that it needs.
  Expression expression(int depth) {
    if (depth == 0 || below(4) == 0) {
      const auto number = static_cast<int>(below(9)) + 2;
      return below(2) == 0 ? Expression{"one", 1, 2}
                           : Expression{std::to_string(number), 1.0 * number, 2};
    }
    const Expression left = expression(depth - 1), right = expression(depth - 1);
    const size_t operation = below(4);
    const int precedence = static_cast<int>(operation / 2);
    const double values[] = {left.value + right.value, left.value - right.value,
                             left.value * right.value,
                             right.value == 0 ? NAN : left.value / right.value};
    const auto wrap = [](const Expression &part, bool needed) {
      return needed ? "(" + part.text + ")" : part.text;
    };
    return {wrap(left, left.precedence < precedence) + " " + "+-*/"[operation] + " " +
                wrap(right, right.precedence <= precedence),
            values[operation], precedence};
  }

 private:
  std::mt19937 random_{20240607};
};

TEST_F(ParserProperties, TermsLandInTheirBitsWhateverTheirOrderAndCase) {
  const struct {
    const char *name;
    int shift, width;
  } fields[] = {
      {"event", 0, 8}, {"UMASK", 8, 8}, {"Edge", 18, 1}, {"inv", 23, 1}, {"cmask", 24, 8}};
  for (int round = 0; round < 200; round++) {
    std::ostringstream text;
    uint64_t config = 0;
    for (size_t n = 0, first = below(5); n < 5; n++) {
      const auto &field = fields[(first + n) % 5];
      const uint64_t value = below(size_t{1} << field.width);
      config |= value << field.shift;
      text << field.name << (below(2) == 0 ? " = " : "=") << std::showbase
           << (below(2) == 0 ? std::hex : std::dec) << value << ',';
    }
    ASSERT_EQ(Catalog("cpu/" + text.str() + "/", Catalog::query("skx")).operand().config, config)
        << text.str();
  }
}

TEST_F(ParserProperties, FormulasFollowArithmetic) {
  const UserPresets presets(UserPresets::for_any_cpu("one = task-clock / task-clock\n"));
  for (int round = 0; round < 200; round++) {
    const Expression expected = expression(4);
    const Set set("x = one * (" + expected.text + ")");
    ASSERT_OK(tare_start(set));
    burn_cpu(2000);
    const double value = set.detail().real;
    ASSERT_TRUE(std::isnan(expected.value) ? std::isnan(value) : value == expected.value)
        << expected.text << " gave " << value << ", not " << expected.value;
  }
}

TEST_F(ParserProperties, AnyListIsEncodedOrRefused) {
  const std::vector<const char *> items = {"cycles:k,",
                                           "r1c2:pp,",
                                           "cpu/event=0x3c,inv/u,",
                                           "{faults,cs}:D,",
                                           "PAPI_BR_NTK,",
                                           "cpu_atom/instructions/,",
                                           "INST_RETIRED:ANY_P:c=1,",
                                           "x = ipc / seconds,",
                                           "perf::task-clock:u=1,",
                                           "power/energy-pkg/,",
                                           "cpu/offcore_rsp=0xffffffffffffffff/,",
                                           "slots,"};
  for (int round = 0; round < 120; round++) {
    const std::string list = damaged(jumble(items, 3));
    ASSERT_STREQ(check_names(list.data(), list.size()), nullptr) << list;
  }
}

TEST_F(ParserProperties, AnyFormulaGivesAValueOrACause) {
  const std::vector<const char *> pieces = {
      "faults + ", "cs * ", "(task-clock - 1) / ", "0 / ", "1e18 * ", "seconds - ", "0.5 * "};
  for (int round = 0; round < 120; round++) {
    const std::string formula = damaged(jumble(pieces, 5) + "faults");
    ASSERT_STREQ(check_formula(formula.data(), formula.size()), nullptr) << formula;
  }
}

TEST_F(ParserProperties, AnyPresetFileIsReadOrRefusedWithThePlace) {
  const std::vector<const char *> lines = {"a = b - c\n",
                                           "b = 2 * E / a\n",
                                           "c = cycles\n",
                                           "b = absent: no\n",
                                           "event E = cpu/event=1/\n",
                                           "describe a [x] = y\n",
                                           "group g = a, b\n",
                                           "source: s\n",
                                           "# c\r\n",
                                           "[cpu skx]\ninherits: any\n",
                                           "[cpu alderlake]\ncore-type: cpu_atom\n",
                                           "[cpu n]\nmatch: arm-41-D00..D0F\n"};
  for (int round = 0; round < 120; round++) {
    const std::string file = damaged(UserPresets::for_any_cpu(jumble(lines, 8)));
    ASSERT_STREQ(check_preset_file(file.data(), file.size()), nullptr) << file;
  }
}

}  // namespace
}  // namespace support
