from vendostore.client.operations import Remote, remote
from vendostore.contract.checkpoints import Checkpoints

_CHECKPOINTS = "/threads/{thread_id}/checkpoints"


class CheckpointsClient(Remote, Checkpoints):
    save = remote(Checkpoints.save, "PUT", _CHECKPOINTS, repeatable=True, under="is_behind")
    list = remote(Checkpoints.list, "GET", _CHECKPOINTS)
    read_blobs = remote(Checkpoints.read_blobs, "POST", _CHECKPOINTS + "/blobs", repeatable=True)
    ancestors = remote(Checkpoints.ancestors, "POST", _CHECKPOINTS + "/ancestors", repeatable=True)
    copy = remote(Checkpoints.copy, "POST", _CHECKPOINTS + "/copy")
    prune = remote(Checkpoints.prune, "POST", _CHECKPOINTS + "/prune", repeatable=True)
    delete_runs = remote(Checkpoints.delete_runs, "POST", "/checkpoints/delete-runs", repeatable=True)
