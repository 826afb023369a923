from django.urls import path

from kschedweb.dashboard import views
from kschedweb.dashboard.node_page import node_page
from kschedweb.dashboard.pod_page import pod_page

urlpatterns = [
    path("", views.home, name="home"),
    path("clusters/<slug:name>/", views.live, name="live"),
    path("clusters/<slug:name>/pods/<str:namespace>/<str:pod_name>/", pod_page, name="pod"),
    path("clusters/<slug:name>/nodes/<str:node_name>/", node_page, name="node"),
]
