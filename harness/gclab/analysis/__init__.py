"""From event logs and run records to figures: docs/method.md defines each one."""
