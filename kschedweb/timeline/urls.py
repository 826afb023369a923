from django.urls import path

from kschedweb.timeline import exports, views

urlpatterns = [
    path("clusters/<slug:name>/history/", views.history, name="history"),
    path("clusters/<slug:name>/history/moment/", views.moment, name="moment"),
    path("clusters/<slug:name>/history/decisions.csv", exports.as_csv, name="history-csv"),
    path("clusters/<slug:name>/history/decisions.json", exports.as_json, name="history-json"),
]
