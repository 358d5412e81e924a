# Answers requests from Python, one line of JSON each, until standard input closes.

source("tables.R")
options(warn = -1, contrasts = c("contr.sum", "contr.poly"))
workspace <- new.env()

versions <- function(packages) {
  found <- Filter(function(name) nzchar(system.file(package = name)), unlist(packages))
  c(list(R = format(getRversion())), sapply(found, function(name) format(packageVersion(name))))
}

read_column <- function(column, rows) {
  values <- readBin(column$path, "double", file.size(column$path) / 8)
  if (length(column$levels)) {
    return(structure(as.integer(values) + 1L, levels = unlist(column$levels), class = "factor"))
  }
  if (length(values) > rows) matrix(values, rows) else replace(values, is.nan(values), NA)
}

hold <- function(columns, rows, folder) {
  d <- data.frame(row.names = seq_len(rows))
  for (column in columns) d[[column$name]] <- read_column(column, rows)
  rownames(d) <- NULL
  workspace <<- list2env(list(d = d, folder = folder))
  TRUE
}

# Both packages leave half of the cores idle unless told otherwise (0 means all of them), but on
# small data a second thread costs more than it saves.
attach_package <- function(name) {
  library(name, character.only = TRUE)
  threads <- if (nrow(workspace$d) < 1e5) 1 else 0
  if (name == "fixest") fixest::setFixest_nthreads(threads)
  if (name == "data.table") data.table::setDTthreads(threads)
}

measure <- function(packages, code, answer, budget, most_runs, slow) {
  for (name in packages) attach_package(name)
  code <- parse(text = code)
  gc()
  times <- numeric()
  repeat {
    start <- as.numeric(Sys.time())
    result <- eval(code, workspace)
    times <- c(times, as.numeric(Sys.time()) - start)
    enough <- if (length(times) == 1) max(budget, slow) else budget
    if (sum(times) >= enough || length(times) == most_runs) break
  }
  list(seconds = min(times), answer = eval(parse(text = answer), list(result = result), workspace))
}

requests <- file("stdin", "r")
while (length(line <- readLines(requests, 1))) {
  request <- jsonlite::fromJSON(line, simplifyVector = FALSE)
  reply <- tryCatch(
    list(value = suppressMessages(do.call(request$action, request$arguments))),
    error = function(error) list(error = conditionMessage(error))
  )
  text <- jsonlite::toJSON(reply, auto_unbox = TRUE, digits = NA, na = "null", null = "null")
  cat("\n@reply ", text, "\n", sep = "")
  flush(stdout())
}
