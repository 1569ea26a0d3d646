"""What a league's host needs of the driver."""

from referee.runs.driver import ExecutorOptions, open_executor

__all__ = ["ExecutorOptions", "open_executor"]
