"""Photos and PDFs: taking them in, and sending them with a message."""
