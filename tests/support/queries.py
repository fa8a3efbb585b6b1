from contextlib import contextmanager

from django.db import connection


@contextmanager
def round_trips():
    """Collects what this thread sends to the database. A transaction adds its BEGIN and COMMIT."""
    sent = []
    was_in_transaction = connection.in_atomic_block
    transactions = set()

    def record(execute, sql, params, many, context):
        if connection.in_atomic_block and not was_in_transaction and not transactions:
            transactions.add(sql)
            sent.extend(["BEGIN", "COMMIT"])
        sent.append(sql)
        return execute(sql, params, many, context)

    with connection.execute_wrapper(record):
        yield sent
