from vendostore.client.operations import Remote, remote
from vendostore.contract.runs import Runs

_RUN = "/threads/{thread_id}/run"


class RunsClient(Remote, Runs):
    pause = remote(Runs.pause, "PUT", _RUN, repeatable=True, once=True)
    get = remote(Runs.get, "GET", _RUN)
    list_ready = remote(Runs.list_ready, "GET", "/runs/ready")
    claim = remote(Runs.claim, "POST", _RUN + "/claim", repeatable=True, once=True)
    release = remote(Runs.release, "POST", _RUN + "/release", repeatable=True)
    finish = remote(Runs.finish, "POST", _RUN + "/finish", repeatable=True, once=True)
