"""The Django database backend that starts the embedded servers on demand."""
