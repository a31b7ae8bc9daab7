"""The chat on the team's own site: a script for their pages, and a frame around our pages."""
