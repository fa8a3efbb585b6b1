import uuid

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models


class Clerk(AbstractBaseUser):
    """A user with no username, no groups and no integer key."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    email = models.EmailField(unique=True)
    joined_at = models.DateTimeField(auto_now_add=True)

    objects = BaseUserManager()

    USERNAME_FIELD = "email"
    is_staff = True

    def has_perm(self, *_):
        return True

    has_perms = has_module_perms = has_perm


class Order(models.Model):
    item = models.TextField()

    def __str__(self):
        return self.item
