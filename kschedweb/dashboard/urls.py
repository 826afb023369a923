from django.urls import path

from kschedweb.dashboard import views

urlpatterns = [
    path("", views.home, name="home"),
    path("clusters/<slug:name>/", views.live, name="live"),
]
