from vendostore.client.operations import Remote, remote
from vendostore.contract.sessions import Sessions

SESSION = "/sessions/{session_id}"


class SessionsClient(Remote, Sessions):
    get = remote(Sessions.get, "GET", SESSION)
    put = remote(Sessions.put, "PUT", SESSION)
    delete = remote(Sessions.delete, "DELETE", SESSION)
    list = remote(Sessions.list, "GET", "/sessions")
