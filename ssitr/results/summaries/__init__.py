"""The wording of summaries. Each result passes in its own tables, and orders the sections."""
