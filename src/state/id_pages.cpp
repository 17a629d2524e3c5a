#include "state/id_pages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/units.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

constexpr std::string_view page_columns = "pawl_inbox_pages (pipeline, number, stamp, part, seen_at, ids)";
constexpr std::size_t entry_size = 24;  // The id, and its content with the lowest byte first.
// Two such rows fit a page of SQLite's, and PostgreSQL does not try to compress one.
constexpr std::size_t ids_per_page = 80;
constexpr std::size_t pages_at_once = 2000;
constexpr std::int64_t spilled_at_once = 2500;
constexpr std::size_t prefetch_lead = 12;

// How far a page moves the numbers on. A small one counts for more than its ids, which bounds the rows read at a start.
std::int64_t weight_of(std::size_t ids) { return static_cast<std::int64_t>(std::max<std::size_t>(ids, 16)); }

std::uint64_t lowest_byte_first(std::uint64_t number) {
  return std::endian::native == std::endian::little ? number : std::byteswap(number);
}

std::string page_bytes(std::span<const KnownId> ids) {
  std::string bytes(ids.size() * entry_size, '\0');
  for (char* at = bytes.data(); const KnownId& known : ids) {
    const std::uint64_t content = lowest_byte_first(known.content);
    std::memcpy(at, known.id.data(), known.id.size());
    std::memcpy(at + known.id.size(), &content, sizeof content);
    at += entry_size;
  }
  return bytes;
}

std::vector<KnownId> ids_in(const Value& page) {
  const std::string bytes = page.text();
  std::vector<KnownId> ids(bytes.size() / entry_size);
  for (const char* at = bytes.data(); KnownId & known : ids) {
    std::memcpy(known.id.data(), at, known.id.size());
    std::memcpy(&known.content, at + known.id.size(), sizeof known.content);
    known.content = lowest_byte_first(known.content);
    at += entry_size;
  }
  return ids;
}

}  // namespace

IdPages::IdPages(std::string pipeline, std::size_t memory_max)
    : pipeline_{std::move(pipeline)},
      capacity_{static_cast<std::int64_t>(memory_max / IdIndex::bytes_per_id)},
      index_{memory_max} {}

void IdPages::forget_all() {
  index_.clear();
  tip_.reset();
  committed_.reset();
}

Result<std::optional<IdPages::Mark>> IdPages::survey(Tx& tx) {
  const Table found = PAWL_TRY(tx.indexed(R"(
    SELECT (SELECT 1 FROM pawl_inbox WHERE pipeline = $1 ORDER BY id LIMIT 1),
           (SELECT number FROM pawl_inbox_pages WHERE pipeline = $1 ORDER BY number LIMIT 1), number, stamp, size
    FROM (SELECT 1) AS always LEFT JOIN (
      SELECT number, stamp, length(ids) AS size FROM pawl_inbox_pages WHERE pipeline = $1 ORDER BY number DESC LIMIT 1
    ) AS latest ON true)",
                                          {pipeline_}));
  const Values& row = found.rows.at(0);
  has_spilled_ = row[0].integer() != 0;
  if (row[1].integer() < first_) forget_all();  // The index may have let go of pages that are back.
  first_ = end_ = row[1].integer();
  if (row[2].is_null()) return std::nullopt;
  end_ = row[2].integer() + weight_of(row[4].integer() / entry_size);
  return Mark{.number = row[2].integer(), .stamp = row[3].integer()};
}

void IdPages::index(std::int64_t number, std::span<const KnownId> ids) {
  end_ = std::max(end_, number + weight_of(ids.size()));
  index_.cover(first_, end_);
  for (const KnownId& known : ids.first(std::min(ids.size(), prefetch_lead))) index_.prefetch(known.id);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i + prefetch_lead < ids.size()) index_.prefetch(ids[i + prefetch_lead].id);
    index_.add(ids[i].id, number);
  }
}

// Moves `last` on, or back to nothing if that page is gone. Returns whether it has got to the end.
Result<bool> IdPages::load_after(Tx& tx, std::optional<Mark>& last) {
  if (!last) forget_all();
  const Table pages = PAWL_TRY(tx.indexed(
      "SELECT number, stamp, ids FROM pawl_inbox_pages WHERE pipeline = $1 AND number >= $2 ORDER BY number LIMIT $3",
      {pipeline_, last ? last->number : 0, pages_at_once}));
  const auto mark_of = [](const Values& row) { return Mark{.number = row[0].integer(), .stamp = row[1].integer()}; };
  if (last && (pages.rows.empty() || mark_of(pages.rows.front()) != *last)) {
    forget_all();
    last.reset();
    return false;
  }
  for (const Values& row : pages.rows) {
    index(row[0].integer(), ids_in(row[2]));
    last = mark_of(row);
  }
  tip_ = last;
  return pages.rows.size() < pages_at_once;
}

