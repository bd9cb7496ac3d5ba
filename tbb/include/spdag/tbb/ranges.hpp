// The blocked ranges, for where oneTBB is not installed.
#pragma once

#include <cassert>
#include <cstddef>
#include <spdag/tbb/config.hpp>
#include <type_traits>

namespace tbb {
inline namespace spdag_v1 {

class split {};

class proportional_split {
 public:
  proportional_split(std::size_t its_left = 1, std::size_t its_right = 1) noexcept
      : left_(its_left), right_(its_right) {}

  std::size_t left() const noexcept { return left_; }
  std::size_t right() const noexcept { return right_; }
  explicit operator split() const noexcept { return {}; }

 private:
  std::size_t left_, right_;
};

template <class Value>
class blocked_range {
 public:
  using size_type = std::size_t;
  using const_iterator = Value;

  blocked_range(Value first, Value last, size_type grain = 1) : begin_(first), end_(last), grain_(grain) {
    assert(grain > 0);
  }
  blocked_range(blocked_range& whole, split /*tag*/) : blocked_range(whole, whole.size() / 2, upper_part{}) {}
  blocked_range(blocked_range& whole, proportional_split& parts)
      : blocked_range(whole, whole.share(parts), upper_part{}) {}

  const_iterator begin() const { return begin_; }
  const_iterator end() const { return end_; }
  size_type size() const { return static_cast<size_type>(end_ - begin_); }
  size_type grainsize() const { return grain_; }
  bool empty() const { return !(begin_ < end_); }
  bool is_divisible() const { return !empty() && size() > grain_; }

 private:
  struct upper_part {};

  blocked_range(blocked_range& whole, size_type kept, upper_part /*tag*/)
      : begin_(static_cast<Value>(whole.begin_ + static_cast<decltype(end_ - begin_)>(kept))),
        end_(whole.end_),
        grain_(whole.grain_) {
    whole.end_ = begin_;
  }

  /// The size of the lower part. Neither part is empty.
  size_type share(const proportional_split& parts) const {
    const double fraction = static_cast<double>(parts.left()) / static_cast<double>(parts.left() + parts.right());
    const auto rounded = static_cast<size_type>(static_cast<double>(size()) * fraction + 0.5);  // NOLINT(*-roundings)
    return rounded == 0 ? 1 : rounded < size() ? rounded : size() - 1;
  }

  Value begin_, end_;
  size_type grain_;
};

namespace impl {

/// A box is split across the side that is the most grains long.
template <class Side>
double grains_in(const Side& side) {
  return static_cast<double>(side.size()) / static_cast<double>(side.grainsize());
}

template <class Tag>
using if_split_tag =
    std::enable_if_t<std::is_same_v<std::decay_t<Tag>, split> || std::is_same_v<Tag, proportional_split&>>;

}  // namespace impl

template <class RowValue, class ColValue = RowValue>
class blocked_range2d {
 public:
  using row_range_type = blocked_range<RowValue>;
  using col_range_type = blocked_range<ColValue>;

  blocked_range2d(RowValue row_begin, RowValue row_end, std::size_t row_grain, ColValue col_begin, ColValue col_end,
                  std::size_t col_grain)
      : rows_(row_begin, row_end, row_grain), cols_(col_begin, col_end, col_grain) {}
  blocked_range2d(RowValue row_begin, RowValue row_end, ColValue col_begin, ColValue col_end)
      : rows_(row_begin, row_end), cols_(col_begin, col_end) {}

  template <class Tag, class = impl::if_split_tag<Tag>>
  blocked_range2d(blocked_range2d& whole, Tag&& tag) : rows_(whole.rows_), cols_(whole.cols_) {
    if (impl::grains_in(rows_) >= impl::grains_in(cols_)) {
      rows_ = row_range_type(whole.rows_, tag);
    } else {
      cols_ = col_range_type(whole.cols_, tag);
    }
  }

  bool empty() const { return rows_.empty() || cols_.empty(); }
  bool is_divisible() const { return rows_.is_divisible() || cols_.is_divisible(); }
  const row_range_type& rows() const { return rows_; }
  const col_range_type& cols() const { return cols_; }

 private:
  row_range_type rows_;
  col_range_type cols_;
};

template <class PageValue, class RowValue = PageValue, class ColValue = RowValue>
class blocked_range3d {
 public:
  using page_range_type = blocked_range<PageValue>;
  using row_range_type = blocked_range<RowValue>;
  using col_range_type = blocked_range<ColValue>;

  blocked_range3d(PageValue page_begin, PageValue page_end, std::size_t page_grain, RowValue row_begin,
                  RowValue row_end, std::size_t row_grain, ColValue col_begin, ColValue col_end, std::size_t col_grain)
      : pages_(page_begin, page_end, page_grain), page_(row_begin, row_end, row_grain, col_begin, col_end, col_grain) {}
  blocked_range3d(PageValue page_begin, PageValue page_end, RowValue row_begin, RowValue row_end, ColValue col_begin,
                  ColValue col_end)
      : pages_(page_begin, page_end), page_(row_begin, row_end, col_begin, col_end) {}

  template <class Tag, class = impl::if_split_tag<Tag>>
  blocked_range3d(blocked_range3d& whole, Tag&& tag) : pages_(whole.pages_), page_(whole.page_) {
    if (const double depth = impl::grains_in(pages_);
        depth >= impl::grains_in(rows()) && depth >= impl::grains_in(cols())) {
      pages_ = page_range_type(whole.pages_, tag);
    } else {
      page_ = page(whole.page_, tag);
    }
  }

  bool empty() const { return pages_.empty() || page_.empty(); }
  bool is_divisible() const { return pages_.is_divisible() || page_.is_divisible(); }
  const page_range_type& pages() const { return pages_; }
  const row_range_type& rows() const { return page_.rows(); }
  const col_range_type& cols() const { return page_.cols(); }

 private:
  using page = blocked_range2d<RowValue, ColValue>;

  page_range_type pages_;
  page page_;
};

}  // namespace spdag_v1
}  // namespace tbb
