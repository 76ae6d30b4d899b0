"""What Gnista runs in Python: the worker for clients' functions (serve), and the launcher of programs (job).

The binary carries these files and writes them to a private folder for each process.
"""
