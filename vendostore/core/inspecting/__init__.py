"""The base of the apps' admin pages: they show stored data and never edit it."""

from vendostore.core.inspecting.actions import Action, acting_for
from vendostore.core.inspecting.finding import Finder, exact_field
from vendostore.core.inspecting.pages import ReadOnlyAdmin, Section

__all__ = ["Action", "Finder", "ReadOnlyAdmin", "Section", "acting_for", "exact_field"]
