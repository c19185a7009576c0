"""RTF and Word 97 files, and the model of formatted text that OpenDocument shares with them."""
