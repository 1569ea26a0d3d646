"""Playing on a Dask cluster.

Dask speaks asyncio and the referee trio, so the connection has a thread of its own. The parts:

    executor    the client's side, as a `Executor`
    roster   which worker gets a sitting, and what follows when one fails
    link     the connection: an order out as a task, its news back as events
    orders   what the two sides say
    worker   the task, which plays at ordinary local tables
    stay     what a worker keeps between one run's sittings
    cores    one table a core, however many workers and clients share a machine
"""