Result<bool> IdPages::load(Tx& tx, bool all) {
  const std::optional<Mark> latest = PAWL_TRY(survey(tx));
  bool through = latest == tip_;
  if (!through && !all && overfull()) return false;
  for (std::optional<Mark> last = committed_; !through;) {
    through = PAWL_TRY(load_after(tx, last));
    if (!all) break;
  }
  if (changed_in_ != tx.serial()) committed_ = tip_;
  index_.cover(first_, end_);
  return through;
}

Result<> IdPages::catch_up(Tx& tx) {
  PAWL_TRY(load(tx, true));
  return {};
}

Result<bool> IdPages::catch_up_a_little(Tx& tx) { return load(tx, false); }

Result<> IdPages::find(Tx& tx, std::span<const HashedRow> wanted, const std::function<void(const KnownId&)>& seen) {
  std::vector<std::int64_t> numbers;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (i + prefetch_lead < wanted.size()) index_.prefetch(wanted[i + prefetch_lead].id);
    index_.find(wanted[i].id, numbers);
  }
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  for (std::span<const std::int64_t> rest = numbers; !rest.empty();) {
    const auto some = rest.first(std::min(rest.size(), pages_at_once));
    rest = rest.subspan(some.size());
    const Table pages = PAWL_TRY(
        tx.indexed(work_sql(tx.dialect(), "SELECT ids FROM pawl_inbox_pages WHERE pipeline = $2 AND number {listed}"),
                   {id_list(tx.dialect(), some), pipeline_}));
    for (const Values& row : pages.rows) std::ranges::for_each(ids_in(row[0]), std::cref(seen));
  }
  return {};
}

Values IdPages::next_page(const Tx& tx, std::span<const KnownId> ids, std::int64_t part) {
  changed_in_ = tx.serial();
  const std::int64_t now = microseconds_of(tx.now());
  std::string bytes = page_bytes(ids);
  const auto seed = std::bit_cast<std::uint64_t>(tip_.value_or(Mark{}).stamp ^ now);
  const Mark mark{.number = end_, .stamp = std::bit_cast<std::int64_t>(hash64(bytes, seed))};
  index(mark.number, ids);
  tip_ = mark;
  return {pipeline_, mark.number, mark.stamp, part, now, Bytes{std::move(bytes)}};
}

Result<> IdPages::add(Tx& tx, std::span<const KnownId> ids) {
  std::vector<Values> pages;
  while (!ids.empty()) {
    std::size_t count = 1;
    while (count < std::min(ids.size(), ids_per_page) && ids[count].part == ids[0].part) ++count;
    pages.push_back(next_page(tx, ids.first(count), ids[0].part));
    ids = ids.subspan(count);
  }
  return tx.insert(page_columns, pages);
}

// The pages stay, so that nobody has to read all anew. One more puts this into the chain: whoever has read them empty
// notices if it is undone.
Result<> IdPages::forget(Tx& tx, std::int64_t part) {
  const std::int64_t emptied =
      PAWL_TRY(tx.execute("UPDATE pawl_inbox_pages SET ids = $3, part = $4 WHERE pipeline = $1 AND part = $2",
                          {pipeline_, part, Bytes{}, no_file}));
  return emptied == 0 ? Result<>{} : tx.insert(page_columns, std::vector<Values>{next_page(tx, {}, no_file)});
}

Result<> IdPages::spill(Tx& tx) {
  PAWL_TRY(survey(tx));
  if (!overfull()) return {};
  // It makes some room as well, or each commit would bring another.
  const std::int64_t amount = std::min(spilled_at_once, end_ - first_ - capacity_ + (capacity_ / 16));
  const Table pages = PAWL_TRY(
      tx.indexed("DELETE FROM pawl_inbox_pages WHERE pipeline = $1 AND number < $2 RETURNING ids, part, seen_at",
                 {pipeline_, first_ + amount}));
  std::vector<std::pair<KnownId, const Values*>> ids;
  for (const Values& page : pages.rows) {
    for (const KnownId& known : ids_in(page[0])) ids.emplace_back(known, &page);
  }
  std::ranges::sort(ids, {}, [](const auto& one) { return view(one.first.id); });
  std::vector<Values> rows;
  rows.reserve(ids.size());
  for (const auto& [known, page] : ids) {
    rows.push_back({pipeline_, Bytes{std::string{view(known.id)}}, std::bit_cast<std::int64_t>(known.content),
                    (*page)[1], (*page)[2]});
  }
  return tx.insert("pawl_inbox (pipeline, id, content, part, seen_at)", rows, "ON CONFLICT DO NOTHING");
}

Result<bool> IdPages::expire(Tx& tx, Instant oldest) const {
  const Table gone = PAWL_TRY(tx.indexed(work_sql(tx.dialect(), R"(
    DELETE FROM pawl_inbox_pages WHERE pipeline = $1 AND number {among}
      SELECT number FROM pawl_inbox_pages WHERE pipeline || '' = $1 AND seen_at < $2 ORDER BY seen_at LIMIT $3{})"),
                                         {pipeline_, microseconds_of(oldest), pages_at_once}));
  return std::cmp_less(gone.changed, pages_at_once);
}

}  // namespace pawl::detail
