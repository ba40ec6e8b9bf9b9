"""Running a server: its settings, its workers and their signals."""
