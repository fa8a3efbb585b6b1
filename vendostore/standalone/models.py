from django.db import models

from vendostore.core.db.columns import Rows


class LoginCounter(models.Model):
    """Failed logins in one window. The key is a keyed digest, since people type passwords as usernames."""

    key = models.CharField(primary_key=True, max_length=64, db_collation="C")
    kind = models.CharField(max_length=32)
    failures = models.IntegerField()
    expires_at = models.DateTimeField(db_index=True)

    objects = Rows["LoginCounter"].as_manager()

    class Meta:
        db_table = "vendostore_login_counter"
        default_permissions = ["view", "delete"]

    def __str__(self) -> str:
        return f"{self.kind} {self.key[:8]}"
