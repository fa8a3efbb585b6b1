from django.dispatch import Signal

# Sent with `subject` and `session_keys`, in the transaction that holds those rows and will delete them.
# Expired sessions go without it: everyone already reads them as absent.
sessions_deleting = Signal()

# Sent on the standalone server's event loop when it is told to stop, so that open waits can end at once.
server_stopping = Signal()
