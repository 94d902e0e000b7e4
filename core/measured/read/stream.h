#pragma once

#include <simdjson.h>

#include <functional>
#include <span>
#include <string>

#include "core/measured/read/read_run.h"

namespace stagecut {

/// Holds up to `limits::kEventBytes` of a stream of any length. The source must outlive it.
class StreamWindow {
 public:
  explicit StreamWindow(const ByteSource& source);

  /// What has been read and not consumed. JSON in it may be parsed in place.
  std::string_view text() const { return {buffer_.data() + start_, end_ - start_}; }
  void consume(size_t count) { start_ += count; }

  /// Reads more after the unconsumed text, which invalidates earlier views of it. False if nothing came: the stream has
  /// ended, or the window is full.
  bool refill();
  bool is_full() const;

 private:
  const ByteSource& source_;
  std::string buffer_;
  size_t start_ = 0;
  size_t end_ = 0;
};

using Event = simdjson::dom::object;

struct StreamedJson {
  std::string rest = "{";  ///< the document without its events, as an object
  int64_t events = 0;
  int64_t damaged = 0;  ///< events that are no JSON
  bool is_cut_short = false;
};

/// Goes through a list of events, or an object with such a list as "traceEvents", holding one event at a time.
StreamedJson stream_events(StreamWindow& window, const std::function<void(Event)>& visit);

/// A line longer than the window comes in parts, and "\r\n" gives an empty line too.
void for_each_line(StreamWindow& window, const std::function<void(std::string_view)>& visit);

/// The members that most events have. What is absent, or of another type, is empty or 0.
struct EventFields {
  explicit EventFields(Event event);

  std::string_view phase;
  std::string_view category;
  std::string_view name;
  int64_t process = 0;
  int64_t thread = 0;
  double start_s = 0;
  double seconds = 0;

  double argument(std::string_view key, double otherwise) const;
  std::string_view argument_text(std::string_view key) const;

 private:
  std::optional<Event> arguments_;
};

}  // namespace stagecut
