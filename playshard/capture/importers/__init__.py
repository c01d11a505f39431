"""Turn footage and logs from other recorders into recordings. One module reads each kind of log.

`find` pairs videos with logs, `run` shares them among workers, and `import_one` stores each.
"""
