"""Word, Excel and PowerPoint files, and their OpenDocument and RTF kin."""
