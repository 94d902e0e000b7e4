#include <zip.h>

#include <memory>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/units.h"
#include "core/read/formats.h"

namespace stagecut {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Archive open_archive(std::string_view bytes) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  Archive archive(source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr, zip_discard);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (archive) return archive;
  zip_source_free(source);
  fail("it starts like a PyTorch checkpoint or another zip archive, but is damaged or cut short ({})", cause);
}

/// The members that hold a graph, of which there is at least one. No other is read, so nothing is ever unpickled.
std::vector<zip_uint64_t> find_graphs(zip_t* archive) {
  std::vector<zip_uint64_t> graphs;
  bool is_older_export = false;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    const char* name = zip_get_name(archive, index, 0);
    const std::string_view path = name != nullptr ? name : "";
    if (matches_any("*/models/*.json models/*.json", path)) graphs.push_back(index);
    is_older_export = is_older_export || path.ends_with("serialized_exported_program.json");
  }
  if (!graphs.empty()) return graphs;
  if (is_older_export) fail("it was saved by PyTorch 2.7 or earlier; export it again with a later release");
  fail(
      "it is a PyTorch checkpoint or another archive, which holds weights but no graph; open the model's "
      "config.json, or export it with torch.export or to ONNX");
}

}  // namespace

Model read_pt2(std::string_view bytes) {
  const Archive archive = open_archive(bytes);
  const std::vector<zip_uint64_t> graphs = find_graphs(archive.get());
  const zip_uint64_t index = graphs.front();
  zip_stat_t member;
  if (zip_stat_index(archive.get(), index, 0, &member) != 0)
    fail("its graph cannot be read ({})", zip_strerror(archive.get()));
  if (member.size > limits::kArchivedGraphBytes) {
    fail("its graph inflates to {}, over the limit of {}", format_bytes(static_cast<double>(member.size)),
         format_bytes(limits::kArchivedGraphBytes));
  }
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(archive.get(), index, 0), zip_fclose);
  if (!file) fail("its graph cannot be read ({})", zip_strerror(archive.get()));
  // Asking for one byte more reaches the end, where the checksum is tested.
  std::string text(member.size + 1, '\0');
  if (zip_fread(file.get(), text.data(), text.size()) != static_cast<zip_int64_t>(member.size) ||
      zip_fread(file.get(), &text.back(), 1) != 0)
    fail("its graph is damaged ({})", zip_file_strerror(file.get()));
  text.pop_back();
  Model model = read_exported_program(text);
  if (graphs.size() > 1) {
    model.problems.push_back(
        {Severity::Warning, Code::OtherArchive,
         fmt::format("The archive holds {} models, and only {} is opened.", graphs.size(), printable(member.name))});
  }
  return model;
}

}  // namespace stagecut
