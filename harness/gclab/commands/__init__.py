"""One module for each sub-command, found by its file's name.

A module's docstring is its help. It defines `configure(parser)`, which adds its arguments, and
`run(args)`, which returns the exit status. Only the chosen command's module is imported.
"""
