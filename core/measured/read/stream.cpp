#include "core/measured/read/stream.h"

#include <cmath>
#include <cstring>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/units.h"

namespace stagecut {
namespace {

constexpr size_t kUnfinished = std::string_view::npos;

/// The position after the string that starts at `at`.
size_t end_of_string(std::string_view text, size_t at) {
  for (++at; at < text.size(); ++at) {
    if (text[at] == '"') return at + 1;
    if (text[at] == '\\') ++at;
  }
  return kUnfinished;
}

/// The length of the JSON value with which a text starts, or `kUnfinished` if the text ends first. It only counts
/// brackets; the parser checks the value later.
size_t length_of_value(std::string_view text) {
  if (text[0] == '"') return end_of_string(text, 0);
  if (text[0] != '{' && text[0] != '[') return text.find_first_of(",]}", 1);
  int depth = 0;
  for (size_t at = 0; at < text.size();) {
    const char c = text[at];
    at = c == '"' ? end_of_string(text, at) : at + 1;
    if (c == '{' || c == '[') ++depth;
    if ((c == '}' || c == ']') && --depth == 0) return at;
  }
  return kUnfinished;
}

/// Skips what separates values. Returns the next character, or 0 at the end.
char next_token(StreamWindow& window) {
  do {
    const std::string_view text = window.text();
    const size_t at = text.find_first_not_of(" \n\r\t,:");
    window.consume(std::min(at, text.size()));
    if (at != std::string_view::npos) return text[at];
  } while (window.refill());
  return 0;
}

/// Consumes the next JSON value and returns its text, which is valid until the window is read again. Empty if the
/// stream ends first.
std::string_view take_value(StreamWindow& window) {
  if (next_token(window) == 0) return {};
  do {
    const std::string_view text = window.text();
    if (const size_t size = length_of_value(text); size != kUnfinished) {
      window.consume(size);
      return text.substr(0, size);
    }
  } while (window.refill());
  if (window.is_full()) fail("one of its entries is over the limit of {}", format_bytes(limits::kEventBytes));
  return {};
}

void stream_list(StreamWindow& window, const std::function<void(Event)>& visit, StreamedJson& json) {
  simdjson::dom::parser parser;
  for (window.consume(1); next_token(window) != ']';) {
    const std::string_view text = take_value(window);
    json.is_cut_short = text.empty();
    if (json.is_cut_short) return;
    if (++json.events > limits::kRecordedEvents)
      fail("it has more events than the limit of {}", limits::kRecordedEvents);
    Event event;
    if (parser.parse(text.data(), text.size(), false).get(event) == simdjson::SUCCESS) {
      visit(event);
    } else {
      ++json.damaged;
    }
  }
  window.consume(1);
}

double number_in(simdjson::dom::element value) {
  if (value.is_number()) return value.get_double().value_unsafe();
  return value.is_string() ? parse_real(value.get_string().value_unsafe()).value_or(0) : 0;
}

std::string_view text_in(simdjson::dom::element value) {
  return value.is_string() ? value.get_string().value_unsafe() : "";
}

}  // namespace

StreamWindow::StreamWindow(const ByteSource& source)
    : source_(source), buffer_(limits::kEventBytes + simdjson::SIMDJSON_PADDING, '\0') {
  refill();
  if (text().starts_with("\xEF\xBB\xBF")) consume(3);
}

bool StreamWindow::is_full() const {
  return end_ - start_ == limits::kEventBytes;
}

bool StreamWindow::refill() {
  std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
  end_ -= std::exchange(start_, 0);
  const size_t count = source_(std::span(buffer_).subspan(end_, limits::kEventBytes - end_));
  end_ += count;
  return count > 0;
}

StreamedJson stream_events(StreamWindow& window, const std::function<void(Event)>& visit) {
  StreamedJson json;
  if (next_token(window) == '[') {
    stream_list(window, visit, json);
  } else {
    for (window.consume(1); !json.is_cut_short && next_token(window) != '}';) {
      const std::string key(take_value(window));
      if (key == R"("traceEvents")" && next_token(window) == '[') {
        stream_list(window, visit, json);
        continue;
      }
      const std::string_view value = take_value(window);
      json.is_cut_short = value.empty();
      if (!json.is_cut_short) json.rest.append(json.rest.size() > 1 ? "," : "").append(key).append(":").append(value);
      if (json.rest.size() > limits::kRunFileBytes)
        fail("without its events, it is over the limit of {}", format_bytes(limits::kRunFileBytes));
    }
  }
  json.rest += '}';
  return json;
}

void for_each_line(StreamWindow& window, const std::function<void(std::string_view)>& visit) {
  for (bool goes_on = true; !window.text().empty() || goes_on;) {
    const std::string_view text = window.text();
    const size_t end = text.find_first_of("\r\n");
    if (end == std::string_view::npos && goes_on && !window.is_full()) {
      goes_on = window.refill();
      continue;
    }
    visit(text.substr(0, end));
    window.consume(end == std::string_view::npos ? text.size() : end + 1);
  }
}

EventFields::EventFields(Event event) {
  constexpr double kMicrosecond = 1e-6;
  for (const auto [key, value] : event) {
    if (key == "ph") {
      phase = text_in(value);
    } else if (key == "cat") {
      category = text_in(value);
    } else if (key == "name") {
      name = text_in(value);
    } else if (key == "pid") {
      process = saturated(number_in(value));
    } else if (key == "tid") {
      thread = saturated(number_in(value));
    } else if (key == "ts") {
      start_s = number_in(value) * kMicrosecond;
    } else if (key == "dur") {
      seconds = std::max(number_in(value), 0.0) * kMicrosecond;
    } else if (key == "args" && value.is_object()) {
      arguments_ = value.get_object().value_unsafe();
    }
  }
  // Even a clock that counts nanoseconds since 1970 stays far below this.
  constexpr double kLatestTime = 1e15;
  if (std::abs(start_s) > kLatestTime || seconds > kLatestTime) fail("the event '{}' has an impossible time", name);
}

double EventFields::argument(std::string_view key, double otherwise) const {
  simdjson::dom::element value;
  return arguments_ && (*arguments_)[key].get(value) == simdjson::SUCCESS ? number_in(value) : otherwise;
}

std::string_view EventFields::argument_text(std::string_view key) const {
  simdjson::dom::element value;
  return arguments_ && (*arguments_)[key].get(value) == simdjson::SUCCESS ? text_in(value) : "";
}

}  // namespace stagecut
