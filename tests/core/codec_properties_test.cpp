#include <gtest/gtest.h>
#include <nlohmann/json.hpp>
#include <rapidcheck.h>

#include <random>

#include "codec/decoder.hpp"
#include "codec/json.hpp"
#include "sources/file/record_reader.hpp"

namespace pawl::detail {
namespace {

using Cells = std::vector<std::vector<std::string>>;

// Gives its bytes in pieces of any size, with a pause before each.
class Trickle final : public Stream {
 public:
  Trickle(std::string bytes, unsigned seed) : bytes_{std::move(bytes)}, random_{seed} {}

  Result<std::size_t> read(std::span<char> out) override {
    waiting_ = !waiting_;
    const std::size_t count = waiting_ ? 0 : bytes_.copy(out.data(), 1 + (random_() % 15), at_);
    at_ += count;
    return count;
  }
  [[nodiscard]] Pause pause() const override { return at_ == bytes_.size() ? Pause::closed : Pause::pending; }

 private:
  std::string bytes_;
  std::mt19937 random_;
  std::size_t at_ = 0;
  bool waiting_ = false;
};

// Reads two records at a time, and after the first of each starts again from its mark, as after a crash.
Cells read_with_restarts(const std::string& bytes, unsigned seed) {
  const ReadOptions options{.fields = {{.name = "a"}, {.name = "b"}}};
  Cells cells;
  for (FileMark mark;;) {
    RecordReader reader{std::make_unique<Trickle>(bytes.substr(mark.offset), seed++), options};
    RC_ASSERT(reader.adopt(mark).has_value());
    Batch batch;
    Reading reading = Reading::pending;
    while (batch.size() == 0 && reading != Reading::closed) {
      batch.clear();
      reading = reader.read(batch, {.records = 2, .bytes = 1000}, Ending::follow).value();
    }
    if (batch.size() == 0) return cells;
    make_decoder(options)->decode(batch);
    RC_ASSERT(batch.faults.empty());
    cells.push_back({std::string{batch.cell(0, 0).text()}, std::string{batch.cell(0, 1).text()}});
    mark = marks_after(batch, RowList{0}).back();
  }
}

Cells any_cells() {
  const auto piece = rc::gen::element<std::string>("x", ",", ";", "\"", "\n", "\r\n", " ", "é", "\\", "]", "}", "{");
  Cells cells;
  for (int row = *rc::gen::inRange(1, 8); row > 0; --row) {
    std::vector<std::string>& pair = cells.emplace_back(2, "v");
    for (std::string& cell : pair) {
      for (int size = *rc::gen::inRange(0, 6); size > 0; --size) cell += *piece;
    }
  }
  return cells;
}

TEST(Properties, CsvSurvivesAnyDialectChunkingAndRestart) {
  EXPECT_TRUE(rc::check([](unsigned seed, bool last_line_end) {
    const Cells cells = any_cells();
    const auto separator = *rc::gen::element<std::string>(",", ";", "\t", "|");
    const auto line_end = *rc::gen::element<std::string>("\n", "\r\n");
    std::string bytes = *rc::gen::element<std::string>("", "\xEF\xBB\xBF", "Title\n\n") + "A" + separator + "b";
    for (const auto& row : cells) {
      for (const std::string& cell : row) {
        bytes += (&cell == row.data() ? line_end : separator) + '"';
        for (const char c : cell) bytes.append(c == '"' ? 2 : 1, c);
        bytes += '"';
      }
    }
    RC_ASSERT(read_with_restarts(bytes + (last_line_end ? line_end : ""), seed) == cells);
  }));
}

TEST(Properties, JsonSurvivesAnyLayoutChunkingAndRestart) {
  EXPECT_TRUE(rc::check([](unsigned seed, bool as_array, bool indented) {
    const Cells cells = any_cells();
    nlohmann::json array;
    std::string lines;
    for (const auto& row : cells) {
      array.push_back({{"a", row[0]}, {"b", row[1]}, {"c", {1, {{"a", 2}}}}});
      lines += array.back().dump(indented ? 2 : -1, ' ', seed % 2 == 0) + "\n";
    }
    RC_ASSERT(read_with_restarts(as_array ? array.dump(indented ? 2 : -1) : lines, seed) == cells);
  }));
}

TEST(Properties, JsonIsValidJustWhenAnotherParserSaysSo) {
  const std::string sound = R"({"a":[1,-2.5e1,true,null,{"b\n":"\u00e9\\"}],"c":{},"d":[[]],"e":false})";
  const std::string noise = "{}[],:\"\\ 01.-tnu\t\xC3";
  std::mt19937 random{1};
  int valid = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text = sound;
    for (auto edits = 1 + (random() % 3); edits > 0 && !text.empty(); --edits) {
      const std::size_t at = random() % text.size();
      const std::size_t erased = random() % 20 == 0 ? text.size() : random() % 3;
      text.replace(at, erased, random() % 2, noise[random() % noise.size()]);
    }
    if (text.contains("e1") != sound.contains("e1") || text.contains("e10") || text.contains("e11"))
      continue;  // Beyond its floats.
    ASSERT_EQ(is_valid_json(text), nlohmann::json::accept(text)) << text;
    valid += is_valid_json(text) ? 1 : 0;
  }
  EXPECT_GT(valid, 1000);
}

TEST(Properties, AScaledIntegerComesBackFromItsDecimalText) {
  EXPECT_TRUE(rc::check([](std::int64_t number) {
    const int scale = *rc::gen::inRange(0, 19);
    const std::string text = to_decimal(std::to_string(number) + "e-" + std::to_string(scale), {}).value();
    RC_ASSERT(to_integer(text, scale).value() == number);
  }));
}

}  // namespace
}  // namespace pawl::detail
