"""What the ready-made server lets other libraries write to its log."""

import logging

from vendostore.core.conf import conf
from vendostore.core.logs import QUOTABLE, name_of, without_error_text
from vendostore.standalone.embedded.errors import EmbeddedError

QUOTABLE.append(EmbeddedError)

# Their messages are known. Any other library may quote its input, so only the place of its message is logged.
_KNOWN = ("vendostore", "uvicorn.error", "psycopg.pool", "django.security.DisallowedHost")
# Their last argument is the request's path, which holds users' ids.
_ABOUT_REQUESTS = ("django.request", "django.security.csrf")


class WithoutData(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        # uvicorn notes each socket with its query, where a mistaken client may have put its token.
        if record.name == "uvicorn.error" and '"WebSocket ' in str(record.msg):
            return False
        if conf().log_error_text:
            return True
        if record.name in _ABOUT_REQUESTS and isinstance(record.args, tuple) and record.args:
            match = getattr(getattr(record, "request", None), "resolver_match", None)
            given = [name_of(each) if isinstance(each, BaseException) else each for each in record.args[:-1]]
            record.args = (*given, "/" + match.route.strip("^/?$") if match else "(no route)")
        elif not record.name.startswith(_KNOWN):
            record.msg, record.args = f"(text withheld; see {record.pathname}:{record.lineno})", None
        return without_error_text(record)
