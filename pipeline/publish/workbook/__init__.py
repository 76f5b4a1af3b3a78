"""`findings.xlsx`: the review queue, the grid and the tables, for people who work in a spreadsheet."""
