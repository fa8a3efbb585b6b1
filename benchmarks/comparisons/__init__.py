"""Each module has a `run(bench)` that times one kind of work, checks the answers and yields rows."""
