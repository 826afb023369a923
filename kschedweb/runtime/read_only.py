"""The admin's list for a table that only the worker writes, and that may have millions of rows."""

from functools import cached_property
from typing import Any, cast

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

# Older rows are reached by a filter or a search.
LISTED_ROWS = 5000


class BoundedPaginator(Paginator[Any]):
    @cached_property
    def count(self) -> int:
        return cast("QuerySet[Any]", self.object_list).values("pk")[:LISTED_ROWS].count()


class ReadOnlyAdmin(admin.ModelAdmin[Any]):
    paginator = BoundedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    # Any other order would sort the whole table.
    ordering = ("-id",)
    sortable_by = ()
    # A join tempts SQLite to start from the clusters and sort all their rows.
    list_select_related = ()

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        large = [field.name for field in self.opts.fields if field.get_internal_type() == "BinaryField"]
        return super().get_queryset(request).defer(*large).prefetch_related("cluster")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
