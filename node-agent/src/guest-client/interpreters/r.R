# An R context, speaking the protocol of guest/interpreter.go through the two pipes that r.sh gives it.
local({
  requests <- file("/dev/fd/4", "rb", raw = TRUE)
  answers <- file("/dev/fd/5", "wb", raw = TRUE)
  plots <- tempfile()
  dir.create(plots)
  options(warn = 1, device = function(...) grDevices::png(file.path(plots, "%06d.png"), 800, 600))

  quoted <- function(text) {
    text <- gsub('(["\\\\])', "\\\\\\1", iconv(enc2utf8(text), "UTF-8", "UTF-8", sub = "byte"))
    for (code in 1:31) text <- gsub(intToUtf8(code), sprintf("\\u%04x", code), text, fixed = TRUE)
    paste0('"', text, '"')
  }
  send <- function(...) {
    flush(stdout())
    writeLines(paste0(...), answers, useBytes = TRUE)
    flush(answers)
  }
  report <- function(main, format, text) send('{"result": {"main": ', tolower(main), ', "formats": {"', format, '": ', quoted(text), "}}}")
  fail <- function(name, text) send('{"error": {"name": ', quoted(name), ', "value": ', quoted(substr(text, 1, 16000)), ', "traceback": ""}}')

  field <- function() {
    bytes <- raw()
    repeat {
      byte <- readBin(requests, "raw")
      if (length(byte) == 0) quit("no")
      if (byte == 0) return(`Encoding<-`(rawToChar(bytes), "UTF-8"))
      bytes[length(bytes) + 1] <- byte
    }
  }
  adopt <- function(variable) {
    name <- sub("=.*", "", variable)
    if (name == variable) Sys.unsetenv(name) else do.call(Sys.setenv, structure(list(sub("^[^=]*=", "", variable)), names = name))
    if (name == "KILNBOX_SANDBOX_ID") set.seed(NULL)
  }

  # As at R's prompt, each value is printed. The last is the cell's result.
  run <- function(code) {
    expressions <- parse(text = code, keep.source = FALSE)
    for (index in seq_along(expressions)) {
      outcome <- withVisible(eval(expressions[[index]], globalenv()))
      if (!outcome$visible) next
      if (index < length(expressions)) print(outcome$value)
      else if (length(lines <- utils::capture.output(print(outcome$value)))) report(TRUE, "text", paste(lines, collapse = "\n"))
    }
  }
  show_plots <- function() {
    grDevices::graphics.off()
    for (path in list.files(plots, full.names = TRUE)) {
      report(FALSE, "png", paste(system2("base64", shQuote(path), stdout = TRUE), collapse = ""))
      unlink(path)
    }
  }

  suspendInterrupts(repeat {
    send("")
    while (nzchar(variable <- field())) adopt(variable)
    code <- field()
    # An interrupt that came between cells is for neither.
    tryCatch(allowInterrupts(Sys.sleep(0)), interrupt = function(condition) NULL)
    tryCatch(
      allowInterrupts(run(code)),
      error = function(condition) fail(class(condition)[1], conditionMessage(condition)),
      interrupt = function(condition) fail("Interrupted", "The cell was interrupted.")
    )
    try(show_plots())
  })
})
