"""From an experiment file to a results folder: measuring, searching, planning and running."""
