"""The base of the apps' admin pages: they show stored data and never edit it."""

from vendostore.core.admin.inspecting.actions import Action, acting_for
from vendostore.core.admin.inspecting.finding import Finder, exact_field
from vendostore.core.admin.inspecting.pages import ReadOnlyAdmin, Section

__all__ = ["Action", "Finder", "ReadOnlyAdmin", "Section", "acting_for", "exact_field"]
