# usage: Rscript update_pages.R TABLES.md PAGE.md...
# Copies the tables that tables.R wrote into pages of the manual. A page asks for one with a line
# `<!-- measured: NAME -->`, and all from there to the next `<!-- end -->` is replaced.

paths <- commandArgs(trailingOnly = TRUE)
if (length(paths) < 2 || !all(file.exists(paths))) stop("give tables.md, and the pages to update", call. = FALSE)

# Each section begins and ends with an empty line, which Markdown needs between a comment and a table.
source_lines <- readLines(paths[1])
is_heading <- startsWith(source_lines, "## ")
tables <- split(source_lines[!is_heading], cumsum(is_heading)[!is_heading])
names(tables) <- substring(source_lines[is_heading], 4)

opening <- "^<!-- measured: ([a-z_]+) -->$"

# A table that the run did not make is not kept, since a page's figures must all come from one run.
update <- function(lines, path) {
  # Going from the last to the first keeps the numbers of the earlier lines valid.
  for (first in rev(grep(opening, lines))) {
    name <- sub(opening, "\\1", lines[first])
    last <- first + grep("^<!-- ", lines[-seq_len(first)])[1]
    if (is.na(last) || lines[last] != "<!-- end -->") stop(path, " has no end for the table ", name, call. = FALSE)
    body <- if (name %in% names(tables)) tables[[name]] else c("", "Not measured.", "")
    lines <- c(lines[seq_len(first)], body, lines[last:length(lines)])
  }
  lines
}

pages <- lapply(paths[-1], readLines)
invisible(Map(writeLines, Map(update, pages, paths[-1]), paths[-1]))
missing <- setdiff(sub(opening, "\\1", grep(opening, unlist(pages), value = TRUE)), names(tables))
if (length(missing) > 0) stop("the run made no table for: ", paste(missing, collapse = " "), call. = FALSE)
message("Updated ", paste(paths[-1], collapse = " and "))
