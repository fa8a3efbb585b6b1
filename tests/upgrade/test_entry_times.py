from tests.support.servers import ROOT
from tests.upgrade.test_from_release import serve


def test_released_entries_were_last_updated_when_they_were_created(old, start_server):
    serve(start_server, old, ROOT)
    same = "SELECT DISTINCT updated_at = created_at AND expires_at IS NULL FROM vendostore_entries"
    assert old.sql(same) == [(True,)]
