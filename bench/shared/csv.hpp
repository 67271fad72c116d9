// Reads a CSV file with a header, as spreadsheets and editors save it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace bench {

class csv_row {
 public:
  csv_row(std::string where, std::map<std::string, std::string> cells)
      : where_(std::move(where)), cells_(std::move(cells)) {}

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error(where_ + ": " + cause);
  }

  [[nodiscard]] const std::string& text(const std::string& column) const {
    const auto cell = cells_.find(column);
    if (cell == cells_.end())
      fail("the header has no column " + column + " (the file must be UTF-8, with commas)");
    return cell->second;
  }

  template <class Number>
  [[nodiscard]] Number number(const std::string& column) const {
    std::istringstream cell(text(column));
    Number value{};
    if (!(cell >> value) || !cell.eof()) fail("'" + text(column) + "' is not a valid " + column);
    return value;
  }

 private:
  std::string where_;
  std::map<std::string, std::string> cells_;
};

inline std::vector<std::string> split_cells(const std::string& line) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (const char c : line) {
    if (c == '"') {
      quoted = !quoted;
    } else if (c == ',' && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += c;
    }
  }
  for (std::string& cell : cells) {
    cell.erase(cell.find_last_not_of(" \t") + 1);
    cell.erase(0, cell.find_first_not_of(" \t"));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

inline std::vector<csv_row> read_csv(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream whole;
  whole << file.rdbuf();
  std::string text = whole.str();
  if (text.rfind("\xEF\xBB\xBF", 0) == 0) text.erase(0, 3);
  if (text.find('\0') != std::string::npos) throw std::runtime_error(path + " is not UTF-8 text");
  std::replace(text.begin(), text.end(), '\r', text.find('\n') == std::string::npos ? '\n' : ' ');

  std::vector<std::string> header;
  std::vector<csv_row> rows;
  std::istringstream lines(text);
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    const std::vector<std::string> cells = split_cells(line);
    if (cells.empty()) continue;
    if (header.empty()) {
      header = cells;
      continue;
    }
    std::map<std::string, std::string> named;
    for (std::size_t i = 0; i < std::min(header.size(), cells.size()); ++i)
      named[header[i]] = cells[i];
    rows.emplace_back(path + ", line " + std::to_string(number), named);
    if (cells.size() != header.size())
      rows.back().fail("the row and the header have different numbers of cells");
    if (named.size() != header.size()) rows.back().fail("the header names a column twice");
  }
  if (rows.empty()) throw std::runtime_error(path + " has no rows");
  return rows;
}

}  // namespace bench
