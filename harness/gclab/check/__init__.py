"""The conformance checker: plans the runs of bin/check, judges them and shrinks failures."""
