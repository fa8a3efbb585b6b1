from django.dispatch import Signal

# Sent with `subject` and `session_keys`, in the transaction that holds those rows and will delete them.
# Expired sessions go without it: everyone already reads them as absent.
sessions_deleting = Signal()

# Sent with `report` after the commit, for each JSON object that a SQL function has raised as INFO with the
# code VS001. So Python hears of a change whichever statement made it.
sql_reported = Signal()

# Sent on the standalone server's event loop when it is told to stop, so that open waits can end at once.
server_stopping = Signal()
