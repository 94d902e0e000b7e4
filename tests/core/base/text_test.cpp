#include "core/base/text.h"

#include "core/base/json.h"
#include "core/base/table_text.h"
#include "core/base/units.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Text, GlobsMatchWholeNames) {
  EXPECT_TRUE(matches_glob("h.*.mlp", "h.12.mlp"));
  EXPECT_FALSE(matches_glob("h.*.mlp", "h.12.mlp.up"));
  EXPECT_FALSE(matches_glob("ab*ba", "aba"));
}

TEST(Text, SuggestsOnlyCloseWords) {
  const Strings known = {"stages", "chunks"};
  EXPECT_EQ(did_you_mean("stage", known), "; did you mean 'stages'?");
  EXPECT_EQ(did_you_mean("memory", known), "");
  EXPECT_EQ(did_you_mean("1fb1", Strings{"gpipe", "1f1b"}), "; did you mean '1f1b'?");
}

TEST(Text, WritesRunsAsRanges) {
  EXPECT_EQ(as_ranges(std::vector{0, 1, 2, 8, 10, 11}), "0-2, 8, 10-11");
}

TEST(Text, PrintableKeepsUnicodeAndReplacesTheRest) {
  EXPECT_EQ(printable("é層\x01\xFF\xC0\x80"), "é層\uFFFD\uFFFD\uFFFD\uFFFD");
}

TEST(Units, ShowThreeDigits) {
  EXPECT_EQ(format_seconds(0.04123), "41.2 ms");
  EXPECT_EQ(format_seconds(0.9999), "1.00 s");
  EXPECT_EQ(format_bytes(16 << 20), "16.0 MiB");
  EXPECT_EQ(format_count(70553706496), "70.6 B");
}

TEST(Units, ReadSizesAndShares) {
  EXPECT_EQ(parse_bytes("40GiB"), 40 * 0x1p30);
  EXPECT_EQ(parse_bytes(" 80 gb"), 80e9);
  EXPECT_EQ(parse_fraction("10%"), 0.1);
  EXPECT_THAT(error_of([] { parse_bytes("lots"); }), HasSubstr("'lots' is not a size"));
  EXPECT_THAT(error_of([] { parse_fraction("10"); }), HasSubstr("below 100%"));
}

TEST(Json, ForgivesCommentsTrailingCommasAndQuotedNumbers) {
  const Field root = Field::parse("// note\n{\"a\": [1, \"2\", /* x */ ], \"b\": \"[,]\", \"c\": NaN,}");
  EXPECT_THAT(root.at("a").integers(), ElementsAre(1, 2));
  EXPECT_EQ(root.at("b").text(), "[,]");
  EXPECT_EQ(error_of([&] { root.at("c").real(); }), "c: \"NaN\" is not a number");
}

TEST(Json, ErrorsNameThePlace) {
  const Field root = Field::parse(R"({"nodes": [{"stge": 1.5}]})");
  const Field node = root.at("nodes").items()[0];
  EXPECT_EQ(error_of([&] { node.at("stge").integer(); }), "nodes[0].stge: 1.5 is not a whole number");
  EXPECT_THAT(error_of([&] { node.allow_only({"stage"}); }), HasSubstr("did you mean 'stage'"));
  EXPECT_THAT(error_of([] { Field::parse(std::string(100000, '[')); }), HasSubstr("limit of 64"));
}

TEST(Csv, FindsTheSeparatorAndUnquotes) {
  EXPECT_THAT(parse_csv("a;1,5\n\"b;\"\"c\";2,5"), ElementsAre(ElementsAre("a", "1,5"), ElementsAre("b;\"c", "2,5")));
  EXPECT_THAT(parse_csv("0F0,(0F1;1B0)X"), ElementsAre(ElementsAre("0F0", "(0F1;1B0)X")));
}

}  // namespace
}  // namespace stagecut::test
