"""The same tables, on a Dask cluster. Dask places each sitting, retries it and ships the bots' files.

executor  the client's side: which workers may get a sitting, and whom to blame when a bot fails
link      the connection: a sitting goes out as a task, and its matches come back as events
orders    what the two sides say
worker    the task, which plays at ordinary local tables
"""
