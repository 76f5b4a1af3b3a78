"""Notes that name the reason why a reader omitted or marked text."""

HIDDEN = "Hidden text was left out."
STRUCK = "Struck-out text was left out."
TRACKED_CHANGES = "It has tracked changes, and was read as if they were all accepted."
HIDDEN_SLIDES = "Hidden slides were read, and their passages say so."
HIDDEN_CELLS = "Hidden sheets, rows or columns were read, and their passages say so."
VERY_HIDDEN_SHEET = "The sheet {}, which Excel's menus cannot show, was left out."
