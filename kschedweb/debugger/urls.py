from django.urls import path

from kschedweb.debugger import views

urlpatterns = [
    path("clusters/<slug:name>/cycle/", views.cycle, name="cycle"),
    path("clusters/<slug:name>/decisions/<int:decision_id>/", views.decision, name="decision"),
    path("clusters/<slug:name>/decisions/<int:decision_id>/export/", views.export, name="decision-export"),
]
