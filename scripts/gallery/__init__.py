"""Extensions to copy, each with data to try it on."""
