#include "core/base/limits.h"
#include "core/base/lists.h"
#include "core/launch/source.h"
#include "tests/support/helpers.h"

namespace stagecut::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Settings last_command(std::string_view script, NamedFiles files = NamedFiles(),
                      const std::map<std::string, std::string>& answers = {}) {
  const ReadSettings read = read_settings(script, Language::Shell, answers, files);
  return read.commands.empty() ? Settings() : read.commands.back();
}

/// The value that a script passes as --x, or what that depends on after a question mark.
std::string passed_by(std::string_view script) {
  const Settings settings = last_command(script);
  const Setting* x = settings.find("x");
  if (x == nullptr) return "absent";
  return x->unknowns.empty() ? x->value.shown() : '?' + join(x->unknowns, ",");
}

TEST(Shell, GivesTheValueThatBashWould) {
  for (const auto& [script, value] : std::vector<std::pair<std::string, std::string>>{
           {"A=4\nrun --x $A", "4"},
           {"A=4; B=\"${A}2\"; run --x=$B", "42"},
           {"run --x ${A:-7}", "7"},
           {": ${A:=3}\nrun --x $A", "3"},
           {"A=6\nrun --x $((A * 2 + 7 / 2 - 2 ** 2))", "11"},
           {"A=6\nlet B=A+1\n((B += 2))\nrun --x $B", "9"},
           {"A=1\nunset A\nrun --x ${A-4}${A+5}$A", "4"},
           {"A=0\n((1 ? (A += 1) : (A += 2)))\n((0 && (A += 4), 1 || (A += 8), 1 && (A += 16)))\nrun --x $A", "17"},
           {"A=bf16\nrun --x ${A^^}", "BF16"},
           {"run --x `expr 3 \\* 4`", "12"},
           {"F=(--x 1)\nF+=(--x 2)\nrun \"${F[@]}\"", "2"},
           {"F=(a b c)\nrun --x ${F[1]}${#F[@]}", "b3"},
           {"F='--y 1'\nF+=\" --x 5\"\nrun $F", "5"},
           {"run --x 'a|b' # --x c", "a|b"},
           {"run \\\n  --x a\\ b", "a b"},
           {"A=file.tar.gz\nrun --x ${A%%.*}-${A##*.}-${A/tar/zip}", "file-gz-file.zip.gz"},
           {"A=2\nif [ $A -gt 3 ]; then B=1; elif [[ $A == 2 ]]; then B=2; else B=3; fi\nrun --x $B", "2"},
           {"A=7B\ncase $A in 1B) B=1;; 7*|8*) B=2;; *) B=3;; esac\nrun --x $B", "2"},
           {"A=1\n[ $A = 1 ] && B=5 || B=6\nrun --x $B", "5"},
           {"N=0\nfor i in 1 2 3; do N=$((N + i)); done\nrun --x $N", "6"},
           {"twice() { local n=$1; echo $((n * 2)); }\nrun --x $(twice 4)", "8"},
           {"C=\"run --x 3\"\neval $C", "3"},
           {"C=\"run --x 3\"\nsrun bash -c \"$C\"", "3"},
           {"#SBATCH --nodes=4\nrun --x $SLURM_NNODES", "4"},
           {"cat <<END\nrun --x 1\nEND\nrun --y 1", "absent"}}) {
    EXPECT_EQ(passed_by(script), value) << script;
  }
}

TEST(Shell, NamesWhatAValueDependsOn) {
  EXPECT_EQ(passed_by("run --x $TP"), "?TP");
  EXPECT_EQ(passed_by("A=$1\nrun --x $((A * 2))"), "?A");
  EXPECT_EQ(passed_by("N=$(nvidia-smi -L | wc -l)\nrun --x $N"), "?N");
  EXPECT_EQ(passed_by("S=$1\nif [ $S = big ]; then A=2; else A=1; fi\nrun --x $A"), "?S");
  EXPECT_EQ(last_command("run --x ${TP:-2}", NamedFiles(), {{"TP", "8"}}).find("x")->value.text, "8");
}

TEST(Shell, ReadsOnlySourcedFilesThatLieBesideIt) {
  const Scratch scratch;
  scratch.write("sizes.sh", "A=9\n");
  const NamedFiles beside({}, scratch / "");
  EXPECT_EQ(last_command("source $(dirname $0)/sizes.sh\nrun --x $A", beside).find("x")->value.text, "9");
  EXPECT_EQ(last_command(". /another/machine/sizes.sh\nrun --x $A", beside).find("x")->value.text, "9");
  EXPECT_THAT(last_command("source gone.sh\nrun --x $A", beside).find("x")->unknowns, ElementsAre("A"));
}

TEST(Shell, RefusesScriptsThatWouldNeverEnd) {
  std::string doubling = "A=aaaaaaaa\n";
  for (int i = 0; i < 40; ++i) doubling += "A=$A$A\n";
  EXPECT_THAT(error_of([&] { last_command(doubling); }), HasSubstr("limit"));
  EXPECT_THAT(error_of([&] { last_command("run --x " + replace_all(std::string(5000, '('), "(", "$(")); }),
              HasSubstr("deep"));
  EXPECT_THAT(error_of([&] { last_command(std::string(limits::kLaunchBytes + 1, ' ')); }), HasSubstr("limit"));
  EXPECT_THAT(error_of([&] { last_command("A=1\nrun --x \"open"); }), HasSubstr("line 2"));
}

}  // namespace
}  // namespace stagecut::test
