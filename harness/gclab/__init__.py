"""The harness behind the `gclab` command: it builds, runs, measures and reports."""
